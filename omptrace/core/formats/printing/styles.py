"""The text of a message in each of OpenM++'s three styles."""

from collections.abc import Iterable
from math import inf, isnan

from omptrace.core.formats.printing.messages import LIMIT_LINE, Form, Message
from omptrace.core.formats.printing.options import Style, TraceOptions
from omptrace.core.formats.printing.selection import Selection

# The Trace column, indented as in the readable style.
_LABELS = {
    Form.EVENT: "  EVENT",
    Form.TICK: "  EVENT",
    Form.QUEUED: "    queued",
    Form.TIMER: "    queued",
    Form.ENTER: "ENTER",
    Form.EXIT: "EXIT",
    Form.ATTRIBUTE_START: "    attr",
    Form.ATTRIBUTE: "    attr",
    Form.LINK_START: "    link",
    Form.LINK: "    link",
    Form.MULTILINK_START: "    multi",
    Form.ADD: "    multi++",
    Form.REMOVE: "    multi--",
    Form.SELECTED: " selected++",
    Form.INCREMENT: "  INCREMENT",
}
_ATTRIBUTE, _QUEUED, _NOTE, _CASE = Form.ATTRIBUTE, Form.QUEUED, Form.NOTE, Form.CASE


def _label_and_name(form: Form, name: str) -> tuple[str, str]:
    return name.partition(" ")[::2] if form is Form.OTHER else (_LABELS[form], name)


def _link(value: float) -> str:
    return f"{value:.0f}" if value > 0 else "nullptr"


def _ids(ids: list[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def _value_and_remarks(message: Message) -> tuple[str, str]:
    form, *_, value, detail = message
    match form:
        case Form.EVENT | Form.TICK | Form.ENTER | Form.EXIT:
            return "", ""
        case Form.ATTRIBUTE_START:
            return f"{value:.13g}", "initial"
        case Form.ATTRIBUTE:
            return f"{value:.13g}", f"was {detail:.13g}"
        case Form.QUEUED:
            return f"{value:.13g}", f"was {detail[0]:.6f}"
        case Form.LINK_START:
            return _link(value), "initial"
        case Form.LINK:
            return _link(value), f"was {_link(detail)}"
        case Form.MULTILINK_START:
            return "", f"initial {_ids(detail)}"
        case Form.ADD | Form.REMOVE:
            return f"{value:.0f}", f"is {_ids(detail)}"
    return "" if form is Form.OTHER and isnan(value) else f"{value:.13g}", detail or ""


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"' if text else ""


class Printer:
    """Selects and numbers lines, and stops at the line limit."""

    header = ""

    def __init__(self, options: TraceOptions) -> None:
        self.options = options
        self.selection = Selection(options)
        self.limit = inf if options.maximum_lines is None else options.maximum_lines
        self.line = 0
        self.seed = 0.0
        self.cut = False

    def text(self, messages: Iterable[Message]) -> str:
        lines, selection = [], self.selection
        takes_all, hides_unchanged = selection.takes_all, not self.options.show_queued_unchanged
        for message in selection.following_links(messages):
            form = message[0]
            if form is _NOTE:
                lines.append(message[7])
            elif form is _CASE:
                self.seed = message[6]
            elif self.line >= self.limit:
                if not self.cut:
                    self.cut = True
                    lines.append(LIMIT_LINE)
            elif takes_all or selection.accepts(message, self.seed):
                if not self.line and self.header:
                    lines.append(self.header)
                    self.limit -= 1
                self.line += 1  # Also for a line that is hidden for being unchanged.
                if not (hides_unchanged and form is _QUEUED and message[6] == message[7][0]):
                    lines.append(self.row(message))
        return "".join(lines)

    def warnings(self) -> list[str]:
        if self.cut:
            lines = self.options.maximum_lines
            return [f"The trace is cut off by [EventTrace] MaximumLines = {lines}."]
        return [] if self.line else ["The trace has no rows."]

    def row(self, message: Message) -> str:
        raise NotImplementedError


class CsvPrinter(Printer):
    header = "Line,Time,Entity,Age,Id,Trace,Value,Name,Remarks\n"
    _subject: tuple[object, ...] = ()  # Most rows share these columns with the row before.
    _subject_text = ""

    def row(self, message: Message) -> str:
        form, time, kind, age, entity, name, value, detail = message
        if form is _ATTRIBUTE:
            rest = f'"attr",{value:.13g},"{name}","was {detail:.13g}"'
        elif form is _QUEUED:
            rest = f'"queued",{value:.13g},"{name}","was {detail[0]:.6f}"'
        else:
            shown, remarks = _value_and_remarks(message)
            label, name = _label_and_name(form, name)
            rest = f'"{label.lstrip()}",{shown},{_quoted(name)},{_quoted(remarks)}'
        if message[1:5] != self._subject:
            self._subject = message[1:5]
            self._subject_text = f'{time:.13g},"{kind}",{age:.13g},{entity}'
        return f"{self.line},{self._subject_text},{rest}\n"


class ReadablePrinter(Printer):
    def __init__(self, options: TraceOptions) -> None:
        super().__init__(options)
        self.header = (
            f"{'Time':>13} {'Entity':>8} {'Age':>10} {'Id':>8} {'Trace':11} {'Value':>13} "
            f"{'Name'.ljust(options.name_column_width)}     Remarks\n"
        )

    def row(self, message: Message) -> str:
        form, time, kind, age, entity, name, value, _ = message
        shown, remarks = _value_and_remarks(message)
        label, name = _label_and_name(form, name)
        name = name.ljust(self.options.name_column_width)
        if form in (Form.QUEUED, Form.TIMER):
            rest = f"{value:13.6f}     {name}" + (remarks and f" {remarks}")
        elif form in (Form.EVENT, Form.TICK, Form.ENTER, Form.EXIT):
            rest = f"{'':13} {name}"
        else:
            shown = f"{value:.6g}" if form is Form.INCREMENT else shown
            rest = f"{shown:>13}   {name}" + (remarks and f"   {remarks}")
        return f"{time:13.6f} {kind:>8.8} {age:10.6f} {entity:8d} {label:11} {rest}\n"


class ModgenPrinter(Printer):
    """It has only occurrences and calculations, and heeds no option but the line limit."""

    def __init__(self, options: TraceOptions) -> None:
        super().__init__(
            TraceOptions(
                show_queued_self_scheduling_events=False,
                show_enter_simulation=False,
                show_exit_simulation=False,
                show_attributes=False,
                show_table_increments=False,
                maximum_lines=options.maximum_lines,
            )
        )
        self.selection.hide(Form.SELECTED, Form.OTHER)

    def row(self, message: Message) -> str:
        form, _, kind, _, entity, _, time, detail = message
        what = detail[1] if form is _QUEUED else detail
        return (
            f"{kind} - actor_id={entity} - case_seed={self.seed:.0f} -  : "
            f"event={what} - time={time:.15f}\n"
        )


PRINTERS = {Style.CSV: CsvPrinter, Style.READABLE: ReadablePrinter, Style.MODGEN: ModgenPrinter}
