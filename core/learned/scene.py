"""What the robot perceives, as a world for the simulator."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ..errors import GoalFailed
from ..furniture import map_from_arm
from ..geometry import ORIGIN, Pose2, wrap_angle
from ..messages.perception import Thing
from ..nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from ..robot import Robot
from ..space import apply
from ..table import COLOURS, MAX_ITEMS, WALL_M, Item
from ..vision.naming import name_of
from ..world import Scene, Site, World
from .store import Learned

MAPPED_M = 0.1  # a return this near to a wall of the map is that wall
WALKER_MARGIN_M = 0.1
FIXED = ("tray", "mat")
MAT_M = 0.0005
BLUR_M = 0.006  # things that touch may be seen to overlap by this much
ALIKE_M = 0.004  # sizes that perception can't tell apart
MOVED_M, TURNED_RAD = 0.01, 0.1  # of a thing or a joint, beyond which a rehearsal no longer holds
DRIVEN_M = 0.1


class Perceived(NamedTuple):
    site: Site
    things: tuple[Thing, ...] = ()
    q_rad: tuple[float, ...] = ()
    width_m: float = 0.0
    pose: Pose2 = ORIGIN
    returns_m: np.ndarray | None = None  # the lidar's, on the map
    movers: np.ndarray | None = None  # as in `Tracks`

    def change_since(self, before: "Perceived") -> str:
        """What is no longer as it was rehearsed, or ''."""
        turned_rad = abs(wrap_angle(self.pose.yaw_rad - before.pose.yaw_rad))
        if self.pose.distance_to(before.pose) > DRIVEN_M or turned_rad > TURNED_RAD:
            return "the robot was moved"
        if np.abs(np.subtract(self.q_rad, before.q_rad)).max(initial=0) > TURNED_RAD:
            return "the arm was moved"
        for ours, theirs, words in ((before, self, "was moved or taken"), (self, before, "appeared")):
            for thing in ours.things:
                gaps_m = (math.dist(thing.block.centre_m, other.block.centre_m) for other in theirs.things)
                if min(gaps_m, default=math.inf) > MOVED_M:
                    return f"the {name_of(thing)} {words}"
        return ""


def world_for(learned: Learned, robot: Robot, seen: Perceived) -> tuple[World, tuple[str, ...]]:
    """Also the names of the items that are assumed. Raises GoalFailed if the task can't be staged."""
    landmarks, wanted, items, assumed = seen.site.landmarks, learned.items, [], []
    for noun, needed, known in (
        ("room", learned.rooms, landmarks.rooms),
        ("table", learned.tables, landmarks.tables),
    ):
        if lacking := {*needed} - known.keys():
            raise GoalFailed(f"the map has no {noun} named {min(lacking)!r}")
    if robot.arm:
        items = _items(seen, robot, wanted)
        if robot.has_base:  # it sees at most a part of one table
            assumed = [want for want in wanted if not any(_looks_like(item, want) for item in items)]
        items = _named(items, [item for item in wanted if item not in assumed], seen.things)
    scene = Scene(start=seen.pose, items=(*items, *assumed), table=not robot.has_base)
    truth = Site(_with_obstacles(seen, robot), landmarks) if robot.has_base else None
    return World("what the robot perceives", seen.site, scene, truth), tuple(item.name for item in assumed)


def _with_obstacles(seen: Perceived, robot: Robot) -> Grid:
    """The map, with the lidar's returns that it does not explain. People who walk will be elsewhere."""
    grid, points_m = seen.site.grid, np.zeros((0, 2)) if seen.returns_m is None else seen.returns_m
    for x_m, y_m, _, _, radius_m in () if seen.movers is None else seen.movers:
        points_m = points_m[np.hypot(*(points_m - (x_m, y_m)).T) > radius_m + WALKER_MARGIN_M]
    hits = np.floor(grid.in_cells(points_m)).astype(int)[:, ::-1]
    rows, columns = hits[((hits >= 0) & (hits < grid.cells.shape)).all(axis=1)].T
    cells, new = grid.cells.copy(), grid.clearance_m[rows, columns] > MAPPED_M
    cells[rows[new], columns[new]] = OCCUPIED
    # A new map may lack the floor under the robot.
    (x, y), reach = (
        grid.in_cells(np.array(seen.pose[:2])),
        robot.body.turning_radius_m / grid.resolution_m + 1,
    )
    rows, columns = np.ogrid[: cells.shape[0], : cells.shape[1]]
    cells[(cells == UNKNOWN) & (abs(columns + 0.5 - x) < reach) & (abs(rows + 0.5 - y) < reach)] = FREE
    return Grid(cells, grid.resolution_m, grid.map_from_grid)


