"""One message to a hosted agent while it is handled. It is the Body of its task, and its one Aid."""

from collections.abc import Callable, Collection, Coroutine, Sequence
from math import inf
from typing import TYPE_CHECKING, Any, cast

from ...core.agent.aids import Aid
from ...core.agent.loop import Evidence, think
from ...core.agent.prompt import Part, Prompt
from ...core.agent.replies import Completion
from ...core.agent.situation import Situation
from ...core.agent.task import Body, Exhausted, Refused, Task
from ...core.agent.tool_events import tool_events
from ...core.agent.tools import ENDINGS, Ending, Tool
from ...core.errors import GoalInterrupted, ZenrigError
from ...core.messages.agent import Trace
from ...core.messages.conversation import (
    MAX_TEXT,
    End,
    Event,
    File,
    Progress,
    Speaker,
    Words,
)
from ...core.skills.results import result_text
from ...hal.model import ask_model, complete
from ...hal.secrets import hide
from .switch import Switch

if TYPE_CHECKING:
    from .node import HostedAgent

NO_MODEL = "I have no model to read that with; set `model` in my agent.yaml."


class Turn(Aid):
    def __init__(
        self,
        agent: "HostedAgent",
        text: str,
        thread: str,
        by: Speaker,
        emit: Callable[[Event], object] | None,
        way: str,
        within: Collection[str] | None,
        chain: tuple[str, ...],
        on_motion: Callable[[], object],
    ) -> None:
        self.agent, self.text, self.thread, self.by, self.way = agent, text, thread, by, way
        self.within, self.chain, self.emit = within, chain, emit or (lambda _: None)
        self._on_motion = on_motion
        self.attachments: tuple[File, ...] = ()
        self.entry: int | None = None  # of its message, in the memory
        self.notes: dict[str, list[Part]] = {}  # they join the prompt of every later step
        self.may_move, self.concluded = True, False
        self.preface = ""  # of its answer
        self.sent = 0  # messages to the owner
        self._files: dict[str, File] = {}
        self._told: dict[int, str] = {}  # each decision's state, as the last event gave it
        self._ending: Ending | None = None  # whole, where the trace cuts it short
        self._tools: dict[str, Tool] = {}
        trace = Trace(task=1, text=text[:MAX_TEXT])
        self.task = Task(trace, "model", self.progress, cast(Body, self), agent.spec, Situation, self._report)
        self.task.embodied = False  # its words are its result, and the robot is one toolbox among others
        self.task.saying = lambda draft: self.emit(Words(text=hide(draft)))

    @property
    def depth(self) -> int:
        """How many agents have passed it on."""
        return len(self.chain)

    def give(self, file: File) -> None:
        """It goes with the answer."""
        self._files[file.name] = file

    def progress(self, text: str) -> None:
        self.emit(Progress(text=hide(text)))

    def note_motion(self) -> None:
        """It has set the robot going, and so have the turns that asked for it."""
        self.task.moved = True
        self._on_motion()

    async def run(self) -> End:
        if not self.task.ended:
            work = self.agent.spawn(self._work())
            try:
                await self.task.supervise()
            finally:
                self.task.end("stopped", "cancelled")
                work.cancel()
        outcome, text = self._ending or (self.task.outcome, self.task.trace.answer)
        return End(outcome=outcome, text=self.preface + text, files=tuple(self._files.values()))

    async def _work(self) -> None:
        try:
            ending = await self._understand() or await self._think()
        except GoalInterrupted as interruption:
            ending = Ending("stopped", str(interruption))
        except (ZenrigError, Exhausted) as failure:
            ending = Ending("refused" if isinstance(failure, Refused) else "failed", str(failure))
        if not self.task.ended:
            self._ending = ending
            self.task.end(*ending)

    async def _understand(self) -> Ending | None:
        for faculty in self.agent.faculties:
            if ending := await faculty.understand(self):
                return ending
        return None

    async def _think(self) -> Ending:
        if not self.task.spec.model:
            return Ending("refused", NO_MODEL)
        evidence = Evidence()
        ending = await think(self.task, (), evidence)
        if ending.outcome != "answered":
            return ending
        if self.task.moved:
            return evidence.judge(Ending("done", ending.text))
        calls = [one for one in self.task.trace.decisions if one.skill and one.skill not in ENDINGS]
        if evidence.unmended and calls and calls[-1].state == "failed":  # its words may not own up to that
            return Ending("failed", f"{ending.text}\n\nThe last step failed. {evidence.unmended}")
        return ending

    def _report(self, task: Task) -> None:
        for event in tool_events(task.trace, self._told, hide):
            self.emit(event)

    async def parts(self, situation: Situation) -> list[Part]:
        parts = [part for faculty in self.agent.faculties for part in await faculty.context(self)]
        tools, troubles = await self.agent.faculty(Switch).tools(self)
        self._tools = {name: tool for name, tool in tools.items() if self.may_move or not tool.moves}
        return [*parts, *troubles, *(part for note in self.notes.values() for part in note)]

    def skills(self) -> dict[str, Tool]:
        return self._tools

    def aids(self) -> Sequence[Aid]:
        return (self,)

    def in_words(self, result: Any) -> str:
        return hide(result if isinstance(result, str) else result_text(result))

    async def claim(self, task: Task) -> None:
        """Before its first motion. The link to the robot sees to the stop, before each."""
        self.note_motion()

    async def complete(self, prompt: Prompt, words: Callable[[str], object]) -> Completion:
        spec = self.task.spec
        return await ask_model(
            self.agent, lambda wanted, draft: complete(spec, prompt, wanted, draft=draft), words
        )

    @property
    def now_s(self) -> float:
        return self.agent.now_s

    def spawn(self, sequence: Coroutine[Any, Any, Any]) -> Any:
        return self.agent.spawn(sequence)

    async def sleep(self, duration_s: float) -> None:
        await self.agent.sleep(duration_s)

    async def until(self, condition: Callable[[], object], timeout_s: float = inf) -> bool:
        return await self.agent.until(condition, timeout_s)

    async def off_loop(self, work: Callable[[], Any], returns: Any = Any) -> Any:
        return await self.agent.off_loop(work, returns)
