"""A saved map: a ROS map with a world file beside it, so that the folder itself is a world."""

import fcntl
import math
import os
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np

from .config import MAX_BYTES, Document
from .errors import ConfigError
from .files import read_bytes, write_atomically
from .geometry import Point2, Pose2
from .kernels.distance import cells_to_nearest
from .nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from .nav.ros_map import MAX_CELLS, load_ros_map, save_ros_map
from .world import Landmarks, Site
from .world_edit import Layer, layer_of, rewritten
from .world_file import build_world
from .world_spec import WorldFile

MAP_FILE, IMAGE_FILE, WORLD_FILE = "map.yaml", "map.pgm", "world.yaml"
SAME_WALL_M, SAME_SHARE = 0.25, 0.8  # a map grew out of another if it has this share of its walls

_NEW_WORLD = f"""\
# Lengths are in metres and angles in radians. The console's editor changes this file too.
version: 1
map: {MAP_FILE}
""".encode()


def save_map(folder: Path, site: Site, *, overwrite: bool = False) -> None:
    """Write map.yaml, map.pgm and world.yaml. The folder loads after a crash at any moment of that.

    An earlier state of the same map is brought up to date, and keeps what only its world file has. Any
    other map is refused with a ConfigError, unless `overwrite` is set.
    """
    if not (site.grid.cells == FREE).any():
        raise ConfigError("nothing is mapped yet, so there is no map to save")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as undo:
            undo.callback(os.close, lock := os.open(folder, os.O_RDONLY))
            fcntl.flock(lock, fcntl.LOCK_EX)  # two saves at once would mix their files
            if not overwrite:
                _refuse_another_map(folder, site.grid)
            _write(folder, site, update=not overwrite and (folder / WORLD_FILE).exists())
    except OSError as error:
        raise ConfigError(f"{folder}: not saved: {error.strerror}") from None


def _refuse_another_map(folder: Path, grid: Grid) -> None:
    present = [name for name in (MAP_FILE, IMAGE_FILE, WORLD_FILE) if (folder / name).exists()]
    try:
        same = not present or _grew_from(grid, load_ros_map(folder / MAP_FILE))
        same &= WORLD_FILE not in present or Document.read(folder / WORLD_FILE).data.get("map") == MAP_FILE
    except ConfigError:
        same = False
    if not same:
        raise ConfigError(f"{folder}: holds another map; name a new folder, or pass --overwrite")


