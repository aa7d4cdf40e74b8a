"""From a view to the objects on its table.

Clusters are cut into pieces by colour, so that things that touch come apart. Pieces that can't stand for
themselves, such as a label or a scrap of a side, then join the piece that they lie on.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .boxes import Sighting, axes, fit_box, rested
from .cloud import MIN_SIDE_M, Cloud, foreground
from .colours import colour_name, main_colour, same_hue, tone_groups
from .detector import Detection
from .view import View
from .webcam import fit_silhouette

MAX_FITTED_POINTS = 2000
MAX_PIECES = 128
MAX_OBJECTS = 64
MAX_SIDE_M = 0.8
MIN_SOLID_M = 0.009
RIM_M = 0.005
BY_ARM_M = 0.025
TABLE_LIKE_LEVELS = 30
ANYWHERE_M = ((-3.0, -3.0), (3.0, 3.0))

_EDGE = np.linspace(-0.8, 0.8, 6)
_OUTLINE = np.array([pair for side in (-1, 1) for at in _EDGE for pair in ((side, at), (at, side))])
_SPREAD = np.arange(MAX_FITTED_POINTS) * 0.6180339887 % 1  # an irrational step can't fall in with the rows


@dataclass(frozen=True, eq=False)
class _Piece:
    members: np.ndarray
    box: Sighting
    sample_m: np.ndarray  # some of its points
    lowest_m: float
    rgb: np.ndarray

    @property
    def solid(self) -> bool:
        return min(self.box.length_m, self.box.width_m) > MIN_SOLID_M

    @property
    def regular(self) -> bool:
        return self.solid and self.box.shape in ("box", "cylinder")


def find_objects(
    view: View,
    area_m: Sequence[Sequence[float]] = ANYWHERE_M,
    detections: Sequence[Detection] = (),
    height_m: float | None = None,
) -> list[Sighting]:
    """The objects within an area's low and high x and y, lowest first.

    A detection claims and names the object in its box. `height_m` is assumed where there is no depth.
    """
    cloud = foreground(view, area_m)
    cutter, free = _Cutter(cloud, view, height_m), np.ones(len(cloud.points_m), bool)
    pieces = []
    for detection in sorted(detections, key=lambda detection: detection.area_px):
        if clusters := cloud.clusters(np.flatnonzero(free & _within(cloud, view, detection))):
            free[clusters[0]], piece = False, cutter.piece(clusters[0])
            named = replace(piece.box, named=detection.label, confidence=detection.confidence)
            pieces.append(replace(piece, box=named))
    parts = [
        (part, len(part) < 0.7 * len(cluster))
        for cluster in cloud.clusters(np.flatnonzero(free))
        for part in cutter.by_colour(cluster)
    ]
    for part, minor in sorted(parts, key=lambda entry: -len(entry[0]))[:MAX_PIECES]:
        if not cutter.is_table(piece := cutter.piece(part), minor):
            pieces += cutter.unpacked(piece)
    pieces = [piece for piece in cutter.joined(pieces) if cutter.is_object(piece)][:MAX_OBJECTS]
    pieces.sort(key=lambda piece: piece.box.top_m)
    found: list[Sighting] = []
    for piece in pieces:
        found.append(rested(cutter.sighting(piece, pieces), found, view.table_z_m))
    return found


def _within(cloud: Cloud, view: View, detection: Detection) -> np.ndarray:
    rows, columns = np.divmod(cloud.pixels, view.rgb.shape[1])
    left, top, right, bottom = detection.box_px
    return (columns >= left - 2) & (columns <= right + 2) & (rows >= top - 2) & (rows <= bottom + 2)


@dataclass(frozen=True, eq=False)
class _Cutter:
    cloud: Cloud
    view: View
    height_m: float | None

    def piece(self, members: np.ndarray) -> _Piece:
        view = self.view
        fitted = members[(_SPREAD * len(members)).astype(int)] if len(members) > len(_SPREAD) else members
        points_m, step = self.cloud.points_m.take(fitted, axis=0), 1 + len(fitted) // 100
        box = fit_box(points_m, view) if view.has_depth else fit_silhouette(points_m, view, self.height_m)
        some, sample_m = fitted[::step], points_m[::step]
        rgb = main_colour(view.rgb.reshape(-1, 3).take(self.cloud.pixels[some], axis=0), self.cloud.tones[some])
        lowest_m = np.sort(sample_m[:, 2])[len(sample_m) // 30]
        return _Piece(members, replace(box, colour=colour_name(rgb)), sample_m, lowest_m, rgb)

    def by_colour(self, cluster: np.ndarray) -> Iterator[np.ndarray]:
        groups = tone_groups(self.cloud.tones[cluster], self.cloud.least)
        present = np.flatnonzero(np.bincount(groups + 1, minlength=1)[1:])
        if len(present) <= 1:
            yield cluster[groups >= 0] if len(present) else cluster
        else:
            for group in present:
                yield from self.cloud.clusters(cluster[groups == group])

    def unpacked(self, piece: _Piece) -> list[_Piece]:
        """A mat or tray, apart from things of its own colour that stand on it."""
        band_m, table_m = self.view.tolerance_m, self.view.table_z_m
        if piece.regular or piece.lowest_m > table_m + 2 * band_m or not self.view.has_depth:
            return [piece]
        points_m = self.cloud.points_m.take(piece.members, axis=0)
        heights_m = points_m[:, 2]
        floor = heights_m < piece.lowest_m + band_m
        raised = heights_m > piece.lowest_m + 2 * band_m
        if min(floor.sum(), raised.sum()) < 2 * self.cloud.least:
            return [piece]
        inset_m = _insets_m(points_m)
        rim_m = np.sort(heights_m[inset_m < RIM_M])
        inner = raised & ((inset_m > RIM_M + band_m / 4) | (heights_m > rim_m[len(rim_m) * 2 // 3] + band_m))
        if inner.sum() < 2 * self.cloud.least:
            return [piece]
        goods = [good for good in map(self.piece, self.cloud.clusters(piece.members[inner])) if good.regular]
        outside = np.ones(len(points_m), bool)
        for good in goods:
            outside &= ~good.box.over(points_m, band_m)
        if goods and outside.sum() > self.cloud.least:
            holder = self.piece(piece.members[outside])
            if holder.box.shape in ("mat", "tray"):
                return [holder, *goods]
        return [piece]

    def joined(self, pieces: list[_Piece]) -> list[_Piece]:
        """They come largest first. A box that grew may take in more, so it goes round again."""
        for _ in range(3):
            groups: list[list[_Piece]] = []
            for piece in pieces:
                if group := next((group for group in groups if self._belongs(piece, group[0])), None):
                    group.append(piece)
                else:
                    groups.append([piece])
            if len(groups) == len(pieces):
                break
            pieces = sorted(map(self._union, groups), key=lambda piece: (not piece.box.named, -len(piece.members)))
        return pieces

    def _union(self, group: list[_Piece]) -> _Piece:
        members, host = np.concatenate([piece.members for piece in group]), group[0]
        return host if host.box.named or len(members) < 1.15 * len(host.members) else self.piece(members)

    def _belongs(self, piece: _Piece, host: _Piece) -> bool:
        box, band_m = piece.box, self.view.tolerance_m
        if box.named or not host.box.covers(box, 0.05):
            return False
        alike = box.colour == host.box.colour
        if box.height_assumed or box.shape == "mat" or host.box.shape in ("mat", "tray"):
            if piece.solid and (box.shape != host.box.shape or not alike):
                return False
        elif piece.regular and box.top_m > host.box.top_m + 2 * band_m:
            if piece.lowest_m > host.box.top_m - band_m:
                return False
        elif self._carries(piece, host):
            return False
        margin_m = 0.003 if piece.regular or box.height_assumed else 0.012
        return host.box.over(piece.sample_m, margin_m).mean() > 0.5

    def _carries(self, lower: _Piece, upper: _Piece) -> bool:
        band_m, top_m = self.view.tolerance_m, lower.box.top_m
        return (
            upper.box.shape in ("box", "cylinder")
            and lower.box.colour != upper.box.colour
            and top_m > self.view.table_z_m + 0.012
            and upper.box.top_m > top_m + 0.01
            and upper.lowest_m > top_m - band_m
            and upper.box.covers(lower.box, 0.004)
        )

    def is_table(self, piece: _Piece, minor: bool) -> bool:
        """Depth errs by low bumps, and by a fringe round each object. Both have the table's own colour."""
        box, table_rgb = piece.box, self.cloud.table_rgb
        if box.shape == "mat":
            return same_hue(piece.rgb, table_rgb)
        shapeless = (minor and not piece.regular) or box.top_m < self.view.table_z_m + 3 * self.view.tolerance_m
        return shapeless and np.abs(piece.rgb - table_rgb).max() < TABLE_LIKE_LEVELS

    def is_object(self, piece: _Piece) -> bool:
        box = piece.box
        stands_out = piece.solid or box.top_m > self.view.table_z_m + 3 * self.view.tolerance_m
        return MIN_SIDE_M < max(box.length_m, box.width_m) < MAX_SIDE_M and (stands_out or bool(box.named))

    def sighting(self, piece: _Piece, pieces: list[_Piece]) -> Sighting:
        box, view = piece.box, self.view
        outline_m = box.top_points_m(_OUTLINE, 0.001 + 2 * self.cloud.spacing_m)
        whole = not view.look_at(outline_m)[1].any()
        # Of a stack's lower cube only the sides show. Its footprint is taken to be that of the one on top.
        for upper in reversed(pieces):
            fits = max(box.length_m, box.width_m) < 1.2 * math.hypot(upper.box.length_m, upper.box.width_m)
            if upper.regular and fits and not box.named and self._carries(piece, upper):
                box, whole = replace(upper.box, top_m=box.top_m, colour=box.colour, named=""), False
                break
        return replace(box, whole=whole, by_arm=bool((view.arm_gaps_m(piece.sample_m) < BY_ARM_M).mean() > 0.7))


def _insets_m(points_m: np.ndarray) -> np.ndarray:
    """How far each point lies inside the rectangle round them all."""
    centre_m, sides_m, yaw_deg = cv2.minAreaRect(points_m[:: 1 + len(points_m) // 1000, :2].astype(np.float32))
    offsets_m = np.abs(axes(math.radians(yaw_deg)) @ (points_m[:, :2] - centre_m).T)
    insets_m = np.minimum(sides_m[0] / 2 - offsets_m[0], sides_m[1] / 2 - offsets_m[1])
    return insets_m - max(insets_m.min(), 0)
