"""The drive that calibrates a base. It is in no registry of skills, so only `zenrig calibrate base` runs it.

Its commands come from the client and expire, so the base stops if that is killed.
"""

import math
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...core.calibration import base_watch
from ...core.calibration.base_fit import Fit, Geometry, Leg, fit, solve
from ...core.calibration.base_sides import inertial
from ...core.calibration.quality import PoorSet
from ...core.errors import GoalFailed, GoalInterrupted
from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.motion import Velocity
from ...core.messages.sensors import Imu, LaserScan
from ...core.robot import Robot
from ...core.skills.base import PATIENCE_S, newest
from ...core.skills.registry import Operator, Skill

PERIOD_S, SETTLE_S, STUCK_S = 0.05, 0.3, 2.0
SCANS = 3  # at each standstill
DOUBTS = 2  # scans in a row that may mislead, as a slow lidar's do while a turn begins
PULSES_M, PULSE_MPS = (0.015, 0.05), 0.05  # of each wheel
SPEED_MPS, TURN_RPS = 0.15, 0.7
TURN_RAD, TURNS = math.tau / 3, 5  # each way: enough for odometry that counts whole centimetres
MIN_REACH_M, MAX_REACH_M = 0.25, 0.6  # from the middle, either way
MARGIN_M, MIN_GAP_M = 0.1, 0.05
AGAINST_M = 0.012  # that a wheel may count against its command


def room_needed_m(robot: Robot) -> float:
    """Round the lidar, wherever on the body that is."""
    return 2 * robot.body.turning_radius_m + MIN_REACH_M + MARGIN_M


def measuring(robot: Robot) -> Callable[[Operator], Awaitable[Fit]]:
    """Pulses that show how the wheels are wired, then turns and straight legs. It ends about as it began."""
    return _order(robot, None, _Drive.measure)


def showing(robot: Robot, geometry: Geometry) -> Callable[[Operator], Awaitable[None]]:
    """Forwards and then left, as far as `geometry` knows, for a person to watch."""
    return _order(robot, geometry, _Drive.show)


def _order(robot: Robot, geometry: Geometry | None, job: Callable[["_Drive"], Awaitable[Any]]) -> Any:
    async def calibrate_base(operator: Operator) -> Any:
        if operator.origin != "person":
            raise GoalFailed("only a person may calibrate the base")
        drive = _Drive(operator, robot, geometry)
        await drive.begin()
        with drive.in_control():
            return await job(drive)

    return Skill(calibrate_base).bind()


