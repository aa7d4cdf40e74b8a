"""Reading a world: a YAML file of walls and landmarks, or a ROS map."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import cv2
import numpy as np
from pydantic import Field, field_validator

from .builtin import locate
from .config import Config, Document, Location
from .errors import ConfigError
from .geometry import ORIGIN, Point2, Pose2, Positive, Real
from .kernels.distance import cells_to_nearest
from .nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from .nav.masks import SpeedMask, keep_out_zones, speed_zones
from .nav.ros_map import MAX_CELLS, grid_from_description, load_mask, load_ros_map
from .nav.shapes import fill, rectangle, stroke
from .table import Items
from .world import MAX_ZONES, Landmarks, Obstacle, Room, Scene, Site, World

MAX_SHAPES = 10_000
START_ROOM_M = 0.5  # what `fit_scene` leaves round the start


class Wall(Config):
    points: Annotated[tuple[Point2, ...], Field(min_length=2)]
    thickness_m: Positive = 0.1


class Box(Config):
    centre: Point2
    size_m: tuple[Positive, Positive]
    yaw_rad: Real = 0.0


class WorldFile(Landmarks):
    version: Annotated[int, Field(ge=1, le=1)] = 1
    map: str | None = None  # a ROS map, on which the walls and boxes are drawn
    keep_out_mask: str | None = None  # Nav2's filter masks, which add to the zones
    speed_mask: SpeedMask | None = None
    resolution_m: Annotated[float, Field(ge=0.001, le=10)] = 0.05
    walls: tuple[Wall, ...] = ()
    boxes: tuple[Box, ...] = ()
    obstacles: Annotated[tuple[Obstacle, ...], Field(max_length=1000)] = ()
    items: Items | None = None  # a table, for an arm
    start: Pose2 | None = None
    indoors: tuple[Point2, ...] = ()  # points on floor that is known although it touches the grid's edge
    fit_scene: bool = False  # the start and the obstacles give way to walls, and are not refused

    @field_validator("speed_mask", mode="before")
    @classmethod
    def _expand_a_bare_file(cls, mask: Any) -> Any:
        return {"file": mask} if isinstance(mask, str) else mask


def load_world(name_or_path: str | Path, relative_to: Path = Path()) -> World:
    """A built-in world, a world file or a ROS map. A fault raises ConfigError with its file and line."""
    return build_world(Document.read(locate("world", name_or_path, relative_to)))


def is_ros_map(document: Document) -> bool:
    return "image" in document.data or {"resolution", "origin"} <= document.data.keys()


def build_world(document: Document) -> World:
    if is_ros_map(document):
        grid = grid_from_description(document)
        return World(document.path.stem, Site(grid, Landmarks()), Scene(start=_default_start(grid)))
    spec = document.validate(WorldFile)
    if spec.items is not None:
        if others := spec.model_fields_set - {"version", "items"}:
            raise document.error(
                (min(others),), f"a world with `items` is a table, and has no `{min(others)}`"
            )
        return World(document.path.stem, Site.unmapped(), Scene(start=ORIGIN, items=spec.items, table=True))
    grid = draw(spec, document)
    if spec.map is None:
        mark_outside(grid, spec)
    if spec.fit_scene:
        spec = _with_fitted_scene(spec, grid)
    else:
        check_scene(spec, grid, document)
    _check_landmarks(spec, grid, document)
    spec = _with_masks(spec, grid, document)
    allowed = grid.cells == FREE
    for zone in spec.keep_out:
        fill(allowed, grid.in_cells(np.array(zone.outline)), False)
    rooms = {name: _with_goal(name, room, grid, allowed, document) for name, room in spec.rooms.items()}
    given = {key: getattr(spec, key) for key in Landmarks.model_fields}
    landmarks = Landmarks.model_validate(given | {"rooms": rooms})
    scene = Scene(start=spec.start or _default_start(grid), obstacles=spec.obstacles)
    return World(document.path.stem, Site(grid, landmarks), scene)


def draw(spec: WorldFile, document: Document, *, walls: bool = True) -> Grid:
    """The map, boxes and walls. The walls count towards the extent even when they are left out."""
    if len(spec.boxes) + sum(len(wall.points) - 1 for wall in spec.walls) > MAX_SHAPES:
        raise document.error((), f"more than the limit of {MAX_SHAPES:,} boxes and wall segments")
    if spec.map is None:
        outlines = _outlines(spec, spec.resolution_m)
        grid = _empty_grid(outlines, spec.resolution_m, document)
    else:
        grid = _base_map(spec.map, document)
        outlines = _outlines(spec, grid.resolution_m)
    for outline in outlines if walls else outlines[len(outlines) - len(spec.boxes) :]:
        fill(grid.cells, grid.in_cells(outline), OCCUPIED)
    if not (grid.cells == FREE).any():
        raise document.error(("walls",), "the walls and boxes leave no free floor")
    return grid


def _outlines(spec: WorldFile, resolution_m: float) -> list[np.ndarray]:
    outlines = [part for wall in spec.walls for part in stroke(wall.points, wall.thickness_m, resolution_m)]
    for box in spec.boxes:
        length_m, width_m = (max(side_m, resolution_m) for side_m in box.size_m)
        outlines.append(rectangle(Pose2(*box.centre, box.yaw_rad), length_m, width_m))
    return outlines


def _base_map(file: str, document: Document) -> Grid:
    if "resolution_m" in document.data:
        raise document.error(("resolution_m",), "the map sets the resolution; remove resolution_m")
    try:
        return load_ros_map(document.path.parent / file.replace("\\", "/"))
    except ConfigError as error:
        raise document.error(("map",), str(error)) from None


def _with_masks(spec: WorldFile, grid: Grid, document: Document) -> WorldFile:
    def added(
        key: str, file: str, own: tuple[Any, ...], trace: Callable[[Grid], list[Any]]
    ) -> tuple[Any, ...]:
        try:
            zones = (*own, *trace(load_mask(document.path.parent / file.replace("\\", "/"))))
        except ConfigError as error:
            raise document.error((key,), str(error)) from None
        if len(zones) > MAX_ZONES:
            raise document.error((key,), f"{len(zones)} zones are more than the limit of {MAX_ZONES}")
        return zones

    if spec.keep_out_mask:
        zones = added(
            "keep_out_mask", spec.keep_out_mask, spec.keep_out, lambda mask: keep_out_zones(mask, grid)
        )
        spec = spec.model_copy(update={"keep_out": zones})
    if scale := spec.speed_mask:
        zones = added("speed_mask", scale.file, spec.speed_zones, lambda mask: speed_zones(mask, grid, scale))
        spec = spec.model_copy(update={"speed_zones": zones})
    return spec


def _empty_grid(outlines: list[np.ndarray], resolution_m: float, document: Document) -> Grid:
    """Free cells that just cover the outlines."""
    if not outlines:
        raise document.error((), "a world needs `walls:` or a `map:`, and a ROS map needs an `image:`")
    corners = np.concatenate(outlines) / resolution_m
    low, high = np.floor(corners.min(axis=0) + 0.5), np.floor(corners.max(axis=0) + 0.5)
    columns, rows = (int(side) for side in high - low)
    if columns * rows > MAX_CELLS:
        text = f"{columns:,} × {rows:,} cells are more than the limit of {MAX_CELLS:,}"
        raise document.error(("resolution_m",), f"{text}; raise resolution_m, and give lengths in metres")
    return Grid(np.full((rows, columns), FREE, np.int8), resolution_m, Pose2(*(low * resolution_m).tolist()))


def mark_outside(grid: Grid, spec: WorldFile) -> None:
    """What lies between the outer walls and the grid's edge is unknown, as on a map that a robot drew."""
    count, regions = cv2.connectedComponents((grid.cells == FREE).view(np.uint8), connectivity=4)
    outside = np.zeros(count, bool)
    outside[np.concatenate((regions[0], regions[-1], regions[:, 0], regions[:, -1]))] = True
    home = grid.cell_at(*spec.start[:2]) if spec.start else None
    known = [regions[cell] for point in spec.indoors if (cell := grid.cell_at(*point))]
    outside[[0, regions[home] if home else _largest(regions), *known]] = False
    if not ((regions > 0) & ~outside[regions]).any():
        outside[_largest(regions)] = False
    if outside.any():
        grid.cells[outside[regions]] = UNKNOWN


