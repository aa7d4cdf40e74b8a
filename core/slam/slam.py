"""The mapper. It has no clock and does no I/O."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import ORIGIN, Pose2
from ..messages.sensors import LaserScan
from ..nav.dead_reckoning import DeadReckoning, Mark
from ..nav.grid import Grid
from ..nav.localizer import Estimate, State
from ..nav.pose_filter import Belief, near
from .drawing import Drawing, Exposure
from .submap import Submap
from .sweep import Sweep
from .tracker import Tracker


class Anchor(NamedTuple):
    keyframe: int
    keyframe_from_thing: Pose2


class Slam:
    def __init__(self, start: Pose2 = ORIGIN, prior: Grid | None = None, resolution_m: float = 0.05) -> None:
        self.odometry = DeadReckoning()
        self.state: State = "searching"
        self.revision = self.closures = 0
        self._poses = [start]
        self._sweeps: list[Sweep] = []
        self._drawing = Drawing(prior, resolution_m)
        self._tracker: Tracker | None = None

    def add_scan(self, time_s: float, scan: LaserScan) -> None:
        if (mark := self.odometry.at(time_s)) is None:
            return
        sweep = Sweep(scan, self.odometry.motion_during(mark, scan))
        self._tracker = tracker = self._tracker or Tracker(mark)
        self.state = "tracking"
        if self._sweeps:
            if not tracker.follow(sweep, mark):
                tracker.coast(mark)
            if near(tracker.belief.pose, ORIGIN, 0.5, 0.5):
                return
            self._poses.append(self._poses[-1] @ tracker.belief.pose)
        self._sweeps.append(sweep)
        back = self._poses[-1].inverse()
        parts = [
            (back @ pose, one.surfels)
            for pose, one in zip(self._poses[-15:], self._sweeps[-15:], strict=True)
        ]
        tracker.enter(Submap(parts), Belief.around(ORIGIN, 1e-3, 1e-3, mark), sweep)
        self._drawing.count(Exposure(scan, sweep.motion, ORIGIN), self._poses[-1], 1)
        self.revision += 1

    def estimate(self, mark: Mark | None = None) -> Estimate | None:
        if not self.odometry.trail:
            return None
        mark = mark or self.odometry.trail[-1]
        if not self._tracker:
            return Estimate(mark.time_s, self._poses[-1], self.state, 100.0, math.pi)
        belief = self._tracker.belief
        return Estimate(
            mark.time_s, self._poses[-1] @ belief.pose @ mark.seen_from(belief.mark), self.state, 0.02, 0.01
        )

    def finish(self) -> None:
        pass

    def grid(self) -> Grid:
        return self._drawing.grid()

    def anchor(self, map_from_thing: Pose2) -> Anchor:
        index = min(range(len(self._poses)), key=lambda i: self._poses[i].distance_to(map_from_thing))
        return Anchor(index, self._poses[index].inverse() @ map_from_thing)

    def locate(self, anchor: Anchor) -> Pose2:
        return self._poses[anchor.keyframe] @ anchor.keyframe_from_thing

    def trajectory(self) -> np.ndarray:
        return np.array(self._poses)
