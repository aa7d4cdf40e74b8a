"""A running robot as the other side of a chat."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...core.agent.task import SAYING
from ...core.agent.tool_events import tool_events
from ...core.errors import GoalInterrupted, ZenrigError
from ...core.messages import topics
from ...core.messages.agent import Answer, Trace
from ...core.messages.conversation import End, Event, Progress, Words
from ...core.runtime.home import find_stack, running_stacks
from ...core.skills.client import Connection
from ...core.skills.language import say
from ...core.skills.registry import Operator
from ..answers import checked, robot_document
from .partner import Partner, in_background


@dataclass(eq=False)
class _Utterance:
    text: str
    emit: Callable[[Event], object]
    task: int | None = None  # the robot's number for it, once its trace has shown
    states: dict[int, str] = field(default_factory=dict)

    def tell(self, progress: str) -> None:
        words = progress.removeprefix(SAYING)
        self.emit(Progress(text=progress) if words == progress else Words(text=words))

    def follow(self, trace: Trace) -> None:
        for event in tool_events(trace, self.states):
            self.emit(event)


class RobotPartner(Partner):
    def __init__(self, name: str | None) -> None:
        self._folder, status = find_stack(name)
        self.name, self._joining = self._folder.name, threading.Lock()
        self._open: list[_Utterance] = []  # only a connection's thread touches it
        self._run, self._connection = status["pid"], self._join()

    def say(
        self, text: str, thread: str, attachments: Sequence[Path], emit: Callable[[Event], object]
    ) -> Future[dict[str, Any]]:
        utterance, result = _Utterance(checked(text), emit), Future[dict[str, Any]]()

        async def speak(operator: Operator) -> Answer:
            self._open.append(utterance)
            try:
                return await say(operator, utterance.text, utterance.tell)
            finally:
                self._open.remove(utterance)

        def end(outcome: Future[Answer]) -> None:
            error = outcome.exception()
            failure = "stopped" if isinstance(error, GoalInterrupted) else "failed"
            answer = Answer(outcome=failure, text=str(error)[:4000]) if error else outcome.result()
            if answer.trace:  # the topic leaves out talk beside a motion
                utterance.follow(answer.trace)
            emit(End(outcome=answer.outcome, text=answer.text))
            result.set_result(robot_document(answer))

        self._robot().begin(speak).outcome.add_done_callback(end)
        return result

    def close(self) -> None:
        self._connection.close()

    def failure(self, reason: str) -> dict[str, Any]:
        return robot_document(Answer(outcome="failed", text=reason))

    def trouble(self) -> str:
        status = self._robot().read(topics.SAFETY)
        if status.latch:
            return status.latch.refusal
        return 'paused; say "go on"' if status.halt and status.halt.action == "pause" else ""

    def _robot(self) -> Connection:
        """A robot that was started again has a new bus, and a stop must reach that one."""
        with self._joining:
            if not (status := running_stacks().get(self.name)):
                raise ZenrigError(f"{self.name} is not running; start it with `zenrig up`")
            if status["pid"] != self._run:
                in_background(self._connection.close)
                self._run, self._connection = status["pid"], self._join()
            return self._connection

    def _join(self) -> Connection:
        async def follow(operator: Operator) -> None:
            operator.listen(topics.TRACE).handlers.append(self._trace)

        connection = Connection(self._folder, "person")
        connection.begin(follow)
        return connection

    def _trace(self, trace: Trace) -> None:
        """Orders run in the order given, so a new trace belongs to the oldest with its words."""
        mine = [one for one in self._open if one.task == trace.task]
        if not mine and trace.state in ("running", "paused"):
            mine = [one for one in self._open if one.task is None and one.text == trace.text]
        if mine:
            mine[0].task = trace.task
            mine[0].follow(trace)
