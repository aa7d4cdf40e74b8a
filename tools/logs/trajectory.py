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
from .feed import Feed, tum_line
from .readings import ScanReading, TagReading

MAX_BACKFILL_SCANS = 3000
MAX_KEPT_SCANS = 400


@dataclass(slots=True)
class Entry:
    stamp_text: str
    pose: Pose2
    tracked: bool  # at the time; a back-filled pose does not count
    fit: float


class Found(NamedTuple):
    scan: int
    after_s: float
    travel_m: float


class Trajectory(Feed):
    def __init__(self, site: Site, start: Pose2 | None, seed: int = 0) -> None:
        began_s = time.process_time()
        self.localizer = Localizer(site, np.random.default_rng(seed), start)
        super().__init__(self.localizer.odometry)
        self.entries: list[Entry] = []
        self.kept_scans: dict[int, LaserScan] = {}  # an even sample for the picture, by index
        self.found: Found | None = None
        self.times_lost = 0
        self._recent: deque[tuple[Entry, Mark, LaserScan]] = deque(maxlen=MAX_BACKFILL_SCANS)
        self._keep_every = 1
        self.cpu_s = time.process_time() - began_s

    def tum(self) -> str:
        return "".join(tum_line(entry.stamp_text, entry.pose) for entry in self.entries)

    def _add_tags(self, reading: TagReading) -> None:
        self.localizer.add_tags(reading.stamp_s, reading.sightings)

    def _add_scan(self, time_s: float, reading: ScanReading) -> None:
        localizer, was_tracking = self.localizer, self.localizer.state == "tracking"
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
