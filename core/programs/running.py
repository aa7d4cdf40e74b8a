"""Carrying out a program's calls on a robot. The program itself runs elsewhere, in an Interpreter."""

import copy
from collections.abc import Mapping
from functools import partial
from typing import Any, NamedTuple, Protocol

from ..errors import ConfigError, GoalFailed, GoalInterrupted, JobError
from ..messages import topics
from ..runtime.heeding import STATUS_S, give_order, sit_out_pause, stopped_since
from ..runtime.tasks import Cancelled
from ..safety.rules import HALTS
from ..skills.registry import Operator, Skill
from ..skills.results import result_text
from .program import Limits, Program
from .stubs import as_data
from .trace import Call, Trace

MAX_SHOWN = 1200  # characters of a result in the trace


class Turn(NamedTuple):
    """Where a program has got to: a call, an error, or with neither its end."""

    skill: str = ""
    args: list[Any] = []  # noqa: RUF012
    kwargs: dict[str, Any] = {}  # noqa: RUF012
    error: str = ""
    line: int | None = None
    printed: str = ""  # since the last turn


class Interpreter(Protocol):
    """Both block, so they run off the node's loop, and a replay gets the turns from the recording."""

    def begin(self) -> Turn: ...
    def resume(self, answer: dict[str, Any]) -> Turn: ...


class Execution:
    """A stop is never raised inside the program: the program is simply not resumed."""

    def __init__(
        self, robot: Operator, program: Program, skills: Mapping[str, Skill], limits: Limits, trace: Trace
    ) -> None:
        self._program, self._skills, self._limits, self._trace = program, skills, limits, trace
        self._starter, self._robot = robot, copy.copy(robot)  # its state lies in the host
        if robot.origin == "person":  # who starts a program does not give each of its orders
            self._robot.params = robot.params.model_copy(update={"origin": "program"})
        self._safety, self._began_s = robot.listen(topics.SAFETY), robot.now_s
        self._line: int | None = None

    async def run(self, interpreter: Interpreter) -> None:
        """Raises GoalFailed, with the line."""
        robot = self._starter
        try:
            await give_order(robot, robot.origin, robot.progress)
            self._began_s = robot.now_s
            if ending := self._ending():
                raise ending
            await robot.unless(self._follow(interpreter), self._ending)
            if ending := self._ending():
                raise ending
        except GoalFailed as failure:
            raise type(failure)(self._fail(str(failure))) from None
        except JobError as error:
            raise GoalFailed(self._fail(f"the sandbox failed: {error}")) from None
        except Cancelled:
            self._fail("it was cancelled, or its time ran out")
            raise

    def _fail(self, cause: str) -> str:
        self._trace.error, self._trace.line = cause, self._line
        return self._program.at(self._line, cause)

    def _ending(self) -> GoalFailed | None:
        if (status := self._safety.latest) and status.latch:
            return GoalFailed(status.latch.refusal)
        if reason := stopped_since(self._robot, self._began_s):
            return GoalInterrupted(reason)
        if self._robot.now_s > self._began_s + self._limits.duration_s:
            return GoalFailed(f"it ran for longer than the limit of {self._limits.duration_s:g} s")
        return None

    async def _follow(self, interpreter: Interpreter) -> None:
        robot, trace = self._robot, self._trace
        turn = await robot.off_loop(interpreter.begin, Turn)
        while turn.skill:
            self._line = turn.line
            if len(trace.calls) >= self._limits.calls:
                raise GoalFailed(f"it made more than the limit of {self._limits.calls:,} calls")
            await sit_out_pause(robot, robot.progress)  # its next order would end the pause
            call = Call(turn.line, turn.skill, _as_written(turn), robot.now_s, printed=turn.printed)
            trace.calls.append(call)
            robot.progress(f"line {call.line}: {call.text}")
            answer = await self._answer(turn, call)
            turn = await robot.off_loop(partial(interpreter.resume, answer), Turn)
        trace.printed = turn.printed
        if turn.error:
            self._line = turn.line
            raise GoalFailed(turn.error)

    async def _answer(self, turn: Turn, call: Call) -> dict[str, Any]:
        robot, skill = self._robot, self._skills[turn.skill]
        try:
            sequence = skill.bind_json(skill.by_name(turn.args, turn.kwargs))
        except ConfigError as error:
            call.ended_s, call.error = robot.now_s, str(error)
            return {"exc_type": "ValueError", "message": call.error}
        try:
            result = await sequence(robot)
        except Exception as error:
            known = isinstance(error, GoalFailed)
            call.ended_s = robot.now_s
            call.error = str(error) if known else f"the skill {turn.skill} raised {error!r:.300}"
            if isinstance(error, GoalInterrupted):
                raise
            await self._rule_out_a_stop(call)
            return {"exc_type": "RuntimeError", "message": call.error}
        call.ended_s, call.result = robot.now_s, _cut(result_text(result), MAX_SHOWN)
        return {"return_value": as_data(result)}

    async def _rule_out_a_stop(self, failed: Call) -> None:
        """The failure may come before the status which says that the gate caused it."""
        before = self._safety.latest
        await self._robot.until(lambda: self._safety.latest is not before, STATUS_S)
        if (status := self._safety.fresh) is None:
            raise GoalFailed(f"{failed.error}; and the safety gate is silent")
        stops = [stop for stop in status.recent_stops if stop.at_s >= failed.began_s]
        if status.intervention and status.intervention.action != "slow":
            stops.append(status.intervention)
        stops = [stop for stop in stops if stop.rule not in HALTS]  # a pause is not why it failed
        if stops and self._skills[failed.skill].moves:
            if failed.error.startswith("the safety gate stopped"):
                raise GoalFailed(failed.error)
            cause = "" if stops[-1].cause in failed.error else f" ({stops[-1].cause})"
            raise GoalFailed(f"the safety gate stopped the robot{cause}: {failed.error}")


def _as_written(turn: Turn) -> str:
    def shown(value: Any) -> str:
        return (
            "None"
            if value is None
            else repr(value)
            if type(value) is bool
            else result_text(value, spaced=True)
        )

    arguments = (*map(shown, turn.args), *(f"{key}={shown(value)}" for key, value in turn.kwargs.items()))
    return f"{turn.skill}({_cut(', '.join(arguments), 200)})"


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[:most]}..."
