"""Questions about a step that has not been shown yet, answered by its journal."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import islice
from random import Random

from omptrace.core.journal import Flag, Journal, Row
from omptrace.core.ordering import ORDERINGS, Rule
from omptrace.core.replay.calendar import Calendar
from omptrace.core.replay.describe import event_in_entity
from omptrace.core.replay.tiebreak import (
    Basis,
    Closeness,
    TieBreak,
    compare,
    explain_next,
    rule_value,
    verdict,
)

MOST_CHOICES = 6


class Unaskable(Exception):
    """Why a question cannot fairly be asked of a step."""


@dataclass(frozen=True)
class Choice:
    label: str
    detail: str  # What the student needs to judge it.
    right: bool
    reason: str  # Why it is right, or why it loses.


@dataclass(frozen=True)
class Question:
    step: int
    prompt: str
    choices: tuple[Choice, ...]  # In an order that gives nothing away.
    several: bool = False  # Any number of the choices may be right, even none.
    facts: tuple[str, ...] = ()
    remark: str = ""  # Said after any answer.

    @property
    def answer(self) -> set[int]:
        return {index for index, choice in enumerate(self.choices) if choice.right}

    def feedback(self, picked: Collection[int]) -> list[str]:
        """Why each mistake is one, and then why the answer is the answer."""
        wrong = [index for index in sorted(picked) if index not in self.answer]
        missed = sorted(self.answer - set(picked))
        found = sorted(self.answer & set(picked))
        reasons = [self.choices[index].reason for index in (*wrong, *missed, *found)]
        return reasons + [self.remark] * bool(self.remark)


def next_event_question(calendar: Calendar) -> Question:
    journal, found = calendar.journal, _contest(calendar)
    winner, why_first = found.winner, verdict(journal, found.winner, found.rivals[0])
    rows = [journal.row(number) for number in islice(calendar, MOST_CHOICES)]
    if winner.number != rows[0].number:
        raise Unaskable("The trace does not show this event on the calendar.")
    choices = []
    # Shuffled, because in order of entity and name the winner of a tie would stand first.
    for row in Random(found.step).sample(rows, len(rows)):
        name, wins = event_in_entity(journal, row), row.number == winner.number
        reason = why_first if wins else _why_it_loses(journal, winner, row)
        choices.append(Choice(name, _standing(journal, row, rows), wins, reason))
    among = f" It is one of these {len(rows)}." if len(calendar) > len(rows) else ""
    return Question(found.step, f"Which event fires next?{among}", tuple(choices))


def rule_question(calendar: Calendar) -> Question:
    journal, found = calendar.journal, _contest(calendar)
    pair, decider = [found.winner, found.rivals[0].rival], found.rivals[0].rule
    assert decider is not None
    rules = ORDERINGS[journal.info.ordering].rules
    if decider not in rules:
        raise Unaskable("No rule of this ordering tells the first two events apart.")
    choices = []
    for rule in rules:
        ours, theirs = (rule_value(journal, row, rule) for row in pair)
        name = rule.name.capitalize()
        if rule is decider:
            reason = verdict(journal, found.winner, found.rivals[0])
        elif rules.index(rule) < rules.index(decider):
            both = f"both have {ours}" if ours == theirs else f"{ours} and {theirs} count as equal"
            reason = f"{name} cannot decide, because {both}. So the next rule is tried."
        else:
            reason = f"{name} is never reached, because {decider.name} has already decided."
        choices.append(Choice(name, rule.wins, rule is decider, reason))
    first, second = (event_in_entity(journal, row) for row in pair)
    facts = (f"{event_in_entity(journal, row)}: {_standing(journal, row, pair)}" for row in pair)
    prompt = f"{first} fires before {second}. Which rule decides that?"
    return Question(found.step, prompt, tuple(choices), facts=tuple(facts))


def is_close_call(calendar: Calendar) -> bool:
    """Whether the next event is in a tie, or nearly so."""
    found = explain_next(calendar, most_rivals=1)
    return bool(found and found.rivals and found.rivals[0].closeness is not Closeness.APART)


def _contest(calendar: Calendar) -> TieBreak:
    found = explain_next(calendar, most_rivals=1)
    if calendar.journal.row(calendar.position).flags & Flag.FORCED:
        raise Unaskable("A what-if chose this event, so no rule predicts it.")
    if found is None or found.basis is Basis.UNKNOWN:
        raise Unaskable("The trace does not show enough to predict this step.")
    if not found.rivals:
        raise Unaskable("Only one event is on the calendar, so there is nothing to predict.")
    return found


def _why_it_loses(journal: Journal, winner: Row, loser: Row) -> str:
    comparison = compare(journal, winner, loser)
    name, rule = event_in_entity(journal, loser), comparison.rule
    if rule is None or comparison.basis is not Basis.RECORDED:
        return f"{name} loses. {verdict(journal, winner, comparison)}"
    rules = ORDERINGS[journal.info.ordering].rules
    level = [each.name for each in rules[: rules.index(rule) if rule in rules else len(rules)]]
    theirs, ours = (rule_value(journal, row, rule) for row in (loser, winner))
    rival = event_in_entity(journal, winner)
    opening = f"{name} equals {rival} on {listed(level)}, but loses" if level else f"{name} loses"
    against = f"{theirs} against {ours}" + ("" if level else f" for {rival}")
    return f"{opening} on {rule.name}: it has {against}, and {rule.wins}."


def listed(words: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(words[:-1]), *words[-1:])))


def _standing(journal: Journal, row: Row, among: list[Row]) -> str:
    """What the ordering sees in an event, apart from the name and id in its label."""

    def told(rule: Rule) -> str:
        if rule.field == "row":
            place = sum(other.number <= row.number for other in among)
            return f"scheduled {place}{({1: 'st', 2: 'nd', 3: 'rd'}).get(place, 'th')}"
        if rule.field in ("priority", "lot") and 0 < row.member.phase < 4:
            return ""  # Only a numeric phase has these.
        if rule.field == "phase":
            phase = row.member.phase
            return f"phase {phase}" + f" ({rule_value(journal, row, rule)})" * (phase in (2, 3))
        name = "draw" if rule.field == "lot" else rule.name
        return f"{name} {rule_value(journal, row, rule)}"

    rules = ORDERINGS[journal.info.ordering].rules
    parts = (told(rule) for rule in rules if rule.field not in ("name_rank", "entity"))
    return " · ".join(filter(None, parts))