def _items(seen: Perceived, robot: Robot, wanted: Sequence[Item]) -> list[Item]:
    """One for each thing, in their order. Each keeps its top, and reaches down to what it stands on."""
    assert robot.arm
    if len(seen.things) + len(wanted) > MAX_ITEMS:
        raise GoalFailed(f"{len(seen.things)} things are too many for the simulator, which takes {MAX_ITEMS}")
    taken = {each.colour for each in (*seen.things, *wanted)}
    spare = next((colour for colour in reversed(COLOURS) if colour not in taken), "black")
    items: dict[int, Item] = {}
    for thing in sorted(seen.things, key=lambda thing: (thing.label not in FIXED, thing.block.top_m)):
        table, pose = _spot(thing, seen, robot)
        shape = thing.label if thing.label in ("cylinder", *FIXED) else "box"
        under = [item for item in items.values() if item.table == table and _covers(item, pose)]
        above_m = 0.0 if shape in FIXED else max(map(_seat_m, under), default=0.0)
        length_m, width_m, _ = thing.block.size_m
        height_m = thing.block.top_m - robot.arm.table_z_m - above_m
        size_m = np.clip((width_m if shape == "cylinder" else length_m, width_m, height_m), 3 * WALL_M, 1)
        items[thing.id] = Item(
            name=f"the {name_of(thing):.80} (#{thing.id})",
            shape=shape,
            colour=thing.colour if thing.colour in COLOURS else spare,
            size_m=(size_m[0], size_m[1], MAT_M if shape == "mat" else size_m[2]),
            table=table,
            pose=pose,
            above_m=min(above_m, 1.0),
        )
    return _parted([items[thing.id] for thing in seen.things])


def _spot(thing: Thing, seen: Perceived, robot: Robot) -> tuple[str | None, Pose2]:
    """The table of the map that it is on, and its pose there. A bolted arm has only its own frame."""
    assert robot.arm
    block = thing.block
    if not robot.has_base:
        return None, Pose2(*block.centre_m[:2], block.yaw_rad)
    map_from_foot = map_from_arm(seen.pose, robot.arm.mount)
    x_m, y_m, _ = apply(map_from_foot, np.array(block.centre_m)).tolist()
    yaw_rad = block.yaw_rad + math.atan2(map_from_foot[1, 0], map_from_foot[0, 0])
    for name, table in seen.site.landmarks.tables.items():
        if table.covers(x_m, y_m):
            return name, table.pose.inverse() @ Pose2(x_m, y_m, yaw_rad)
    raise GoalFailed(f"the {name_of(thing)} is on no table of the map")


def _covers(item: Item, pose: Pose2) -> bool:
    x_m, y_m, _ = (item.pose or ORIGIN).inverse() @ pose
    return abs(x_m) < item.size_m[0] / 2 and abs(y_m) < item.size_m[1] / 2


def _seat_m(item: Item) -> float:
    return {"mat": 0.0, "tray": WALL_M}.get(item.shape, item.above_m + item.size_m[2])


def _parted(items: list[Item]) -> list[Item]:
    """The physics would throw things apart that begin inside each other, so they give way in size."""
    from ..table_layout import overlap_m  # a base is spared the arm's kernels

    for pair in combinations([index for index, item in enumerate(items) if not item.fixed], 2):
        first, second = (items[index] for index in pair)
        if first.table != second.table or (depth_m := overlap_m(first, second)) <= 0:
            continue
        if depth_m > BLUR_M:
            raise GoalFailed(f"{first.name} and {second.name} are seen inside each other; move them apart")
        for index in pair:
            *sides_m, height_m = items[index].size_m
            size_m = (*(max(side_m - depth_m, 3 * WALL_M) for side_m in sides_m), height_m)
            items[index] = items[index].model_copy(update={"size_m": size_m})
    return items


def _named(items: list[Item], wanted: Sequence[Item], things: Sequence[Thing]) -> list[Item]:
    """Each item of the task lends its name and material to the one of its colour, shape and nearest size."""
    free = set(range(len(items)))
    for number, want in enumerate(wanted):
        misses_m = {
            index: math.dist(sorted(items[index].size_m), sorted(want.size_m))
            for index in sorted(free)
            if _looks_like(items[index], want, things[index].height_assumed)
        }
        if not misses_m:
            there = ", ".join(map(name_of, things)) or "nothing"
            raise GoalFailed(f"it needs {want.name!r}, a {want.colour} {want.shape}, and sees {there}")
        best = min(misses_m, key=misses_m.__getitem__)
        rivals = [items[index].name for index in misses_m if misses_m[index] < misses_m[best] + ALIKE_M]
        if len(rivals) > sum(_looks_like(other, want) for other in wanted[number:]):
            raise GoalFailed(f"{want.name!r} could be {' or '.join(rivals)}")
        free.remove(best)
        items[best] = items[best].model_copy(
            update=want.model_dump(include={"name", "density_kgpm3", "friction"})
        )
    return items


def _looks_like(item: Item, want: Item, flat_view: bool = False) -> bool:
    """A camera without depth takes a tray for a mat."""
    same_shape = item.shape == want.shape or (flat_view and item.fixed and want.fixed)
    return same_shape and item.colour == want.colour
