"""A picture of a trajectory and its scans on the map."""

import cv2
import numpy as np

from ...core.nav.grid import FREE, OCCUPIED, Grid
from .trajectory import Trajectory

SIDE_PX = 2000
MARGIN_M = 2.0
# Blue, green, red.
_WALL, _FLOOR, _UNKNOWN = (40, 40, 40), (255, 255, 255), (215, 215, 215)
_SCAN, _TRACKED, _UNTRACKED, _START = (0, 0, 255), (200, 110, 20), (0, 170, 255), (60, 170, 40)


def draw(grid: Grid, trajectory: Trajectory) -> np.ndarray:
    """The part of the map that the scans cover, in the map image's own orientation."""
    entries = trajectory.entries
    path = grid.in_cells(np.array([entry.pose[:2] for entry in entries]))
    scans = [entries[index].pose.apply(scan.points()) for index, scan in trajectory.kept_scans.items()]
    hits = grid.in_cells(np.vstack(scans))
    bulk = np.percentile(hits, (0.5, 99.5), axis=0) if len(hits) else path
    shown, size, margin = (
        np.vstack((path, bulk)),
        np.array(grid.cells.shape[::-1]),
        MARGIN_M / grid.resolution_m,
    )
    low = (shown.min(axis=0) - margin).clip(0, size - 1).astype(int)
    high = (shown.max(axis=0) + margin).clip(low + 1, size).astype(int)

    cells = grid.cells[low[1] : high[1], low[0] : high[0]]
    image = np.full((*cells.shape, 3), _UNKNOWN, np.uint8)
    image[cells == FREE], image[cells == OCCUPIED] = _FLOOR, _WALL
    scale = SIDE_PX / max(cells.shape)
    size_px = np.maximum((high - low) * scale, 1).round().astype(int)
    image = cv2.resize(
        image, size_px.tolist(), interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_NEAREST_EXACT
    )

    def pixels(points: np.ndarray) -> np.ndarray:
        return np.floor((points - low) * size_px / (high - low)).clip(-1e4, 1e4).astype(np.int32)

    hits_px, path_px = pixels(hits), pixels(path).tolist()
    columns, rows = hits_px[((hits_px >= 0) & (hits_px < size_px)).all(axis=1)].T
    struck = np.zeros(image.shape[:2], np.uint8)
    struck[rows, columns] = 1
    dots = cv2.dilate(struck, np.ones((2, 2), np.uint8)) > 0
    image[dots] = 0.4 * image[dots] + np.multiply(0.6, _SCAN)  # so that the walls show through
    for entry, begin, end in zip(entries[1:], path_px, path_px[1:], strict=False):
        cv2.line(image, begin, end, _TRACKED if entry.tracked else _UNTRACKED, 2, cv2.LINE_AA)
    cv2.circle(image, path_px[0], 8, _START, cv2.FILLED, cv2.LINE_AA)
    return np.ascontiguousarray(image[::-1])
