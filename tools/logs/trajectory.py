"""Running the robot's own localizer over a log, for one pose per scan."""

import math
import time
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.geometry import ORIGIN, Pose2
from ...core.messages.sensors import LaserScan
from ...core.nav.dead_reckoning import Mark
from ...core.nav.localizer import LOST_FIT, LOST_SCANS, Localizer
from ...core.world import Site
from .readings import Flaw, GyroReading, Reading, ScanReading, TagReading, WheelReading

MAX_BACKFILL_SCANS = 3000
MAX_KEPT_SCANS = 400
MAX_LISTED_FAULTS = 100


@dataclass(slots=True)
class Entry:
    stamp_text: str
    pose: Pose2
    tracked: bool  # at the time; a back-filled pose does not count
    fit: float

    def tum_line(self) -> str:
        """The stamp, x, y, z and a quaternion."""
        x_m, y_m, yaw_rad = self.pose
        sin, cos = math.sin(yaw_rad / 2), math.cos(yaw_rad / 2)
        return f"{self.stamp_text} {x_m:.6f} {y_m:.6f} 0 0 0 {sin:.9f} {cos:.9f}\n"


class Found(NamedTuple):
    scan: int
    after_s: float
    travel_m: float


class Trajectory:
    """Add a log's readings in order."""

    def __init__(self, site: Site, start: Pose2 | None, seed: int = 0) -> None:
        began_s = time.process_time()
        self.localizer = Localizer(site, np.random.default_rng(seed), start)
        self.entries: list[Entry] = []
        self.kept_scans: dict[int, LaserScan] = {}  # an even sample for the picture, by index
        self.found: Found | None = None
        self.times_lost = self.fault_count = 0
        self.faults: list[str] = []
        self._recent: deque[tuple[Entry, Mark, LaserScan]] = deque(maxlen=MAX_BACKFILL_SCANS)
        self._keep_every = 1
        self.cpu_s = time.process_time() - began_s

    def add(self, reading: Reading) -> None:
        began_s, odometry = time.process_time(), self.localizer.odometry
        match reading:
            case ScanReading():
                self._add_scan(reading)
            case WheelReading():
                if reading.restarted:
                    odometry.restart_wheels()
                if fault := odometry.add_wheels(reading.stamp_s, reading.pose):
                    self._note(f"before scan {len(self.entries)}: {fault}")
            case GyroReading():
                odometry.add_gyro(reading.stamp_s, reading.yaw_rate_rps)
            case TagReading():
                self.localizer.add_tags(reading.stamp_s, reading.sightings)
            case Flaw():
                self._note(reading.text)
        self.cpu_s += time.process_time() - began_s

    def tum(self) -> str:
        return "".join(entry.tum_line() for entry in self.entries)

    def _add_scan(self, reading: ScanReading) -> None:
        localizer, was_tracking = self.localizer, self.localizer.state == "tracking"
        trail = localizer.odometry.trail
        # A scan from before the first odometry is taken to have been made there.
        time_s = max(reading.stamp_s, trail[0].time_s) if trail else reading.stamp_s
        localizer.add_scan(time_s, reading.scan)
        mark, tracking = localizer.odometry.at(time_s), localizer.state == "tracking"
        estimate = localizer.estimate(mark)
        entry = Entry(reading.stamp_text, estimate.pose if estimate else ORIGIN, tracking, localizer.fit)
        self.times_lost += was_tracking and not tracking
        if mark and tracking and not was_tracking:
            self.found = self.found or Found(len(self.entries), time_s, mark.travel_m)
            self._backfill()
        if mark:
            self._recent.append((entry, mark, reading.scan))
        if len(self.entries) % self._keep_every == 0:
            self.kept_scans[len(self.entries)] = reading.scan
        if len(self.kept_scans) > MAX_KEPT_SCANS:
            self.kept_scans, self._keep_every = dict(list(self.kept_scans.items())[::2]), 2 * self._keep_every
        self.entries.append(entry)

    def _backfill(self) -> None:
        """Track backwards from where the robot found itself, until that does no better than before."""
        earlier, misses = list(reversed(self._recent)), 0
        traced = self.localizer.trace_back((mark, scan) for _, mark, scan in earlier)
        for (entry, _, _), (pose, fit) in zip(earlier, traced, strict=False):
            better = fit > (max(entry.fit + 0.02, LOST_FIT) if entry.tracked else LOST_FIT)
            misses = 0 if better else misses + (entry.tracked or not math.isnan(fit))
            if misses > LOST_SCANS:
                break
            if better or (math.isnan(fit) and not entry.tracked):
                entry.pose, entry.fit = pose, fit

    def _note(self, fault: str) -> None:
        self.fault_count += 1
        if len(self.faults) < MAX_LISTED_FAULTS:
            self.faults.append(fault)
