"""Serves `weed_row`: drives along the crop row, and strikes each weed as it passes under the tool."""

import math
from functools import partial

from ..core.errors import GoalFailed
from ..core.messages import topics
from ..core.messages.arm import TICK_S, JointCommand, JointState
from ..core.messages.message import sender_life, sender_name
from ..core.messages.motion import Intervention, Velocity
from ..core.messages.weeding import Bed, Weeded, WeedRow
from ..core.runtime.arm_job import ArmJobNode
from ..core.runtime.goals import Progress
from ..core.runtime.heeding import is_paused, sit_out_pause
from ..core.runtime.ports import Input, Output, on, serve
from ..core.runtime.setup import Setup
from ..core.safety.arm_rules import PASSING, TOO_FAST
from ..core.safety.rules import HALTS
from ..core.safety.tine_rules import BED_STALE, LEFT_LOW, PLACE_UNKNOWN
from ..core.weeds.driving import Pass
from ..core.weeds.settings import WeedingSpec
from ..core.weeds.striking import Course, Striker
from ..core.weeds.targets import FATES, Targets
from ..core.weeds.tool import Tool

READY_S = 3.0  # for the inputs, and for the motors to come on
BLOCKED_S = 10.0
LIFT_S = 0.8  # less than a person keeps the arm for, so a lift never begins after they have let go
STEER_S = 0.035
HICCUPS = (*PASSING, *HALTS, TOO_FAST.name, LEFT_LOW.name, PLACE_UNKNOWN.name, BED_STALE.name)
NO_ROW = "no crop row came in sight within {:.1f} m; stand the robot before the row, in line with it"
NO_MODEL = (
    "there is no weed model, so nothing would be struck; make one with "
    "`zenrig weeds train DATASET -o model.json`, and name it as `weeding.model` in the robot file"
)