def _largest(regions: np.ndarray) -> int:
    return 1 + int(np.bincount(regions[regions > 0] - 1).argmax())


def _is_free(grid: Grid, point: Point2 | Pose2) -> bool:
    cell = grid.cell_at(point[0], point[1])
    return cell is not None and grid.cells[cell] == FREE


def _check_free(grid: Grid, document: Document, at: Location, what: str, point: Point2 | Pose2) -> None:
    if not _is_free(grid, point):
        where = "in a wall or on unmapped ground" if grid.cell_at(point[0], point[1]) else "off the map"
        raise document.error(at, f"{what} at ({point[0]:.6g}, {point[1]:.6g}) lies {where}")


def _check_landmarks(spec: WorldFile, grid: Grid, document: Document) -> None:
    check_free = partial(_check_free, grid, document)
    for name, place in spec.places.items():
        if name in spec.rooms:
            raise document.error(("places", name), f"{name!r} is already the name of a room")
        check_free(("places", name), f"the place {name!r}", place)
    for name, room in spec.rooms.items():
        if room.goal:
            check_free(("rooms", name, "goal"), f"the goal of the room {name!r}", room.goal)
    first_use: dict[int, int] = {}
    for index, tag in enumerate(spec.tags):
        if first_use.setdefault(tag.id, index) != index:
            line = document.lines.get(("tags", first_use[tag.id]))
            where = f"on line {line}" if line else "in use"
            raise document.error(("tags", index), f"tag {tag.id} is already {where}; ids must differ")
        in_front = tag.pose @ Pose2(grid.resolution_m * math.sqrt(2), 0.0)
        check_free(("tags", index), f"the space that tag {tag.id} faces", in_front)


