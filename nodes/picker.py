"""The picker: lends the arm and the cameras to one pick, place or push at a time, and knows what is held."""

import inspect
from collections.abc import Callable, Coroutine, Sequence
from itertools import islice
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from ..core.arm.detours import ring_m
from ..core.arm.grasps import BoxGrasps, Grasp, GraspPlanner
from ..core.arm.handling import Handling
from ..core.arm.holding import adopted, is_lost, is_squeezing
from ..core.arm.sieve import Situation
from ..core.config import Config
from ..core.errors import ConfigError, GoalFailed, GoalInterrupted, JobError
from ..core.messages import topics
from ..core.messages.arm import Jog, Move, Moved, Step
from ..core.messages.goal import GoalRequest
from ..core.messages.message import Origin, Record
from ..core.messages.motion import SafetyStatus
from ..core.messages.perception import Holding, Observe, Thing, Things
from ..core.messages.picking import Grip, Pick, Picked, Place, Push, Put
from ..core.runtime.blueprint import import_file
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, every, on, serve
from ..core.runtime.setup import Setup
from ..core.runtime.tasks import Cancelled
from ..core.space import Block

T = TypeVar("T")
Progress = Callable[[str], None]
START_S = 3.0
MAX_GRASPS = 200
GRASPS = TypeAdapter(list[Grasp])
STEADY_TICKS = 3


class Kept(Record):
    grip: Grip | None = None


