"""Ports, which `>>` connects: for entities, for signals and for function calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal, NoReturn

from omptrace.blocks.events import SAMPLE_TIME_HIT, TRIGGER, VALUE_CHANGE, Action
from omptrace.core.engine.recorder import pack, tag
from omptrace.core.errors import InputError
from omptrace.core.journal import Member, Op, Role, ValueType

if TYPE_CHECKING:
    from omptrace.blocks.block import Block

Edge = Literal["rising", "falling", "either"]
Attributes = Mapping[str, float]


class Connectable:
    """A block or a port. `a >> b` returns b's block, so that connections chain."""

    def port_for(self, source: Output | None) -> Port:
        """The port that is meant: as a source, or as the target of `source`."""
        raise NotImplementedError

    def __rshift__(self, other: Connectable) -> Block:
        source = self.port_for(None)
        if not isinstance(source, Output):
            raise InputError(f"{source} is an input, so it cannot be on the left of >>.")
        if not isinstance(other, Connectable):
            _not_a_port(other)
        target = other.port_for(source)
        if not isinstance(target, Input):
            raise InputError(f"{target} is an output, so it cannot be on the right of >>.")
        if source.carries != target.carries:
            raise InputError(
                f"{source} sends {source.carries}, but {target} takes {target.carries}."
            )
        if target.source:
            hint = " Merge paths with a PathCombiner." if source.carries == "entities" else ""
            raise InputError(f"{target} is already connected to {target.source}.{hint}")
        source.attach(target)
        target.source = source
        return target.block

    def __rrshift__(self, other: object) -> NoReturn:
        _not_a_port(other)


def _not_a_port(value: object) -> NoReturn:
    raise InputError(
        f'>> connects blocks and ports, and {value!r} is neither. Write block["name"] for a port '
        "whose name is also a setting, and use a Constant block for a fixed signal."
    )


class Port(Connectable):
    carries: ClassVar[str]

    def __init__(self, block: Block, name: str, required: bool = False) -> None:
        if name in block.ports:
            raise InputError(f"{block} cannot have two ports called {name}.")
        self.block = block
        self.name = name
        self.required = required
        block.ports[name] = self
        if not hasattr(block, name):
            setattr(block, name, self)

    def __str__(self) -> str:
        return f"Port {self.name} of {self.block}"

    def port_for(self, source: Output | None) -> Port:
        return self

    @property
    def connected(self) -> bool:
        raise NotImplementedError


class Input(Port):
    source: Output | None = None

    @property
    def connected(self) -> bool:
        return self.source is not None


class Output(Port):
    def __init__(self, block: Block, name: str, required: bool = False) -> None:
        super().__init__(block, name, required)
        self.targets: list[Input] = []

    @property
    def connected(self) -> bool:
        return bool(self.targets)

    def attach(self, target: Input) -> None:
        self.targets.append(target)


class EntityInput(Input):
    carries = "entities"
    source: EntityOutput

    def pull(self) -> bool:
        """Ask upstream for one pending entity, and say whether one moved."""
        return self.source.block.offer(self.source)


class EntityOutput(Output):
    carries = "entities"
    target: EntityInput
    route_text: int  # The journal text of an advancement through this port.

    def attach(self, target: Input) -> None:
        if self.targets:
            raise InputError(
                f"{self} is already connected to {self.target}. Split a path with an OutputSwitch."
            )
        assert isinstance(target, EntityInput)
        super().attach(target)
        self.target = target

    def accepts(self, attributes: Attributes) -> bool:
        """Whether an entity with these attributes could leave this way now."""
        return self.target.block.accepts(self.target, attributes)


