"""A recording is a folder: the run's whole setup, and MCAP journals named NODE.INCARNATION.SEGMENT.mcap."""

import heapq
import io
import platform
import re
import zipfile
import zlib
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from ..config import first_problem
from ..errors import ConfigError
from ..files import read_bytes, write_atomically
from ..geometry import Pose2, Positive
from ..images import read_array
from ..inputs import open_input, parse_json
from ..nav.grid import Grid
from ..nav.ros_map import MAX_CELLS
from ..robot import Robot
from ..world import Landmarks, Scene, Site, World
from .logfile import FORMAT_VERSION, Stored, check_format, is_log_file, read_log_file
from .setup import Setup

MANIFEST, URDF = "manifest.json", "arm.urdf"
MAX_MANIFEST_BYTES, MAX_MANIFEST_VALUES = 2**26, 2_000_000
_SEGMENT = re.compile(r"([\w-]+)\.(\d+)\.(\d+)\.mcap")
_LIBRARIES = ("zenrig", "numpy", "numba", "scipy", "pydantic", "opencv-python-headless")


class StoredSite(BaseModel, defer_build=True):
    """All but the cells, which are in map.npz."""

    resolution_m: Positive
    map_from_grid: Pose2
    landmarks: Landmarks


class Manifest(BaseModel, defer_build=True):
    format: int = FORMAT_VERSION
    started: datetime
    started_s: float = 0.0  # the same moment on the run's clock
    versions: dict[str, str]
    robot: Robot
    folder: Path
    seed: int
    initial_pose: Pose2 | None
    world: str
    sites: dict[Literal["known", "true"], StoredSite]  # the true one only where it differs
    scene: Scene
    mapping: bool
    only: tuple[str, ...] = ()  # an excerpt's nodes
    first_lives: dict[str, int] = {}  # after a reload, the incarnation with which each node begins


def current_versions() -> dict[str, str]:
    """What a replay must share with the run to be exact to the bit."""
    from llvmlite.binding import get_host_cpu_name

    machine = {"python": platform.python_version(), "cpu": f"{platform.machine()} {get_host_cpu_name()}"}
    return machine | {name: version(name) for name in _LIBRARIES}


def begin_recording(
    folder: Path, setup: Setup, now_s: float = 0.0, first_lives: dict[str, int] | None = None
) -> None:
    world = setup.world
    sites: dict[Literal["known", "true"], Site] = {"known": world.site}
    if world.truth:
        sites["true"] = world.truth
    manifest = Manifest(
        started=datetime.now(UTC),
        started_s=now_s,
        versions=current_versions(),
        robot=setup.robot,
        folder=setup.folder,
        seed=setup.seed,
        initial_pose=setup.initial_pose,
        world=world.name,
        sites={
            name: StoredSite(
                resolution_m=site.grid.resolution_m,
                map_from_grid=site.grid.map_from_grid,
                landmarks=site.landmarks,
            )
            for name, site in sites.items()
        },
        scene=world.scene,
        mapping=setup.mapping,
        first_lives=first_lives or {},
    )
    cells = io.BytesIO()
    np.savez_compressed(cells, allow_pickle=False, **{name: site.grid.cells for name, site in sites.items()})
    folder.mkdir(parents=True)
    write_atomically(folder / "map.npz", cells.getvalue(), durable=False)
    if setup.urdf:
        write_atomically(folder / URDF, setup.urdf, durable=False)
    write_atomically(folder / MANIFEST, manifest.model_dump_json(indent=1).encode(), durable=False)