class Weeder(ArmJobNode):
    joints = Input(topics.JOINTS)
    odometry = Input(topics.ODOMETRY)
    sightings = Input(topics.SIGHTINGS)
    bed = Input(topics.BED)
    tool_safety = Input(topics.ARM_SAFETY)
    setpoints = Output(topics.CMD_JOINTS)
    velocity = Output(topics.CMD_VELOCITY)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        Tool.of(setup.arm, setup.robot.weeding)

    def start(self) -> None:
        self.spec, tool = self.robot.weeding or WeedingSpec(), Tool.of(self.arm_model, self.robot.weeding)
        self.targets = Targets(tool, self.spec.crop_margin_m, resumed=self.restarts > 0)
        self.striker = Striker(tool, self.spec, self.targets)
        self.frame: tuple[object, ...] = ()  # of the ground, as long as the tool moves
        self.lifting = False
        self.due_s = self.began_s = -math.inf

    @on(topics.JOINTS)
    def read(self, state: JointState) -> None:
        if len(state.q_rad) == len(state.target_rad or state.q_rad) == 3:
            self.striker.read(state)

    @on(topics.CMD_VELOCITY)
    def yield_to_a_driver(self, wish: Velocity) -> None:
        if sender_name(wish) != self.name:
            self._yield_to(wish.origin)

    @serve(topics.WEED_ROW)
    async def weed_row(self, request: WeedRow, progress: Progress) -> Weeded:
        if not self.spec.model:
            raise GoalFailed(NO_MODEL)
        return await self.job(partial(self._weed, request, progress), request.origin)

    async def _weed(self, request: WeedRow, progress: Progress) -> Weeded:
        await self.until(lambda: not self.lifting)
        self.frame = ()
        await self.until(lambda: not self._blindness(), READY_S)
        self._course()  # a robot that can't weed fails before its motors come on
        await self._take_hold()
        self.frame = self._frame()
        self.targets.begin_count()
        try:
            return await self._pass(request, progress)
        finally:
            self.velocity.publish(Velocity())
            self.spawn(self._lift())

    async def _pass(self, request: WeedRow, progress: Progress) -> Weeded:
        striker, seen = self.striker, None
        drive = Pass(self.robot.base, self.spec, striker, request.length_m, self._course()[1])
        while True:
            if is_paused(self):
                paused_s = self.now_s
                await self._sit_out(progress)
                drive.held_to(0.0)
                drive.advanced_s += self.now_s - paused_s
            if (stop := self._tool_stop()) or self._silence():
                await self._outlast(stop)
                drive.held_to(0.0)
            bed, course = self._course()
            if bed is not seen:
                drive.see(seen := bed, course.ground_from_base)
                self.targets.see(bed, course.ground_from_base, striker.lead_m(course))
                progress(f"{drive.driven_m:.1f} m driven, {self.targets.count()['struck']} weeds struck")
            q = striker.step(self.now_s, course, may_strike=drive.has_row)
            self.setpoints.publish(JointCommand(q_rad=q, seen_s=bed.stamp_s))
            held = self.safety.latest and self.safety.latest.intervention
            if self.now_s - drive.steered_s >= STEER_S:
                drive.held_to(course.linear_mps if held else math.inf)
                self.velocity.publish(drive.steer(self.now_s, course))
            if drive.arrived and not drive.has_row:
                raise GoalFailed(NO_ROW.format(drive.driven_m))
            if drive.arrived and striker.is_done(self.now_s, course):
                count = self.targets.count()
                return Weeded(driven_m=round(max(drive.driven_m, 0.0), 3), **{f: count[f] for f in FATES})
            if self.now_s - drive.advanced_s > BLOCKED_S:
                cause = f"{held.cause}; {held.way_out}" if held else "the base or the tool does not move"
                raise GoalFailed(f"held up for {BLOCKED_S:g} s: {cause}")
            await self._tick()

    async def _outlast(self, stop: Intervention | None) -> None:
        """Late messages end only the stroke, which the gate lifts. Any other stop ends the goal."""
        if stop and stop.rule not in HICCUPS:
            raise GoalFailed(f"the safety gate stopped the tool: {stop.cause}; {stop.way_out}")
        self.warn_sparingly("hiccup", f"pausing: {stop.cause if stop else self._silence()}")
        self.velocity.publish(Velocity())
        await self.sleep(LIFT_S)
        await self._take_hold()

    async def _sit_out(self, progress: Progress) -> None:
        lifted_s = self.now_s + LIFT_S
        self.velocity.publish(Velocity())
        await sit_out_pause(self, progress)
        await self.sleep(lifted_s - self.now_s)
        await self._take_hold()

    async def _lift(self) -> None:
        """It outlives its goal. Once the gate has stopped the tool, the gate lifts it."""
        self.lifting, end_s = True, self.now_s + LIFT_S
        while self.now_s < end_s and not (self.striker.rests or self._tool_stop() or self._blindness()):
            await self._tick()
            if not self._blindness():
                q = self.striker.step(self.now_s, self._course()[1], may_strike=False)
                self.setpoints.publish(JointCommand(q_rad=q))
        await self.sleep(TICK_S)
        self._hold()
        self.lifting = False

    async def _take_hold(self) -> None:
        end_s = self.now_s + READY_S
        while True:
            self._hold()
            await self.sleep(2 * TICK_S)
            if not (silence := self._silence()):
                self._course()
                if self.joints.fresh and self.joints.fresh.target_rad:
                    self.began_s = self.now_s
                    return self.striker.take_hold(self.now_s)
            if self.now_s > end_s:
                raise GoalFailed(silence or "the tool's motors did not come on; see `zenrig status`")

    def _hold(self) -> None:
        """A stream of one setpoint that moves nothing. It also ends a stream that the gate has stopped."""
        if state := self.joints.fresh:
            self.setpoints.publish(JointCommand(q_rad=state.target_rad or state.q_rad, last=True))

    async def _tick(self) -> None:
        self.due_s = max(self.due_s + TICK_S, self.now_s + TICK_S / 2)
        await self.sleep(self.due_s - self.now_s)

    def _course(self) -> tuple[Bed, Course]:
        bed, wheels = self.bed.latest, self.odometry.latest
        if (blindness := self._blindness()) or not (bed and wheels):
            raise GoalFailed(blindness)
        time_s, ground_from_base = min(wheels.stamp_s, self.now_s), bed.ground_from_odometry @ wheels.pose
        return bed, Course(time_s, ground_from_base, wheels.linear_mps, wheels.angular_rps)

    def _frame(self) -> tuple[object, ...]:
        senders = (message and message.sender for message in (self.bed.latest, self.odometry.latest))
        return tuple((sender or ())[:2] for sender in senders)

    def _silence(self) -> str:
        """Which input is late, or ''. It may yet come."""
        for what, source in (
            ("odometry", self.odometry),
            ("joint readings from the tool", self.joints),
            ("sightings from the camera", self.sightings),
            ("plants from the tracker", self.bed),
        ):
            if not source.fresh:
                when = f"for {source.age_s:.1f} s" if source.latest else "yet"
                return f"no {what} {when}; see `zenrig status`"
        return ""

    def _blindness(self) -> str:
        """Why the robot can't tell where the plants are, or ''."""
        if silence := self._silence():
            return silence
        bed, wheels = self.bed.latest, self.odometry.latest
        if bed and wheels and (bed.odometry or ())[:2] != sender_life(wheels):
            return "the drive node restarted, and the plants' places are lost"
        if self.frame and self.frame != self._frame():
            return "the tracker or the drive node restarted, and the plants' places are lost"
        return (self.sightings.latest and self.sightings.latest.withheld) or ""

    def _tool_stop(self) -> Intervention | None:
        status = self.tool_safety.latest
        stop = status and status.intervention
        return stop if stop and stop.at_s >= self.began_s else None
