"""One task of an agent that has no robot: the real loop, with only the folder's own tools."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, cast

from ...core.agent.aids import Aid
from ...core.agent.briefing import Briefing
from ...core.agent.loop import Evidence, think
from ...core.agent.prompt import Prompt
from ...core.agent.replies import Completion
from ...core.agent.settings import AgentSpec
from ...core.agent.situation import Situation
from ...core.agent.task import Body, Exhausted, Task
from ...core.agent.tools import Ending, Tool
from ...core.errors import JobError
from ...core.messages.agent import Trace
from ...core.skills.functions import own_tools
from ...core.skills.registry import Operator
from ...core.skills.results import result_text
from .judges import Reply

Ask = Callable[[Prompt], Completion]


def desk_tools(briefing: Briefing, desk: object = None) -> dict[str, Tool]:
    return own_tools(briefing, cast(Operator, desk), {})


def answer(spec: AgentSpec, text: str, ask: Ask) -> Reply:
    """`ask` deals with an endpoint's errors itself."""
    desk = _Desk(spec.briefing, ask, time.monotonic() + spec.max_task_s)
    task = Task(Trace(task=1, text=text), "program", _ignore, cast(Body, desk), spec, Situation, _ignore)
    task.embodied = False
    ending = Ending("failed", "")
    try:
        think(task, (), Evidence()).send(None)  # nothing on a desk suspends, so this runs all of it
    except StopIteration as end:
        ending = end.value
    except Exhausted as failure:
        ending = Ending("stopped", str(failure))  # so that no case takes it for the model's giving up
    return Reply(text, ending.text, ending.outcome, task.trace.decisions)


class _Desk:
    """As much of a Body as a task needs that moves nothing. Every wait blocks."""

    def __init__(self, briefing: Briefing, ask: Ask, deadline_s: float) -> None:
        self._ask, self._deadline_s, self._tools = ask, deadline_s, desk_tools(briefing, self)

    @property
    def now_s(self) -> float:
        return time.monotonic()

    def skills(self) -> dict[str, Tool]:
        return self._tools

    def aids(self) -> Sequence[Aid]:
        return ()

    def in_words(self, result: Any) -> str:
        return result_text(result)

    async def until(self, condition: Callable[[], object], timeout_s: float = 0.0) -> bool:
        if self.now_s >= self._deadline_s:
            raise Exhausted("The task used its budget of time.")
        return bool(condition())

    async def complete(self, prompt: Prompt, words: Callable[[str], object]) -> Completion:
        return self._ask(prompt)

    async def off_loop(self, work: Callable[[], Any]) -> Any:
        """On a thread that the process need not wait for, since a user's tool may hang."""
        done: Future[Any] = Future()

        def run() -> None:
            try:
                done.set_result(work())
            except (Exception, SystemExit) as error:
                done.set_exception(JobError(str(error) or type(error).__name__))

        threading.Thread(target=run, daemon=True).start()
        try:
            return done.result(max(0.0, self._deadline_s - self.now_s))
        except TimeoutError:
            raise JobError("the tool gave no result in time") from None


def _ignore(_: object) -> None:
    pass
