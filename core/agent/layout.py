"""The floor plan as a model reads it, and the check of a point that it proposes."""

import math
from collections.abc import Sequence

import numpy as np

from ..geometry import Point2, Pose2
from ..nav.grid import FREE, OCCUPIED, Grid
from ..nav.zones import Area
from ..world import Site

MAX_ROOMS, MAX_PLACES, MAX_ZONES = 24, 24, 8
MAX_CORNERS, MAX_NAME = 8, 60
SEARCH_M = 3.0  # for a free spot, round a bad point
MAX_SEARCH_CELLS = 400


def _chosen(names: Sequence[str], gaps_m: Sequence[float], request: str, most: int) -> list[str]:
    """Those that the request names, and then the nearest."""
    words = request.casefold()
    ranks = [
        (-len(name) * (name.casefold() in words), gap_m) for name, gap_m in zip(names, gaps_m, strict=True)
    ]
    return [names[index] for index in sorted(range(len(names)), key=ranks.__getitem__)[:most]]


def shown_rooms(site: Site, at: Pose2 | Point2, request: str) -> list[str]:
    rooms = site.landmarks.rooms
    return _chosen(list(rooms), [_gap_m(room.outline, at) for room in rooms.values()], request, MAX_ROOMS)


def shown_places(site: Site, at: Pose2 | Point2, request: str) -> list[str]:
    places = site.landmarks.places
    gaps_m = [math.dist(place[:2], at[:2]) for place in places.values()]
    return _chosen(list(places), gaps_m, request, MAX_PLACES)


def map_corners_m(grid: Grid) -> np.ndarray:
    rows, columns = grid.cells.shape
    return grid.centres(np.array(((0, 0), (0, columns), (rows, columns), (rows, 0))) - 0.5)


def describe(site: Site, pose: Pose2 | None, request: str) -> str:
    """At most a few thousand characters, however large the site."""
    landmarks, at = site.landmarks, pose or Pose2(0, 0)
    lines = [f"Floor plan, in metres. The map spans {_extent(map_corners_m(site.grid))}."]
    if pose:
        lines.append(f"The robot is at {_point(pose)}, heading {pose.yaw_rad:.2f} rad (0 is +x, 1.57 is +y).")
    rooms, places = shown_rooms(site, at, request), shown_places(site, at, request)
    zones = sorted(landmarks.keep_out, key=lambda zone: _gap_m(zone.outline, at))[:MAX_ZONES]
    lines += [f"Room {name[:MAX_NAME]!r}: {_outline(landmarks.rooms[name].outline)}" for name in rooms]
    lines += [f"Place {name[:MAX_NAME]!r}: {_point(landmarks.places[name])}" for name in places]
    lines += [f"Keep-out zone: {_outline(zone.outline)}" for zone in zones]
    for kind, every, shown in (
        ("rooms", landmarks.rooms, rooms),
        ("places", landmarks.places, places),
        ("keep-out zones", landmarks.keep_out, zones),
    ):
        if len(every) > len(shown):
            lines.append(f"{len(every) - len(shown)} more {kind} lie further away.")
    lines.append(
        "For a spot that has no name, give go_to a point [x, y] that is clear of walls and furniture."
    )
    return "\n".join(lines)


def objection(site: Site, point: Point2, fit_m: float, room_m: float, growing: bool = False) -> str | None:
    """Why a body that needs `fit_m` round it can't be at a point, with the nearest spot that has `room_m`.

    On a map that is `growing`, what is not mapped yet may be floor.
    """
    grid, cell = site.grid, site.grid.cell_at(*point)
    zones = [Area(zone.outline) for zone in site.landmarks.keep_out]
    if any(zone.distances_m(np.array([point]))[0] == 0 for zone in zones):
        cause = "lies in a keep-out zone"
    elif cell and grid.cells[cell] == OCCUPIED:
        cause = "lies in a wall or in furniture"
    elif growing:
        return None
    elif not cell or grid.cells[cell] != FREE:
        cause = "lies on ground that is not mapped as floor" if cell else "lies off the map"
    else:
        part, low = _around(grid, cell, fit_m + grid.resolution_m)
        if part.clearance_m[tuple(cell - low)] >= fit_m:
            return None
        cause = "is too close to a wall or to furniture for the robot's body"
    spot = nearest_free(site, point, room_m)
    advice = f"The nearest free spot is {_point(spot)}." if spot else "No spot near it is free."
    return f"{_point(point)} {cause}, so the robot did not move. {advice}"


