"""The goal protocol, which needs nothing but two topics that may lose messages.

The client repeats its request until it has the result, and the server answers every request. Silence
on either side ends the goal, so a dead server can't hang a client and a dead client can't leave a
robot driving.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic

from ..errors import GoalFailed, GoalInterrupted, GoalUnanswered
from ..messages import topics
from ..messages.goal import Goal, GoalRequest, GoalStatus, Request, Result
from ..messages.motion import SafetyStatus
from .heeding import OVERTAKING_S, sit_out_pause, stopped_since
from .tasks import Cancelled, Sequence, Task, resumable

if TYPE_CHECKING:
    from .host import Host
    from .node import Part

RETRY_S = 0.05  # until the first answer
RENEW_S = 0.2
CLIENT_SILENCE_S = 1.0
SERVER_SILENCE_S = 5.0
STALLED_S = 0.02
REMEMBERED_RESULTS = 256

Progress = Callable[[str], None]  # tells a goal's client how it is going


class Call(Generic[Request, Result]):
    """The client's side of one goal. Awaiting `result` asks for it."""

    def __init__(
        self,
        part: "Part",
        goal: Goal[Request, Result],
        request: Request,
        id: str,
        progress: Callable[[str], object] | None,
    ) -> None:
        self._part, self._goal, self._request, self._id, self._progress = part, goal, request, id, progress
        self._answers: list[GoalStatus[Result]] = []
        self._accepted, self._text, self._unanswered_s, self._renew_s = False, "", 0.0, part.now_s

    async def result(self, *bookmark: Any) -> Result:
        """Or raise GoalFailed. `bookmark`, a method and its arguments, is for each wait on the way."""
        part, goal, handlers = self._part, self._goal, self._part.listen(self._goal.status).handlers
        if self._collect not in handlers:  # a checkpoint holds it
            handlers.append(self._collect)
        try:
            while (result := self._read_answers()) is None:
                if part.now_s >= self._renew_s:
                    self._renew()
                if bookmark:
                    part.bookmark(*bookmark)
                await part.until(lambda: self._answers, self._renew_s - part.now_s)
            return result
        except Cancelled:
            part.publish(goal.requests, goal.requests.schema(id=self._id, cancel=True))
            raise
        finally:
            handlers.remove(self._collect)

    def _collect(self, status: GoalStatus[Result]) -> None:
        if status.id == self._id:
            self._answers.append(status)

    def _renew(self) -> None:
        part, requests = self._part, self._goal.requests
        if self._unanswered_s >= SERVER_SILENCE_S:
            raise GoalUnanswered(f"the node that serves {self._goal.name} does not answer")
        # A server that dies before it has stored an e-stop must hear of it again.
        whole = self._goal.repeatable or not self._accepted
        part.publish(requests, requests.schema(id=self._id, request=self._request if whole else None))
        # Silence is counted in requests, so a pause of the client itself is no server's fault.
        interval_s = RENEW_S if self._accepted else RETRY_S
        self._renew_s = round(part.now_s + interval_s, 9)
        self._unanswered_s += interval_s

    def _read_answers(self) -> Result | None:
        while self._answers:
            status, self._accepted, self._unanswered_s = self._answers.pop(0), True, 0.0
            if status.state == "succeeded" and status.result is not None:
                return status.result
            if status.state != "running":
                raise (GoalInterrupted if status.interrupted else GoalFailed)(status.text)
            if self._progress and status.text != self._text:
                self._text = status.text
                self._progress(status.text)
        return None


@dataclass
class Running:
    """A goal under way. Its method gets this as `progress`."""

    request: Any
    began_s: float
    heard_s: float
    text: str = ""
    task: Task | None = None
    working: bool = False  # its method runs
    steps_done: int = 0  # for a method that must not repeat them when it restarts after a pause

    def __call__(self, text: str) -> None:
        self.text = text[:4000]