class Picker(Node):
    class Params(Config):
        planner: str = "box"  # or FILE.py:CLASS, a GraspPlanner
        attempts: Annotated[int, Field(ge=1, le=10)] = 5
        strokes: Annotated[int, Field(ge=1, le=50)] = 16

    joints = Input(topics.JOINTS)
    safety = Input(topics.SAFETY)
    holding = Output(topics.HOLDING)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        ring_m(setup.arm)
        for name, spec in setup.robot.nodes.items():
            if spec.enabled and (spec.use or name) == "picker":
                _planner(spec.params.get("planner", "box"), setup)

    async def start(self) -> None:
        self.grip: Grip | None = None
        self.ready, self.squeezed_ticks = False, 0
        self.seen: tuple[Thing, ...] = ()
        self.origin: Origin = "program"
        self.seen_s: float | None = None
        self.endings: list[GoalFailed] | None = None  # why the running job must end; None: there is no job
        self.planner = _planner(self.params.planner, self._host.setup)
        self.handling = Handling(self, self.robot.cameras.values())
        try:
            kept = await self.recall("kept", Kept)
        except JobError:
            kept = None
        await self.hold(kept and kept.grip)
        self.ready = True

    @serve(topics.PICK)
    async def pick(self, request: Pick, progress: Progress) -> Picked:
        return await self._job(
            lambda: self.handling.pick(request.thing, self.params.attempts), request, progress
        )

    @serve(topics.PLACE)
    async def place(self, request: Place, progress: Progress) -> Put:
        return await self._job(lambda: self.handling.place(request.to), request, progress)

    @serve(topics.PUSH)
    async def push(self, request: Push, progress: Progress) -> Put:
        strokes = self.params.strokes
        return await self._job(
            lambda: self.handling.push(request.thing, request.to, strokes), request, progress
        )

    @on(topics.SAFETY)
    def heed_the_gate(self, status: SafetyStatus) -> None:
        """A reset must not set the job going again, however soon it comes."""
        if status.latch:
            self._end(GoalFailed(status.latch.refusal))

    @on(topics.MOVE.requests)
    @on(topics.REPLAY.requests)
    def yield_to_a_motion(self, asked: GoalRequest[Any]) -> None:
        if asked.request and not (asked.sender and asked.sender[0] == self.name):
            self._yield_to(asked.request.origin)

    @on(topics.CMD_JOG)
    def yield_to_a_jog(self, jog: Jog) -> None:
        if jog.speed:
            self._yield_to(jog.origin)

    @on(topics.THINGS)
    def note_things(self, world: Things) -> None:
        if self.seen_s is None or world.stamp_s >= self.seen_s:
            self.seen = world.things

    @every(0.1)
    async def feel(self) -> None:
        """Things slip, and people open and close the gripper."""
        if not (self.ready and (joints := self.joints.fresh)):
            return
        self.squeezed_ticks = self.squeezed_ticks + 1 if is_squeezing(joints) and self.endings is None else 0
        if self.grip and is_lost(self.grip, joints):
            await self.hold(None)
        elif not self.grip and self.squeezed_ticks >= STEADY_TICKS:
            await self.hold(adopted(self.situation()))

    def situation(self) -> Situation:
        joints = self.joints.latest
        if not joints or len(joints.q_rad) != len(self.arm_model.spec.home_rad):
            raise GoalFailed("nothing comes from the arm; see `zenrig status`")
        return Situation(self.arm_model, np.array(joints.q_rad), joints.width_m, self.seen, self.rng)

    def propose(self, thing: Thing) -> list[Grasp]:
        try:
            return GRASPS.validate_python(
                list(islice(self.planner.propose(thing, self.arm_model), MAX_GRASPS))
            )
        except Exception as error:
            raise GoalFailed(f"the grasp planner {self.params.planner} raised {error!r:.300}") from None

    async def observe(self, prompt: str = "") -> tuple[Thing, ...]:
        observed = await self.call(topics.OBSERVE, Observe(prompt=prompt))
        self.seen, self.seen_s = observed.things, observed.seen_s
        return self.seen

    async def move(self, steps: Sequence[Step], unless: Callable[[], object] = bool) -> Moved | None:
        request = Move(steps=tuple(steps), seen_s=self.seen_s, origin=self.origin)
        return await self._unless(self.call(topics.MOVE, request), unless)

    async def hold(self, grip: Grip | None, released: Block | None = None) -> None:
        self.grip = grip
        id = grip.thing.id if grip and grip.thing else None
        self.holding.publish(Holding(id=id, held=grip and grip.held, released=released))
        try:
            await self.remember("kept", Kept(grip=grip))
        except JobError as error:
            self.warn(f"what is held will not survive a restart: {error}")

    async def _job(
        self, work: Callable[[], Coroutine[Any, Any, T]], request: Pick | Place | Push, progress: Progress
    ) -> T:
        self._end(GoalInterrupted("replaced by a newer goal"))
        endings = self.endings = []
        try:
            if not await self.until(lambda: self.ready and self.joints.fresh and self.safety.fresh, START_S):
                raise GoalFailed("nothing comes from the arm; see `zenrig status`")
            await self.sleep(0)  # the job before this one winds up
            if self.safety.latest and (latch := self.safety.latest.latch):
                raise GoalFailed(latch.refusal)
            self.origin, self.say = request.origin, progress
            if endings or (result := await self._unless(work(), lambda: endings)) is None:
                raise endings[0]
            return result
        finally:
            if self.endings is endings:
                self.endings = None

    async def _unless(self, sequence: Coroutine[Any, Any, T], condition: Callable[[], object]) -> T | None:
        """Its result; or None, having cancelled it, as soon as the condition holds."""
        results: list[T] = []
        errors: list[Exception] = []

        async def run() -> None:
            try:
                results.append(await sequence)
            except (GoalFailed, ValidationError) as error:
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

    def _yield_to(self, origin: Origin) -> None:
        if origin == "person":
            self._end(GoalInterrupted("a person took over"))
        elif self.origin != "person":
            self._end(GoalInterrupted("replaced by a newer goal"))

    def _end(self, ending: GoalFailed) -> None:
        if self.endings is not None:
            self.endings.append(ending)


def _planner(reference: str, setup: Setup) -> GraspPlanner:
    if reference == "box":
        return BoxGrasps()
    file, _, name = reference.partition(":")
    found = getattr(import_file(setup.folder / file), name, None) if file.endswith(".py") else None
    if not (isinstance(found, type) and issubclass(found, GraspPlanner) and not inspect.isabstract(found)):
        raise ConfigError(f"planner: {reference!r} is neither box nor FILE.py:CLASS of a GraspPlanner")
    return found()
