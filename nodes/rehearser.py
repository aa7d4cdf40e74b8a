"""Runs learned skills, each only after it has succeeded in a simulation of what the robot now perceives."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import Annotated

from pydantic import Field

from ..core.arm.holding import is_squeezing
from ..core.errors import GoalFailed, GoalInterrupted, JobError, unknown_name
from ..core.learned.request import Request, Verdict, rehearse
from ..core.learned.scene import Perceived, world_for
from ..core.learned.store import Learned, where_to_install
from ..core.learned.twin import memories_for_twin, twin_of
from ..core.messages import topics
from ..core.messages.learned import MAX_LEARNED, Perform, Performed
from ..core.messages.perception import Observe, Thing
from ..core.programs.program import Program
from ..core.runtime.goals import Progress
from ..core.runtime.heeding import sit_out_pause
from ..core.runtime.ports import Input, serve
from ..core.runtime.setup import Setup
from ..core.skills.base import newest
from ..core.skills.offer import offered
from ..core.skills.registry import Operator, Skill
from ..core.skills.standing_rules import bound_by
from ..core.vision.eye import NOT_PARKED
from ..core.world import World
from ..hal.sandbox import run_program

REHEARSAL_S = 2.0  # what one takes in lock-step
SETTLE_S = 1.5  # for the last command to expire
JOIN_S = 0.2  # for the latched topics to reach a new subscriber
MAX_PRINTED = 1000


class Rehearser(Operator):
    """Until it is first asked, it hears only the safety status and the standing rules."""

    class Params(Operator.Params):
        skills: Annotated[tuple[Learned, ...], Field(max_length=MAX_LEARNED)] = ()
        runs: Annotated[int, Field(ge=1, le=100)] = 3  # one could pass by luck
        limit_s: Annotated[float, Field(gt=0, le=3600)] = 300.0  # of real time, for one rehearsal

    unsaved = ("_offer",)
    safety = Input(topics.SAFETY)
    rules = Input(topics.RULES)

    @serve(topics.PERFORM)
    async def perform(self, request: Perform, progress: Progress) -> Performed:
        known: dict[str, Learned] = {each.card.name: each for each in self.params.skills}
        if (learned := known.get(request.name)) is None:
            advice = where_to_install(request.name, self.robot)
            raise GoalFailed(unknown_name("learned skill", request.name, known) + advice)

        def rules() -> tuple[str, ...]:
            return self.rules.latest.rules if self.rules.latest and request.origin == "model" else ()

        try:
            done = await self._clear(learned, rules, progress)
        except GoalFailed as refusal:
            raise type(refusal)(f"{request.name} was not run: {refusal}") from None
        if request.rehearse_only:
            return done
        operator = copy.copy(self)  # its state lies in the host
        origin = "model" if request.origin == "model" else "program"
        vars(operator).update(params=Operator.Params(origin=origin, kind=self.robot.kind), progress=progress)
        trace = await run_program(
            operator, Program(learned.source, request.name), bound_by(rules, self._offer)
        )
        printed = "".join((*(call.printed for call in trace.calls), trace.printed))
        return done.model_copy(update={"ran": True, "printed": printed[-MAX_PRINTED:].rstrip()})

    async def _clear(
        self, learned: Learned, rules: Callable[[], tuple[str, ...]], progress: Progress
    ) -> Performed:
        """Raises GoalFailed unless the skill works on the scene, and that scene is still there."""
        await self.until(lambda: self.safety.latest and not self.safety.latest.commanded_by, SETTLE_S)
        if hindrance := self._hindrance():
            raise hindrance
        progress("looking")
        seen = await self._perceive()
        world, assumed = world_for(learned, self.robot, seen)
        progress("rehearsing in simulation")
        verdict = await self.unless(self._rehearse(learned, world, seen, rules()), self._hindrance)
        if verdict is None:
            raise self._hindrance() or GoalInterrupted("the rehearsal was interrupted")
        if verdict.failure:
            raise GoalFailed(f"it failed in rehearsal: {verdict.failure}")
        await sit_out_pause(self, progress)
        if change := (await self._perceive()).change_since(seen):
            raise GoalFailed(f"{change} during the rehearsal; ask again")
        if hindrance := self._hindrance():
            raise hindrance
        return Performed(rehearsed_s=round(verdict.sim_time_s, 3), assumed=assumed)

    def _hindrance(self) -> GoalFailed | None:
        status = self.safety.latest
        if status and status.latch:
            return GoalFailed(status.latch.refusal)
        if status and status.commanded_by:
            return GoalInterrupted(f"a {status.commanded_by} is moving the robot")
        return None

    async def _rehearse(
        self, learned: Learned, world: World, seen: Perceived, rules: tuple[str, ...]
    ) -> Verdict:
        robot, storage, waiting = self.robot, self._host.runner.storage, [True]
        urdf = self.arm_model.urdf if robot.arm else b""
        start = seen.pose if robot.has_base else None
        setup = Setup(twin_of(robot), world, start, folder=self.folder, mapping=self.mapping, urdf=urdf)

        def work() -> Verdict:
            stored = {key: text for key in memories_for_twin(robot) if (text := storage.load(key, True))}
            request = Request(
                learned=learned,
                runs=self.params.runs,
                q_rad=seen.q_rad,
                width_m=seen.width_m,
                rules=rules,
                stored=stored,
            )
            return rehearse(setup, request, self.params.limit_s, lambda: waiting, storage.scratch)

        try:
            return await self.off_loop(work, Verdict, REHEARSAL_S)
        except JobError as error:
            raise GoalFailed(f"it could not be rehearsed: {error}") from None
        finally:
            waiting.clear()

    async def _perceive(self) -> Perceived:
        seen = await self._perceive_floor() if self.robot.has_base else Perceived(self.site)
        if not self.robot.arm:
            return seen
        things, joints = await self._things(), await newest(self, topics.JOINTS)
        if is_squeezing(joints) or any(thing.state == "held" for thing in things):
            raise GoalFailed("the gripper holds something, and the skill was learned with an empty one")
        present = tuple(thing for thing in things if thing.state != "missing")
        return seen._replace(things=present, q_rad=joints.q_rad, width_m=joints.width_m)

    async def _perceive_floor(self) -> Perceived:
        updates, tracks = self.listen(topics.MAP), self.listen(topics.TRACKS)
        await self.sleep(JOIN_S)
        estimate, scan = await newest(self, topics.POSE), await newest(self, topics.LIDAR)
        if estimate.state != "tracking":
            raise GoalFailed("the robot does not know where it is")
        return Perceived(
            updates.latest.site(self.site) if updates.latest else self.site,
            pose=estimate.pose,
            returns_m=estimate.pose.apply(scan.points()),
            movers=tracks.fresh.movers if tracks.fresh else None,
        )

    async def _things(self) -> tuple[Thing, ...]:
        if "observe" not in self._offer:
            return ()
        try:
            return (await self.call(topics.OBSERVE, Observe())).things
        except GoalFailed as failure:
            if self.robot.has_base and NOT_PARKED in str(failure):
                return ()
            raise

    @cached_property
    def _offer(self) -> dict[str, Skill]:
        """A program was practised without learned skills, and so calls none."""
        offer = offered(self.robot, self.folder)
        return {name: skill for name, skill in offer.items() if topics.PERFORM not in skill.needs}
