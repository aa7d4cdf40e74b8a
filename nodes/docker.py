"""The docking node: drives to the front of an AprilTag by the map, and the last metre by the camera."""

import math
from collections.abc import Callable

from ..core.errors import GoalFailed, GoalInterrupted
from ..core.geometry import Pose2
from ..core.messages import topics
from ..core.messages.errands import Dock, Docked
from ..core.messages.motion import SafetyStatus, Velocity
from ..core.messages.navigation import GoTo
from ..core.messages.sensors import Odometry, TagSightings
from ..core.nav import docking
from ..core.nav.dead_reckoning import DeadReckoning
from ..core.nav.docking import MAX_ASIDE_M, RUN_UP_M, TagFix
from ..core.runtime.goals import Progress
from ..core.runtime.node import Node
from ..core.runtime.ports import Input, Output, serve
from ..core.safety.gate import RESUME_M
from ..core.safety.sweep import Twist

PERIOD_S = 0.05
ATTEMPTS = 3
LOOK_S, SIGHT_WAIT_S = 0.8, 4.0
BLOCKED_S = 10.0
MAX_BLIND_M = 0.6  # the tag leaves the camera's view on the last stretch
NOISE_M = 0.02
MAX_SHIFT_M = 0.2  # of the dock on the map during a run-up, by the errors of both


