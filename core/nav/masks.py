"""Nav2's keep-out and speed masks, traced into zones.

People paint a mask over a copy of the map, so it holds the walls too. Only paint on free floor counts.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from ..config import Config
from ..errors import ConfigError
from ..geometry import Point2, Real
from ..world import MAX_CORNERS, MAX_ZONES, MIN_ZONE_SPEED_MPS, KeepOut, SpeedZone
from .grid import FREE, OCCUPIED, UNKNOWN, Grid

FRINGE_M = 0.051  # paint that keeps this near to a wall is that wall, on an older copy of the map
SPEED_STEPS = 20  # a gradient is cut into at most this many limits, each rounded down


class SpeedMask(Config):
    """A cell's limit is `base + multiplier × value`. The defaults are those of Nav2's own launch files."""

    file: str
    base: Real = 100.0
    multiplier: Real = -1.0
    percent: bool = True  # of the robot's top speed; false: m/s


def keep_out_zones(mask: Grid, grid: Grid) -> list[KeepOut]:
    under = _map_under(mask, grid)
    side = 2 * int(FRINGE_M / mask.resolution_m) + 1
    floor = cv2.erode((under == FREE).view(np.uint8), np.ones((side, side), np.uint8)) > 0
    zones = [KeepOut(outline=outline) for outline in _outlines(mask, mask.cells == OCCUPIED, under, floor)]
    if not zones:
        raise ConfigError("no black cell of this mask lies on the map's free floor; check its origin")
    return zones


def speed_zones(mask: Grid, grid: Grid, scale: SpeedMask) -> list[SpeedZone]:
    """As in Nav2, a value of 0 and a limit of 0 both mean no limit. A zone also covers slower ones in it."""
    under, values = _map_under(mask, grid), np.arange(256)
    limits = scale.base + scale.multiplier * values
    limits[(values == 0) | (values > 100) | (limits <= 0) | (scale.percent & (limits >= 100))] = np.inf
    cells = mask.cells.view(np.uint8)
    steps = np.unique(limits[np.unique(cells[under == FREE])])
    steps = steps[np.isfinite(steps)]
    steps = steps[:: len(steps) // (SPEED_STEPS + 1) + 1]
    zones: list[SpeedZone] = []
    for limit, following in zip(steps.tolist(), (*steps[1:], np.inf), strict=False):
        within = (limits < following)[cells]
        for outline in _outlines(mask, within, under, (under == FREE) & within & (limits >= limit)[cells]):
            if scale.percent:
                zones.append(SpeedZone(outline=outline, max_speed_percent=limit))
            else:
                zones.append(
                    SpeedZone(outline=outline, max_speed_mps=min(max(limit, MIN_ZONE_SPEED_MPS), 100))
                )
    if not zones:
        raise ConfigError("this mask limits no free floor of the map; check its origin, and `mode: scale`")
    return zones


def _map_under(mask: Grid, grid: Grid) -> np.ndarray:
    """The map's cell under each of the mask's, which may have another size and frame."""
    origin, along_x, along_y = grid.in_cells(mask.centres(np.array(((0, 0), (0, 1), (1, 0))))) - 0.5
    grid_from_mask = np.column_stack((along_x - origin, along_y - origin, origin))
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    size = (mask.cells.shape[1], mask.cells.shape[0])
    unknown = (UNKNOWN % 256,)
    return cv2.warpAffine(
        grid.cells.view(np.uint8), grid_from_mask, size, None, flags, borderValue=unknown
    ).view(np.int8)


def _outlines(
    mask: Grid, painted: np.ndarray, under: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[Point2, ...]]:
    """Of each patch of paint, off the map's walls, that holds a wanted cell."""
    _, patches, boxes, _ = cv2.connectedComponentsWithStats((painted & (under != OCCUPIED)).view(np.uint8))
    labels = np.unique(patches[wanted & painted])
    if len(labels) > 50 * MAX_ZONES:
        raise ConfigError(f"the mask has more than the limit of {MAX_ZONES} separate patches")
    floor = (under == FREE) & ~painted
    in_holes = np.zeros_like(painted)
    for label in labels[np.argsort(-boxes[labels, cv2.CC_STAT_AREA], kind="stable")]:
        left, bottom, columns, rows, _ = boxes[label].tolist()
        window = np.s_[bottom : bottom + rows, left : left + columns]
        patch = patches[window] == label
        if in_holes[window][patch].all():
            continue
        patch = _filled(patch, floor[window])
        in_holes[window] |= patch
        for corners in _trace(patch):
            points_m = mask.map_from_grid.apply((corners + np.array((left, bottom))) * mask.resolution_m)
            yield tuple((x_m, y_m) for x_m, y_m in points_m.round(4).tolist())


def _filled(patch: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """The patch with those of its holes that hold no unpainted floor, such as the legs of a rack."""
    count, holes = cv2.connectedComponents((~np.pad(patch, 1)).view(np.uint8), connectivity=4)
    holes = holes.astype(np.intp)
    stays_open = np.zeros(count, bool)
    stays_open[[holes[0, 0], *np.unique(holes[1:-1, 1:-1][floor])]] = True
    return ~stays_open[holes[1:-1, 1:-1]]


def _trace(patch: np.ndarray) -> Iterator[np.ndarray]:
    """Outlines along the cells' edges. A zone has no holes, so a patch that has one is cut through it."""
    corners = cv2.dilate(np.pad(patch, ((0, 1), (0, 1))).view(np.uint8), np.ones((2, 2), np.uint8))
    contours, hierarchy = cv2.findContours(corners, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    holes = [contour for index, contour in enumerate(contours) if hierarchy[0, index, 3] >= 0]
    outlines = [cv2.approxPolyDP(contour, 0.4, closed=True).reshape(-1, 2) for contour in contours]
    if not holes and all(len(outline) <= MAX_CORNERS for outline in outlines):
        yield from outlines
        return
    cut = int(holes[0][:, 0, 1].mean()) if holes else len(patch) // 2
    yield from _trace(patch[:cut])
    yield from (outline + np.array((0, cut)) for outline in _trace(patch[cut:]))
