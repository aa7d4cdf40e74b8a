"""A picture of a trajectory and its scans on the map."""

import numpy as np

from ...core.nav.grid import Grid
from ..views.canvas import AMBER, BLUE, GREEN
from ..views.map_view import MapView
from .trajectory import Trajectory

SIDE_PX = 2000
MARGIN_M = 1.0
_SCAN = (0, 0, 255)


def draw(grid: Grid, trajectory: Trajectory) -> np.ndarray:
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
    canvas, path_px = view.backdrop(), view.pixels(path_m)
    canvas.dots(view.pixels(hits_m), _SCAN, 1.2, opacity=0.6)  # so that the walls show through
    for index, entry in enumerate(entries[1:]):
        canvas.line(path_px[index : index + 2], BLUE if entry.tracked else AMBER, 2.5)
    canvas.disc(path_px[0], 8, GREEN)
    view.draw_scale(canvas)
    return canvas.finish()
