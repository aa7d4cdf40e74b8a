"""An upright box round the points of one object, and what rests on what."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from ..space import Block
from .view import View

FLAT_M = 0.001  # the height given to a mat
TRAY_FLOOR_M = 0.003


@dataclass(frozen=True)
class Sighting:
    """One object in one frame."""

    x_m: float
    y_m: float
    yaw_rad: float
    length_m: float
    width_m: float
    top_m: float
    bottom_m: float
    shape: str = "box"  # or "cylinder", "tray", "mat", "object"
    floor_m: float = TRAY_FLOOR_M  # of a tray, above its bottom
    colour: str = ""
    named: str = ""  # by a detector
    confidence: float = 1.0
    whole: bool = True  # no part of its outline is hidden
    by_arm: bool = False  # so close to the arm that it may be a part of it
    height_assumed: bool = False

    @property
    def height_m(self) -> float:
        return max(self.top_m - self.bottom_m, FLAT_M)

    @property
    def area_m2(self) -> float:
        return self.length_m * self.width_m

    @property
    def label(self) -> str:
        if self.named or self.shape != "box":
            return self.named or self.shape
        sides_m = self.length_m, self.width_m, self.height_m
        return "cube" if max(sides_m) < 1.25 * min(sides_m) + 0.001 else "block"

    def block(self) -> Block:
        return Block(
            centre_m=(self.x_m, self.y_m, self.top_m - self.height_m / 2),
            size_m=(self.length_m, self.width_m, self.height_m),
            yaw_rad=self.yaw_rad,
        )

    def top_points_m(self, shares: np.ndarray, grown_m: float = 0.0) -> np.ndarray:
        """Points of the top face, given from -1 to 1 along its length and width."""
        local_m = shares * (self.length_m / 2 + grown_m, self.width_m / 2 + grown_m)
        points_m = np.full((len(shares), 3), self.top_m)
        points_m[:, :2] = local_m @ axes(self.yaw_rad) + (self.x_m, self.y_m)
        return points_m

    def over(self, points_m: np.ndarray, margin_m: float = 0.0) -> np.ndarray:
        """Which points are over or under this footprint."""
        along_m, across_m = np.abs(axes(self.yaw_rad) @ (points_m[:, :2] - (self.x_m, self.y_m)).T)
        return (along_m < self.length_m / 2 + margin_m) & (across_m < self.width_m / 2 + margin_m)

    def covers(self, other: "Sighting", margin_m: float = 0.0) -> bool:
        """Whether the other's centre is over or under this footprint."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        dx, dy = other.x_m - self.x_m, other.y_m - self.y_m
        return (
            abs(cos * dx + sin * dy) < self.length_m / 2 + margin_m
            and abs(cos * dy - sin * dx) < self.width_m / 2 + margin_m
        )


def axes(yaw_rad: float) -> np.ndarray:
    """A box's two directions, as rows."""
    cos, sin = math.cos(yaw_rad), math.sin(yaw_rad)
    return np.array(((cos, sin), (-sin, cos)))


def between(low_m: np.ndarray, high_m: np.ndarray, yaw_rad: float, top_m: float, bottom_m: float) -> Sighting:
    """The box with these limits along its own axes, turned so that its yaw is within 45° of zero."""
    x_m, y_m = ((low_m + high_m) / 2 @ axes(yaw_rad)).tolist()
    turns = round(yaw_rad / (math.pi / 2))
    length_m, width_m = np.maximum(high_m - low_m, FLAT_M).tolist()[:: -1 if turns % 2 else 1]
    return Sighting(x_m, y_m, yaw_rad - turns * math.pi / 2, length_m, width_m, top_m, bottom_m)


