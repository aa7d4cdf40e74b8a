"""Node: the class that users derive from."""

import math
from collections.abc import Awaitable, Callable, Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from ..geometry import Pose2
from ..messages import topics
from ..messages.goal import Goal, Request, Result
from ..messages.log import LogLine
from ..messages.message import Record
from ..messages.topic import M, Topic
from ..robot import Robot
from ..world import Scene, Site
from .goals import Call
from .jobs import working
from .ports import Input
from .setup import Setup
from .tasks import Bookmark, Cancelled, Sequence, Task, Wait

if TYPE_CHECKING:
    from ..arm.model import ArmModel
    from .host import Host

T = TypeVar("T")
Saved = TypeVar("Saved", bound=Record)

LOG_PERIOD_S = 5.0  # between two log lines of one kind


class Part:
    """What nodes and drivers share: one thread, with time and randomness from the runtime.

    A part declares its settings as a nested `class Params(Config)`, and finds them in `self.params`.
    """

    sees_truth: ClassVar[bool] = False  # only the simulator, its drivers, scoring and display set this
    unsaved: ClassVar[tuple[str, ...]] = ("set_off_loop",)  # left out of checkpoints; `start` makes them
    params: Any

    def __init__(self, host: "Host", params: Any) -> None:
        self.set_off_loop: frozenset[str] = frozenset()
        self._host, self.params = host, params
        self._logged_s: dict[str, float] = {}

    if not TYPE_CHECKING:  # or a misspelt attribute would pass the check

        def __setattr__(self, name: str, value: object) -> None:
            """A replay runs no job, so what a job sets, such as an open port, is no part of a checkpoint."""
            if working.on_a_job and name not in self.set_off_loop:
                vars(self)["set_off_loop"] |= {name}
            object.__setattr__(self, name, value)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        """Fill caches, such as tables derived from the map, once before any process starts."""

    def start(self) -> Sequence | None:
        """The first step. It may be an `async def`; handlers then run while it waits."""

    def close(self) -> None:
        """Release devices at shutdown. It never runs in a replay, and can't publish."""

    @property
    def name(self) -> str:
        """The node's, as the robot file has it."""
        return self._host.name

    @property
    def now_s(self) -> float:
        """The time at which this step began. It stands still within a step."""
        return self._host.now_s

    @property
    def rng(self) -> np.random.Generator:
        return self._host.rng

    @property
    def robot(self) -> Robot:
        """As its file has it. Only a part that sees the truth gets the file's `actual` too."""
        setup = self._host.setup
        return setup.true_robot if self.sees_truth else setup.robot

    @property
    def site(self) -> Site:
        """The map with its rooms, places and tags, as the robot knew it when the stack started."""
        return self._host.setup.world.site

    @property
    def folder(self) -> Path:
        """Where the robot's file lies."""
        return self._host.setup.folder

    @property
    def arm_model(self) -> "ArmModel":
        return self._host.setup.arm

    @property
    def mapping(self) -> bool:
        """Whether the robot makes its map as it goes. The newest one is then on `topics.MAP`."""
        return self._host.setup.mapping

    @property
    def true_site(self) -> Site:
        """The walls and tags that the simulator has."""
        self._host.check_truth(self, "the true site")
        return self._host.setup.world.true_site

    @property
    def scene(self) -> Scene:
        """The simulator's side of the world."""
        self._host.check_truth(self, "the scene")
        return self._host.setup.world.scene

    @property
    def initial_pose(self) -> Pose2 | None:
        """The pose that the robot was told when the stack started, or None."""
        return self._host.setup.initial_pose

    @property
    def restarts(self) -> int:
        return self._host.incarnation

    def emulated_port(self, device: str) -> str:
        """Where this stack's emulator of a device is plugged in."""
        storage = self._host.runner.storage
        return str(storage.scratch / f"{device}.tty") if storage.scratch else f"wire://{id(storage)}-{device}"

    def info(self, text: str) -> None:
        self.publish(topics.LOG, LogLine(level="info", text=text[:4000]))

    def warn(self, text: str) -> None:
        self.publish(topics.LOG, LogLine(level="warning", text=text[:4000]))

    def warn_sparingly(self, kind: str, text: str) -> None:
        """For a trouble that may repeat at every step."""
        if self._may_log(kind):
            self.warn(text)

    def listen(self, topic: Topic[M]) -> Input[M]:
        """An input that is chosen at run time. Where you can, declare an Input in the class."""
        return self._host.input(topic, self)

    def publish(self, topic: Topic[M], message: M) -> None:
        """Publish on a topic that is chosen at run time. Where you can, declare an Output in the class."""
        self._host.output(topic).publish(message)

    def spawn(self, sequence: Sequence) -> Task:
        """Run a sequence up to its first wait now, and the rest beside the node's handlers."""
        return self._host.tasks.spawn(sequence)

    def bookmark(self, method: Callable[..., Sequence], *arguments: Any) -> None:
        """Let a checkpoint be taken during the running sequence's next wait.

        `method(*arguments)`, a `@resumable` method, must lead to that same wait without changing any
        state, and then do all that the sequence has left to do.
        """
        host = self._host
        host.tasks.bookmark = Bookmark(method, arguments, host.now_s, host.counter)

    async def sleep(self, duration_s: float) -> None:
        await Wait(None, self._deadline(duration_s))

    async def until(self, condition: Callable[[], object], timeout_s: float = math.inf) -> bool:
        """Wait for a condition, which is checked after each step. False: the time ran out first."""
        if condition():
            self._host.tasks.bookmark = None  # it was meant for this wait
            return True
        return await Wait(condition, self._deadline(timeout_s))

    async def unless(self, work: Awaitable[T], condition: Callable[[], object]) -> T | None:
        """Its result; or None, having cancelled it, as soon as the condition holds."""
        results: list[T] = []
        errors: list[Exception] = []

        async def run() -> None:
            try:
                results.append(await work)
            except Exception as error:
                errors.append(error)

        task = self.spawn(run())
        try:
            await self.until(lambda: task.done or condition())
        except Cancelled:
            task.cancel()
            raise
        task.cancel()
        if errors:
            raise errors[0]
        return results[0] if results else None

    async def in_slices(self, slices: Generator[None, None, T]) -> T:
        """Run a long computation that yields now and then. The node's handlers run in between."""
        try:
            while True:
                next(slices)
                await self.sleep(0.001)
        except StopIteration as finished:
            return finished.value

    async def call(
        self, goal: Goal[Request, Result], request: Request, progress: Callable[[str], object] | None = None
    ) -> Result:
        """Ask for a goal and wait for its result, or raise GoalFailed. Cancelling the caller cancels it."""
        return await self.prepare_call(goal, request, progress).result()

    def prepare_call(
        self, goal: Goal[Request, Result], request: Request, progress: Callable[[str], object] | None = None
    ) -> Call[Request, Result]:
        """A `call` that a checkpoint can hold: `await call.result(method, *arguments)` leaves bookmarks."""
        return Call(self, goal, request, self._host.unique_id(), progress)

    async def off_loop(self, work: Callable[[], T], returns: Any = Any, takes_s: float = 0.0) -> T:
        """Run slow or unrepeatable work on another thread. A replay gets the result from the recording.

        The result is validated as the type `returns`; by default it must be JSON data. If `work` raises,
        so does this, with a JobError. In lock-step the work lasts `takes_s` of virtual time.
        """
        return await self._host.run_job(work, returns, takes_s)

    async def remember(self, name: str, value: Record, *, durable: bool = False) -> None:
        """Keep a value across restarts of this node and, if durable, of the stack and the computer."""
        storage, key, text = self._host.runner.storage, f"{self._host.name}.{name}", value.model_dump_json()
        await self.off_loop(lambda: storage.save(key, text, durable))

    async def recall(self, name: str, schema: type[Saved], *, durable: bool = False) -> Saved | None:
        """What was remembered, or None. A damaged or unreadable value raises JobError."""
        storage, key = self._host.runner.storage, f"{self._host.name}.{name}"

        def load() -> Saved | None:
            text = storage.load(key, durable)
            return None if text is None else schema.model_validate_json(text)

        return await self.off_loop(load, schema | None)

    def _may_log(self, kind: str) -> bool:
        due = self.now_s - self._logged_s.get(kind, -math.inf) >= LOG_PERIOD_S
        if due:
            self._logged_s[kind] = self.now_s
        return due

    def _deadline(self, duration_s: float) -> float:
        """Always later than now, so that a waiting loop can't hold the node within one step."""
        return round(self.now_s + max(1e-6, duration_s), 9)

    def serves(self, goal: Goal[Any, Any]) -> bool:
        """Whether a `@serve` method is in force on this robot."""
        return True


class Node(Part):
    """One process of the robot. It never reads the wall clock, blocks or starts a thread."""
