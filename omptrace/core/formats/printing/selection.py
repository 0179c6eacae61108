"""Which messages the [EventTrace] options let through."""

from collections.abc import Iterable, Iterator

from omptrace.core.formats.printing.messages import Form, Message
from omptrace.core.formats.printing.options import TraceOptions

_VALUES = (Form.ATTRIBUTE_START, Form.ATTRIBUTE)
_LINKING = (Form.LINK_START, Form.LINK, Form.ADD)
_ATTRIBUTES = (*_VALUES, *_LINKING, Form.MULTILINK_START, Form.REMOVE)


class Selection:
    def __init__(self, options: TraceOptions) -> None:
        self.options = options
        self.entities = set(options.selected_entities)
        shown = {
            Form.EVENT: options.show_events,
            Form.TICK: options.show_self_scheduling_events,
            Form.QUEUED: options.show_queued_events,
            Form.TIMER: options.show_queued_self_scheduling_events,
            Form.ENTER: options.show_enter_simulation,
            Form.EXIT: options.show_exit_simulation,
            Form.INCREMENT: options.show_table_increments,
        } | dict.fromkeys(_ATTRIBUTES, options.show_attributes)
        self._shown = [shown.get(form, True) for form in Form]
        self._names = dict.fromkeys(_ATTRIBUTES, options.selected_attributes)
        self._names |= dict.fromkeys((Form.EVENT, Form.QUEUED), options.selected_events)
        self.takes_all = options == TraceOptions()

    def hide(self, *forms: Form) -> None:
        for form in forms:
            self._shown[form] = False

    def accepts(self, message: Message, seed: float) -> bool:
        form, time, kind, age, entity, name, value, _ = message
        o = self.options
        if not self._shown[form] or (self.entities and entity not in self.entities):
            return False
        names = self._names.get(form)
        if form is Form.INCREMENT:
            names, name = o.selected_tables, name.partition(".")[0]
        # Written as refusals, because a number that is not known passes.
        return not (
            (names and name not in names)
            or (o.selected_entity_kinds and kind not in o.selected_entity_kinds)
            or (o.selected_case_seeds and seed not in o.selected_case_seeds)
            or time < o.minimum_time
            or time > o.maximum_time
            or age < o.minimum_age
            or age > o.maximum_age
            or (form in _VALUES and (value < o.minimum_attribute or value > o.maximum_attribute))
        )

    def following_links(self, messages: Iterable[Message]) -> Iterable[Message]:
        """Under SelectLinkedEntities, select each entity that a selected one links to."""
        follows = self.options.select_linked_entities and self.entities
        return self._follow(messages) if follows else messages

    def _follow(self, messages: Iterable[Message]) -> Iterator[Message]:
        for message in messages:
            yield message
            form, time, kind, age, entity, name, value, detail = message
            if entity in self.entities and (form in _LINKING or form is Form.MULTILINK_START):
                for other in detail if form is Form.MULTILINK_START else [value]:
                    if other > 0 and other not in self.entities:
                        self.entities.add(int(other))
                        yield (Form.SELECTED, time, kind, age, entity, name, other, None)
