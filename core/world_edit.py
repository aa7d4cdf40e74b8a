"""The map editor's back end: a world's editable layer as plain data, and saving it to the user's files."""

import codecs
import hashlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from .builtin import Kind, builtin_files
from .config import MAX_BYTES, Document, Location
from .errors import ConfigError, unknown_name
from .files import read_bytes, write_atomically
from .geometry import Pose2
from .inputs import named_path
from .nav.grid import FREE, UNKNOWN, Grid
from .nav.ros_map import grid_from_description
from .world import World
from .world_file import build_world, draw, is_ros_map, mark_outside, most_open
from .world_scene import START_ROOM_M, check_scene, clearance_at
from .world_spec import WorldFile
from .yaml_edit import with_values

MAX_NAME_LENGTH = 100

# The layer's keys, and what a person calls one entry of each.
_KINDS = {
    "walls": "wall",
    "rooms": "room",
    "places": "place",
    "tags": "tag number",
    "keep_out": "keep-out zone",
    "speed_zones": "speed zone",
}
_CHANGED = "someone else has changed this world just now; save again to merge the changes"

Layer = dict[str, Any]


class _Draft(Document):
    """A world that the person sees as a drawing, so its errors name entries and not lines."""

    def error(self, location: Location, text: str) -> ConfigError:
        prefix = ".".join(map(str, location)) + ": "
        if len(location) > 1 and location[0] in _KINDS and text.startswith(prefix):
            kind, entry, *rest = location
            name = entry + 1 if isinstance(entry, int) else repr(entry)
            field = [part for part in rest[:1] if isinstance(part, str) and part.isidentifier()]
            text = (
                text.removeprefix(prefix).replace("Tuple should", "should").replace(" after validation", "")
            )
            text = ": ".join((f"{_KINDS[str(kind)]} {name}", *field, text))
        return ConfigError(text)


def edited_path(original: Path, store: Path, kind: Kind = "world") -> Path:
    """Where edits are saved: in the user's own writable file, or else in a file in `store`."""
    file = original.resolve()
    builtin = file in (path.resolve() for path in builtin_files(kind).values())
    if not builtin and _writable(file) and _writable(file.parent) and not is_ros_map(Document.read(original)):
        return original
    return store / hashlib.sha256(os.fsencode(file)).hexdigest()[:12] / f"{original.stem}.yaml"


def current_path(original: Path, store: Path, kind: Kind = "world") -> Path:
    edited = edited_path(original, store, kind)
    return edited if edited.exists() else original


def read_layer(path: Path) -> Layer:
    document = Document.read(path)
    return layer_of(WorldFile() if is_ros_map(document) else document.validate(WorldFile))


def backdrop(path: Path) -> Grid:
    """The world's map and boxes, on the world's extent."""
    document = Document.read(path)
    if is_ros_map(document):
        return grid_from_description(document)
    return draw(document.validate(WorldFile), document, walls=False)


def save_layer(original: Path, store: Path, layer: Layer, based_on: Layer) -> Path:
    """Replace the layer `based_on` with `layer`. A ConfigError says why not, and then nothing is written."""
    source, target = current_path(original, store), edited_path(original, store)
    content, document = read_bytes(source, MAX_BYTES), Document.read(source)
    base, changes = content, {}
    if is_ros_map(document):
        document = Document(source, {"version": 1, "map": str(source.absolute())})
        base = with_values("version: 1\n", {}, {"map": document.data["map"]}).encode()
    spec = document.validate(WorldFile)
    if source != target:
        changes |= _with_absolute_files(document, spec)
    old, new = layer_of(spec), _checked(layer, spec)
    if old != _checked(based_on, spec):
        raise ConfigError(_CHANGED)
    changes |= {key: new[key] for key in _KINDS if new[key] != old[key]}
    if "walls" in changes:
        changes |= _make_way(document, _Draft(source, document.data | changes))
    draft = _Draft(target, document.data | changes)
    build_world(draft)
    edited = rewritten(base, document.data | old, changes, draft)
    if read_bytes(source, MAX_BYTES) != content:
        raise ConfigError(_CHANGED)
    write_edit(target.resolve(), edited)
    return target


def save_place(original: Path, store: Path, name: str, pose: Pose2) -> Path:
    """Add a place to a world, or move it."""
    layer = read_layer(current_path(original, store))
    return save_layer(original, store, layer | {"places": layer["places"] | {name: list(pose)}}, layer)


def check_name(kind: str, name: str) -> None:
    if not name.strip() or name == "<<" or not name.isprintable() or len(name) > MAX_NAME_LENGTH:
        rule = f"give it 1 to {MAX_NAME_LENGTH} visible characters on one line"
        raise ConfigError(f"a {kind} can't be named {name!r:.60}; {rule}")


def _with_absolute_files(document: Document, spec: WorldFile) -> dict[str, Any]:
    """The keys that name other files, as a copy in another folder needs them."""

    def absolute(file: str) -> str:
        return str(named_path(document.path.parent, file).absolute())

    changes: dict[str, Any] = {
        key: absolute(file) for key in ("map", "keep_out_mask") if (file := getattr(spec, key))
    }
    if spec.speed_mask:
        file, given = absolute(spec.speed_mask.file), document.data["speed_mask"]
        changes["speed_mask"] = given | {"file": file} if isinstance(given, dict) else file
    return changes