def fit_box(points_m: np.ndarray, view: View) -> Sighting:
    """The top face gives the outline. Its points are moved along their rays to its height, which rids them
    of depth noise. A side that the camera faces is placed by its own points."""
    heights_m, table_m, band_m = points_m[:, 2], view.table_z_m, view.tolerance_m
    ordered_m = np.sort(heights_m)
    flat = ordered_m[int(0.9 * len(ordered_m))] < table_m + band_m
    top_m = table_m + FLAT_M if flat else _top_m(ordered_m, band_m)
    on_top = heights_m > (-math.inf if flat else top_m - 0.7 * band_m)
    face_m, sides_m = (
        view.at_height(points_m.compress(on_top, axis=0), top_m),
        points_m.compress(~on_top, axis=0),
    )
    hull_m = cv2.convexHull(face_m.astype(np.float32))
    _, (length_m, width_m), yaw_deg = cv2.minAreaRect(hull_m)
    area_m2, circle_m2 = cv2.contourArea(hull_m), math.pi * cv2.minEnclosingCircle(hull_m)[1] ** 2
    fill = area_m2 / max(
        length_m * width_m, 1e-9
    )  # a disc fills 0.79 of its square, and a square 0.64 of its disc
    shape = "cylinder" if area_m2 > 0.76 * circle_m2 and fill < 0.85 else "box" if fill > 0.8 else "object"
    yaw_rad, floor_m = 0.0 if shape == "cylinder" else math.radians(yaw_deg), TRAY_FLOOR_M
    turn = axes(yaw_rad)
    along_m = turn @ face_m.T
    low_m, high_m = along_m.min(axis=1), along_m.max(axis=1)
    if len(sides_m) >= 20:
        beside_m, narrow_m = turn @ sides_m[:, :2].T, min(length_m, width_m)
        inset_m, rim_m = _inset_m(beside_m, low_m, high_m), 0.15 * narrow_m
        inner_m = np.sort(sides_m[inset_m > rim_m, 2])
        hollow = narrow_m > 0.035 and len(inner_m) > max(20, (_inset_m(along_m, low_m, high_m) > rim_m).sum())
        if hollow and shape != "cylinder" and top_m - table_m < 0.6 * narrow_m:
            shape, floor_m = "tray", max(float(inner_m[len(inner_m) // 2]) - table_m, 0.0)
        elif hollow or (inset_m < -2 * band_m).mean() > 0.15:  # open, or wider below than on top
            return replace(_around(points_m, table_m), shape="object")
        if shape != "cylinder":
            _place_sides(beside_m, turn @ view.eye_m[:2], low_m, high_m, band_m)
    box = between(low_m, high_m, yaw_rad, top_m, table_m)
    return replace(box, shape="mat" if flat else shape, floor_m=floor_m)


def _inset_m(along_m: np.ndarray, low_m: np.ndarray, high_m: np.ndarray) -> np.ndarray:
    return np.minimum(*np.minimum(along_m - low_m[:, None], high_m[:, None] - along_m))


def _top_m(ordered_m: np.ndarray, band_m: float) -> float:
    """The highest level at which points crowd."""
    top_m = ordered_m[int(0.97 * len(ordered_m))]
    for _ in range(2):
        top_m = ordered_m[(np.searchsorted(ordered_m, top_m - 0.8 * band_m) + len(ordered_m)) // 2]
    return float(top_m)


def _place_sides(
    beside_m: np.ndarray, eye_m: np.ndarray, low_m: np.ndarray, high_m: np.ndarray, band_m: float
) -> None:
    """Points just under a near edge pass for the top's, and so push the outline towards the camera."""
    for axis in range(2):
        for limits_m, outward in ((low_m, -1), (high_m, 1)):
            if outward * (eye_m[axis] - limits_m[axis]) > 0.1:
                side_m = np.sort(beside_m[axis, np.abs(beside_m[axis] - limits_m[axis]) < 1.5 * band_m])
                if len(side_m) >= max(20, 0.3 * beside_m.shape[1]):
                    limits_m[axis] = side_m[len(side_m) // 2]


def _around(points_m: np.ndarray, table_m: float) -> Sighting:
    yaw_rad = math.radians(cv2.minAreaRect(points_m[:, :2].astype(np.float32))[2])
    ordered_m, spare = np.sort((*axes(yaw_rad) @ points_m[:, :2].T, points_m[:, 2])), len(points_m) // 200
    low_m, high_m = ordered_m[:, spare], ordered_m[:, -1 - spare]
    return between(low_m[:2], high_m[:2], yaw_rad, float(high_m[2]), table_m)


def rested(box: Sighting, others: Sequence[Sighting], table_z_m: float) -> Sighting:
    """With its bottom on the highest thing under its centre, or else on the table."""
    if box.height_assumed or box.shape == "mat":
        return box
    levels_m = [
        other.bottom_m + other.floor_m if other.shape == "tray" else other.top_m
        for other in others
        if other is not box and other.covers(box) and (box.shape != "tray" or other.area_m2 > box.area_m2)
    ]
    return replace(box, bottom_m=max((m for m in levels_m if m < box.top_m - 0.006), default=table_z_m))
