"""The only owner of a servo claw. It moves only while the robot's safety gate says that all is clear."""

from contextlib import suppress

from ..core.errors import GoalFailed, JobError
from ..core.messages import topics
from ..core.messages.claw import ClawMoved, ClawState, MoveClaw
from ..core.runtime.goals import Progress
from ..core.runtime.heeding import STATUS_S
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Input, Output, serve
from ..hal.claw import Claw

STEP_S = 0.02  # one pulse
SWING_S = 0.6  # for a hobby servo to cross its range unchecked
ANSWER_S = 0.5


class ClawOwner(Node):
    claw = Device(Claw)
    safety = Input(topics.SAFETY)
    state = Output(topics.CLAW)

    async def start(self) -> None:
        assert self.robot.claw
        self.spec, self.claw.deliver = self.robot.claw, self._note
        self.told: ClawState | None = None  # as the driver has it
        self.opening: float | None = None  # where it was last sent; None: nobody knows where it is
        self.moves, self.recalled = 0, False
        if self.restarts:
            with suppress(JobError):
                stored = await self.recall("opening", ClawMoved)
                self.opening = stored and stored.opening
        self.recalled = True

    @serve(topics.MOVE_CLAW)
    async def move(self, request: MoveClaw, progress: Progress) -> ClawMoved:
        self.moves += 1
        await self.until(lambda: self.recalled and self.safety.fresh and self.told, STATUS_S)
        self._check()
        try:
            await self._store(None)  # a node that dies on the way leaves no wrong opening behind
            if self.opening is None:  # the first pulse moves it at full speed, so that way is never to close
                await self._send(1.0, SWING_S)
            step = STEP_S / self.spec.travel_s
            while True:
                opening = self.opening or 0.0
                await self._send(min(max(request.opening, opening - step), opening + step), STEP_S)
                if self.opening == request.opening:
                    break
            if not await self.until(lambda: self.told and self.told.opening == request.opening, ANSWER_S):
                self._check()
                raise GoalFailed("the claw's driver does not answer")
        finally:
            self.spawn(self._store(self.opening))
        if self.spec.relax_s is not None:
            self.spawn(self._relax(self.spec.relax_s, self.moves))
        return ClawMoved(opening=request.opening)

    def _note(self, state: ClawState) -> None:
        self.told = state
        self.state.publish(state)

    def _check(self) -> None:
        """A stop or a pause cancels the goal, and so holds the claw."""
        if not (status := self.safety.fresh):
            raise GoalFailed("the claw holds, since nothing comes from the safety gate; see `zenrig status`")
        if status.latch:
            raise GoalFailed(status.latch.refusal)
        if self.claw.trouble or not self.claw.connected:
            raise GoalFailed(f"the claw is not ready: {self.claw.trouble or 'it is still being opened'}")

    async def _send(self, opening: float, wait_s: float) -> None:
        self._check()
        self.opening = opening
        self.claw.command(opening)
        await self.sleep(wait_s)

    async def _store(self, opening: float | None) -> None:
        with suppress(JobError):  # after a restart it then opens first
            await self.remember("opening", ClawMoved(opening=opening))

    async def _relax(self, after_s: float, moves: int) -> None:
        """Letting go is a motion too, so it waits out a latch, a stop or a pause."""

        def is_free() -> bool:
            status = self.safety.fresh
            return status is not None and not status.latch and not (status.halt and status.halt.holds)

        if not await self.until(lambda: self.moves != moves, after_s):
            await self.until(lambda: self.moves != moves or is_free())
            if self.moves == moves:
                self.claw.command(None)