def check_scene(spec: WorldFile, grid: Grid, document: Document) -> None:
    check_free = partial(_check_free, grid, document)
    if spec.start:
        check_free(("start",), "the start", spec.start)
    for index, obstacle in enumerate(spec.obstacles):
        at = ("obstacles", index, "route")
        for number, point in enumerate(obstacle.route):
            check_free((*at, number), "the obstacle's route", point)
        for begin, end in _legs(obstacle):
            if blocked := _first_blocked(grid, begin, end):
                check_free(at, "the obstacle's route", blocked)


def _with_fitted_scene(spec: WorldFile, grid: Grid) -> WorldFile:
    start = spec.start
    if start and clearance_at(grid, start) < START_ROOM_M:
        roomy = np.argwhere(grid.clearance_m >= min(START_ROOM_M, grid.clearance_m.max()))
        distances = np.square(roomy + 0.5 - grid.in_cells(np.array(start[:2]))[::-1]).sum(axis=1)
        start = Pose2(*_point(grid, roomy[distances.argmin()]), start.yaw_rad)
    obstacles = tuple(_cut_short(each, grid) for each in spec.obstacles if _is_free(grid, each.route[0]))
    return spec.model_copy(update={"start": start, "obstacles": obstacles})


def clearance_at(grid: Grid, pose: Pose2) -> float:
    cell = grid.cell_at(pose.x_m, pose.y_m)
    return float(grid.clearance_m[cell]) if cell else 0.0


def _cut_short(obstacle: Obstacle, grid: Grid) -> Obstacle:
    """It stops before the first wall on its way, and if it loops it goes back the way it came."""
    route = [obstacle.route[0]]
    for begin, end in _legs(obstacle):
        if blocked := _first_blocked(grid, begin, end) or (None if _is_free(grid, end) else end):
            free_m = math.dist(begin, blocked) - obstacle.radius_m - grid.resolution_m
            if free_m > 0:
                share = free_m / math.dist(begin, end)
                route.append((begin[0] + share * (end[0] - begin[0]), begin[1] + share * (end[1] - begin[1])))
            return obstacle.model_copy(update={"route": (*route, *(route[-2:0:-1] if obstacle.loop else ()))})
        route.append(end)
    return obstacle


def _legs(obstacle: Obstacle) -> Iterator[tuple[Point2, Point2]]:
    return pairwise(obstacle.route + obstacle.route[: int(obstacle.loop)])


def _first_blocked(grid: Grid, begin: Point2, end: Point2) -> Point2 | None:
    steps = 1 + int(2 * math.dist(begin, end) / grid.resolution_m)
    shares = np.arange(1, min(steps, 4 * sum(grid.cells.shape)))[:, None] / steps  # the rest is off the map
    points = begin + shares * np.subtract(end, begin)
    cells = np.floor(grid.in_cells(points)[:, ::-1]).astype(int)
    on_map = np.clip(cells, 0, np.subtract(grid.cells.shape, 1))
    blocked = points[(cells != on_map).any(axis=1) | (grid.cells[tuple(on_map.T)] != FREE)]
    return (float(blocked[0, 0]), float(blocked[0, 1])) if len(blocked) else None


def _with_goal(name: str, room: Room, grid: Grid, allowed: np.ndarray, document: Document) -> Room:
    """A room that keep-out zones cover still gets a goal, which the planner then refuses with that cause."""
    if room.goal:
        return room
    outline = grid.in_cells(np.array(room.outline))
    left, bottom = np.maximum(np.floor(outline.min(axis=0)), 0).astype(int)
    right, top = np.maximum(np.ceil(outline.max(axis=0)), 0).astype(int)
    free = grid.cells[bottom:top, left:right] == FREE
    inside = np.zeros_like(free)
    fill(inside, outline - (left, bottom), True)
    if not (free & inside).any():
        raise document.error(("rooms", name), f"the room {name!r} has no free floor inside its outline")
    usable = allowed[bottom:top, left:right] & inside
    cell = np.add((bottom, left), most_open(usable if usable.any() else free & inside))
    return room.model_copy(update={"goal": _point(grid, cell)})


def _default_start(grid: Grid) -> Pose2:
    _, regions = cv2.connectedComponents((grid.cells == FREE).view(np.uint8), connectivity=4)
    return Pose2(*_point(grid, most_open(regions == _largest(regions))))


def most_open(area: np.ndarray) -> np.ndarray:
    """The (row, column) farthest from the area's border; of a ridge of such cells, the middle one."""
    distance = cells_to_nearest(~np.pad(area, 1))
    ridge = np.argwhere(distance >= distance.max() - 0.01) - 1
    return ridge[np.square(ridge - ridge.mean(axis=0)).sum(axis=1).argmin()]


def _point(grid: Grid, cell: np.ndarray) -> Point2:
    x_m, y_m = grid.centres(cell).round(6).tolist()
    return x_m, y_m
