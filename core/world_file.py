"""Reading a world: a YAML file of walls and landmarks, or a ROS map."""

import math
from itertools import pairwise
from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
from pydantic import Field

from .builtin import locate
from .config import Config, Document, Location
from .errors import ConfigError
from .geometry import Point2, Pose2, Positive, Real
from .kernels.distance import cells_to_nearest
from .nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from .nav.ros_map import MAX_CELLS, grid_from_description, load_ros_map
from .nav.shapes import fill, rectangle, stroke
from .world import Landmarks, Obstacle, Room, Scene, Site, World

MAX_SHAPES = 10_000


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
    resolution_m: Annotated[float, Field(ge=0.001, le=10)] = 0.05
    walls: tuple[Wall, ...] = ()
    boxes: tuple[Box, ...] = ()
    obstacles: Annotated[tuple[Obstacle, ...], Field(max_length=1000)] = ()
    start: Pose2 | None = None


def load_world(name_or_path: str | Path, relative_to: Path = Path()) -> World:
    """A built-in world, a world file or a ROS map. A fault raises ConfigError with its file and line."""
    document = Document.read(locate("world", name_or_path, relative_to))
    if "image" in document.data or {"resolution", "origin"} <= document.data.keys():
        grid = grid_from_description(document)
        return World(document.path.stem, Site(grid, Landmarks()), Scene(start=_default_start(grid)))
    spec = document.validate(WorldFile)
    grid = _draw(spec, document)
    _check_positions(spec, grid, document)
    rooms = {name: _with_goal(name, room, grid, document) for name, room in spec.rooms.items()}
    landmarks = Landmarks(rooms=rooms, places=spec.places, tags=spec.tags, tag_size_m=spec.tag_size_m)
    scene = Scene(start=spec.start or _default_start(grid), obstacles=spec.obstacles)
    return World(document.path.stem, Site(grid, landmarks), scene)


def _draw(spec: WorldFile, document: Document) -> Grid:
    if len(spec.boxes) + sum(len(wall.points) - 1 for wall in spec.walls) > MAX_SHAPES:
        raise document.error((), f"more than the limit of {MAX_SHAPES:,} boxes and wall segments")
    if spec.map is None:
        outlines = _outlines(spec, spec.resolution_m)
        grid = _empty_grid(outlines, spec.resolution_m, document)
    else:
        grid = _base_map(spec.map, document)
        outlines = _outlines(spec, grid.resolution_m)
    for outline in outlines:
        fill(grid.cells, grid.in_cells(outline), OCCUPIED)
    if not (grid.cells == FREE).any():
        raise document.error(("walls",), "the walls and boxes leave no free floor")
    if spec.map is None:
        _mark_outside(grid, spec.start)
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


def _mark_outside(grid: Grid, start: Pose2 | None) -> None:
    """What lies between the outer walls and the grid's edge is unknown, as on a map that a robot drew."""
    count, regions = cv2.connectedComponents((grid.cells == FREE).view(np.uint8), connectivity=4)
    outside = np.zeros(count, bool)
    outside[np.concatenate((regions[0], regions[-1], regions[:, 0], regions[:, -1]))] = True
    home = grid.cell_at(start.x_m, start.y_m) if start else None
    outside[[0, regions[home] if home else _largest(regions)]] = False
    if outside.any():
        grid.cells[outside[regions]] = UNKNOWN


def _largest(regions: np.ndarray) -> int:
    return 1 + int(np.bincount(regions[regions > 0] - 1).argmax())


def _check_positions(spec: WorldFile, grid: Grid, document: Document) -> None:
    def check_free(at: Location, what: str, point: Point2 | Pose2) -> None:
        cell = grid.cell_at(point[0], point[1])
        if cell is None or grid.cells[cell] != FREE:
            where = "off the map" if cell is None else "in a wall or on unmapped ground"
            raise document.error(at, f"{what} at ({point[0]:.6g}, {point[1]:.6g}) lies {where}")

    if spec.start:
        check_free(("start",), "the start", spec.start)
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
            line = document.lines.get(("tags", first_use[tag.id]), 1)
            raise document.error(("tags", index), f"tag {tag.id} is already on line {line}; ids must differ")
        in_front = tag.pose @ Pose2(grid.resolution_m * math.sqrt(2), 0.0)
        check_free(("tags", index), f"the space that tag {tag.id} faces", in_front)
    for index, obstacle in enumerate(spec.obstacles):
        at = ("obstacles", index, "route")
        for number, point in enumerate(obstacle.route):
            check_free((*at, number), "the obstacle's route", point)
        for begin, end in pairwise(obstacle.route + obstacle.route[: int(obstacle.loop)]):
            if blocked := _first_blocked(grid, begin, end):
                check_free(at, "the obstacle's route", blocked)


def _first_blocked(grid: Grid, begin: Point2, end: Point2) -> Point2 | None:
    points = np.linspace(begin, end, 2 + int(2 * math.dist(begin, end) / grid.resolution_m))[1:-1]
    columns, rows = grid.in_cells(points).astype(int).T
    blocked = points[grid.cells[rows, columns] != FREE]
    return (blocked[0, 0], blocked[0, 1]) if len(blocked) else None


def _with_goal(name: str, room: Room, grid: Grid, document: Document) -> Room:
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
    cell = np.add((bottom, left), _most_open(free & inside))
    return room.model_copy(update={"goal": _point(grid, cell)})


def _default_start(grid: Grid) -> Pose2:
    _, regions = cv2.connectedComponents((grid.cells == FREE).view(np.uint8), connectivity=4)
    return Pose2(*_point(grid, _most_open(regions == _largest(regions))))


def _most_open(area: np.ndarray) -> np.ndarray:
    """The (row, column) farthest from the area's border; of a ridge of such cells, the middle one."""
    distance = cells_to_nearest(~np.pad(area, 1))
    ridge = np.argwhere(distance >= distance.max() - 0.01) - 1
    return ridge[np.square(ridge - ridge.mean(axis=0)).sum(axis=1).argmin()]


def _point(grid: Grid, cell: np.ndarray) -> Point2:
    x_m, y_m = grid.centres(cell).round(6).tolist()
    return x_m, y_m