def read_setup(folder: Path) -> tuple[Setup, Manifest]:
    path = folder / MANIFEST
    content = read_bytes(path, MAX_MANIFEST_BYTES)
    try:
        check_format(path, parse_json(content, MAX_MANIFEST_VALUES)["format"])
        manifest = Manifest.model_validate_json(content)
        path = folder / "map.npz"
        with open_input(path, 2 * MAX_CELLS) as file, zipfile.ZipFile(file) as arrays:
            sites = {
                name: _site(stored, arrays.open(f"{name}.npy")) for name, stored in manifest.sites.items()
            }
        world = World(manifest.world, sites["known"], manifest.scene, sites.get("true"))
    except ValidationError as error:
        raise ConfigError(f"{path}: {first_problem(error)[1]}") from None
    except ConfigError:
        raise
    except (OSError, EOFError, ValueError, KeyError, TypeError, zipfile.BadZipFile, zlib.error) as error:
        raise ConfigError(f"{path}: missing or damaged ({error})") from None
    urdf = read_bytes(folder / URDF, 2**26) if manifest.robot.arm else b""
    setup = Setup(
        manifest.robot, world, manifest.initial_pose, manifest.seed, manifest.folder, manifest.mapping, urdf
    )
    return setup, manifest


def _site(stored: StoredSite, member: IO[bytes]) -> Site:
    with member:
        cells = read_array(member, MAX_CELLS, np.int8)
    if cells.ndim != 2 or not cells.size:
        raise ValueError(f"its cells have shape {cells.shape}")
    grid = Grid(np.ascontiguousarray(cells), stored.resolution_m, stored.map_from_grid)
    return Site(grid, stored.landmarks)


def segment_path(folder: Path, node: str, incarnation: int, segment: int) -> Path:
    return folder / f"{node}.{incarnation}.{segment:04}.mcap"


def segment_number(path: Path) -> int:
    return int(path.name.split(".")[2])


def journals(folder: Path) -> dict[tuple[str, int], list[Path]]:
    """The segments of each node and incarnation, in order."""
    matches = (_SEGMENT.fullmatch(path.name) for path in folder.iterdir())
    found: dict[tuple[str, int], list[Path]] = {}
    for node, incarnation, _, name in sorted((m[1], int(m[2]), int(m[3]), m[0]) for m in matches if m):
        found.setdefault((node, incarnation), []).append(folder / name)
    return found


def read_journal(segments: list[Path]) -> Iterator[Stored]:
    for segment in segments:
        yield from read_log_file(segment)


def is_recording(path: Path) -> bool:
    """Whether this is a recording's folder, or a file that `zenrig logger` wrote."""
    return (path / MANIFEST).is_file() or (path.is_file() and is_log_file(path))


def read_messages(path: Path, damage: list[str] | None = None) -> Iterator[Stored]:
    """Every message of a recording or a logger's file, once, in time order.

    After a hole, each latched topic's last message comes again. Given `damage`, a journal's damaged or
    vanished file is noted there and raises no error.
    """
    if not path.is_dir():
        yield from (stored for stored in read_log_file(path) if stored.role in ("output", "input"))
        return
    if not is_recording(path):
        raise ConfigError(f"{path}: not a recording, since it has no {MANIFEST}")
    by_node: dict[str, list[Path]] = {}
    for (node, _), segments in journals(path).items():
        by_node.setdefault(node, []).extend(segments)
    streams = [_messages(segments, damage) for segments in by_node.values()]
    heard: dict[tuple[str, bytes], None] = {}  # each consumer keeps its own copy of a message from outside
    for stored in heapq.merge(*streams, key=lambda stored: stored.time_s):
        if stored.role == "input":
            if (key := (stored.topic, stored.packet.payload)) in heard:
                continue
            heard[key] = None
            if len(heard) > 1000:
                del heard[next(iter(heard))]
        yield stored


def _messages(segments: list[Path], damage: list[str] | None) -> Iterator[Stored]:
    number = -1
    for segment in segments:
        follows, number = segment_number(segment) == number + 1, segment_number(segment)
        roles = ("output", "input") if follows else ("output", "input", "standing")
        try:
            yield from (stored for stored in read_log_file(segment) if stored.role in roles)
        except ConfigError as error:
            if damage is None:
                raise
            damage.append(str(error))
