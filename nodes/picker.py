"""The picker: lends the arm and the cameras to one pick, place or push at a time, and knows what is held."""

import inspect
from collections.abc import Callable, Coroutine, Sequence
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import Field, TypeAdapter

from ..core.arm.detours import ring_m
from ..core.arm.grasps import BoxGrasps, Grasp, GraspPlanner
from ..core.arm.holding import adopted, is_lost, is_squeezing, set_down
from ..core.arm.pointing import Pointing
from ..core.arm.sieve import Situation
from ..core.config import Config
from ..core.errors import ConfigError, GoalFailed, JobError
from ..core.geometry import Point2
from ..core.messages import topics
from ..core.messages.arm import Move, Moved, Step
from ..core.messages.goal import Done
from ..core.messages.message import Record
from ..core.messages.perception import Holding, Observe, Thing, Things
from ..core.messages.picking import Grip, Pick, Picked, Place, Push, Put
from ..core.messages.pictures import Aim, Jaws, PutAt, Seize, Seized, Withdraw
from ..core.runtime.arm_job import ArmJobNode
from ..core.runtime.blueprint import load_class
from ..core.runtime.goals import Progress
from ..core.runtime.ports import Input, Output, every, on, serve
from ..core.runtime.setup import Setup
from ..core.space import Block

T = TypeVar("T")
Job = Pick | Place | Push | Aim | Seize | PutAt | Withdraw
START_S = 3.0
MAX_GRASPS = 200
GRASPS = TypeAdapter(list[Grasp])
STEADY_TICKS = 3


class Kept(Record):
    grip: Grip | None = None


class Picker(ArmJobNode):
    class Params(Config):
        planner: str = "box"  # or FILE.py:CLASS, a GraspPlanner
        attempts: Annotated[int, Field(ge=1, le=10)] = 5
        strokes: Annotated[int, Field(ge=1, le=50)] = 16

    joints = Input(topics.JOINTS)
    holding = Output(topics.HOLDING)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        ring_m(setup.arm)
        for name, spec in setup.robot.nodes.items():
            if spec.enabled and (spec.use or name) == "picker":
                _planner(spec.params.get("planner", "box"), setup.folder)

    async def start(self) -> None:
        self.grip: Grip | None = None
        self.let_go: Block | None = None  # where the opened fingers left it, until perception is told
        self.ready, self.squeezed_ticks = False, 0
        self.seen: tuple[Thing, ...] = ()
        self.seen_s: float | None = None
        self.table_m: tuple[Point2, ...] = ()
        self.say: Progress = self.info
        self.planner = _planner(self.params.planner, self.folder)
        self.handling = Pointing(self, self.robot.cameras.values())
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

    @serve(topics.AIM)
    async def aim(self, request: Aim, progress: Progress) -> Jaws:
        return await self._job(lambda: self.handling.aim(request), request, progress)

    @serve(topics.SEIZE)
    async def seize(self, request: Seize, progress: Progress) -> Seized:
        return await self._job(self.handling.seize, request, progress)

    @serve(topics.PUT_AT)
    async def put_at(self, request: PutAt, progress: Progress) -> Done:
        return await self._job(lambda: self.handling.put(request), request, progress)

    @serve(topics.WITHDRAW)
    async def withdraw(self, request: Withdraw, progress: Progress) -> Done:
        return await self._job(self.handling.withdraw, request, progress)

    @on(topics.THINGS)
    def note_things(self, world: Things) -> None:
        if self.seen_s is None or world.stamp_s >= self.seen_s:
            self.seen = world.things

    @every(0.1)
    async def feel(self) -> None:
        """Things slip, and people open and close the gripper."""
        joints = self.joints.fresh
        if not (self.ready and joints and len(joints.q_rad) == len(self.arm_model.spec.home_rad)):
            return
        self.squeezed_ticks = self.squeezed_ticks + 1 if is_squeezing(joints) and self.endings is None else 0
        if self.grip and is_lost(self.grip, joints):
            if self.grip.thing and joints.width_m > self.grip.width_m:
                self.let_go = set_down(self.situation(), self.grip)
            await self.hold(None)
        elif not self.grip and self.squeezed_ticks >= STEADY_TICKS:
            await self.hold(adopted(self.situation()))
        if self.let_go and self.endings is None:  # or the next motion would sweep it along
            await self.hold(None, self.let_go)

    def situation(self) -> Situation:
        joints = self.joints.latest
        if not joints or len(joints.q_rad) != len(self.arm_model.spec.home_rad):
            raise GoalFailed("nothing comes from the arm; see `zenrig status`")
        return Situation(
            self.arm_model, np.array(joints.q_rad), joints.width_m, self.seen, self.rng, self.table_m
        )

    def propose(self, thing: Thing) -> list[Grasp]:
        try:
            return GRASPS.validate_python(
                list(islice(self.planner.propose(thing, self.arm_model), MAX_GRASPS))
            )
        except Exception as error:
            raise GoalFailed(f"the grasp planner {self.params.planner} raised {error!r:.300}") from None

    async def observe(self, prompt: str = "") -> tuple[Thing, ...]:
        observed = await self.call(topics.OBSERVE, Observe(prompt=prompt))
        self.seen, self.seen_s, self.table_m = observed.things, observed.seen_s, observed.table_m
        return self.seen

    async def move(self, steps: Sequence[Step], unless: Callable[[], object] = bool) -> Moved | None:
        request = Move(steps=tuple(steps), seen_s=self.seen_s, origin=self.origin)
        return await self.unless(self.call(topics.MOVE, request), unless)

    async def hold(self, grip: Grip | None, released: Block | None = None) -> None:
        self.grip, self.let_go = grip, None if grip or released else self.let_go
        id = grip.thing.id if grip and grip.thing else None
        self.holding.publish(Holding(id=id, held=grip and grip.held, released=released))
        try:
            await self.remember("kept", Kept(grip=grip))
        except JobError as error:
            self.warn(f"what is held will not survive a restart: {error}")

    async def _job(self, work: Callable[[], Coroutine[Any, Any, T]], request: Job, progress: Progress) -> T:
        async def begin() -> T:
            if not await self.until(lambda: self.ready and self.joints.fresh and self.safety.fresh, START_S):
                raise GoalFailed("nothing comes from the arm; see `zenrig status`")
            await self.sleep(0)  # the job before this one winds up
            if not self.grip and (joints := self.joints.fresh) and is_squeezing(joints):
                await self.hold(adopted(self.situation()))  # `feel` has had no time to
            self.say = progress
            return await work()

        return await self.job(begin, request.origin)


def _planner(reference: str, folder: Path) -> GraspPlanner:
    if reference == "box":
        return BoxGrasps()
    found = load_class(reference, GraspPlanner, folder) if ".py" in reference else None
    if found is None or inspect.isabstract(found):
        raise ConfigError(f"planner: {reference!r} is neither box nor FILE.py:CLASS of a GraspPlanner")
    return found()
