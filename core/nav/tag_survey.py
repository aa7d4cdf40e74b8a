"""Where the tags are, from the best sightings of each. The sightings move with loop closures."""

import math
from typing import NamedTuple

import numpy as np

from ..geometry import Pose2
from ..messages.sensors import TagSighting
from ..slam.slam import Anchor, Slam
from ..world import Tag
from .grid import OCCUPIED, Grid

MAX_ID = 586
MIN_SIGHTINGS, KEPT_SIGHTINGS = 3, 12
MAX_RANGE_M = 6.0
WALL_M = 0.15
SAME_M = 0.3  # sightings, or a tag on the map, that lie further apart are not of the same spot


class _Seen(NamedTuple):
    sigma_m: float
    sigma_rad: float
    anchor: Anchor


class TagSurvey:
    def __init__(self) -> None:
        self._seen: dict[int, list[_Seen]] = {}

    def add(self, slam: Slam, map_from_base: Pose2, sighting: TagSighting) -> bool:
        """Whether the sighting was good enough to keep."""
        range_m = math.hypot(*sighting.base_from_tag[:2])
        if sighting.id > MAX_ID or range_m > MAX_RANGE_M:
            return False
        sigma_m, kept = (
            sighting.range_sigma_m + 0.01 * range_m + 0.005,
            self._seen.setdefault(sighting.id, []),
        )
        if len(kept) == KEPT_SIGHTINGS and sigma_m > 0.9 * kept[-1].sigma_m:
            return False
        anchor = slam.anchor(map_from_base @ sighting.base_from_tag)
        kept.append(_Seen(sigma_m, sighting.yaw_sigma_rad + 0.01, anchor))
        kept[:] = sorted(kept, key=lambda seen: seen.sigma_m)[:KEPT_SIGHTINGS]
        return True

    def tags(self, slam: Slam, grid: Grid, known: dict[int, Tag]) -> dict[int, Tag]:
        """Those that are new, or have been moved. A tag that is seen in several places is left out."""
        found = {}
        for id, kept in sorted(self._seen.items()):
            poses = np.array([slam.locate(seen.anchor) for seen in kept])
            agreeing = np.hypot(*(poses[:, :2] - np.median(poses[:, :2], axis=0)).T) < SAME_M
            if agreeing.sum() < max(MIN_SIGHTINGS, 0.75 * len(kept)):
                continue
            weights = np.array([seen[:2] for seen in kept]) ** -2.0 * agreeing[:, None]
            x_m, y_m = np.average(poses[:, :2], axis=0, weights=weights[:, 0]).tolist()
            yaw_rad = float(np.angle((weights[:, 1] * np.exp(1j * poses[:, 2])).sum()))
            pose = Pose2(round(x_m, 3), round(y_m, 3), round(yaw_rad, 3))
            if not _is_on_a_wall(grid, pose):  # as when it is of another size than the robot was told
                continue
            if id not in known:
                found[id] = Tag(id=id, pose=pose)
            elif known[id].pose.distance_to(pose) > SAME_M:
                found[id] = known[id].model_copy(update={"pose": pose})
        return found


def _is_on_a_wall(grid: Grid, pose: Pose2) -> bool:
    at, reach = grid.in_cells(np.array(pose[:2])), WALL_M / grid.resolution_m
    (left, bottom), (right, top) = (
        np.floor(edge).clip(0).astype(int) for edge in (at - reach, at + reach + 1)
    )
    return bool((grid.cells[bottom:top, left:right] == OCCUPIED).any())
