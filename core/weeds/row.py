"""The crop row as it has been seen, and the steering that keeps the base over it."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ..geometry import Pose2, wrap_angle
from ..messages.weeding import Standing
from .tracks import Look

MEMORY_M = 1.0  # behind the base, and the travel over which the row's heading is averaged
AHEAD_M = 5.0  # so that a base that backs up forgets too
TURNED_RAD = 0.5  # off the row's heading: the base has left it
CAPTURE_M = 0.12  # of the base's middle line: a row further aside is another row
WIDTH_M = 0.05  # a crop further off the line is a stray, or a weed that was taken for crop
STIFF_M = 0.2  # crops spread this far along the row say as much about its heading as was known before
LOOKAHEAD_M = 0.5
DUE_SHARE, DUE_ASIDE_M = 0.25, 0.015  # a crop stands this near its due place: of the spacing, and aside
MAX_MISSING = 3  # crops in a row whose places can still be told


class Row:
    def __init__(self, start: Pose2) -> None:
        self._crops: dict[int, tuple[float, float, float]] = {}  # x, y, and the leaves' area as a weight
        self._at, self._heading_rad = start, start.yaw_rad
        self._sown_m = np.empty((0, 2))  # the row's crops in order, in its own frame
        self.ground_from_row: Pose2 | None = None  # at its last crop, pointing along it

    def see(self, plants: Sequence[Standing], ground_from_base: Pose2) -> None:
        """Fit a line to the band of crop that has the most leaf."""
        if row := self.ground_from_row:
            share = min(self._at.distance_to(ground_from_base) / MEMORY_M, 1.0)
            self._heading_rad += share * wrap_angle(row.yaw_rad - self._heading_rad)
        self._at = ground_from_base
        ground_from_line = Pose2(*ground_from_base[:2], self._heading_rad)
        if len(crops := self._recent(plants, ground_from_line)):
            sides_m = crops[:, 1] - crops[:, 0] * (
                wrap_angle(row.yaw_rad - self._heading_rad) if row else 0.0
            )
            apart = (sides_m[:, None] - sides_m) / WIDTH_M
            if (captured := np.abs(sides_m) < CAPTURE_M).any():
                support = np.exp(-(apart**2)) @ crops[:, 2] * captured
                band = crops[np.abs(apart[support.argmax()]) < 1]
                self.ground_from_row = ground_from_line @ _fitted(band, float(crops[captured, 0].max()))
                sown_m = (self.ground_from_row.inverse() @ ground_from_line).apply(band[:, :2])
                self._sown_m = sown_m[sown_m[:, 0].argsort()]

    def is_left(self, ground_from_base: Pose2) -> bool:
        return abs(wrap_angle(ground_from_base.yaw_rad - self._heading_rad)) > TURNED_RAD

    def lacks_crop_at(self, points_m: np.ndarray) -> np.ndarray:
        """For each point, whether the row's spacing says that a crop is due there and none is known."""
        sown_m, steps_m = self._sown_m, np.diff(self._sown_m[:, 0])
        steps_m = steps_m[steps_m > WIDTH_M]  # nearer ones are pieces of one plant
        if not (self.ground_from_row and len(steps_m)):
            return np.zeros(len(points_m), bool)
        spacing_m = steps_m[steps_m < 1.75 * steps_m.min()].mean()
        due_m = [sown_m[-1] + (count * spacing_m, 0.0) for count in range(1, MAX_MISSING + 1)]
        for before_m, after_m in pairwise(sown_m):
            if 1 < (steps := round((after_m[0] - before_m[0]) / spacing_m)) <= MAX_MISSING + 1:
                due_m.extend(np.linspace(before_m, after_m, steps + 1)[1:-1])
        off_m = np.abs(self.ground_from_row.inverse().apply(points_m)[:, None] - due_m)
        return np.any(np.all(off_m < (DUE_SHARE * spacing_m, DUE_ASIDE_M), axis=2), axis=1)

    def curvature(self, ground_from_base: Pose2, left_m: float) -> float:
        """Of the arc to a point ahead and `left_m` off the line. With no row the first heading is kept."""
        line = self.ground_from_row or Pose2(*ground_from_base[:2], self._heading_rad)
        line_from_base = line.inverse() @ ground_from_base
        x_m, y_m, _ = line_from_base.inverse() @ Pose2(line_from_base.x_m + LOOKAHEAD_M, left_m)
        return 2 * y_m / (x_m**2 + y_m**2)

    def _recent(self, plants: Sequence[Standing], ground_from_line: Pose2) -> np.ndarray:
        for plant in plants:
            if plant.label == "crop":
                look = Look(plant.label, plant.point_m, np.array(plant.outline_m))
                self._crops[plant.id] = (*look.middle_m, look.area_m2 + 1e-6)
            else:
                self._crops.pop(plant.id, None)
        crops = np.array(list(self._crops.values())).reshape(-1, 3)
        crops[:, :2] = ground_from_line.inverse().apply(crops[:, :2])
        recent = (crops[:, 0] > -MEMORY_M) & (crops[:, 0] < AHEAD_M)
        self._crops = {id: crop for (id, crop), kept in zip(self._crops.items(), recent, strict=True) if kept}
        return crops[recent]


def _fitted(crops: np.ndarray, end_m: float) -> Pose2:
    weights = crops[:, 2] / crops[:, 2].max()
    x_m, y_m = middle_m = np.average(crops[:, :2], axis=0, weights=weights)
    along_m, aside_m = (crops[:, :2] - middle_m).T
    slope = (weights * along_m) @ aside_m / ((weights * along_m) @ along_m + STIFF_M**2)
    return Pose2(end_m, float(y_m + slope * (end_m - x_m)), math.atan(slope))
