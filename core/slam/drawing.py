"""Which scans the grid shows, and keeping them where their keyframes are."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..messages.sensors import LaserScan
from ..nav.grid import Grid
from .occupancy import Occupancy, Rays

EXPOSURES_PER_KEYFRAME = 4
MAX_RAY_M, MAX_CLEAR_M = 30.0, 12.0
MIN_OPENING_RAD = 0.15  # a narrower run of beams without a return is a dark spot, not a way through
LEVER_M = 6.0  # a turn counts as the shift that it gives to a wall this far off
CALL_CELLS = 30_000  # what drawing a scan costs beside its rays, in cells


@dataclass(eq=False)
class _Exposure:
    scan: LaserScan
    motion: Pose2
    keyframe_from_base: Pose2
    drawn: list[Rays] = field(default_factory=list)


class Drawing:
    def __init__(self, prior: Grid | None, resolution_m: float) -> None:
        self.occupancy = Occupancy(prior, resolution_m)
        self._exposures: dict[int, list[_Exposure]] = {}
        self._drawn_at = np.zeros((0, 3))  # each keyframe's pose
        self._stale: dict[int, None] = {}  # keyframes, in the order of their changes

    @property
    def is_behind(self) -> bool:
        return bool(self._stale)

    def add(self, keyframe: int, scan: LaserScan, motion: Pose2, keyframe_from_base: Pose2) -> None:
        """If the keyframe has its fill of scans, this one replaces an old one from about the same pose."""
        exposures = self._exposures.setdefault(keyframe, [])
        if len(exposures) == EXPOSURES_PER_KEYFRAME:
            offsets_m = [_offset_m(one.keyframe_from_base, keyframe_from_base) for one in exposures]
            self._erase(exposures.pop(int(np.argmin(np.maximum(offsets_m, 0.1)))))
        exposures.append(_Exposure(scan, motion, keyframe_from_base))
        self._stale[keyframe] = None

    def note_moves(self, poses: np.ndarray, around: Pose2) -> None:
        """Find the keyframes that have moved visibly since they were drawn. The nearest will go first."""
        count = min(len(poses), len(self._drawn_at))
        shifts_m = np.abs(poses[:count] - self._drawn_at[:count]) @ (1, 1, LEVER_M)
        moved = np.flatnonzero(shifts_m > self.occupancy.cell_m / 2)
        distances_m = np.abs(poses[moved, :2] - around[:2]).sum(axis=1)
        self._stale |= dict.fromkeys(moved[np.argsort(-distances_m, kind="stable")].tolist())

    def catch_up(self, poses: np.ndarray, budget_cells: float) -> None:
        """Draw what is new or has moved, newest first, until about this many cells have been visited."""
        lacking = len(poses) - len(self._drawn_at)
        if lacking > 0:
            self._drawn_at = np.vstack((self._drawn_at, np.full((lacking + len(poses) // 2, 3), np.nan)))
        drawn: list[_Exposure] = []
        while self._stale and budget_cells > 0:
            keyframe, _ = self._stale.popitem()
            moved = (
                not np.abs(poses[keyframe] - self._drawn_at[keyframe]) @ (1, 1, LEVER_M)
                <= self.occupancy.cell_m / 2
            )
            if moved:
                self._drawn_at[keyframe] = poses[keyframe]
            for exposure in self._exposures[keyframe]:
                if moved or not exposure.drawn:
                    budget_cells -= self._draw_returns(exposure, Pose2(*poses[keyframe].tolist()))
                    drawn.append(exposure)
        for exposure in drawn:  # last, when the walls that stop them are there
            self._draw_clear_rays(exposure)

    def _draw_returns(self, exposure: _Exposure, map_from_keyframe: Pose2) -> float:
        """Returns about how many cells the exposure costs in all."""
        scan, times = exposure.scan, 1 + bool(exposure.drawn)
        self._erase(exposure)
        returned = scan.hits() & (scan.ranges_m < MAX_RAY_M)
        lengths_m = np.where(returned, scan.ranges_m, np.float32("nan"))
        rays = Rays(scan, exposure.motion, map_from_keyframe @ exposure.keyframe_from_base, lengths_m, True)
        self._draw(exposure, rays)
        total_m = float(np.where(returned, lengths_m, 2 * MAX_CLEAR_M).sum())
        return times * (total_m / self.occupancy.cell_m + CALL_CELLS)

    def _draw_clear_rays(self, exposure: _Exposure) -> None:
        """Glass and black paint give no return either, so such a ray ends at a wall that others saw."""
        scan = exposure.scan
        valid = np.flatnonzero(scan.valid())
        hits = scan.hits()[valid]
        returns, clear = valid[hits], valid[~hits | (scan.ranges_m[valid] >= MAX_RAY_M)]
        if not (len(clear) and exposure.drawn):
            return
        lengths_m = np.full(len(scan.ranges_m), np.nan, np.float32)
        lengths_m[clear] = min(scan.range_max_m, MAX_CLEAR_M)
        if len(returns):
            following = returns.searchsorted(clear)
            before, after = (
                returns[np.maximum(following - 1, 0)],
                returns[np.minimum(following, len(returns) - 1)],
            )
            narrow = (np.maximum(after, clear) - np.minimum(before, clear)) * abs(
                scan.angle_step_rad
            ) < MIN_OPENING_RAD
            beside_m = np.minimum(scan.ranges_m[before], scan.ranges_m[after])
            lengths_m[clear[narrow]] = np.minimum(beside_m[narrow], MAX_CLEAR_M)
        rays = exposure.drawn[0]._replace(lengths_m=lengths_m, hit=False)
        self._draw(exposure, self.occupancy.stopped_at_walls(rays))

    def _draw(self, exposure: _Exposure, rays: Rays) -> None:
        if self.occupancy.count(rays, 1):
            exposure.drawn.append(rays)

    def _erase(self, exposure: _Exposure) -> None:
        while exposure.drawn:
            self.occupancy.count(exposure.drawn.pop(), -1)


def _offset_m(a: Pose2, b: Pose2) -> float:
    return a.distance_to(b) + abs(wrap_angle(a.yaw_rad - b.yaw_rad))
