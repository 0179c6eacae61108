"""Small traces, each with one of OpenM++'s quirks."""

import pytest
from trace_checks import assert_sound, calendars, csv_trace, fired, read, small_blocks

from omptrace.core.errors import InputError
from omptrace.core.formats.trace_file import read_trace
from omptrace.core.journal import Journal, Op, Status
from omptrace.core.replay.describe import describe
from omptrace.core.replay.entities import history
from omptrace.core.replay.tiebreak import Basis, explain_step


@pytest.fixture
def journal_of(tmp_path):
    def save_and_read(text):
        (tmp_path / "trace.txt").write_text(text)
        journal = read(tmp_path / "trace.txt")
        assert_sound(journal)
        return journal

    return save_and_read


def steps_by_line(journal):
    return {line: journal.step_of(row) for row, line in enumerate(journal["line"].tolist())}


def modgen(*rows):
    line = "Person - actor_id={} - case_seed=1 -  : event={} - time={:.15f}\n"
    return "".join(line.format(*row) for row in rows)


def test_rows_printed_before_their_event_join_its_step(journal_of):
    journal = journal_of(
        csv_trace(
            "0|1|ENTER",
            "1|1|attr|1|time|was 0",
            "1|1|EVENT||Hire",
            "1|1|attr|1|om_trigger_changes_FOR_job|was 0",
            "1|1|attr|1|job|was 0",
            "1|1|attr|0|om_trigger_changes_FOR_job|was 1",
            "1|1|attr|0|just_changed|was 1",
            "1|1|EVENT||trigger_changes(job)",
            "1|1|attr|7|hooked|was 0",
            "1|1|attr|2|lifecycle_event|was 1",
            "1|1|EVENT||Quit",
        )
    )
    steps = steps_by_line(journal)
    assert [steps[line] for line in range(2, 13)] == [0, 1, 1, 1, 1, 2, 2, 2, 2, 3, 3]