def nearest_free(site: Site, point: Point2, room_m: float) -> Point2 | None:
    """In the point's own room, if that has one nearby: the other side of a wall is seldom meant."""
    grid = site.grid
    column, row = grid.in_cells(np.array(point, float)).clip(0, grid.cells.shape[::-1]).astype(int).tolist()
    part, low = _around(grid, (row, column), SEARCH_M + room_m)
    spots_m = grid.centres(np.argwhere(part.clearance_m >= room_m + grid.resolution_m) + low)
    spots_m = spots_m[np.argsort(np.hypot(*(spots_m - point).T), kind="stable")]
    around = Pose2(*grid.centres(np.array((row, column))).tolist())
    near_m = 1.5 * (SEARCH_M + room_m)
    zones = [Area(zone.outline) for zone in site.landmarks.keep_out]
    zones = [zone for zone in zones if zone.may_be_within(around, near_m)]
    rooms = (Area(room.outline) for room in site.landmarks.rooms.values() if not _gap_m(room.outline, point))
    own = next((room for room in rooms if room.distances_m(np.array([point]))[0] == 0), None)
    fallback = None
    for start in range(0, len(spots_m), 500):
        batch_m = spots_m[start : start + 500]
        for zone in zones:
            batch_m = batch_m[zone.distances_m(batch_m) > room_m]
        fallback = fallback or next(map(tuple, batch_m.tolist()), None)
        if len(inside_m := batch_m[own.distances_m(batch_m) == 0] if own else batch_m):
            return tuple(inside_m[0].tolist())
    return fallback


def _around(grid: Grid, cell: tuple[int, int], reach_m: float) -> tuple[Grid, np.ndarray]:
    """The cells within reach, and the row and column of their first."""
    reach = min(math.ceil(reach_m / grid.resolution_m), MAX_SEARCH_CELLS)
    low, high = np.maximum(np.subtract(cell, reach), 0), np.add(cell, reach + 1)
    return Grid(grid.cells[low[0] : high[0], low[1] : high[1]].copy(), grid.resolution_m), low


def _gap_m(outline: Sequence[Point2], at: Pose2 | Point2) -> float:
    """From a point to an outline's bounding box."""
    xs_m, ys_m = zip(*outline, strict=True)
    return max(min(xs_m) - at[0], at[0] - max(xs_m), min(ys_m) - at[1], at[1] - max(ys_m), 0.0)


def _number(value: float) -> str:
    return f"{round(value, 2) + 0.0:.10g}"


def _point(point: Pose2 | Point2) -> str:
    return f"[{_number(point[0])}, {_number(point[1])}]"


def _extent(points_m: np.ndarray | Sequence[Point2]) -> str:
    (x0, y0), (x1, y1) = (
        map(_number, corner.tolist()) for corner in (np.min(points_m, 0), np.max(points_m, 0))
    )
    return f"x {x0} to {x1}, y {y0} to {y1}"


def _outline(outline: Sequence[Point2]) -> str:
    xs_m, ys_m = map(set, zip(*outline, strict=True))
    if len(outline) == 4 and len(xs_m) == len(ys_m) == 2:
        return _extent(outline)
    if len(outline) > MAX_CORNERS:
        return f"{len(outline)} corners within {_extent(outline)}"
    return f"corners {' '.join(map(_point, outline))}"