class _Drive:
    def __init__(self, operator: Operator, robot: Robot, geometry: Geometry | None) -> None:
        self.operator, self.base, self.geometry = operator, robot.base, geometry
        self.body_m, self.stop_m = robot.body.turning_radius_m, robot.safety.stop_m
        self.lidar, self.safety = operator.listen(topics.LIDAR), operator.listen(topics.SAFETY)
        self.legs: list[Leg] = []
        self.scans: list[LaserScan] = []  # of the last standstill
        self.felt: list[tuple[float, ...]] = []
        self.wheels_m = np.zeros(2)  # since then

    async def begin(self) -> None:
        await newest(self.operator, topics.LIDAR)
        self.pose = (await newest(self.operator, topics.ODOMETRY)).pose
        status = await newest(self.operator, topics.SAFETY)
        if status.latch:
            raise GoalFailed(status.latch.refusal)
        if status.linear_mps or status.angular_rps:
            raise GoalFailed("something else is driving the robot; run `zenrig stop` first")

    @contextmanager
    def in_control(self) -> Iterator[None]:
        def feel(imu: Imu) -> None:
            self.felt.append((imu.stamp_s, imu.yaw_rate_rps, imu.forward_mps2, imu.leftward_mps2))

        handlers = self.operator.listen(topics.IMU).handlers
        handlers.append(feel)
        try:
            yield
        finally:
            handlers.remove(feel)
            self._send(0.0, 0.0)

    async def measure(self) -> Fit:
        await self._stand()
        self._require_room(MIN_REACH_M + MARGIN_M)
        base_watch.check_view(self.scans)
        await self._stand()  # the first match loads its kernel, which leaves these scans old
        self.operator.progress("trying the wheels")
        for rim_m in PULSES_M:
            for signs in ((1, 1), (-1, -1), (-1, 1), (1, -1)):
                await self._roll(rim_m * np.array(signs), PULSE_MPS)
        pulses, room_m = len(self.legs), math.inf
        self.geometry = solve(self.legs).evened()
        for number in range(2 * TURNS):  # the first round also looks into what the lidar's blind side hid
            self.operator.progress(f"turning, {number + 1} of {2 * TURNS}")
            await self._move(0.0, TURN_RAD if number < TURNS else -TURN_RAD)
            self.geometry = solve(self.legs).evened()
            room_m = min(room_m, self._require_room(MIN_REACH_M + MARGIN_M / 2))
        reach_m = float(np.clip((room_m - self.stop_m - MARGIN_M) / 1.2, MIN_REACH_M, MAX_REACH_M))
        strokes = (1, -2, 1) if reach_m > 2 * MAX_REACH_M / 3 else (1, -2, 2, -2, 1)
        for number in range(3):
            self.operator.progress(f"driving to and fro, {number + 1} of 3")
            for stroke in strokes:
                await self._move(stroke * reach_m, 0.0)
                self.geometry = solve(self.legs)
            await self._move(0.0, TURN_RAD)
        return fit(self.legs[pulses:])

    async def show(self) -> None:
        await self._stand()
        self._require_room(MIN_REACH_M + MIN_GAP_M)
        await self._move(0.8 * MIN_REACH_M, 0.0)
        await self._move(0.0, math.pi / 2)

    def _require_room(self, needed_m: float) -> float:
        room_m = float(
            np.median([base_watch.room_m(scan, self.geometry, self.body_m) for scan in self.scans])
        )
        if room_m < needed_m:
            raise PoorSet(
                f"something is {needed_m - room_m:.2f} m too near; move the robot to more open floor. "
                "If the lidar sees parts of the robot itself, check `lidar.self_mask` and the lidar's yaw"
            )
        return room_m

    async def _move(self, distance_m: float, turn_rad: float) -> None:
        assert self.geometry
        goal_m = np.array(self.geometry.wheels(distance_m, turn_rad))
        duration_s = max(abs(distance_m) / SPEED_MPS, abs(turn_rad) / TURN_RPS)
        await self._roll(goal_m, np.abs(goal_m).max() / duration_s)

    async def _roll(self, goal_m: np.ndarray, speed_mps: float) -> None:
        """One leg: roll each wheel that far, by the robot file's measure, and stand."""
        tracker = base_watch.Tracker(base_watch.cloud(self.scans), self.scans[-1].stamp_s)
        length_m, base = float(np.abs(goal_m).max()), self.base
        left_mps, right_mps = (goal_m * speed_mps / length_m).tolist()
        linear_mps, angular_rps = (left_mps + right_mps) / 2, (right_mps - left_mps) / base.track_m
        excess = max(1.0, abs(linear_mps) / base.max_speed_mps, abs(angular_rps) / base.max_turn_rps)
        self.wheels_m[:] = 0.0
        del self.felt[:-3]
        best_m, best_s, seen, doubts = 0.0, self.operator.now_s, self.lidar.latest, 0
        while (rolled_m := float(np.abs(self.wheels_m).max())) < length_m:
            if rolled_m > best_m + 0.003:
                best_m, best_s = rolled_m, self.operator.now_s
            elif self.operator.now_s > best_s + STUCK_S:
                stop = self.safety.latest and self.safety.latest.intervention
                raise GoalFailed(
                    f"{stop.cause}; {stop.way_out}"
                    if stop and stop.action != "slow"
                    else "the wheels don't turn, or their encoders don't count; is the motors' power on?"
                )
            share = 1 / excess if self.lidar.fresh else 0.0  # the gate may have scans that this watch lacks
            await self._tick(share * linear_mps, share * angular_rps)
            self._check_wheels(goal_m)
            if (scan := self.lidar.fresh) and scan is not seen:
                seen = scan
                if base_watch.room_m(scan, self.geometry, self.body_m) < MIN_GAP_M:
                    raise PoorSet("something came too near the robot; keep the floor round it clear")
                tracker.follow(scan)
                try:
                    self._check_motion(tracker.moved)
                    doubts = 0
                except PoorSet:
                    if (doubts := doubts + 1) > DOUBTS:
                        raise
        await self._stand()
        self._check_wheels(goal_m)
        moved, clear = tracker.finish(base_watch.cloud(self.scans))
        self._check_motion(moved)
        left_m, right_m = self.wheels_m.tolist()
        self.legs.append(Leg(left_m, right_m, moved, clear, *inertial(np.array(self.felt))))

    def _check_wheels(self, goal_m: np.ndarray) -> None:
        along_m = self.wheels_m * np.sign(goal_m)
        side = "right" if along_m.argmin() else "left"
        if along_m.min() < -AGAINST_M:
            raise PoorSet(
                f"the {side} wheel's encoder counts against its motor. A controller that holds the speed "
                "itself lets such a wheel run away, so swap that motor's two wires. With any other, negate "
                f"`base.wiring.{side}_encoder_reversed` and restart. Then calibrate again"
            )
        if abs(along_m.min()) < along_m.max() / 3 - AGAINST_M:
            raise PoorSet(f"the {side} wheel does not turn, or its encoder does not count; check its wires")

    def _check_motion(self, moved: Pose2) -> None:
        if self.geometry:
            base_watch.check_motion(moved, self.geometry.lidar_motion(*self.wheels_m.tolist()))
        else:
            base_watch.check_pulse(moved, np.abs(self.wheels_m).max(), self.base.track_m, self.body_m)

    async def _stand(self) -> None:
        """Until whole sweeps have been taken at rest."""
        operator, self.scans = self.operator, []
        began_s = still_s = operator.now_s
        stood_m = self.wheels_m.copy()
        while len(self.scans) < SCANS:
            await self._tick(0.0, 0.0)
            if np.abs(self.wheels_m - stood_m).max() > 0.001:
                stood_m, still_s, self.scans = self.wheels_m.copy(), operator.now_s, []
            scan, after_s = self.lidar.fresh, self.scans[-1].stamp_s if self.scans else still_s + SETTLE_S
            if scan and scan.stamp_s > after_s and scan.stamp_s + scan.sweep_s > still_s + SETTLE_S:
                self.scans.append(scan)
            if operator.now_s > began_s + 2 * PATIENCE_S:
                raise GoalFailed("the robot does not stand still, or the lidar is silent; see `zenrig why`")

    async def _tick(self, linear_mps: float, angular_rps: float) -> None:
        if status := self.safety.latest:
            if status.latch:
                raise GoalFailed(status.latch.refusal)
            if status.halt and status.halt.holds:
                raise GoalInterrupted(status.halt.refusal)
        self._send(linear_mps, angular_rps)
        await self.operator.sleep(PERIOD_S)
        pose = (await newest(self.operator, topics.ODOMETRY)).pose
        step, self.pose = self.pose.inverse() @ pose, pose
        swing_m = step.yaw_rad * self.base.track_m / 2
        self.wheels_m += (step.x_m - swing_m, step.x_m + swing_m)

    def _send(self, linear_mps: float, angular_rps: float) -> None:
        command = Velocity(linear_mps=linear_mps, angular_rps=angular_rps, origin=self.operator.origin)
        self.operator.publish(topics.CMD_VELOCITY, command)
