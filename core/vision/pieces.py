"""Cutting a cloud into objects.

Clusters are cut into pieces by colour, so that things that touch come apart. Pieces that can't stand for
themselves, such as a label or a scrap of a side, then join the piece that they lie on.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .boxes import Sighting, axes, fit_box
from .cloud import MIN_SIDE_M, Cloud
from .colours import colour_name, main_colour, same_hue, tone_groups
from .view import View
from .webcam import fit_silhouette

MAX_FITTED_POINTS = 1500
MAX_PIECES = 128
MAX_SIDE_M = 0.8
MIN_SOLID_M = 0.009
MAX_STACKED_M = 0.06
LETTER_M = 0.015
RIM_M = 0.005
TABLE_LIKE_LEVELS = 30

_SPREAD = np.arange(MAX_FITTED_POINTS) * 0.6180339887 % 1  # an irrational step can't fall in with the rows


@dataclass(frozen=True, eq=False)
class Piece:
    members: np.ndarray
    box: Sighting
    sample_m: np.ndarray  # some of its points
    lowest_m: float
    highest_m: float
    rgb: np.ndarray
    minor: bool  # it was cut from a much larger cluster

    @property
    def solid(self) -> bool:
        return min(self.box.length_m, self.box.width_m) > MIN_SOLID_M

    @property
    def regular(self) -> bool:
        return self.solid and self.box.shape in ("box", "cylinder")


@dataclass(frozen=True, eq=False)
class Cutter:
    cloud: Cloud
    view: View
    height_m: float | None  # assumed where there is no depth

    def cut(self, members: np.ndarray, named: list[Piece]) -> list[Piece]:
        """The objects among these points, after those that a detector has `named`."""
        parts = [
            (part, len(part) < 0.7 * len(cluster))
            for cluster in self.cloud.clusters(members)
            for part in self._by_colour(cluster)
        ]
        pieces = [
            self.piece(*entry) for entry in sorted(parts, key=lambda entry: -len(entry[0]))[:MAX_PIECES]
        ]
        pieces = [good for piece in pieces if not self._is_table(piece) for good in self._unpacked(piece)]
        tops = sorted((piece for piece in pieces if piece.regular), key=lambda piece: -piece.box.top_m)
        return list(filter(self._is_object, self._joined(named + [self._stacked(p, tops) for p in pieces])))

    def piece(self, members: np.ndarray, minor: bool = False) -> Piece:
        view, cloud = self.view, self.cloud
        fitted = members[(_SPREAD * len(members)).astype(int)] if len(members) > len(_SPREAD) else members
        points_m, step = cloud.points_m.take(fitted, axis=0), 1 + len(fitted) // 100
        box = fit_box(points_m, view) if view.has_depth else fit_silhouette(points_m, view, self.height_m)
        some = fitted[::step]
        rgb = main_colour(view.rgb.reshape(-1, 3).take(cloud.pixels[some], axis=0), cloud.tones[some])
        heights_m, spare = np.sort(points_m[:, 2]), len(fitted) // 40
        box = replace(box, colour=colour_name(rgb))
        return Piece(members, box, points_m[::step], heights_m[spare], heights_m[-1 - spare], rgb, minor)

    def _by_colour(self, cluster: np.ndarray) -> Iterator[np.ndarray]:
        # In a large cluster, patches the size of a printed letter are many and say nothing.
        least = max(self.cloud.least, min(len(cluster) // 25, int((LETTER_M / self.cloud.spacing_m) ** 2)))
        groups = tone_groups(self.cloud.tones[cluster], least)
        present = np.flatnonzero(np.bincount(groups + 1, minlength=1)[1:])
        if len(present) <= 1:
            yield cluster[groups >= 0] if len(present) else cluster
        else:
            for group in present:
                yield from (
                    part for part in self.cloud.clusters(cluster[groups == group]) if len(part) >= least
                )

    def _unpacked(self, piece: Piece) -> list[Piece]:
        """A mat or tray, apart from things of its own colour that stand on it."""
        band_m, table_m = self.view.tolerance_m, self.view.table_z_m
        if piece.lowest_m > table_m + 2 * band_m or not self.view.has_depth:
            return [piece]
        points_m = self.cloud.points_m.take(piece.members, axis=0)
        heights_m = points_m[:, 2]
        floor = heights_m < piece.lowest_m + band_m
        raised = heights_m > piece.lowest_m + 2 * band_m
        if min(floor.sum(), raised.sum()) < 2 * self.cloud.least or floor.sum() < 0.12 * len(floor):
            return [piece]
        if piece.box.shape != "tray" and (parts := self._lift_off(piece, raised, "mat")):
            return parts
        inset_m = _insets_m(points_m)
        rim_m = np.sort(heights_m[inset_m < RIM_M])
        inner = (inset_m > RIM_M + band_m / 4) | (heights_m > rim_m[len(rim_m) * 2 // 3] + band_m)
        return self._lift_off(piece, raised & inner, "tray") or [piece]

    def _lift_off(self, piece: Piece, chosen: np.ndarray, shape: str) -> list[Piece]:
        """What is left and the objects among the chosen points, if what is left has that shape."""
        if np.count_nonzero(chosen) < 2 * self.cloud.least:
            return []
        goods = [good for good in map(self.piece, self.cloud.clusters(piece.members[chosen])) if good.solid]
        left = piece.members
        for good in goods:
            left = left[~good.box.over(self.cloud.points_m.take(left, axis=0), self.view.tolerance_m)]
        if not goods or len(left) < self.cloud.least:
            return []
        holder = self.piece(left)
        return [holder, *goods] if holder.solid and holder.box.shape == shape else []

    def _joined(self, pieces: list[Piece]) -> list[Piece]:
        """They come largest first. A box that grew may take in more, so it goes round again."""
        for _ in range(3):
            groups: list[list[Piece]] = []
            for piece in pieces:
                if group := next((group for group in groups if self._belongs(piece, group[0])), None):
                    group.append(piece)
                else:
                    groups.append([piece])
            if len(groups) == len(pieces):
                break
            pieces = sorted(
                map(self._union, groups), key=lambda piece: (not piece.box.named, -len(piece.members))
            )
        return pieces

    def _union(self, group: list[Piece]) -> Piece:
        members, host = np.concatenate([piece.members for piece in group]), group[0]
        keeps_box = host.box.named or not host.box.whole
        return host if keeps_box or len(members) < 1.15 * len(host.members) else self.piece(members)

    def _belongs(self, piece: Piece, host: Piece) -> bool:
        box = piece.box
        if box.named or not host.box.covers(box, 0.05):
            return False
        alike = box.colour == host.box.colour
        if box.height_assumed or box.shape == "mat" or host.box.shape in ("mat", "tray"):
            if piece.solid and (box.shape != host.box.shape or not alike):
                return False
        elif self._stands_on(piece, host.box.top_m, host) or (
            piece.regular and self._stands_on(host, box.top_m, piece)
        ):
            return False
        margin_m = 0.003 if piece.regular or box.height_assumed else 0.012
        return host.box.over(piece.sample_m, margin_m).mean() > 0.5

    def _stands_on(self, upper: Piece, level_m: float, lower: Piece | None = None) -> bool:
        """A tin's lid does not stand on its label: it is thin, and as wide as the tin."""
        box, band_m = upper.box, self.view.tolerance_m
        stout = min(box.length_m, box.width_m) < 2.5 * (box.top_m - level_m)
        small = lower is not None and box.area_m2 < lower.box.area_m2 / 2 and box.top_m > level_m + 2 * band_m
        return upper.regular and upper.lowest_m > level_m - band_m and (stout or small)

    def _stacked(self, lower: Piece, tops: list[Piece]) -> Piece:
        """Of a stack's lower cube only the sides show. It gets the footprint of the one on top."""
        box = lower.box
        top_m = box.top_m if lower.regular else lower.highest_m
        for upper in tops if top_m > self.view.table_z_m + 0.012 and box.shape != "tray" else ():
            small = min(upper.box.length_m, upper.box.width_m) < MAX_STACKED_M
            above = small and box.colour != upper.box.colour and self._stands_on(upper, top_m)
            if above and upper.box.over(lower.sample_m, 0.01).mean() > 0.9:
                box = replace(upper.box, top_m=float(top_m), colour=box.colour, whole=False)
                return replace(lower, box=box, minor=False)
        return lower

    def _is_table(self, piece: Piece) -> bool:
        """Depth errs by low bumps, and by a fringe round each object. Both have the table's own colour."""
        table_rgb = self.cloud.table_rgb
        if piece.box.shape == "mat":
            return same_hue(piece.rgb, table_rgb)
        light = min(max(piece.rgb.sum() / table_rgb.sum(), 0.85), 1.15)
        shapeless = (piece.minor and not piece.regular) or not self._is_tall(piece)
        return shapeless and np.abs(piece.rgb - light * table_rgb).max() < TABLE_LIKE_LEVELS

    def _is_tall(self, piece: Piece) -> bool:
        return piece.box.top_m > self.view.table_z_m + 3 * self.view.tolerance_m

    def _is_object(self, piece: Piece) -> bool:
        stands_out = piece.solid or bool(piece.box.named) or (self._is_tall(piece) and not piece.minor)
        return stands_out and MIN_SIDE_M < max(piece.box.length_m, piece.box.width_m) < MAX_SIDE_M


def _insets_m(points_m: np.ndarray) -> np.ndarray:
    """How far each point lies inside the rectangle round them all."""
    centre_m, sides_m, yaw_deg = cv2.minAreaRect(
        points_m[:: 1 + len(points_m) // 1000, :2].astype(np.float32)
    )
    offsets_m = np.abs(axes(math.radians(yaw_deg)) @ (points_m[:, :2] - centre_m).T)
    insets_m = np.minimum(sides_m[0] / 2 - offsets_m[0], sides_m[1] / 2 - offsets_m[1])
    return insets_m - max(insets_m.min(), 0)