class Docker(Node):
    map = Input(topics.MAP)
    velocity = Output(topics.CMD_VELOCITY)

    def start(self) -> None:
        self.listening = False

    @serve(topics.DOCK)
    async def dock(self, request: Dock, progress: Progress) -> Docked:
        least_m = self.robot.safety.stop_m + RESUME_M + NOISE_M
        if (gap_m := least_m if request.gap_m is None else request.gap_m) < least_m - 1e-9:
            raise GoalFailed(f"the safety gate allows no gap under {least_m:.2f} m; see `safety.stop_m`")
        self._listen()
        self.tag, self.trail, self.fix, self.latch = request.tag, DeadReckoning(), None, None
        self.tag_from_dock = Pose2(self.robot.body.front_m + gap_m, -request.left_m, math.pi)
        landmarks = self.map.latest.added_to(self.site.landmarks) if self.map.latest else self.site.landmarks
        on_map = next((tag.pose for tag in landmarks.tags if tag.id == request.tag), None)
        if on_map is None:
            await self._look("is neither on the map nor in view")
        for attempt in range(1, ATTEMPTS + 1):
            map_from_dock = on_map @ self.tag_from_dock if on_map and attempt == 1 else self._map_from_dock()
            progress(f"driving to the front of tag {request.tag}")
            self._speed_mps(map_from_dock)
            await self.call(
                topics.GO_TO, GoTo(target=map_from_dock @ Pose2(-RUN_UP_M, 0), origin=request.origin)
            )
            self.staged_s = self.now_s
            await self._look("is not in view from the front of it")
            self._check_right_to_drive()
            if abs(self._error().y_m) > MAX_ASIDE_M:
                continue
            progress(f"docking on tag {request.tag}")
            self.first_fix = self._map_from_dock()
            speed_mps = self._speed_mps(self.first_fix)
            await self._move(lambda error, speed_mps=speed_mps: docking.approach(error, speed_mps, 0.0))
            await self._move(docking.square_up)
            if docking.is_docked(error := self._error()):
                return Docked(
                    tag=request.tag, tag_from_dock=self.tag_from_dock, error=error, attempts=attempt
                )
            if attempt < ATTEMPTS:
                await self._move(
                    lambda error, speed_mps=speed_mps: docking.approach(error, -speed_mps, -RUN_UP_M)
                )
        x_m, y_m, yaw_rad = self._error()
        miss = f"{math.hypot(x_m, y_m):.3f} m and {abs(math.degrees(yaw_rad)):.1f}°"
        raise GoalFailed(f"still {miss} from the dock at tag {request.tag} after {ATTEMPTS} attempts")

    def _listen(self) -> None:
        """A robot that never docks is spared these streams."""
        if not self.listening:
            self.listening = True
            self.pose, self.safety = self.listen(topics.POSE), self.listen(topics.SAFETY)
            self.wheels, self.tags = self.listen(topics.ODOMETRY), self.listen(topics.TAGS)
            self.rivals = self.listen(topics.GO_TO.status), self.listen(topics.FOLLOW_PATH.status)
            self.wheels.handlers.append(self._reckon)
            self.tags.handlers.append(self._sight)
            self.safety.handlers.append(self._note_latch)

    def _note_latch(self, status: SafetyStatus) -> None:
        """A reset must not set the docking going again, however soon it comes."""
        self.latch = self.latch or status.latch

    def _reckon(self, wheels: Odometry) -> None:
        if estimate := self.pose.latest:
            self.trail.wheel_scale = estimate.wheel_scale
        if self.trail.add_wheels(self.now_s - self.wheels.age_s, wheels.pose):
            self.fix = None

    def _sight(self, seen: TagSightings) -> None:
        mark = self.trail.at(self.now_s - self.tags.age_s)
        matches = [sighting for sighting in seen.tags if sighting.id == self.tag]
        if mark and len(matches) == 1:
            self.fix = self.fix or TagFix(mark.pose, mark)
            self.fix.add(mark, matches[0])

    async def _look(self, complaint: str) -> None:
        self.fix = None
        if not await self.until(lambda: self.fix, SIGHT_WAIT_S):
            cause = (
                complaint if self.tags.fresh else "can't be seen: nothing comes from the camera's tags node"
            )
            raise GoalFailed(f"tag {self.tag} {cause}")
        await self.sleep(LOOK_S)
        self._refuse_if_latched()

    def _error(self) -> Pose2:
        """The base in the dock's frame."""
        if not (self.fix and self.wheels.fresh and (mark := self.trail.at(self.now_s))):
            raise GoalFailed("the odometry failed while docking")
        if mark.travel_m - self.fix.mark.travel_m > MAX_BLIND_M:
            raise GoalFailed(f"tag {self.tag} has been out of view for {MAX_BLIND_M:g} m")
        return (self.fix.odom_from_tag @ self.tag_from_dock).inverse() @ mark.pose

    def _map_from_dock(self) -> Pose2:
        if not (estimate := self.pose.fresh) or estimate.state != "tracking":
            raise GoalFailed("the robot does not know where it is, so it can't dock")
        return estimate.pose @ self._error().inverse()

    def _speed_mps(self, map_from_dock: Pose2) -> float:
        allowed_mps = docking.run_up_mps(
            self.robot, self.site.landmarks, map_from_dock, RUN_UP_M, f"tag {self.tag}"
        )
        return min(docking.SPEED_MPS, allowed_mps)

    async def _move(self, steer: Callable[[Pose2], Twist | None]) -> None:
        moved_s, moved_at = self.now_s, self._error()
        try:
            while twist := steer(error := self._error()):
                self._check_right_to_drive()
                self._check_against_the_map()
                if math.dist(error, moved_at) > 0.01:
                    moved_s, moved_at = self.now_s, error
                elif self.now_s - moved_s > BLOCKED_S:
                    stop = self.safety.latest and self.safety.latest.intervention
                    cause = stop.cause if stop else "the base does not move"
                    raise GoalFailed(f"blocked {abs(error.x_m):.2f} m from the dock: {cause}")
                twist = twist.scaled(min(1.0, self.robot.base.max_turn_rps / docking.TURN_RPS))
                self.velocity.publish(Velocity(linear_mps=twist.linear_mps, angular_rps=twist.angular_rps))
                await self.sleep(PERIOD_S)
        finally:
            self.velocity.publish(Velocity())
        await self.sleep(0.4)  # to stand still, and to be measured standing
        self._check_right_to_drive()
        self._check_against_the_map()

    def _check_against_the_map(self) -> None:
        """The camera and the wheels alone can't tell that the robot was moved, or that the picture froze."""
        if (shift_m := self._map_from_dock().distance_to(self.first_fix)) > MAX_SHIFT_M:
            raise GoalFailed(
                f"tag {self.tag} seems to have moved by {shift_m:.2f} m: the dock or the robot was moved, "
                "the wheels slip, or the camera is frozen"
            )

    def _refuse_if_latched(self) -> None:
        if self.latch:
            raise GoalFailed(self.latch.refusal)

    def _check_right_to_drive(self) -> None:
        self._refuse_if_latched()
        if (status := self.safety.latest) and status.commanded_by == "person":
            raise GoalInterrupted("a person took over")
        if any(
            rival.latest and rival.latest.state == "running" and rival.received_s > self.staged_s
            for rival in self.rivals
        ):
            raise GoalInterrupted("replaced by a newer goal")
