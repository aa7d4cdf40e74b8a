"""Keeps taught poses and sequences, and replays them through the planner and the gate."""

import math
from collections.abc import Callable
from typing import Annotated, Literal

from pydantic import Field

from ..core.errors import GoalFailed, JobError, unknown_name
from ..core.messages import topics
from ..core.messages.arm import MAX_STEPS, Move, Moved, PoseName, Replay, Step, Taught, Teach
from ..core.messages.goal import Done
from ..core.messages.message import Record
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, serve

MAX_NAMES = 200
MAX_POSES = MAX_STEPS // 2  # each is a step of the arm, and may be one of the fingers
GRASPED_M = 0.05  # a thing this near to a gripping pose is what the sequence picks up
SAME_WIDTH_M = 0.002


class Lessons(Record):
    version: Literal[1]
    joint_names: tuple[str, ...]
    poses: dict[PoseName, Annotated[tuple[Moved, ...], Field(min_length=1, max_length=MAX_POSES)]]


class Teacher(Node):
    things = Input(topics.THINGS)

    def start(self) -> None:
        self.writing = False

    @serve(topics.TEACH)
    async def teach(self, request: Teach, progress: Callable[[str], None]) -> Taught:
        while self.writing:
            await self.until(lambda: not self.writing)
        self.writing = True
        try:
            lessons = await self._lessons()
            if request.name is not None:
                lessons = await self._changed(lessons, request.name, request.action)
                await self.remember("poses", lessons, durable=True)
        except JobError as error:
            raise GoalFailed(f"the poses could not be stored: {error}") from None
        finally:
            self.writing = False
        return Taught(poses={name: len(poses) for name, poses in lessons.poses.items()})

    @serve(topics.REPLAY)
    async def replay(self, request: Replay, progress: Callable[[str], None]) -> Moved:
        known = (await self._lessons()).poses
        if (poses := known.get(request.name)) is None:
            raise GoalFailed(unknown_name("pose", request.name, known))
        things, steps = self.things.latest.things if self.things.latest else (), []
        *_, final = poses
        grasps_m = [pose.xyz_m for pose in poses if pose.gripping]
        ignore = tuple(
            t.id for t in things if any(math.dist(t.block.centre_m, at) < GRASPED_M for at in grasps_m)
        )
        for before, pose in zip((None, *poses), poses, strict=False):
            steps.append(Step(q_rad=pose.q_rad, speed=request.speed, ignore=ignore, precise=pose is final))
            if len(poses) > 1 and (fingers := self._fingers(before, pose)):  # a lone pose never drops a grip
                steps[-1] = steps[-1].model_copy(update={"precise": True})
                steps.append(fingers.model_copy(update={"ignore": ignore}))
        return await self.call(topics.MOVE, Move(steps=tuple(steps), origin=request.origin), progress)

    def _fingers(self, before: Moved | None, pose: Moved) -> Step | None:
        if pose.gripping:
            return None if before and before.gripping else Step(grip=True)
        if before and not before.gripping and abs(before.width_m - pose.width_m) < SAME_WIDTH_M:
            return None
        return Step(width_m=min(max(pose.width_m, 0.0), self.arm_model.spec.gripper.max_width_m))

    async def _changed(self, lessons: Lessons, name: str, action: str) -> Lessons:
        poses = dict(lessons.poses)
        if action == "forget":
            if poses.pop(name, None) is None:
                raise GoalFailed(unknown_name("pose", name, poses))
        elif action == "set" and name in poses:
            raise GoalFailed(f"{name!r} has been taught already; forget it first, or append to it")
        else:
            poses[name] = (*poses.get(name, ()), await self.call(topics.MEASURE_ARM, Done()))
            if len(poses) > MAX_NAMES or len(poses[name]) > MAX_POSES:
                raise GoalFailed(f"at most {MAX_NAMES} names are kept, with {MAX_POSES} poses each")
        return lessons.model_copy(update={"poses": poses})

    async def _lessons(self) -> Lessons:
        """A damaged store, or another arm's, is refused and left as it is."""
        names = self.arm_model.chain.joint_names
        try:
            lessons = await self.recall("poses", Lessons, durable=True)
        except JobError as error:
            raise GoalFailed(
                f"{self.name}.poses.json in the robot's state folder is unreadable: {error}"
            ) from None
        if lessons and lessons.poses and lessons.joint_names != names:
            raise GoalFailed(
                f"the poses were taught to an arm with the joints {', '.join(lessons.joint_names)}"
            )
        return Lessons(version=1, joint_names=names, poses=lessons.poses if lessons else {})
