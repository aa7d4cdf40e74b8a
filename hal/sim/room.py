"""What surrounds an arm that a base carries: the floor, the tables, and the base's own deck."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.body import Body
from ...core.geometry import Pose2
from ...core.robot import Robot
from ...core.space import Placement, inverse, pose_from
from ...core.table import Table
from ...core.world import Site

PLINTH_M = 0.06  # the arm stands this far above the deck
DECK_M = 0.02  # thick

Slab = tuple[np.ndarray, np.ndarray]  # a box's pose and half sizes


@dataclass(frozen=True, eq=False)
class Room:
    tables: Mapping[str, Table]
    body: Body
    mount: Placement
    start: Pose2  # of the base

    @classmethod
    def of(cls, robot: Robot, site: Site, start: Pose2) -> "Room | None":
        """None for a bolted arm, and for a weeder."""
        if not robot.arm or robot.kind != "both":
            return None
        return cls(site.landmarks.tables, robot.body, robot.arm.mount, start)

    def furniture(self) -> list[Slab]:
        """On the map."""
        halves_m = [np.array((*table.size_m, table.height_m)) / 2 for table in self.tables.values()]
        return [
            (table.map_from_foot() @ pose_from((0, 0, half_m[2])), half_m)
            for table, half_m in zip(self.tables.values(), halves_m, strict=True)
        ]

    def deck(self) -> Slab:
        """In the arm's frame."""
        body, height_m = self.body, self.mount.xyz_m[2] - PLINTH_M - DECK_M / 2
        pose = inverse(self.mount.matrix()) @ pose_from((body.centre_ahead_m, 0, height_m))
        return pose, np.array((body.length_m, body.width_m, DECK_M)) / 2

    def height_m(self, x_m: float, y_m: float) -> float:
        """Of the table at a point of the map, or of the floor."""
        return max((table.height_m for table in self.tables.values() if table.covers(x_m, y_m)), default=0.0)
