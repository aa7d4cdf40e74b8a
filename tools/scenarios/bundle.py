"""The user's files behind a scenario, copied under their own paths, so that another computer can load it."""

import os
import shutil
import site
import sys
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ...core.runtime.home import home
from ...core.runtime.recording import MANIFEST
from .file import Recipe, Scenario, load_scenario

MAX_BYTES, MAX_FILES = 100 * 2**20, 5000
PACKAGE = Path(__file__).resolve().parents[2]
SOURCE_FOLDERS = [PACKAGE / name for name in ("core", "hal", "nodes", "robots", "tools", "worlds")]


def pack(recipes: Iterable[Recipe], root: Path) -> int:
    """Copy the files to `root`, and count them."""
    libraries = (*site.getsitepackages(), site.getusersitepackages(), Path(os.__file__).parent)
    installed, sizes = [*SOURCE_FOLDERS, *map(Path, libraries)], dict[Path, int]()
    for file in (file for recipe in recipes for file in _files_of(recipe)):
        if os.path.isfile(file) and not any(map(file.resolve().is_relative_to, installed)):  # noqa: PTH113
            sizes |= dict.fromkeys((Path(os.path.normpath(file)), file.resolve()), file.stat().st_size)
            if len(sizes) > MAX_FILES or sum(sizes.values()) > MAX_BYTES:
                limit = f"{MAX_FILES} files or {MAX_BYTES // 2**20} MiB"
                advice = "keep the robot's code in a folder of its own"
                raise ConfigError(f"with {file}, the cluster would be sent more than {limit}; {advice}")
    for file in filter(Path.is_file, sizes):
        _under(root, file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, _under(root, file))
    return len(sizes)


def unpack(recipe: Recipe, root: Path) -> Scenario:
    """Load it from the copies, and stay in the copy of the folder that it was first loaded in."""

    def moved(value: Any) -> Any:
        is_path = isinstance(value, str) and value.startswith("/")
        return (
            str(_under(root, value)) if is_path and _under(root, value.partition(":")[0]).exists() else value
        )

    _under(root, recipe.folder).mkdir(parents=True, exist_ok=True)
    os.chdir(_under(root, recipe.folder))
    changes = {key: moved(value) for key, value in recipe.changes.items()}
    try:
        return load_scenario(moved(recipe.name_or_path), moved(recipe.other_robot), changes)
    except ConfigError as error:
        advice = "paths in files must be relative, and libraries installed there"
        raise ConfigError(f"on the cluster: {str(error).replace(str(root), '')} ({advice})") from None


def _under(root: Path, path: str | Path) -> Path:
    return root / str(path).lstrip("/")


def _files_of(recipe: Recipe) -> Iterator[Path]:
    """All that loading reads, all that the robot's settings name, and all that lies with its own code."""
    opened, listening = list[Path](), True

    def hear(event: str, arguments: tuple[Any, ...]) -> None:
        if listening and event == "open" and not isinstance(arguments[0], int):
            opened.append(recipe.folder / os.fsdecode(arguments[0]))

    sys.addaudithook(hear)
    try:
        with chdir(recipe.folder):
            setup = load_scenario(recipe.name_or_path, recipe.other_robot, recipe.changes).stack.setup
    finally:
        listening = False
    yield from opened
    for text in _texts(setup.robot.model_dump(mode="json")):
        yield (file := setup.folder / text.partition(":")[0])
        if file.suffix == ".py":
            yield from _tree(file.parent)


def _texts(data: Any) -> Iterator[str]:
    if isinstance(data, str):
        yield data
    elif isinstance(data, dict | list):
        for value in data.values() if isinstance(data, dict) else data:
            yield from _texts(value)


def _tree(top: Path) -> Iterator[Path]:
    """Without hidden files, recordings, virtual environments and zenrig's state."""
    for parent, folders, files in os.walk(top):
        if Path(parent) != top and (Path(parent) == home() or {MANIFEST, "pyvenv.cfg"} & {*files}):
            folders[:] = files[:] = []
        folders[:] = [name for name in folders if not name.startswith((".", "__pycache__"))]
        yield from (Path(parent, name) for name in files if not name.startswith("."))
