"""What one trip has learned about the way that the map does not show."""

from dataclasses import dataclass, field

import numpy as np

from ..geometry import Pose2
from .costmap import Costmap

SEEN_RANGE_M = 4.0  # beyond this, a small error of heading makes walls look like new obstacles
SAME_PLACE_M = 0.5


@dataclass
class Detours:
    costmap: Costmap
    count: int = 0
    cells: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    blocked_at: Pose2 | None = None

    def blocked(self, pose: Pose2, path_m: np.ndarray) -> None:
        """Blocked twice in one place, the path ahead counts as an obstacle, seen or not."""
        self.count += 1
        if self.blocked_at and pose.distance_to(self.blocked_at) < SAME_PLACE_M:
            distances_m = np.hypot(*(path_m - pose[:2]).T)
            ahead = slice(distances_m.argmin(), None)
            clear_of_the_body = distances_m[ahead] > self.costmap.turn_m + self.costmap.fit_m
            self._add(path_m[ahead][clear_of_the_body][:1])
        self.blocked_at = pose

    def see(self, pose: Pose2, scan_points_m: np.ndarray) -> None:
        self._add(pose.apply(scan_points_m[np.hypot(*scan_points_m.T) < SEEN_RANGE_M]))

    def forget(self) -> None:
        """No way is left, but what was seen earlier may have moved on."""
        self.count, self.cells = self.count + 1, self.cells[:0]

    def _add(self, points_m: np.ndarray) -> None:
        """Keep the cells that lie on open floor, clear of the map's own walls."""
        room_m = self.costmap.room_m
        cells = np.floor(self.costmap.to_cells(points_m)[:, ::-1])
        cells = cells[((cells >= 0) & (cells < room_m.shape)).all(axis=1)].astype(np.int64)
        self.cells = np.vstack((self.cells, cells[room_m[tuple(cells.T)] > self.costmap.margin_m]))