def _grew_from(grid: Grid, old: Grid) -> bool:
    """Whether `grid` has the walls of `old`, and knows its floor."""

    def share_near(old_cells: np.ndarray, cells: np.ndarray) -> float:
        found = np.argwhere(old_cells)
        at = np.floor(grid.in_cells(old.centres(found[:: 1 + len(found) // 20_000]))[:, ::-1]).astype(int)
        inside = at[((at >= 0) & (at < cells.shape)).all(axis=1)]
        near = cells_to_nearest(cells)[tuple(inside.T)] <= max(SAME_WALL_M / grid.resolution_m, 1)
        return (near.sum() if cells.any() else 0) / len(at) if len(at) else 1.0

    return all(share_near(old.cells == kind, grid.cells == kind) >= SAME_SHARE for kind in (OCCUPIED, FREE))


def _write(folder: Path, site: Site, update: bool) -> None:
    path = folder / WORLD_FILE
    content = read_bytes(path, MAX_BYTES) if update else _NEW_WORLD
    old = Document.read(path) if update else Document(path, {"version": 1, "map": MAP_FILE})
    kept = layer_of(old.validate(WorldFile))
    changes = {key: value for key, value in _merged(kept, site.landmarks).items() if value != kept[key]}
    for mask, zones in (("keep_out_mask", "keep_out"), ("speed_mask", "speed_zones")):
        if old.data.get(mask):  # the site's zones came from it
            changes.pop(zones, None)
    if site.landmarks.tag_size_m != Landmarks().tag_size_m:
        changes["tag_size_m"] = site.landmarks.tag_size_m
    if old.data.keys() & {"start", "obstacles"}:
        changes["fit_scene"] = True
    wanted = replace(old, data=old.data | changes)
    edited = rewritten(content, old.data | kept, changes, wanted)
    grid = _with_floor_at(site.grid, list(_spots(wanted.validate(WorldFile), site.grid.resolution_m)))

    # The image and its origin must change together, so map.yaml passes over an image of another name.
    staged = _free_stage(folder)
    try:
        save_ros_map(grid, staged)
        if update:  # the file may have walls and rooms that the site has not
            build_world(replace(wanted, data=wanted.data | {"map": staged.name}))
    except (ConfigError, OSError):
        staged.unlink(missing_ok=True)
        staged.with_suffix(".pgm").unlink(missing_ok=True)
        raise
    if not update and path.exists():  # the old places don't fit the new map, so those change together too
        write_atomically(path.resolve(), edited.replace(MAP_FILE.encode(), staged.name.encode(), 1))
    write_atomically(folder / MAP_FILE, staged.read_bytes())
    write_atomically(path.resolve(), edited)
    save_ros_map(grid, folder / MAP_FILE)
    for left in (*folder.glob(".map-*"), *folder.glob("..map-*")):  # also by a save that was cut short
        left.unlink()


def _free_stage(folder: Path) -> Path:
    """After a save that was cut short, map.yaml and world.yaml may each still name an earlier stage."""
    files = (folder / name for name in (MAP_FILE, WORLD_FILE))
    named = b"".join(read_bytes(file, MAX_BYTES) for file in files if file.exists())
    return folder / next(f".map-{number}.yaml" for number in count() if b".map-%d." % number not in named)


def _merged(kept: Layer, landmarks: Landmarks) -> Layer:
    """The robot knows best where places and tags are; the file knows best what a person drew."""
    new = layer_of(WorldFile(**dict(landmarks)))
    for room in new["rooms"].values():
        room.setdefault("goal", np.mean(room["outline"], axis=0).tolist())
    rooms = new["rooms"] | kept["rooms"]

    def with_new_zones(key: str) -> list[Any]:
        outlines = [zone["outline"] for zone in kept[key]]
        return kept[key] + [zone for zone in new[key] if zone["outline"] not in outlines]

    return {
        "rooms": {name: rooms[name] for name in kept["rooms"] | rooms if name not in new["places"]},
        "places": {name: at for name, at in kept["places"].items() if name not in rooms} | new["places"],
        "tags": list({tag["id"]: tag for tag in (*kept["tags"], *new["tags"])}.values()),
        "keep_out": with_new_zones("keep_out"),
        "speed_zones": with_new_zones("speed_zones"),
    }


def _spots(landmarks: Landmarks, cell_m: float) -> Iterator[Point2]:
    """Where a world must have floor."""
    yield from ((place[0], place[1]) for place in landmarks.places.values())
    yield from (room.goal for room in landmarks.rooms.values() if room.goal)
    yield from ((tag.pose @ Pose2(cell_m * math.sqrt(2), 0.0))[:2] for tag in landmarks.tags)


def _with_floor_at(grid: Grid, spots: list[Point2]) -> Grid:
    """A place keeps its exact pose wherever that ended up. One cell of floor is too small to drive on."""
    at = grid.in_cells(np.array(spots).reshape(-1, 2))[:, ::-1]
    before = np.ceil(0.01 - at.min(axis=0, initial=1)).astype(int)  # rounding may move a spot on the edge
    after = np.ceil(at.max(axis=0, initial=0) + 0.01 - grid.cells.shape).astype(int).clip(0)
    if math.prod((before + after + grid.cells.shape).tolist()) > MAX_CELLS:
        raise ConfigError(f"a place or tag lies so far off that the map would pass {MAX_CELLS:,} cells")
    cells = np.pad(grid.cells, np.column_stack((before, after)), constant_values=UNKNOWN)
    corner = Pose2(*(-before[::-1] * grid.resolution_m).tolist())
    padded = Grid(cells, grid.resolution_m, grid.map_from_grid @ corner)
    for cell in filter(None, (padded.cell_at(*spot) for spot in spots)):
        cells[cell] = FREE
    return padded