def test_timers_share_a_step_unless_the_entity_ages_between_them(journal_of):
    first, second = "self_scheduling_int(age)", "self_scheduling_split(age,BAND)"
    journal = journal_of(
        csv_trace(
            f"1|1|EVENT||{first}",
            f"1|1|EVENT||{second}",
            f"2|1|EVENT||{first}",
            "2|1|attr|2|time|was 2",
            f"2|1|EVENT||{second}",
            "2|1|EVENT||trigger_changes(band)",
        )
    )
    assert [journal.step_of(row) for row in journal.rows_of(Op.TICK)] == [1, 1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:CSV malformed")
def test_free_text_stays_in_place_whatever_it_holds(journal_of):
    texts = ['say "hello', "1,2,3,4,5,6,7,8,9", 'and "goodbye, all', "<b>é</b>"]
    journal = journal_of(
        csv_trace(
            "0|1|ENTER", texts[0], "1|1|EVENT||A", texts[1], texts[2], "2|1|EVENT||B", texts[3]
        )
    )
    notes = journal.rows_of(Op.NOTE)
    assert [describe(journal, row) for row in notes] == texts
    assert [journal.step_of(row) for row in notes] == [0, 1, 1, 2]


def test_equal_remarks_share_a_text_however_their_lines_were_read(journal_of):
    remarks = ["cell=[1]", "", "cell=[2]", "cell=[1]", "cell=[2]", "cell=[3]"]
    text = csv_trace("0|1|ENTER", *(f"0|1|INCREMENT|1|T.acc0|{each}" for each in remarks))
    journal = journal_of(text.replace("\n6,0,", '\n6,"0 ",'))  # Too odd to be read in bulk.
    rows = map(journal.row, journal.rows_of(Op.OTHER))
    assert [journal.text(row) for row in rows] == remarks
    assert journal.texts == ["cell=[1]", "cell=[2]", "cell=[3]"]


@pytest.mark.parametrize("first", ["nullptr", "1"])
def test_a_null_link_is_read_wherever_it_first_appears(journal_of, monkeypatch, first):
    monkeypatch.setattr("omptrace.core.formats.reader.fields._SAMPLE", 10)
    counting = (f"0|1|attr|{n + 1}|count|was {n}" for n in range(200))
    links = ("0|1|link|1|friend|was nullptr", "0|1|link|nullptr|friend|was 1")
    with small_blocks():
        journal = journal_of(
            csv_trace("0|1|ENTER", f"0|1|link|{first}|boss|initial", *counting, *links)
        )
    rows = map(journal.row, journal.rows_of(Op.CHANGE)[-2:])
    assert [(row.old, row.new) for row in rows] == [(0, 1), (1, 0)]


def test_a_calculation_refers_to_the_last_one_past_several_firings(journal_of):
    journal = journal_of(
        csv_trace(
            "0|1|ENTER",
            "0|1|queued|1|Hire|was inf",
            "1|1|EVENT||Hire",
            "2|1|EVENT||Hire",
            "3|1|EVENT||Quit",
            "3|1|queued|4|Hire|was 1.000000",
            "3|1|queued|5|Quit|was 3.500000",
        )
    )
    first, *later = journal.rows_of(Op.SCHEDULE)
    assert journal["ref"][journal.rows_of(Op.FIRE)].tolist() == [first, -1, -1]
    assert journal["ref"][later].tolist() == [first, -1]


def test_an_event_due_again_at_once_is_inferred_without_unchanged_rows(journal_of):
    journal = journal_of(
        csv_trace(
            "0|1|ENTER",
            "0|1|queued|1|Spin|was inf",
            "0|1|queued|5|Stop|was inf",
            "1|1|EVENT||Spin",
            "1|1|EVENT||Spin",
            "1|1|queued|inf|Spin|was 1.000000",
            "5|1|EVENT||Stop",
        )
    )
    assert [len(pending) for pending in calendars(journal)] == [2, 2, 1]
    assert "ShowQueuedUnchanged" in " ".join(journal.info.details["trace"]["lacks"])


def test_times_that_print_alike_are_not_called_a_tie(journal_of):
    setup = ["0|1|ENTER", "0|2|ENTER", "0|1|queued|1|Go|was inf", "0|2|queued|1|Go|was inf"]
    done = "1|{}|queued|inf|Go|was 1.000000"
    in_order = [*setup, "1|1|EVENT||Go", done.format(1), "1|2|EVENT||Go"]
    found = explain_step(journal_of(csv_trace(*in_order)), 1)
    assert (found.rule, found.basis) == ("entity id", Basis.INFERRED)
    assert "equal as printed" in found.sentence

    aged = [*in_order[:-1], "1|2|attr|1|time|was 1", in_order[-1]]
    assert explain_step(journal_of(csv_trace(*aged)), 1).rule == "time"
    against_order = [*setup, "1|2|EVENT||Go", done.format(2), "1|1|EVENT||Go"]
    assert explain_step(journal_of(csv_trace(*against_order)), 1).rule == "unknown"


def test_an_event_that_is_overdue_is_no_rival(journal_of):
    queued = [f"0|{n}|queued|{n}|Go|was inf" for n in (1, 2, 3)]
    entries = [f"0|{n}|ENTER" for n in (1, 2, 3)]
    found = explain_step(journal_of(csv_trace(*entries, *queued, "2|2|EVENT||Go")), 1)
    assert (found.rule, found.basis, found.rivals[0].rival.entity) == ("time", Basis.INFERRED, 3)


@pytest.mark.parametrize(
    ("rows", "cases"),
    [
        (["0|1|ENTER", "5|1|EVENT||A", "5|1|EXIT", "0|2|ENTER", "7|2|EVENT||A", "7|2|EXIT"], 2),
        (["0|1|ENTER", "5|1|EVENT||A", "5|1|EXIT", "9|2|ENTER", "10|2|EVENT||A"], 2),
        (["0|1|ENTER", "5|1|EVENT||A", "5|1|EXIT", "5|2|ENTER", "7|2|EVENT||A"], 1),
        (["0|1|ENTER", "0|1|EXIT", "0|2|ENTER", "0|2|EXIT", "0|3|ENTER", "1|3|EVENT||A"], 3),
        (["0|1|ENTER", "5|1|EVENT||A", "2|2|ENTER", "3|2|EVENT||A", "6|1|EVENT||A"], 1),
        (["4|1|EVENT||A", "5|2|EVENT||A", "3|3|EVENT||A", "4|4|EVENT||A"], 2),
        (["0|1|ENTER", "5|1|EVENT||A", "5|1|EXIT"] * 3, 3),
    ],
)
def test_cases_are_told_without_seeds(journal_of, rows, cases):
    assert len(journal_of(csv_trace(*rows)).rows_of(Op.CASE)) == cases


def test_interleaved_threads_are_shown_one_after_another(tmp_path):
    def run(entity):
        yield f"0|{entity}|ENTER"
        for time in range(1, 200):
            yield f"{time - 1}|{entity}|queued|{time}|Go|was inf"
            yield f"{time}|{entity}|EVENT||Go"

    runs, rows = [list(run(entity)) for entity in (4, 3, 5)], []
    while any(runs):
        for turn, lines in zip((31, 7, 18), runs, strict=True):
            rows += lines[:turn]
            del lines[:turn]
    path = tmp_path / "trace.txt"
    path.write_text(csv_trace(*rows))
    with small_blocks():
        journal = read(path)
    assert_sound(journal)
    assert [entity for _, entity in fired(journal)] == [3] * 199 + [4] * 199 + [5] * 199
    assert {len(pending) for pending in calendars(journal)} == {1}
    assert len(journal.rows_of(Op.END)) == 2  # The last sub-value may go on.
    assert "interleaved" in journal.info.notes[0]


def test_a_change_of_no_entity_is_kept_as_text(journal_of):
    journal = journal_of(csv_trace("0|1|ENTER", "1|1|EVENT||Go", "1|0|attr|1|copy|was 6e-314"))
    (note,) = map(journal.row, journal.rows_of(Op.NOTE))
    assert journal.text(note) == '3,1,"Person",0,0,"attr",1,"copy","was 6e-314"'


def test_an_inferred_entry_does_not_depend_on_where_a_block_ends(tmp_path):
    rows = []
    for entity in range(1, 200):
        rows += [(entity, "timeGo", 1), (entity, "Person.Go", 1)]
        rows += [(entity, "timeGo", 9), (entity, "Person.Go", 9)]
    (tmp_path / "trace.txt").write_text(modgen(*rows))
    with small_blocks(lookahead=151):
        journal = read(tmp_path / "trace.txt")
    assert set(journal["new"][journal.rows_of(Op.ENTER)].tolist()) == {1.0}


@pytest.mark.parametrize(("digits", "rounded"), [(13, False), (10, True), (3, False)])
def test_times_that_a_spreadsheet_has_rounded_are_reported(journal_of, digits, rounded):
    events = (f"{number**0.5:.{digits}g}|1|EVENT||Go" for number in range(2, 30))
    info = journal_of(csv_trace("0|1|ENTER", *events)).info
    assert info.details["trace"]["precision"] == ("10 digits" if rounded else "13 digits")
    assert ("spreadsheet" in " ".join(info.notes)) == rounded


def test_sub_values_run_in_turn_are_not_taken_for_a_filter(journal_of):
    life = "0|{0}|ENTER", "0|{0}|queued|5|Go|was inf", "5|{0}|EVENT||Go", "5|{0}|EXIT"
    journal = journal_of(csv_trace(*(row.format(n) for n in (2, 4, 6, 3, 5) for row in life)))
    assert len(journal.rows_of(Op.CASE)) == 5
    assert not journal.info.details["trace"]["hides_events"]


def test_a_multilink_is_known_from_its_remarks(journal_of):
    journal = journal_of(
        csv_trace(
            "1|1|EVENT||A",
            "1|1|multi--|7|pals|is {8,9}",
            "1|2|ENTER",
            "1|2|multi||pals|initial {4,5,6}",
            "1|2|multi--|4|pals|is {5,6}",
            "1|2|multi++|3|pals|is {3,5,6}",
        )
    )
    pals = next(n for n, member in enumerate(journal.members) if member.name == "pals")
    assert [history(journal, n).linked(pals, len(journal)) for n in (1, 2)] == [[8, 9], [3, 5, 6]]


def test_time_functions_are_matched_to_events_whatever_their_names(journal_of):
    journal = journal_of(
        modgen(
            (1, "whenA", 2),
            (1, "whenB", 1),
            (1, "Person.Marry", 1),
            (1, "whenB", 9),
            (1, "Person.Die", 2),
        )
    )
    marry, die = ("Marry", 1), ("Die", 1)
    assert list(calendars(journal)) == [{marry, die}, {marry, die}]
    assert journal.exited.tolist() == [1]


def test_a_time_function_is_matched_long_after_its_first_row(tmp_path):
    busy = [row for t in range(1, 99) for row in ((1, "timeTick", t), (1, "Person.Tick", t))]
    path = tmp_path / "trace.txt"
    path.write_text(modgen((1, "doom", 99), *busy, (1, "timeTick", 100), (1, "Person.Die", 99)))
    with small_blocks(lookahead=10):
        journal = read(path)
    assert explain_step(journal, journal.steps).rule == "time"


def test_a_growing_file_is_followed_even_in_mid_line(tmp_path):
    text = csv_trace("0|1|ENTER", *(f"{time}|1|EVENT||Go" for time in range(1, 7)))
    path, following, journal = tmp_path / "trace.txt", [True], Journal()
    path.write_text("")
    chunks = read_trace(path, follow=lambda: following[0])
    assert not len(next(chunks))
    for end, steps in ((text.index("5,4") + 5, 2), (len(text), 5)):
        with path.open("a") as file:
            file.write(text[path.stat().st_size : end])
        while journal.steps < steps:
            journal.append(next(chunks))
        assert (journal.steps, journal.status) == (steps, Status.RUNNING)
    following[0] = False
    for chunk in chunks:
        journal.append(chunk)
    assert (journal.steps, journal.status, journal.info.notes) == (6, Status.FINISHED, ())


def test_a_followed_file_that_starts_again_is_reported(tmp_path):
    path = tmp_path / "trace.txt"
    path.write_text(csv_trace("0|1|ENTER", "1|1|EVENT||Go"))
    chunks = read_trace(path, follow=lambda: True)
    next(chunks)
    path.write_text("")
    with pytest.raises(InputError, match="replaced"):
        list(chunks)
