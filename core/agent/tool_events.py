"""A changing trace, told as tools that start and end."""

from collections.abc import Callable, Iterator

from ..messages.agent import Trace
from ..messages.conversation import ToolEnded, ToolStarted
from .tools import ENDINGS


def tool_events(
    trace: Trace, told: dict[int, str], clean: Callable[[str], str] = str
) -> Iterator[ToolStarted | ToolEnded]:
    """What is new in it. `told` keeps each decision's state as the last event gave it."""
    for id, one in enumerate(trace.decisions, trace.earlier_decisions):
        if not one.skill or one.skill in ENDINGS or told.get(id) == one.state:
            continue
        if id not in told:
            yield ToolStarted(id=id, name=one.skill, arguments=clean(one.arguments))
        if one.state != "running":
            yield ToolEnded(id=id, name=one.skill, state=one.state, result=clean(one.result))
        told[id] = one.state
