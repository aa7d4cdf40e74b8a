"""When to stand and let someone pass. The gate looks only along the robot's own motion, so it can't tell."""

import numpy as np

from ..body import Body
from ..geometry import Pose2
from ..safety.sweep import nearest
from .grid import Grid

WATCH_M = 0.7
OFF_THE_WALLS_M = 0.15
SAME_THING_M = 0.35
CLOSING_M = 0.03  # from one scan to the next; less may be noise


def is_closing_in(grid: Grid, body: Body, pose: Pose2, before: np.ndarray, now: np.ndarray) -> bool:
    """Whether something near that is on no map has come nearer by its own motion.

    `before` and `now` are the obstacles of two scans in a row, both in the base frame at `pose`.
    """
    if nearest(body, now)[0] > WATCH_M:
        return False
    columns, rows = ((grid.grid_from_map @ pose).apply(now) / grid.resolution_m).T.astype(np.int64)
    cells = np.ravel_multi_index((rows, columns), grid.cells.shape, mode="clip")
    unmapped = now.compress(grid.clearance_m.take(cells) > OFF_THE_WALLS_M + grid.resolution_m / 2, axis=0)
    gap_m, index = nearest(body, unmapped)
    if gap_m > WATCH_M:
        return False
    earlier = before[np.hypot(*(before - unmapped[index]).T) < SAME_THING_M]
    return bool(len(earlier)) and nearest(body, earlier)[0] - gap_m > CLOSING_M
