"""A library of blocks that runs with SimEvents' event sequencing. See docs/blocks.md."""

from omptrace.blocks.amounts import Attribute
from omptrace.blocks.attributes import DepartureCounter, GetAttribute, SetAttribute
from omptrace.blocks.distributions import (
    Discrete,
    Distribution,
    Exponential,
    LogNormal,
    Normal,
    Triangular,
    Uniform,
    Weibull,
)
from omptrace.blocks.gates import EnabledGate, ReleaseGate
from omptrace.blocks.generators import EntitySink, EventBasedGenerator, TimeBasedGenerator
from omptrace.blocks.logic import FunctionCaller, Inport, SignalLatch, Subsystem
from omptrace.blocks.model import BlockModel
from omptrace.blocks.queues import FifoQueue, PriorityQueue
from omptrace.blocks.routing import InputSwitch, OutputSwitch, PathCombiner
from omptrace.blocks.servers import InfiniteServer, NServer, SingleServer
from omptrace.blocks.sources import Constant, EventBasedRandom, EventBasedSequence, StepSignal
from omptrace.blocks.timeouts import CancelTimeout, ScheduleTimeout
from omptrace.core.model.parameters import Parameters

__all__ = [
    "Attribute",
    "BlockModel",
    "CancelTimeout",
    "Constant",
    "DepartureCounter",
    "Discrete",
    "Distribution",
    "EnabledGate",
    "EntitySink",
    "EventBasedGenerator",
    "EventBasedRandom",
    "EventBasedSequence",
    "Exponential",
    "FifoQueue",
    "FunctionCaller",
    "GetAttribute",
    "InfiniteServer",
    "Inport",
    "InputSwitch",
    "LogNormal",
    "NServer",
    "Normal",
    "OutputSwitch",
    "Parameters",
    "PathCombiner",
    "PriorityQueue",
    "ReleaseGate",
    "ScheduleTimeout",
    "SetAttribute",
    "SignalLatch",
    "SingleServer",
    "StepSignal",
    "Subsystem",
    "TimeBasedGenerator",
    "Triangular",
    "Uniform",
    "Weibull",
]
