"""Pictures of a log's trajectory on a map."""

from collections.abc import Sequence

import numpy as np

from ...core.nav.grid import Grid
from ...core.vision.canvas import AMBER, BLUE, GREEN, RED, Canvas
from ...core.vision.map_view import MapView
from .mapping import Mapping
from .trajectory import Trajectory

SIDE_PX = 2000
MARGIN_M = 1.0
_SCAN = (0, 0, 255)


def draw_tracking(grid: Grid, trajectory: Trajectory) -> np.ndarray:
    """The part of the map that the scans cover, in the map image's own orientation."""
    entries = trajectory.entries
    path_m = np.array([entry.pose[:2] for entry in entries])
    scans = [entries[index].pose.apply(scan.points()) for index, scan in trajectory.kept_scans.items()]
    hits_m = np.vstack(scans)
    shown_m = path_m
    if len(hits_m):
        bulk = np.percentile(grid.in_cells(hits_m), (0.5, 99.5), axis=0) * grid.resolution_m
        shown_m = np.vstack((path_m, grid.map_from_grid.apply(bulk)))

    view = MapView(grid, shown_m, MARGIN_M, (SIDE_PX, SIDE_PX))
    canvas = view.backdrop()
    canvas.dots(view.pixels(hits_m), _SCAN, 1.2, opacity=0.6)  # so that the walls show through
    _draw_path(canvas, view, path_m, [entry.tracked for entry in entries])
    return canvas.finish()


def draw_mapping(grid: Grid, mapping: Mapping) -> np.ndarray:
    """The map, the trajectory, and a line between the two keyframes of each loop closure."""
    if (stride := max(grid.cells.shape) // SIDE_PX) > 1:  # walls outrank floor, and floor what is unknown
        rows, columns = (np.arange(0, side, stride) for side in grid.cells.shape)
        cells = np.maximum.reduceat(np.maximum.reduceat(grid.cells, columns, axis=1), rows)
        grid = Grid(cells, stride * grid.resolution_m, grid.map_from_grid)
    side_px = min(max(*grid.cells.shape, SIDE_PX // 2), SIDE_PX)
    view = MapView(grid, grid.centres(np.array(((0, 0), grid.cells.shape))), MARGIN_M, (side_px, side_px))
    canvas = view.backdrop()
    _draw_path(canvas, view, np.array(mapping.poses())[:, :2], [entry.tracked for entry in mapping.entries])
    for ends_px in view.pixels(mapping.slam.closure_ends()):
        canvas.line(ends_px, RED, 2.0)
        canvas.disc(ends_px[1], 4, RED)
    return canvas.finish()


def _draw_path(canvas: Canvas, view: MapView, path_m: np.ndarray, tracked: Sequence[bool]) -> None:
    path_px = view.pixels(path_m)
    for index, is_tracked in enumerate(tracked[1:]):
        canvas.line(path_px[index : index + 2], BLUE if is_tracked else AMBER, 2.5)
    canvas.disc(path_px[0], 8, GREEN)
    view.draw_scale(canvas)
