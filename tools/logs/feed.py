"""Feeding a log's readings to an estimator, and writing its poses down."""

import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any

from ...core.geometry import Pose2
from ...core.nav.dead_reckoning import DeadReckoning
from ..terminal import note
from .readings import Flaw, GyroReading, Reading, ScanReading, TagReading, WheelReading

MAX_LISTED_FAULTS, SHOWN_FAULTS = 100, 5
PROGRESS_PERIOD_S = 2.0


class Feed(ABC):
    """Add a log's readings in order."""

    def __init__(self, odometry: DeadReckoning) -> None:
        self.odometry = odometry
        self.scans = self.fault_count = 0
        self.faults: list[str] = []
        self.cpu_s = 0.0

    def add(self, reading: Reading) -> None:
        began_s, odometry = time.process_time(), self.odometry
        match reading:
            case ScanReading():
                # A scan from before the first odometry is taken to have been made there.
                earliest_s = odometry.trail[0].time_s if odometry.trail else -math.inf
                self._add_scan(max(reading.stamp_s, earliest_s), reading)
                self.scans += 1
            case WheelReading():
                if reading.restarted:
                    odometry.restart_wheels()
                if fault := odometry.add_wheels(reading.stamp_s, reading.pose):
                    self._note(f"before scan {self.scans}: {fault}")
            case GyroReading():
                odometry.add_gyro(reading.stamp_s, reading.yaw_rate_rps)
            case TagReading():
                self._add_tags(reading)
            case Flaw():
                self._note(reading.text)
        self.cpu_s += time.process_time() - began_s

    def add_all(self, readings: Iterable[Reading], status: Callable[[], str]) -> None:
        """With a line of progress now and then."""
        due_s = time.monotonic() + PROGRESS_PERIOD_S
        for reading in readings:
            self.add(reading)
            if time.monotonic() > due_s:
                note(f"{self.scans:,} scans, {status()}")
                due_s = time.monotonic() + PROGRESS_PERIOD_S

    def summary(self) -> dict[str, Any]:
        return {
            "scans": self.scans,
            "cpu_s": self.cpu_s,
            "wheel_scale": self.odometry.wheel_scale,
            "gyro_bias_rps": self.odometry.gyro_bias_rps,
            "fault_count": self.fault_count,
            "faults": self.faults,
        }

    def fault_lines(self) -> list[str]:
        lines, more = (
            [f"fault: {fault}" for fault in self.faults[:SHOWN_FAULTS]],
            self.fault_count - SHOWN_FAULTS,
        )
        return [*lines, f"and {more:,} more faults"] if more > 0 else lines

    @abstractmethod
    def _add_scan(self, time_s: float, reading: ScanReading) -> None: ...

    @abstractmethod
    def _add_tags(self, reading: TagReading) -> None: ...

    def _note(self, fault: str) -> None:
        self.fault_count += 1
        if len(self.faults) < MAX_LISTED_FAULTS:
            self.faults.append(fault)


def tum_line(stamp_text: str, pose: Pose2) -> str:
    """The stamp, x, y, z and a quaternion."""
    sin, cos = math.sin(pose.yaw_rad / 2), math.cos(pose.yaw_rad / 2)
    return f"{stamp_text} {pose.x_m:.6f} {pose.y_m:.6f} 0 0 0 {sin:.9f} {cos:.9f}\n"