def _writable(path: Path) -> bool:
    """The permission bits count even for root, who could write anyway."""
    return os.access(path, os.W_OK) and bool(path.stat().st_mode & 0o222)


def layer_of(spec: WorldFile) -> Layer:
    data = spec.model_dump(mode="json", include=set(_KINDS), exclude_none=True)
    return {key: data[key] for key in _KINDS}


def _checked(layer: Layer, spec: WorldFile) -> Layer:
    """The layer with its defaults filled in, and its names in the file's order, which a browser may lose."""
    for key in layer:
        if key not in _KINDS:
            raise ConfigError(unknown_name("part of a map", key, _KINDS))
    checked = layer_of(_Draft(Path(), layer_of(spec) | layer).validate(WorldFile))
    for key, known in (("rooms", spec.rooms), ("places", spec.places)):
        for name in (name for name in checked[key] if name not in known):
            check_name(_KINDS[key], name)
        checked[key] = {name: checked[key][name] for name in (*known, *checked[key]) if name in checked[key]}
    return checked


def _make_way(old: Document, draft: _Draft) -> dict[str, Any]:
    """Further changes, so that new walls break nothing that the editor does not show."""
    spec, changes = draft.validate(WorldFile), {}
    if not (spec.walls or spec.boxes or spec.map):
        raise ConfigError("a world needs at least one wall")
    grid, before = draw(spec, draft), build_world(old)
    if spec.map is None:
        changes = _keep_floor(before, spec, grid, draft)
        spec = _Draft(draft.path, draft.data | changes).validate(WorldFile)
        mark_outside(grid, spec)
    try:
        check_scene(spec, grid, draft)
    except ConfigError:
        return changes | {"fit_scene": True}
    if spec.start and clearance_at(grid, spec.start) < min(
        START_ROOM_M, clearance_at(before.site.grid, spec.start)
    ):
        changes["fit_scene"] = True
    return changes


def _keep_floor(before: World, spec: WorldFile, grid: Grid, draft: _Draft) -> dict[str, Any]:
    """What was floor stays floor when a wall parts it from the start, and the start stays indoors."""
    changes: dict[str, Any] = {}
    old = before.site.grid
    was_floor = np.zeros(grid.cells.shape, bool)
    shift = np.rint(grid.in_cells(np.array(old.map_from_grid[:2]))[::-1]).astype(int)
    low = np.clip(shift, 0, was_floor.shape)
    high = np.clip(shift + old.cells.shape, low, was_floor.shape)
    (top, left), (rows, columns) = np.maximum(low - shift, 0), high - low
    was_floor[low[0] : high[0], low[1] : high[1]] = old.cells[top : top + rows, left : left + columns] == FREE

    _, regions = cv2.connectedComponents((grid.cells == FREE).view(np.uint8), connectivity=4)
    sizes = np.bincount(regions.ravel())
    kept = np.bincount(regions[was_floor], minlength=len(sizes))
    if spec.start is None and not kept[1 + sizes[1:].argmax()]:
        changes["start"] = tuple(before.scene.start)
        spec = spec.model_copy(update={"start": before.scene.start})
    marked = Grid(grid.cells.copy(), grid.resolution_m, grid.map_from_grid)
    mark_outside(marked, spec)
    lost = np.unique(regions[(marked.cells == UNKNOWN) & was_floor]).tolist()
    points = [grid.centres(most_open((regions == region) & was_floor)).round(4).tolist() for region in lost]
    if points:
        changes["indoors"] = [*draft.data.get("indoors", ()), *points]
    return changes


def rewritten(
    content: bytes,
    old: dict[str, Any],
    changes: dict[str, Any],
    wanted: Document,
    meaning: Callable[[Document], object] = lambda document: document.validate(WorldFile),
    nested: bool = False,
) -> bytes:
    """The file's new bytes, which have been read back with the meaning that is wanted."""
    bom = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    try:
        edited = bom + with_values(content.decode("utf-8-sig"), old, changes, nested).encode()
    except UnicodeError:
        raise ConfigError(f"{wanted.path}: only UTF-8 files can be edited") from None
    if len(edited) > MAX_BYTES:
        raise ConfigError(f"the file would be larger than the limit of {MAX_BYTES / 2**20:g} MiB")
    with tempfile.NamedTemporaryFile() as file:
        file.write(edited)
        file.flush()
        try:
            faithful = meaning(Document.read(Path(file.name))) == meaning(wanted)
        except ConfigError:
            faithful = False
    if not faithful:
        raise ConfigError(f"{wanted.path}: this edit can't be made in the file's YAML style; make it by hand")
    return edited


def write_edit(file: Path, content: bytes) -> None:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(file, content)
    except OSError as error:
        raise ConfigError(f"{file}: not saved: {error.strerror}") from None
