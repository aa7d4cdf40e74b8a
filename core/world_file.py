"""Reading a world: a YAML file of walls and landmarks, or a ROS map."""

import math
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .bed import CropBed
from .builtin import locate
from .config import Document
from .errors import ConfigError
from .geometry import ORIGIN, Pose2
from .inputs import named_path
from .kernels.distance import cells_to_nearest
from .nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from .nav.masks import keep_out_zones, speed_zones
from .nav.ros_map import MAX_CELLS, grid_from_description, load_mask, load_ros_map
from .nav.shapes import fill, rectangle, stroke
from .world import MAX_ZONES, Landmarks, Room, Scene, Site, World
from .world_scene import cell_centre, check_bed, check_free_at, check_scene, with_fitted_scene
from .world_spec import WorldFile
from .world_tables import check_items, items_of, places_before

MAX_SHAPES = 10_000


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
        if others := spec.model_fields_set - {"version", "items", "lighting"}:
            raise document.error(
                (min(others),), f"a world with `items` is a table, and has no `{min(others)}`"
            )
        check_items(spec.items, {}, document, ("items",))
        scene = Scene(start=ORIGIN, items=spec.items, table=True, lighting=spec.lighting)
        return World(document.path.stem, Site.unmapped(), scene)
    grid = draw(spec, document)
    if spec.map is None:
        mark_outside(grid, spec)
    if spec.fit_scene:
        spec = with_fitted_scene(spec, grid)
    else:
        check_scene(spec, grid, document)
    if spec.bed and not spec.fit_scene:
        check_bed(spec.bed, grid, document)
    _check_landmarks(spec, grid, document)
    spec = _with_masks(spec, grid, document)
    allowed = grid.cells == FREE
    for zone in spec.keep_out:
        fill(allowed, grid.in_cells(np.array(zone.outline)), False)
    rooms = {name: _with_goal(name, room, grid, allowed, document) for name, room in spec.rooms.items()}
    given = {key: getattr(spec, key) for key in Landmarks.model_fields}
    places = places_before(spec, grid, document) | spec.places
    tables = {name: table.model_copy(update={"items": ()}) for name, table in spec.tables.items()}
    landmarks = Landmarks.model_validate(given | {"rooms": rooms, "places": places, "tables": tables})
    bed = spec.bed and CropBed(**dict(spec.bed))
    start, items = spec.start or _default_start(grid), items_of(spec, document)
    scene = Scene(start=start, obstacles=spec.obstacles, items=items, bed=bed, lighting=spec.lighting)
    return World(document.path.stem, Site(grid, landmarks), scene)


def draw(spec: WorldFile, document: Document, *, walls: bool = True) -> Grid:
    """The map, boxes, tables and walls. The walls count towards the extent even when they are left out."""
    if len(spec.boxes) + sum(len(wall.points) - 1 for wall in spec.walls) > MAX_SHAPES:
        raise document.error((), f"more than the limit of {MAX_SHAPES:,} boxes and wall segments")
    if spec.map is None:
        outlines = _outlines(spec, spec.resolution_m)
        grid = _empty_grid(outlines, spec.resolution_m, document)
    else:
        grid = _base_map(spec.map, document)
        outlines = _outlines(spec, grid.resolution_m)
    for outline in outlines if walls else outlines[len(outlines) - len(spec.boxes) - len(spec.tables) :]:
        fill(grid.cells, grid.in_cells(outline), OCCUPIED)
    if not (grid.cells == FREE).any():
        raise document.error(("walls",), "the walls and boxes leave no free floor")
    return grid


def _outlines(spec: WorldFile, resolution_m: float) -> list[np.ndarray]:
    outlines = [part for wall in spec.walls for part in stroke(wall.points, wall.thickness_m, resolution_m)]
    for box in spec.boxes:
        length_m, width_m = (max(side_m, resolution_m) for side_m in box.size_m)
        outlines.append(rectangle(Pose2(*box.centre, box.yaw_rad), length_m, width_m))
    return outlines + [rectangle(table.pose, *table.size_m) for table in spec.tables.values()]


def _base_map(file: str, document: Document) -> Grid:
    if "resolution_m" in document.data:
        raise document.error(("resolution_m",), "the map sets the resolution; remove resolution_m")
    try:
        return load_ros_map(named_path(document.path.parent, file))
    except ConfigError as error:
        raise document.error(("map",), str(error)) from None


def _with_masks(spec: WorldFile, grid: Grid, document: Document) -> WorldFile:
    def added(
        key: str, file: str, own: tuple[Any, ...], trace: Callable[[Grid], list[Any]]
    ) -> tuple[Any, ...]:
        try:
            zones = (*own, *trace(load_mask(named_path(document.path.parent, file))))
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
    regions, count, largest = _free_regions(grid)
    outside = np.zeros(count, bool)
    outside[np.concatenate((regions[0], regions[-1], regions[:, 0], regions[:, -1]))] = True
    home = grid.cell_at(*spec.start[:2]) if spec.start else None
    known = [regions[cell] for point in spec.indoors if (cell := grid.cell_at(*point))]
    outside[[0, regions[home] if home else largest, *known]] = False
    if outside[1:].all():
        outside[largest] = False
    if outside.any():
        grid.cells[outside[regions]] = UNKNOWN


def _free_regions(grid: Grid) -> tuple[np.ndarray, int, int]:
    """Each cell's region, which is 0 where it is not free; how many there are; and the largest."""
    free = (grid.cells == FREE).view(np.uint8)
    count, regions, stats, _ = cv2.connectedComponentsWithStats(free, connectivity=4)
    return regions, count, 1 + int(stats[1:, cv2.CC_STAT_AREA].argmax())


def _check_landmarks(spec: WorldFile, grid: Grid, document: Document) -> None:
    check_free = partial(check_free_at, grid, document)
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
    return room.model_copy(update={"goal": cell_centre(grid, cell)})


def _default_start(grid: Grid) -> Pose2:
    regions, _, largest = _free_regions(grid)
    return Pose2(*cell_centre(grid, most_open(regions == largest)))


def most_open(area: np.ndarray) -> np.ndarray:
    """The (row, column) farthest from the area's border; of a ridge of such cells, the middle one."""
    distance = cells_to_nearest(~np.pad(area, 1))
    ridge = np.argwhere(distance >= distance.max() - 0.01) - 1
    return ridge[np.square(ridge - ridge.mean(axis=0)).sum(axis=1).argmin()]
