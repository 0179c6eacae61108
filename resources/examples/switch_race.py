"""One signal drives two generators and a switch; priorities settle the race (SimEvents).

With the switch first, the entities leave with Source 2; 1, 1; 2, 2 at times 1, 2 and 3.
With switch_priority=400 they leave as 1, 2; 2, 1; 1, 2.
"""

from typing import Annotated

from omptrace.blocks import (
    BlockModel,
    EntitySink,
    EventBasedGenerator,
    GetAttribute,
    InputSwitch,
    Parameters,
    SetAttribute,
    StepSignal,
)


class Given(Parameters):
    top_priority: Annotated[int, "Priority of the top generator; 0 for SYS1"] = 300
    bottom_priority: Annotated[int, "Priority of the bottom generator; 0 for SYS1"] = 310
    switch_priority: Annotated[int, "Priority of the port selection; 0 for SYS1"] = 200


def build():
    flip = StepSignal("Flip", values=[1, 2], period=1)
    top = EventBasedGenerator("Top", when_blocked="keep", priority=Given.top_priority or None)
    bottom = EventBasedGenerator(
        "Bottom", when_blocked="keep", priority=Given.bottom_priority or None
    )
    switch = InputSwitch("Switch", by="signal", priority=Given.switch_priority or None)

    flip >> top.vc
    flip >> bottom.vc
    flip >> switch.p
    top >> SetAttribute("Mark top", attributes={"Source": 1}) >> switch.IN1
    bottom >> SetAttribute("Mark bottom", attributes={"Source": 2}) >> switch.IN2
    switch >> GetAttribute("Read", attributes=["Source"]) >> EntitySink("Sink")


model = BlockModel(build, parameters=Given, end_time=6)