class GoalServer:
    def __init__(self, part: "Part", host: "Host", goal: Goal[Any, Any], method: Callable[..., Any]) -> None:
        self._part, self._host, self._name, self._goal, self._method = part, host, host.name, goal, method
        self._running: dict[str, Running] = {}
        self._finished: dict[str, GoalStatus[Any]] = {}
        self._last_asked_s: dict[str, float] = {}  # of the finished ones
        self._requests = part.listen(goal.requests)
        self._requests.handlers.append(self._answer)
        needs_a_camera = goal is topics.OBSERVE and part.robot.has_real_drivers
        self._safety = part.listen(topics.SAFETY) if goal.on_pause or needs_a_camera else None
        if goal.on_pause:
            part.listen(topics.SAFETY).handlers.insert(0, self._heed)

    def take_up(self, task: Task, rest: Sequence) -> Sequence:
        """If the task serves one of these goals, the rest of its method must still give the result."""
        for id, running in self._running.items():
            if running.task is task:
                return self._serve(id, running, rest)
        return rest

    def _heed(self, status: SafetyStatus) -> None:
        """A handler, so that it comes before the method can take the halt for a fault."""
        for id, running in tuple(self._running.items()):
            if not (status.halt and running.working):
                continue
            if reason := stopped_since(self._part, running.began_s):
                self._abort(id, reason, interrupted=True)
            elif status.halt.action == "pause" and self._goal.on_pause == "restart":
                self._restart(id, running)

    def _restart(self, id: str, running: Running) -> None:
        running.working = False
        if running.task:
            running.task.cancel()
        running.task = self._host.spawn_contained(self._serve(id, running))

    def _answer(self, asked: GoalRequest[Any]) -> None:
        id = asked.id
        if id in self._finished and asked.request is not None and self._is_asked_anew(id):
            del self._finished[id], self._last_asked_s[id]
        if id in self._finished:
            self._last_asked_s[id] = self._part.now_s
            self._part.publish(self._goal.status, self._finished[id])
        elif asked.cancel:
            self._abort(id, "cancelled", interrupted=True)
        elif id in self._running:
            self._running[id].heard_s = self._part.now_s
            self._report(id)
        elif asked.request is None:
            self._abort(id, f"the {self._name} node restarted and lost the goal")
        elif self._requests.fresh:
            self._begin(id, asked.request)

    def _is_asked_anew(self, id: str) -> bool:
        """A client may use an id again. An old result must then not pass for an e-stop that never ran."""
        silent_s = self._part.now_s - self._last_asked_s[id]
        return self._goal.repeatable or (silent_s > 2 * CLIENT_SILENCE_S and self._requests.fresh is not None)

    def _begin(self, id: str, request: Any) -> None:
        if self._goal.exclusive:
            for older in tuple(self._running):
                self._abort(older, "replaced by a newer goal", interrupted=True)
        running = self._running[id] = Running(request, self._part.now_s, self._part.now_s)
        running.task = self._host.spawn_contained(self._serve(id, running))
        if id in self._running:
            self._report(id)
            self._part.spawn(self._watch_client(id, running))

    async def _serve(self, id: str, running: Running, rest: Sequence | None = None) -> None:
        try:
            if self._goal.on_pause and not rest:
                await self._await_leave(running)
            running.working = True
            result = await (rest or self._method(running.request, running))
            self._finish(id, state="succeeded", result=self._goal.result() if result is None else result)
        except GoalFailed as failure:
            interrupted = isinstance(failure, GoalInterrupted)
            reason = str(failure) if interrupted else self._with_troubles(str(failure))
            self._finish(id, state="failed", text=reason[:4000], interrupted=interrupted)
        except Exception as error:
            self._finish(id, state="failed", text=f"the {self._name} node raised {error!r:.3000}")
            raise

    def _with_troubles(self, reason: str) -> str:
        """A goal seldom knows that a failed device is why its data stopped."""
        status = self._safety and self._safety.fresh
        news = (
            each for each in (status.troubles if status else ()) if f"{each.device} is silent" not in reason
        )
        return "; ".join((reason, *map(str, news)))

    async def _await_leave(self, running: Running) -> None:
        stop = partial(stopped_since, self._part, running.began_s)
        if not await self._part.until(lambda: not stop(), OVERTAKING_S):
            raise GoalInterrupted(stop())
        await sit_out_pause(self._part, running)

    @resumable
    async def _watch_client(self, id: str, running: Running) -> None:
        part = self._part
        while True:
            part.bookmark(self._watch_client, id, running)
            left_s = running.heard_s + CLIENT_SILENCE_S - part.now_s
            if await part.until(lambda: id not in self._running, left_s):
                return
            if part.now_s > running.heard_s + CLIENT_SILENCE_S + STALLED_S:
                await part.sleep(RENEW_S)  # this node was held up itself, and has yet to read what came
            if part.now_s >= running.heard_s + CLIENT_SILENCE_S:
                self._abort(id, "whoever asked for the goal fell silent")

    def _abort(self, id: str, reason: str, *, interrupted: bool = False) -> None:
        running = self._running.get(id)
        self._finish(id, state="failed", text=reason, interrupted=interrupted)
        if running and running.task:
            running.task.cancel()

    def _report(self, id: str) -> None:
        status = self._goal.status.schema(id=id, state="running", text=self._running[id].text)
        self._part.publish(self._goal.status, status)

    def _finish(self, id: str, **outcome: Any) -> None:
        if id not in self._finished:
            self._finished[id] = self._goal.status.schema(id=id, **outcome)
            self._last_asked_s[id] = self._part.now_s
            self._running.pop(id, None)
            self._part.publish(self._goal.status, self._finished[id])
            if len(self._finished) > REMEMBERED_RESULTS:
                oldest = next(iter(self._finished))
                del self._finished[oldest], self._last_asked_s[oldest]
