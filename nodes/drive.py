"""The only owner of the base. Every command passes the safety gate on its way to the wheels."""

import math
from collections.abc import Callable
from typing import Literal

from ..core.errors import GoalFailed, JobError
from ..core.messages import topics
from ..core.messages.message import Record
from ..core.messages.motion import EStop, Intervention, Reset, SafetyStatus, Velocity
from ..core.messages.sensors import LaserScan, Odometry
from ..core.runtime.node import Node
from ..core.runtime.ports import Device, Output, every, on, serve
from ..core.safety import rules
from ..core.safety.guard import Guard
from ..core.safety.history import History
from ..hal.base import Base, WheelAngles

WATCHDOG_S = 0.05
STATUS_S = 0.2
WARN_S = 5.0  # between two log lines of one kind
STORE_TIMEOUT_S = 3.0
STORE_RETRY_S = 1.0


class StoredLatch(Record):
    version: Literal[1]
    latch: Intervention | None


class Drive(Node):
    base = Device(Base)
    odometry = Output(topics.ODOMETRY)
    safety = Output(topics.SAFETY)

    def start(self) -> None:
        self.guard, self.history = Guard(self.robot), History()
        self.changes = self.changes_written = 0  # of the latch
        self.store_error = ""
        self.reported: tuple[object, ...] = ()
        self.reported_s = -math.inf
        self.warned_s: dict[str, float] = {}
        self.base.deliver = self.track
        self.spawn(self._keep_latch_stored())

    def track(self, angles: WheelAngles) -> None:
        wheels = self.guard.wheels
        if problem := wheels.update(self.now_s, angles.left_rad, angles.right_rad, angles.wraps_at_rad):
            self._warn_rarely(problem, f"odometry: {problem}")
        if not wheels.fault(self.now_s):
            linear_mps, angular_rps = wheels.twist
            self.odometry.publish(Odometry(pose=wheels.pose, linear_mps=linear_mps, angular_rps=angular_rps))

    @on(topics.LIDAR)
    def look(self, scan: LaserScan) -> None:
        if near_miss := self.guard.see(scan, self.now_s):
            self._change_latch(near_miss)
        else:
            self._drive()

    @on(topics.CMD_VELOCITY)
    def obey(self, command: Velocity) -> None:
        self.guard.commands.offer(command, self.now_s)
        self._drive()

    @every(WATCHDOG_S)
    def watch(self) -> None:
        """Commands and scans set the pace. This steps in when they pause, and at once for a stale lidar."""
        if self.now_s - self.guard.decided_s > 1.1 * WATCHDOG_S or self.guard.lidar.fault(self.now_s):
            self._drive()

    @serve(topics.ESTOP)
    async def estop(self, request: EStop, progress: Callable[[str], None]) -> None:
        reason = f": {request.reason}" if request.reason else ""
        self._change_latch(rules.ESTOP(detail=f"a {request.origin} asked for an e-stop{reason}"))
        if error := await self._stored():
            raise GoalFailed(f"the e-stop is in force, but a restart may lose it: storing it failed: {error}")

    @serve(topics.RESET)
    async def reset(self, request: Reset, progress: Callable[[str], None]) -> None:
        if request.origin != "person":
            raise GoalFailed(f"only a person may reset the latch, not a {request.origin}")
        changes = self.changes
        if not await self.until(lambda: self.guard.latch_known, STORE_TIMEOUT_S):
            raise GoalFailed("the stored latch has not been read yet")
        if self.changes != changes and self.guard.latch:
            raise GoalFailed("the robot was latched after this reset was asked for")
        self._change_latch(None)
        self.info("a person reset the latch")
        if error := await self._stored():
            raise GoalFailed(
                f"the latch is cleared, but a restart may bring it back: storing failed: {error}"
            )

    def _drive(self) -> None:
        guard, history, base = self.guard, self.history, self.robot.base
        intervention = guard.decide(self.now_s, self.base.write_error)
        linear_mps, angular_rps = guard.sent
        swing_mps = angular_rps * base.track_m / 2
        self.base.command(
            (linear_mps - swing_mps) / base.wheel_radius_m, (linear_mps + swing_mps) / base.wheel_radius_m
        )
        if history.note(intervention, self.now_s) and intervention:
            self._warn_rarely(intervention.rule, f"stopped: {intervention.cause}; {intervention.way_out}")
        summary = (intervention and (intervention.rule, intervention.action), guard.latch, guard.commanded_by)
        due = summary != self.reported or self.now_s - self.reported_s > STATUS_S - WATCHDOG_S / 2
        if due and (guard.latch_known or guard.latch):
            self.reported, self.reported_s = summary, self.now_s
            self.safety.publish(
                SafetyStatus(
                    linear_mps=linear_mps,
                    angular_rps=angular_rps,
                    commanded_by=guard.commanded_by,
                    intervention=history.current,
                    latch=guard.latch,
                    recent_stops=history.stops,
                )
            )

    def _change_latch(self, latch: Intervention | None) -> None:
        self.guard.set_latch(latch, self.now_s)
        self.changes += 1
        self._drive()

    async def _keep_latch_stored(self) -> None:
        """The store's one reader and writer, so writes stay in order whatever becomes of a goal."""
        try:
            stored = await self.recall("latch", StoredLatch, durable=True)
            latch = stored and stored.latch
        except JobError as error:
            latch = rules.LATCH_UNREADABLE(detail=str(error))
        if latch and not self.guard.latch:
            self.guard.set_latch(latch, self.now_s)
        self.guard.latch_known = True
        self._drive()
        while True:
            retry_s = STORE_RETRY_S if self.store_error else math.inf
            await self.until(lambda: self.changes != self.changes_written, retry_s)
            changes = self.changes
            try:
                await self.remember("latch", StoredLatch(version=1, latch=self.guard.latch), durable=True)
                self.store_error = ""
            except JobError as error:
                self.store_error = str(error)
                self._warn_rarely("store", f"the latch's state could not be stored: {error}")
            self.changes_written = changes

    async def _stored(self) -> str:
        """Wait until the latch as it is now has been written. Returns what went wrong, or ''."""
        changes = self.changes
        if await self.until(lambda: self.changes_written >= changes, STORE_TIMEOUT_S):
            return self.store_error
        return f"the disk did not answer in {STORE_TIMEOUT_S:g} s"

    def _warn_rarely(self, kind: str, text: str) -> None:
        if self.now_s - self.warned_s.get(kind, -math.inf) >= WARN_S:
            self.warned_s[kind] = self.now_s
            self.warn(text)
