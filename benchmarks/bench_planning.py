"""Planning and replanning on large maps, by CPU time."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measure, require
from routes import finish
from zenrig.core.geometry import Pose2
from zenrig.core.messages.sensors import LaserScan
from zenrig.core.nav.grid import FREE, OCCUPIED, Grid
from zenrig.core.nav.ros_map import load_ros_map
from zenrig.core.nav.router import Router
from zenrig.core.nav.sensed import SensedObstacles
from zenrig.core.nav.trip import Trip
from zenrig.core.robot import load_robot
from zenrig.core.world import Landmarks, Site
from zenrig.hal.sim.solids import cast_rays

TRIPS, BEAMS = 20, 360
ROOM_CELLS, DOOR_CELLS = 100, 18


def run(data: Path) -> Iterator[Measure]:
    yield from _measure("Nav2's 100 m map", load_ros_map(data / "maps/100by100_20.yaml"), 1)
    yield from _measure("100 m of made rooms", rooms(20), 1)
    yield from _measure("Ten times that area", rooms(63), 10)
    yield from _measure("100 m of made aisles", aisles(), 1)


def rooms(count: int) -> Grid:
    """Rooms of 5 m, where three walls in five have a door. So routes wind, and detours are long."""
    rng, cells = np.random.default_rng(0), np.full((count * ROOM_CELLS,) * 2, FREE, np.int8)
    cells[::ROOM_CELLS] = cells[:, ::ROOM_CELLS] = OCCUPIED
    for view in (cells, cells.T):
        for row, column in np.argwhere(rng.random((count - 1, count)) < 0.6):
            first = column * ROOM_CELLS + rng.integers(10, ROOM_CELLS - 10 - DOOR_CELLS)
            view[(row + 1) * ROOM_CELLS, first : first + DOOR_CELLS] = FREE
    return Grid(cells, 0.05)


def aisles() -> Grid:
    """Ten aisles that join at alternate ends, so a route runs through each in turn."""
    cells = np.full((2000, 2000), FREE, np.int8)
    cells[200::400, :-60] = cells[400::400, 60:] = OCCUPIED
    return Grid(cells, 0.05)


def _measure(name: str, grid: Grid, scale: int) -> Iterator[Measure]:
    """Each trip joins opposite quarters of the map. Then a scan shows a cart in its first tight spot."""
    router, rng = Router(Site(grid, Landmarks()), load_robot("rover")), np.random.default_rng(0)
    regions, quarter = router.costmap.regions(), len(grid.cells) // 4
    usable = (regions == np.bincount(regions.ravel())[1:].argmax() + 1) & (router.costmap.room_m > 0.5)
    starts, goals = (
        np.argwhere(usable[:quarter, :quarter]),
        np.argwhere(usable[-quarter:, -quarter:]) + 3 * quarter,
    )
    first_ms, again_ms, lengths_m = [], [], []
    while len(again_ms) < TRIPS:
        start, goal = (grid.centres(rng.choice(cells)).tolist() for cells in (starts, goals))
        trip = Trip(tuple(goal), router, SensedObstacles(), "astar", rng)
        began_s = time.process_time()
        route = finish(trip.plan(Pose2(*start), 0.0))
        first_ms.append(1000 * (time.process_time() - began_s))

        near = route.poses[60:400]
        at = 60 + int(grid.clearance_m[tuple(grid.in_cells(near[:, :2]).astype(int).T[::-1])].argmin())
        route.done = at - 40
        pose, cart = Pose2(*route.poses[route.done].tolist()), (*route.poses[at, :2].tolist(), 0.4)
        ranges_m = cast_rays(grid, [cart], pose, 2 * np.pi / BEAMS, BEAMS, 12.0)
        scan = LaserScan(angle_min_rad=0, angle_step_rad=2 * np.pi / BEAMS, range_max_m=12, ranges_m=ranges_m)
        began_s = time.process_time()
        trip.sensed.add(scan, pose, 1.0, router.costmap, np.empty((0, 3)))
        new = finish(trip.review(pose, 1.0, 1.0))
        again_ms.append(1000 * (time.process_time() - began_s))
        require(new or trip.blocked_at is not None, f"{name}: the cart went unnoticed")
        lengths_m.append((new or route).left_m)
    routes = f"routes of {statistics.median(lengths_m):.0f} m"
    yield Measure(
        f"{name}, {routes}: replanning, scan and costmap included, median",
        statistics.median(again_ms),
        "ms",
        30 * scale,
    )
    yield Measure(f"The same: the slowest of {TRIPS}", max(again_ms), "ms", 30 * scale)
    yield Measure("The same: the first plan, median", statistics.median(first_ms), "ms", 30 * scale)
