"""The node of a hosted agent: it takes messages, gives each a turn, and keeps the record."""

from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal, TypeVar

from ...core.agent.hosting import Hosting
from ...core.agent.interruption import interruption, is_bare, is_firm
from ...core.agent.settings import AgentSpec
from ...core.errors import GoalFailed, JobError, ZenrigError
from ...core.messages.agent import INTERRUPTED
from ...core.messages.conversation import MAIN, End, Event, File, Outbound, Said, Speaker, ThreadInfo
from ...core.messages.message import Origin
from ...core.runtime.tasks import Cancelled
from ...core.skills.registry import Operator
from ...hal.agent_files import find_file, save_file
from ...hal.memory.memory import Memory
from ...hal.secrets import hide
from ...hal.store import Store
from .faculties import FACULTIES
from .faculty import Faculty
from .residence import Residence
from .robot import RobotLink
from .switch import Switch
from .turn import Turn

MAX_TURNS = 16
MAX_WARNINGS = 10

Kind = TypeVar("Kind", bound=Faculty)


class HostedAgent(Operator):
    params: Residence

    async def start(self) -> None:
        self.character, self.ready = self.params.character, False
        self.turns: list[Turn] = []
        self.warnings: tuple[str, ...] = ()  # the last ones
        self.faculties: list[Faculty] = []
        self.faculties += (kind(self) for kind in FACULTIES)
        for faculty in self.faculties:
            try:
                await faculty.start()
            except ZenrigError as error:
                self.warn(str(error))
        self.ready = True

    def close(self) -> None:
        for faculty in reversed(self.faculties):
            faculty.close()

    @property
    def name(self) -> str:
        return self.params.character.name

    @property
    def origin(self) -> Origin:
        return "model"

    @property
    def settings(self) -> Hosting:
        return self.character.settings

    @property
    def spec(self) -> AgentSpec:
        return self.character.spec

    @property
    def home(self) -> Path:
        """The owner's folder."""
        return self.character.home

    @property
    def store(self) -> Store:
        return self.params.store

    @property
    def memory(self) -> Memory:
        return self.params.memory

    @property
    def state(self) -> Path:
        """The folder of what the agent keeps."""
        return self.store.path.parent

    @property
    def files(self) -> Path:
        """It can send what lies here, and nothing else."""
        return self.state / "files"

    @property
    def robot_is_up(self) -> bool:
        return self.faculty(RobotLink).is_up

    @property
    def is_working(self) -> bool:
        return any(not turn.task.ended for turn in self.turns) or any(
            one.is_working for one in self.faculties
        )

    def faculty(self, kind: type[Kind]) -> Kind:
        return next(one for one in self.faculties if isinstance(one, kind))

    def clock(self) -> float:
        """Unix time, for work that runs off the loop."""
        return self.params.clock()

    async def calendar_s(self) -> float:
        return await self.off_loop(self.clock, float)

    def warn(self, text: str) -> None:
        text = hide(text)
        self.warnings = (*(one for one in self.warnings if one != text), text)[-MAX_WARNINGS:]
        super().warn(text)

    async def handle(
        self,
        text: str,
        *,
        thread: str = MAIN,
        by: Speaker = "owner",
        emit: Callable[[Event], object] | None = None,
        way: str = "",
        attachments: Sequence[File | tuple[str, bytes]] = (),
        within: Collection[str] | None = None,
        chain: tuple[str, ...] = (),
        on_motion: Callable[[], object] = lambda: None,
    ) -> End:
        """One whole turn. It uses no toolbox but those `within`. `chain` names the agents that asked."""
        turn = Turn(self, text, thread, by, emit, way, within, chain, on_motion)
        if by == "owner" and (word := self._halt_in(text)):
            # A person's halt holds until a person's order. Everyday talk to a robot at rest must not keep
            # it from its next round, but a pause has to hold whatever is about to move it.
            was_working, is_moving = self.is_working, self.faculty(RobotLink).is_busy
            firmly = is_firm(text) or is_moving or (word == "pause" and was_working)
            halted = await self.halt(word, firmly=firmly)
            if is_bare(text) or not self.spec.model or len(self.turns) >= MAX_TURNS:
                turn.task.end(halted.outcome, halted.text)
                self.spawn(self._see_through(turn, ()))  # no busy disk may hold up this answer
                return halted
            matters = was_working or (firmly and bool(self.settings.robot))
            turn.may_move, turn.preface = False, f"{halted.text} " * matters
        if len(self.turns) >= MAX_TURNS:
            return End(
                outcome="refused", text=f"{MAX_TURNS} messages are already waiting, which is the limit."
            )
        return await self._see_through(turn, attachments)

    async def halt(self, word: Literal["stop", "pause"] = "stop", *, firmly: bool = True) -> End:
        """The owner's stop or pause. The robot's gate hears of it within this step."""
        confirming = self.faculty(RobotLink).halt(word, firmly=firmly)
        if word == "stop":
            self.end_work(self.turns)
        else:
            self.note_pause()
        try:
            await confirming
        except GoalFailed as failure:
            return End(outcome="failed", text=f"{'I have ended my own work. ' * (word == 'stop')}{failure}")
        nothing_held = word == "pause" and not self.settings.robot
        return End(outcome="done", text="I have no robot to pause." if nothing_held else INTERRUPTED[word])

    def end_work(self, turns: Iterable[Turn], reason: str = "stopped before it was done") -> None:
        for turn in turns:
            turn.task.end("stopped", reason)
        for faculty in self.faculties:
            faculty.stopped()

    def note_pause(self) -> None:
        for faculty in self.faculties:
            faculty.paused()

    async def save_file(self, name: str, content: bytes | Callable[[], bytes]) -> File:
        return await self.off_loop(
            lambda: save_file(self.files, name, content() if callable(content) else content), File
        )

    async def find_file(self, name: str) -> File:
        return await self.off_loop(lambda: find_file(self.files, name), File)

    async def notify(self, text: str, files: Sequence[File] = (), thread: str = MAIN) -> None:
        """Message the owner. The recipients are those of `agent.yaml`, and no caller can name another."""
        at_s = await self.calendar_s()
        outbound = Outbound(agent=self.name, thread=thread, text=hide(text), files=tuple(files), at_s=at_s)
        self.params.tell(outbound)
        for faculty in self.faculties:
            await faculty.deliver(outbound)
        await self._record(thread, text, files)

    async def threads(self) -> list[ThreadInfo]:
        """The newest first."""
        switch = self.faculty(Switch)

        def read() -> list[tuple[str, float, str]]:
            return [(one.name, one.last_at, one.title) for one in self.memory.threads()]

        return [
            ThreadInfo(name=name, updated_s=at_s, title=title, toolboxes=switch.names_open_in(name))
            for name, at_s, title in sorted(await self.off_loop(read), key=lambda row: -row[1])
        ]

    async def history(self, thread: str, limit: int = 50) -> list[Said]:
        """Its last entries, the oldest first."""

        def read() -> list[Said]:
            return [
                Said(role="agent" if one.kind == "agent" else one.name or "owner", text=one.text, at_s=one.at)
                for one in self.memory.turns(thread, limit)
            ]

        return await self.off_loop(read, list[Said])

    def _halt_in(self, text: str) -> Literal["stop", "pause"] | None:
        """With no robot nothing is at stake, so a doubtful word does not cost the work that is under way."""
        word = interruption(text)
        return (
            word if word and (self.settings.robot or (is_firm if word == "stop" else is_bare)(text)) else None
        )

    async def _see_through(self, turn: Turn, attachments: Sequence[File | tuple[str, bytes]]) -> End:
        self.turns.append(turn)
        try:
            await self.until(lambda: self.ready)
            return await self._conclude(turn, await self._take(turn, attachments))
        except Cancelled:
            self.spawn(self._conclude(turn, End(outcome="stopped", text="cancelled")))
            raise
        finally:
            self.turns.remove(turn)

    async def _take(self, turn: Turn, attachments: Sequence[File | tuple[str, bytes]]) -> End:
        def has_the_word() -> bool:
            """An answer is awaited so that the next message can build on it, but a drive is not."""
            earlier = (one for one in self.turns[: self.turns.index(turn)] if one.thread == turn.thread)
            return turn.task.ended or all(one.task.moved for one in earlier if one.by == turn.by == "owner")

        await self.until(has_the_word)
        try:
            turn.attachments = tuple(
                [one if isinstance(one, File) else await self.save_file(*one) for one in attachments]
            )
        except JobError as error:
            return End(outcome="failed", text=f"I could not keep the attached file: {error}")
        speaker = f"agent {turn.chain[-1]}" if turn.chain else turn.by
        turn.entry = await self._record(turn.thread, turn.text, turn.attachments, speaker)
        return await turn.run()

    async def _conclude(self, turn: Turn, end: End) -> End:
        if not turn.concluded:
            turn.concluded, end = True, end.model_copy(update={"text": hide(end.text)})
            await self._record(turn.thread, end.text, end.files)
            for faculty in self.faculties:
                try:
                    await faculty.ended(turn, end)
                except ZenrigError as error:
                    self.warn(str(error))
        return end

    async def _record(self, thread: str, text: str, files: Sequence[File], speaker: str = "") -> int | None:
        """With no speaker, the agent's own words. A full disk must not keep it from answering."""
        whole = hide(text) + "".join(f"\n[file: {file.name}]" for file in files)

        def add() -> int:
            return self.memory.add_turn(thread, "user" if speaker else "agent", whole, self.clock(), speaker)

        try:
            return await self.off_loop(add, int)
        except JobError as error:
            self.warn(f"the conversation is not being kept: {error}")
            return None