class Signal(Output):
    """A number that a block publishes. The journal has it as an attribute of the block."""

    carries = "a signal"

    def __init__(
        self, block: Block, name: str, label: str, type: ValueType = ValueType.FLOAT
    ) -> None:
        super().__init__(block, name)
        self.label = label
        self.type = type
        self.value: float = 0
        self.settable = False  # False when the block works it out from what it holds.
        self.fetch: Action | None = None  # Makes the next value, when a notifying port asks.
        self.watchers: list[SignalInput] = []

    def start(self) -> None:
        block = self.block
        run = self._run = block.run
        member = run.member(
            Member(Role.ATTRIBUTE, type(block).__name__, self.name, self.type, label=self.label)
        )
        self._tag, self._id, self._site = tag(Op.CHANGE, member), block.id, block.site_id
        run.record(Op.INITIAL, member, block.id, run.cause, new=self.value)

    def attach(self, target: Input) -> None:
        assert isinstance(target, SignalInput)
        super().attach(target)
        if target.react:
            self.watchers.append(target)

    def set(self, value: float) -> None:
        """Update the signal. What reacts off the calendar has run when this returns."""
        old, run = self.value, self._run
        if value != old:
            self.value = value
            run.rows.append(pack(self._tag, self._id, run.cause, self._site, old, value))
        if self.watchers:
            cause = len(run.rows) + run.base - 1 if value != old else run.cause
            run.react([partial(port.notice, old, value, cause) for port in self.watchers])


class SignalInput(Input):
    """Reads a signal. With `react`, it also calls that with the old and new value of updates."""

    carries = "a signal"
    source: Signal

    def __init__(
        self,
        block: Block,
        name: str,
        required: bool = False,
        react: Callable[[float, float], object] | None = None,
    ) -> None:
        super().__init__(block, name, required)
        self.react = react

    @property
    def value(self) -> float:
        return self.source.value

    def next_value(self) -> float:
        """Read as a notifying port does: a sequence or random source first moves on."""
        if self.source.fetch:
            self.source.fetch()
        return self.source.value

    def notice(self, old: float, new: float, cause: int) -> None:
        assert self.react
        self.block.run.cause = cause
        self.react(old, new)


def _is_trigger(edge: Edge, old: float, new: float) -> bool:
    rising, falling = old < 0 <= new or old == 0 < new, old > 0 >= new or old == 0 > new
    return (rising and edge != "falling") or (falling and edge != "rising")


def _is_change(edge: Edge, old: float, new: float) -> bool:
    return (new > old and edge != "falling") or (new < old and edge != "rising")


class EventInput(SignalInput):
    """Acts on one kind of signal event: a sample time hit, a trigger or a value change."""

    def __init__(
        self, block: Block, name: str, on: str, edge: Callable[[], Edge | None], action: Action
    ) -> None:
        super().__init__(block, name, react=self._detect)
        self._on, self._edge, self._action = on, edge, action
        self._detection = block.event(
            {"ts": SAMPLE_TIME_HIT, "tr": TRIGGER, "vc": VALUE_CHANGE}[on]
        )

    def _detect(self, old: float, new: float) -> None:
        if self._on == "tr" and not _is_trigger(self._edge() or "rising", old, new):
            return
        if self._on == "vc" and not _is_change(self._edge() or "either", old, new):
            return
        self._detection.announce(self.block.run.text(f"at port {self.name}"))
        self._action()


class CallInput(Input):
    carries = "function calls"

    def __init__(self, block: Block, name: str, action: Action) -> None:
        super().__init__(block, name)
        self._action = action

    def called(self, cause: int) -> None:
        self.block.run.cause = cause
        self._action()


class CallOutput(Output):
    carries = "function calls"

    def calls(self) -> list[Action]:
        """The calls to make, as consequences of the current cause."""
        inputs = (port for port in self.targets if isinstance(port, CallInput))
        return [partial(port.called, self.block.run.cause) for port in inputs]


class EventPorts:
    """The ports ts, tr, vc and fcn, of which a model connects the one that it wants."""

    def __init__(
        self, block: Block, edge: Callable[[], Edge | None], action: Action, prefix: str = ""
    ) -> None:
        self._block = block
        self._ports: list[Input] = [
            EventInput(block, prefix + on, on, edge, action) for on in ("ts", "tr", "vc")
        ]
        self._ports.append(CallInput(block, prefix + "fcn", action))

    @property
    def connected(self) -> bool:
        return any(port.connected for port in self._ports)

    def check(self, required: bool = True) -> None:
        used = [port.name for port in self._ports if port.connected]
        if len(used) > 1:
            raise InputError(f"{self._block} can use only one of its ports {' and '.join(used)}.")
        if required and not used:
            names = ", ".join(port.name for port in self._ports)
            raise InputError(f"{self._block} needs one of its ports {names} to be connected.")
