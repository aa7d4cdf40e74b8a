"""One plant's looks, and what they add up to."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median

import cv2
import numpy as np

from ..messages.weeding import Label, Standing

AGREEING = 3  # looks, the fewest that make a weed
ONE_STEM_M = 0.011  # weeds whose points are nearer are one plant, cut in two
STRAY_M, EDGE_M = 0.015, 0.003  # how far a fragment may stick out of its weeds: a fleeting one, and any
MAX_LOOKS = 15
SIGMA_M, SIGMA_SHARE = 0.001, 0.04  # of one look's place: at least, and per metre of the plant's radius


class Look:
    """A sighting in the ground frame. Its outline's middle is steadier than its strike point."""

    def __init__(self, label: Label, point_m: tuple[float, float, float], outline_m: np.ndarray) -> None:
        self.label: Label = label
        self.point_m, self.outline_m = point_m, outline_m
        moments = cv2.moments((outline_m - point_m[:2]).astype(np.float32))
        self.area_m2, (x_m, y_m, _) = moments["m00"], point_m
        if self.area_m2:
            x_m, y_m = x_m + moments["m10"] / self.area_m2, y_m + moments["m01"] / self.area_m2
        self.middle_m = (x_m, y_m)
        self._about_m = (outline_m - self.middle_m).astype(np.float32)  # which is exact enough far down a row
        self.radius_m = math.sqrt((self._about_m**2).sum(axis=1).max())

    @property
    def sigma_m(self) -> float:
        return SIGMA_M + SIGMA_SHARE * self.radius_m

    def covers(self, x_m: float, y_m: float, within_m: float) -> bool:
        x_m, y_m = x_m - self.middle_m[0], y_m - self.middle_m[1]
        near = math.hypot(x_m, y_m) <= self.radius_m + within_m
        return near and cv2.pointPolygonTest(self._about_m, (x_m, y_m), True) >= -within_m

    def is_among(self, others: Iterable["Look"], within_m: float) -> bool:
        """Whether each of its corners belongs to one of them."""
        reach_m = self.radius_m + within_m
        near = [o for o in others if math.dist(o.middle_m, self.middle_m) <= o.radius_m + reach_m]
        return all(any(o.covers(x, y, within_m) for o in near) for x, y in self.outline_m.tolist())


@dataclass
class Track:
    """Medians outvote the frames in which the plant was split, or merged with a neighbour."""

    id: int
    cut: bool = False  # its one look is a piece at the frame's edge: an obstacle, and never a weed
    late: bool = False  # its ground had been seen whole before it showed
    looks: list[Look] = field(default_factory=list)
    misses: int = 0  # frames that had it in view and showed no plant there
    votes: dict[Label, int] = field(default_factory=lambda: {"crop": 0, "weed": 0, "unsure": 0})
    shape: Look = field(init=False)
    standing: Standing = field(init=False)

    def add(self, look: Look) -> None:
        self.votes[look.label] += 1
        self.looks = looks = [*self.looks, look][-MAX_LOOKS:]
        points_m = [look.point_m for look in looks if look.label == "weed"] or [
            look.point_m for look in looks
        ]
        x_m, y_m, z_m = map(_middle, zip(*points_m, strict=True))  # only a weed's point is meant for the tool
        middle_m = tuple(map(median, zip(*(look.middle_m for look in looks), strict=True)))
        spread_m = median(math.dist(look.middle_m, middle_m) for look in looks)
        rank = (
            0.75 if self.votes["crop"] else 0.5
        )  # a crop keeps a leaf that is often taken for another plant
        self.shape = sorted(looks, key=lambda look: look.area_m2)[int(rank * len(looks))]
        self.standing = Standing(
            id=self.id,
            label=self._label(),
            point_m=(x_m, y_m, z_m),
            outline_m=self.shape.outline_m.round(4).tolist(),
            looks=sum(self.votes.values()),
            error_m=math.hypot(spread_m, SIGMA_M) / math.sqrt(len(looks)),
        )

    def miss(self) -> None:
        self.misses += 1
        self.standing = self.standing.model_copy(update={"label": self._label()})

    @property
    def is_phantom(self) -> bool:
        """Seldom there when looked for. What has once looked like crop is never given up."""
        return not self.votes["crop"] and self.misses >= 2 * len(self.looks) + 1

    def _label(self) -> Label:
        crop, weed, unsure = self.votes["crop"], self.votes["weed"], self.votes["unsure"]
        if crop:
            return "crop" if crop >= max(AGREEING, weed + unsure) else "unsure"
        return "weed" if weed >= max(AGREEING, unsure + 1, self.misses) else "unsure"


def distinct(tracks: list[Track]) -> list[Track]:
    """Without the other views of known weeds, which would get a second strike or shield them as unsure."""
    weeds = [track for track in tracks if track.standing.label == "weed"]
    stems: list[Track] = []
    for weed in sorted(weeds, key=lambda track: -track.votes["weed"] * track.shape.radius_m):
        if all(
            math.dist(weed.standing.point_m[:2], stem.standing.point_m[:2]) > ONE_STEM_M for stem in stems
        ):
            stems.append(weed)
    shapes, kept = [weed.shape for weed in weeds], {stem.id for stem in stems}

    def is_fragment(track: Track) -> bool:
        if track.votes["crop"]:
            return False
        if track.votes["unsure"] > max(track.votes["weed"], AGREEING):
            return track.shape.is_among(shapes, EDGE_M)
        if not track.cut and track.votes["weed"] > track.votes["unsure"]:
            # The frames that missed it showed that ground whole, so a crop there has a track of its own.
            merged = any(track.shape.covers(*stem.standing.point_m[:2], 0.0) for stem in stems)
            if merged or track.late or track.misses >= track.standing.looks:
                return True
        return track.shape.is_among(shapes, STRAY_M)

    return [t for t in tracks if (t.id in kept if t.standing.label == "weed" else not is_fragment(t))]


def _middle(values: tuple[float, ...]) -> float:
    """The mean of the middle half."""
    outer = (len(values) + 1) // 4
    inner = sorted(values)[outer : len(values) - outer]
    return round(sum(inner) / len(inner), 5)
