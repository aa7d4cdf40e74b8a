"""An episode as one file: a zip of JSON, NumPy arrays, JPEGs and depth PNGs (docs/demonstrations.md)."""

import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import numpy as np
from PIL import Image
from pydantic import Field, ValidationError

from ..config import Config, first_problem
from ..errors import ConfigError
from ..images import read_array
from ..inputs import larger_than, open_input, parse_json
from ..messages.sensors import Intrinsics
from .episode import Episode, Facts, Footage, Track

FORMAT, VERSION = "zenrig episode", 1
MAX_BYTES = 2**30
MAX_DURATION_S = 600.0
MAX_PIXELS = 4096 * 2160
MAX_VALUES = 10_000_000  # in one array
MAX_HEADER_BYTES = 2**16


class _Camera(Config):
    name: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,64}$")]
    intrinsics: Intrinsics
    depth: bool


class _Header(Config):
    format: str = FORMAT
    version: int = VERSION
    facts: Facts
    cameras: Annotated[tuple[_Camera, ...], Field(max_length=8)]


def pack(episode: Episode) -> bytes:
    """The same episode always gives the same bytes. Refuses one that could not be read back."""
    try:
        _check(episode)
        cameras = tuple(
            _Camera(name=name, intrinsics=footage.intrinsics, depth=footage.depth_pngs is not None)
            for name, footage in episode.cameras.items()
        )
        members = {"episode.json": _Header(facts=episode.facts, cameras=cameras).model_dump_json().encode()}
    except ValueError as error:
        raise ConfigError(f"the episode can't be stored: {_cause(error)}") from None
    for name, track in (("states", episode.states), ("actions", episode.actions)):
        members[f"{name}.npy"] = _npy(np.column_stack([track.stamps_s, track.postures]))
    for name, footage in episode.cameras.items():
        members[f"{name}/stamps.npy"] = _npy(footage.stamps_s)
        for ending, pictures in (("jpg", footage.jpegs), ("png", footage.depth_pngs or ())):
            members |= {f"{name}/{frame:06}.{ending}": picture for frame, picture in enumerate(pictures)}
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)
    if file.tell() > MAX_BYTES:
        raise ConfigError(f"the episode can't be stored: it is {larger_than(MAX_BYTES)}")
    return file.getvalue()


def read_facts(path: Path) -> Facts:
    with _opened(path) as (_, header):
        return header.facts


def read_duration_s(path: Path) -> float:
    with _opened(path) as (archive, _):
        if not 0 <= (duration_s := float(np.ptp(_array(archive, "states.npy", 2)[:, 0]))) < np.inf:
            raise ValueError("the stamps of states are not finite")
        return duration_s


def read_episode(path: Path) -> Episode:
    with _opened(path) as (archive, header):
        states, actions = (_array(archive, name, 2) for name in ("states.npy", "actions.npy"))
        cameras = {camera.name: _footage(archive, camera) for camera in header.cameras}
        episode = Episode(
            header.facts, Track(states[:, 0], states[:, 1:]), Track(actions[:, 0], actions[:, 1:]), cameras
        )
        _check(episode)
        return episode


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, _Header]]:
    """Damage that shows only while the members are read becomes a ConfigError too."""
    with open_input(path, MAX_BYTES) as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive, _header(path, archive)
        except ConfigError:
            raise
        except (zipfile.BadZipFile, zlib.error, OSError, EOFError, RuntimeError, ValueError) as error:
            raise ConfigError(f"{path}: damaged, or not an episode: {_cause(error)}") from None
        except KeyError as error:
            raise ConfigError(f"{path}: damaged, or not an episode: {error.args[0]}") from None


def _header(path: Path, archive: zipfile.ZipFile) -> _Header:
    """zipfile gives no more of a member than it declares, so the declared sizes bound the memory."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ConfigError(f"{path}: {larger_than(MAX_BYTES)} once unpacked")
    if archive.getinfo("episode.json").file_size > MAX_HEADER_BYTES:
        raise ValueError(f"episode.json is {larger_than(MAX_HEADER_BYTES)}")
    header = parse_json(archive.read("episode.json"), MAX_HEADER_BYTES)
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("its episode.json is another program's")
    if (version := header.get("version")) != VERSION:
        raise ConfigError(f"{path}: has format version {version!r:.20}, not {VERSION}; update zenrig")
    return _Header.model_validate(header)


def _footage(archive: zipfile.ZipFile, camera: _Camera) -> Footage:
    stamps_s = _array(archive, f"{camera.name}/stamps.npy", 1)

    def pictures(ending: str) -> tuple[bytes, ...]:
        return tuple(archive.read(f"{camera.name}/{frame:06}.{ending}") for frame in range(len(stamps_s)))

    return Footage(stamps_s, pictures("jpg"), pictures("png") if camera.depth else None, camera.intrinsics)


def _array(archive: zipfile.ZipFile, name: str, dimensions: int) -> np.ndarray:
    array = read_array(io.BytesIO(archive.read(name)), MAX_VALUES, np.floating)
    if array.ndim != dimensions or not array.size:
        raise ValueError(f"{name} has the shape {array.shape}")
    return array.astype(float)


def _npy(array: np.ndarray) -> bytes:
    np.save(file := io.BytesIO(), np.asarray(array, float))
    return file.getvalue()


def _check(episode: Episode) -> None:
    tracks = {"states": episode.states, "actions": episode.actions}
    streams = [*tracks.items(), *episode.cameras.items()]
    for name, stream in streams:
        stamps_s = stream.stamps_s
        if len(stamps_s) < 2 or not (np.abs(stamps_s) <= MAX_DURATION_S + 1).all():
            raise ValueError(f"{name} must have two samples or more, within {MAX_DURATION_S:g} s")
        if (np.diff(stamps_s) < 0).any():
            raise ValueError(f"the stamps of {name} run backwards")
    if max(stream.stamps_s[0] for _, stream in streams) >= min(stream.stamps_s[-1] for _, stream in streams):
        raise ValueError("its streams share no time")
    for name, track in tracks.items():
        shape = (len(track.stamps_s), len(episode.facts.joints) + 1)
        if track.postures.shape != shape or not (np.abs(track.postures) < 1e3).all():
            raise ValueError(f"{name} must have a finite value for each joint and for the fingers")
    for name, footage in episode.cameras.items():
        _check_pictures(name, footage)


def _check_pictures(name: str, footage: Footage) -> None:
    """By their headers, before anything is decoded."""
    sizes = set()
    for kind, pictures in (("JPEG", footage.jpegs), ("PNG", footage.depth_pngs)):
        if pictures is not None and len(pictures) != len(footage.stamps_s):
            raise ValueError(f"{name} must have one {kind} for each stamp")
        for frame, picture in enumerate(pictures or ()):
            try:
                sizes.add(Image.open(io.BytesIO(picture), formats=[kind]).size)
            except (OSError, Image.DecompressionBombError):
                raise ValueError(f"frame {frame} of {name} is no {kind}") from None
    if len(sizes) > 1 or any(width * height > MAX_PIXELS for width, height in sizes):
        raise ValueError(f"the frames of {name} must have one size, of at most {MAX_PIXELS:,} pixels")


def _cause(error: Exception) -> str:
    return first_problem(error)[1] if isinstance(error, ValidationError) else f"{error!s:.200}"
