"""The link to the robot. Its own agent stays the arbiter: every sentence and call goes to that."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal

from ...core.agent.dispatch import NOT_PAUSED, REPLACED
from ...core.agent.prompt import Part
from ...core.agent.situation import Call
from ...core.agent.task import Task
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending, Run, Tool
from ...core.errors import GoalFailed, GoalInterrupted
from ...core.messages import topics
from ...core.messages.agent import INTERRUPTED, Answer, Declared, Enact, Inquiry, Outlook, Say
from ...core.messages.conversation import MAX_TEXT
from ...core.messages.motion import SafetyStatus
from ...core.runtime.heeding import halt_of
from ...core.skills.halting import ask_gate
from ...core.skills.snapshots import snapshot
from .faculty import Faculty
from .kept_halt import KeptHalt
from .switch import Switch

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn

JOIN_S = 0.5  # for a running robot's status to reach an agent that has just started
SILENT_S = 2.0  # a gate that has said nothing for so long was down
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
        self._stopped_s = agent.now_s  # of the last stop that was heeded
        self._void = agent.now_s, ""  # no request from before then may move the robot, and why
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

    @property
    def hindrance(self) -> str:
        """The latch or halt that keeps the robot still, and the way to end it; or ''. Any thread may ask."""
        if not (status := self._status):
            return ""
        if status.latch:
            return status.latch.refusal
        halt = status.halt
        if not halt or not (halt.action == "pause" or (halt.holds and halt.origin == "person")):
            return ""
        way = 'say "resume"' if halt.yields_to("person", self.agent.name) else "`zenrig resume` ends it"
        return f"{'paused' if halt.action == 'pause' else 'stopped'}; {way}"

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
        is_strangers = turn.chain and not {*SUMMARIES} & {
            *(turn.within or ())
        }  # the asker can't use this robot
        if not self._name or not turn.may_move or (has_model and (turn.attachments or is_strangers)):
            return None
        if is_strangers:
            return Ending("refused", "The agent that asks may not use my robot for this request.")
        try:
            outlook = await self._inquire(turn.text)
        except GoalFailed as failure:
            return None if has_model else Ending("refused", str(failure))
        if outlook.resumes and (ending := await self._resume(turn)):
            return ending
        if outlook.resumes and not has_model:
            return Ending("done", NOT_PAUSED)
        if has_model and not outlook.plain:
            return None
        if refusal := self._forbids(outlook, turn):
            return Ending("refused", refusal)
        turn.note_motion()
        if outlook.plain and outlook.needs:
            await self.lift(turn)
        turn.task.record("grammar", Call("robot", {"order": turn.text}))
        answer = await self._say(turn.text, turn.progress)
        turn.task.settle("done" if answer.ok else "failed", answer.text)
        return Ending(answer.outcome, answer.text)

    async def _resume(self, turn: "Turn") -> Ending | None:
        """None: nothing holds the robot, so a "go ahead" may be the answer to a question."""
        if self._status and self._status.latch:
            return Ending("refused", self._status.latch.refusal)
        halt = halt_of(self.agent)
        if not (halt and halt.holds) or (halt.action == "stop" and halt.yields_to("model")):
            return None
        if not self._may_lift(turn):
            return Ending("refused", f"That {halt.action} was not given here; `zenrig resume` ends it.")
        await ask_gate(self.agent, "resume", "person", self.agent.name)
        return Ending("done", INTERRUPTED["resume"] if halt.action == "pause" else NOT_PAUSED)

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

        Unless `firmly`, it goes as a program's, which anyone's order ends.
        """
        failures: list[GoalFailed] = []

        async def ask() -> None:
            try:
                await ask_gate(self.agent, word, "person" if firmly else "program", self.agent.name)
            except GoalFailed as failure:
                failures.append(GoalFailed(f"The robot did not confirm the {word}: {failure}"))

        asking = self.agent.spawn(ask()) if self._name else None  # also if it seems down: it may yet hear
        if asking and firmly:
            self.agent.faculty(KeptHalt).keep(word)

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
        if was:
            self._heed_change(was, status, moving)
        if halt == (was and was.halt):
            return
        if halt and halt.stopped_s is not None and halt.stopped_s > self._stopped_s:
            self._stopped_s = halt.stopped_s
            self._void = max(self._void, (halt.stopped_s, "the robot was stopped"))
            self.agent.end_work([turn for turn in moving if turn.task.began_s < halt.stopped_s])
        if halt and halt.action == "pause" and halt.at_s > self._began_s:
            self.agent.note_pause()
        for turn in moving:
            if turn.task.held and not (halt and halt.action in ("pause", "resume")):
                turn.task.end("stopped", REPLACED if halt else "the robot restarted during a pause")
            turn.task.hold(halt is not None and halt.action == "pause" and turn.task.began_s <= halt.at_s)

    def _heed_change(self, was: SafetyStatus, status: SafetyStatus, moving: list["Turn"]) -> None:
        """What ends a task at the robot also ends a turn, even one that has yet to ask for its motion."""
        halt, at_s = status.halt, status.stamp_s
        if status.latch and not was.latch:
            self.agent.end_work(moving, status.latch.refusal)
        if at_s - was.stamp_s > SILENT_S:
            void = was.stamp_s, "the robot restarted, or fell silent"
        elif latch := was.latch or status.latch:
            void = at_s, latch.refusal if status.latch else "the robot was latched"
        elif status.commanded_by == "person" and was.commanded_by != "person":
            void = at_s, "a person took over"
        elif was.halt and was.halt.action == "pause" and halt and halt.action == "order":
            void = was.halt.at_s, REPLACED
        else:
            return
        self._void = max(self._void, void)
        for turn in moving:
            if not status.latch and (reason := self.void(turn)):  # a latched robot still takes questions
                turn.task.end("stopped", reason)

    def void(self, turn: "Turn") -> str:
        """Why the turn may no longer move the robot, or ''."""
        at_s, reason = self._void
        return reason if turn.task.began_s < at_s else ""

    def _may_lift(self, turn: "Turn") -> bool:
        """The owner may end what they or a program gave, and never the halt of someone at the robot."""
        halt = halt_of(self.agent)
        if not (halt and halt.holds and turn.by == "owner"):
            return False
        return halt.yields_to("person", self.agent.name) and turn.task.began_s >= halt.at_s

    def admit(self, turn: "Turn") -> None:
        """Before a motion that a model chose. What it has read may be why, so it ends no person's halt."""
        if reason := self.void(turn):
            raise GoalInterrupted(reason)
        if self._may_lift(turn) and (halt := halt_of(self.agent)) and halt.origin == "person":
            raise GoalInterrupted(
                f'Your {halt.action} still holds, so I did not move. To go on, say "resume" and ask again.'
            )

    async def lift(self, turn: "Turn") -> None:
        """Before a motion that the speaker's own words order, end the stop or pause that they may end."""
        if reason := self.void(turn):
            raise GoalInterrupted(reason)
        if self._may_lift(turn):
            await ask_gate(self.agent, "order", "person", self.agent.name)

    def _forbids(self, outlook: Outlook, turn: "Turn | None") -> str:
        if outlook.is_rule and turn and turn.chain:  # it would outlast the request, and so the asker's rights
            return "I take no standing rule from another agent."
        lacking = [name for name in outlook.needs if not self.agent.faculty(Switch).permits(name, turn)]
        return f"That may need the toolbox {lacking[0]}, which I am not allowed." if lacking else ""

    async def _require(self) -> None:
        if self._name and (left_s := self._began_s + JOIN_S - self.agent.now_s) > 0:
            await self.agent.until(lambda: self.is_up, left_s)
        kept = self.agent.faculty(KeptHalt)  # no order may reach a new stack ahead of the owner's stop
        if not (self.is_up and await self.agent.until(lambda: not kept.is_owed, SILENT_S)):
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
                    self.admit(turn)
                request = Enact(skill=declared.name, arguments=arguments)  # the robot checks them
                answer = await self.agent.call(topics.ENACT, request, turn.progress)
                if not answer.ok:
                    raise (GoalInterrupted if answer.outcome == "stopped" else GoalFailed)(answer.text)
                return answer.text

            return run

        return Tool(bind=bind, **declared.model_dump(exclude={"toolbox"}))
