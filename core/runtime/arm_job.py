"""A goal that is several motions of an arm with pauses between them, in which the mover can't end it."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

from ..errors import GoalFailed, GoalInterrupted
from ..messages import topics
from ..messages.arm import Jog
from ..messages.goal import GoalRequest
from ..messages.message import Origin, sender_name
from ..messages.motion import SafetyStatus
from .node import Node
from .ports import Input, on

T = TypeVar("T")


class ArmJobNode(Node):
    """One job at a time. A latch ends it, however soon the reset comes; so does a motion that takes over."""

    safety = Input(topics.SAFETY)
    endings: list[GoalFailed] | None = None  # why the running job must end; None: there is no job
    origin: Origin = "program"

    async def job(self, work: Callable[[], Coroutine[Any, Any, T]], origin: Origin) -> T:
        self._end(GoalInterrupted("replaced by a newer goal"))
        if self.safety.fresh and (latch := self.safety.fresh.latch):
            raise GoalFailed(latch.refusal)
        endings = self.endings = []
        self.origin = origin
        try:
            if (result := await self.unless(work(), lambda: endings)) is None:
                raise endings[0]
            return result
        finally:
            if self.endings is endings:
                self.endings = None

    @on(topics.SAFETY)
    def heed_the_gate(self, status: SafetyStatus) -> None:
        if status.latch:
            self._end(GoalFailed(status.latch.refusal))

    @on(topics.MOVE.requests)
    @on(topics.REPLAY.requests)
    def yield_to_a_motion(self, asked: GoalRequest[Any]) -> None:
        if asked.request and sender_name(asked) != self.name:
            self._yield_to(asked.request.origin)

    @on(topics.CMD_JOG)
    def yield_to_a_jog(self, jog: Jog) -> None:
        if jog.speed:
            self._yield_to(jog.origin)

    def _yield_to(self, origin: Origin) -> None:
        if origin == "person":
            self._end(GoalInterrupted("a person took over"))
        elif self.origin != "person":
            self._end(GoalInterrupted("replaced by a newer goal"))

    def _end(self, ending: GoalFailed) -> None:
        if self.endings is not None:
            self.endings.append(ending)
