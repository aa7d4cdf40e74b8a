"""The link to the robot. Its own agent stays the arbiter: every sentence and call goes to that."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ...core.agent.dispatch import REPLACED
from ...core.agent.prompt import Part
from ...core.agent.situation import Call
from ...core.agent.task import Task
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending, Run, Tool
from ...core.errors import GoalFailed, GoalInterrupted
from ...core.messages import topics
from ...core.messages.agent import INTERRUPTED, Answer, Declared, Enact, Inquiry, Outlook, Say
from ...core.messages.conversation import MAX_TEXT
from ...core.messages.motion import Halt, SafetyStatus
from ...core.runtime.heeding import give_order, halt_of
from ...core.skills.halting import ask_gate
from ...core.skills.snapshots import snapshot
from .faculty import Faculty
from .switch import Switch

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn

JOIN_S = 0.5  # for a running robot's status to reach an agent that has just started
SUMMARIES = {
    "navigation": "drive the robot, and ask where it is",
    "manipulation": "look at things, and move them with the robot's arm",
    "robot_skills": "this robot's own and learned skills",
}


class RobotLink(Faculty):
    def __init__(self, agent: "HostedAgent") -> None:
        super().__init__(agent)
        self._name, self._began_s = agent.settings.robot, agent.now_s
        self._boxes: list[Toolbox] = []
        self._owners: Halt | None = None  # the stop or pause that the owner gave through this agent
        self._stopped_s = agent.now_s  # of the last stop or latch that was heeded
        self._status: SafetyStatus | None = None
        self._safety = agent.listen(topics.SAFETY) if self._name else None
        if self._safety:
            self._safety.handlers.append(self._heed)

    @property
    def is_up(self) -> bool:
        return bool(self._safety and self._safety.fresh)

    @property
    def is_busy(self) -> bool:
        driven = self.is_up and self._status and self._status.commanded_by
        return bool(driven) or any(turn.task.moved for turn in self.agent.turns)

    @property
    def absence(self) -> str:
        if not self._name:
            return "I have no robot; `robot` in my agent.yaml names one."
        return f"The robot {self._name} is not running, or does not answer."

    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes if self.is_up else ()

    async def context(self, turn: "Turn") -> list[Part]:
        if not self._name:
            return []
        try:
            state = (await self._inquire("")).state
        except GoalFailed as failure:
            return [str(failure)]
        halted = "" if turn.may_move else "It was halted on a word of this request, and can't move for it.\n"
        return [f"Your robot is {self._name}. Obey its standing rules. Units are SI.\n{halted}{state}"]

    async def understand(self, turn: "Turn") -> Ending | None:
        """Have the robot carry out what needs no model of this agent's. None: it is for that model."""
        has_model = bool(turn.task.spec.model)
        if not self._name or not turn.may_move or (has_model and turn.attachments):
            return None
        try:
            outlook = await self._inquire(turn.text)
        except GoalFailed as failure:
            return None if has_model else Ending("refused", str(failure))
        if outlook.resumes and (halt := halt_of(self.agent)) and halt.holds:
            if not self._may_lift(turn):
                return Ending("refused", f"That {halt.action} was not given here; `zenrig resume` ends it.")
            await ask_gate(self.agent, "resume", "person")
            return Ending("done", INTERRUPTED["resume"])
        if has_model and not outlook.plain:
            return None
        if refusal := self._forbids(outlook, turn):
            return Ending("refused", refusal)
        turn.task.moved = True
        if outlook.plain and outlook.needs:
            await self.claim(turn)
        turn.task.record("grammar", Call("robot", {"order": turn.text}))
        answer = await self._say(turn.text, turn.progress)
        turn.task.settle("done" if answer.ok else "failed", answer.text)
        return Ending(answer.outcome, answer.text)

    async def order(self, sentence: str, progress: Callable[[str], object] | None = None) -> Answer:
        try:
            if refusal := self._forbids(await self._inquire(sentence), None):
                raise GoalFailed(refusal)
        except GoalFailed as failure:
            return Answer(outcome="refused", text=str(failure))
        try:
            return await self._say(sentence, progress)
        except GoalFailed as failure:
            return Answer(outcome="failed", text=str(failure))

    async def jpeg(self) -> bytes:
        await self._require()
        return (await snapshot(self.agent)).jpeg.tobytes()

    def halt(self, word: Literal["stop", "pause"], *, firmly: bool) -> Awaitable[None]:
        """The request leaves before this returns. What comes back waits for the gate's answer.

        A person's stop holds until a person's order. So a word that may have been meant otherwise, said
        to a robot at rest, goes as a program's, and does not keep it from its next scheduled round.
        """
        before, failures = self._status and self._status.halt, list[GoalFailed]()
        anothers = before and before.holds and before.origin == "person" and before != self._owners
        origin = "person" if firmly or self.is_busy else "program"

        async def ask() -> None:
            try:
                halt = await ask_gate(self.agent, word, origin)
                self._owners = None if anothers else halt
            except GoalFailed as failure:
                failures.append(GoalFailed(f"The robot did not confirm the {word}: {failure}"))

        asking = self.agent.spawn(ask()) if self._name else None  # also if it seems down: it may yet hear

        def answered() -> bool:
            return asking is None or asking.done

        async def confirmed() -> None:
            if not await self.agent.until(answered, JOIN_S) and not self.is_up:
                raise GoalFailed(self.absence)
            await self.agent.until(answered)
            if failures:
                raise failures[0]

        return confirmed()

    def _heed(self, status: SafetyStatus) -> None:
        """The robot's agent ends a call that is under way. This reaches a turn between two calls."""
        was, self._status, halt = self._status, status, status.halt
        moving = [turn for turn in self.agent.turns if turn.task.moved]
        if status.latch and was and not was.latch:
            self._stopped_s = self.agent.now_s
            self.agent.end_work(moving, status.latch.refusal)
        if halt == (was and was.halt):
            return
        if halt and halt.stopped_s is not None and halt.stopped_s > self._stopped_s:
            self._stopped_s = halt.stopped_s
            self.agent.end_work([turn for turn in moving if turn.task.began_s < halt.stopped_s])
        for turn in moving:
            if turn.task.held and not (halt and halt.action in ("pause", "resume")):
                turn.task.end("stopped", REPLACED if halt else "the robot restarted during a pause")
            turn.task.hold(halt is not None and halt.action == "pause" and turn.task.began_s <= halt.at_s)

    def _may_lift(self, turn: "Turn") -> bool:
        """The owner may end a stop or pause of their own, and never that of someone at the robot."""
        owners = self._owners
        if not (owners and owners.holds and turn.by == "owner"):
            return False
        return halt_of(self.agent) == owners and turn.task.began_s >= owners.at_s

    async def claim(self, turn: "Turn") -> None:
        """Before a motion, end the stop or pause that the turn's speaker may end."""
        if self._stopped_s > turn.task.began_s:
            raise GoalInterrupted("the robot was stopped")
        if self._may_lift(turn):
            await give_order(self.agent, "person", turn.progress)

    def _forbids(self, outlook: Outlook, turn: "Turn | None") -> str:
        lacking = [name for name in outlook.needs if not self.agent.faculty(Switch).permits(name, turn)]
        return f"That may need the toolbox {lacking[0]}, which I am not allowed." if lacking else ""

    async def _require(self) -> None:
        if self._name and (left_s := self._began_s + JOIN_S - self.agent.now_s) > 0:
            await self.agent.until(lambda: self.is_up, left_s)
        if not self.is_up:
            raise GoalFailed(self.absence)

    async def _inquire(self, text: str) -> Outlook:
        """A sentence begins a turn, so the skills are fetched with it: the robot may have changed."""
        await self._require()
        inquiry = Inquiry(text=text[:MAX_TEXT], tools=bool(text or not self._boxes))
        outlook = await self.agent.call(topics.INQUIRE, inquiry)
        if inquiry.tools:
            self._boxes = [
                Toolbox(name, summary, tools)
                for name, summary in SUMMARIES.items()
                if (tools := [self._tool(one) for one in outlook.tools if one.toolbox == name])
            ]
        return outlook

    async def _say(self, text: str, progress: Callable[[str], object] | None) -> Answer:
        return await self.agent.call(topics.DO, Say(text=text[:MAX_TEXT], origin="model"), progress)

    def _tool(self, declared: Declared) -> Tool:
        def bind(arguments: dict[str, Any]) -> Run:
            async def run(task: Task) -> str:
                turn: Any = task.body
                await self._require()
                if declared.moves:
                    await self.claim(turn)
                request = Enact(skill=declared.name, arguments=arguments)  # the robot checks them
                answer = await self.agent.call(topics.ENACT, request, turn.progress)
                if not answer.ok:
                    raise (GoalInterrupted if answer.outcome == "stopped" else GoalFailed)(answer.text)
                return answer.text

            return run

        return Tool(bind=bind, **declared.model_dump(exclude={"toolbox"}))
