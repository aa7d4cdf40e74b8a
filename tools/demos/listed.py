"""The folders of demonstrations that were recorded into on this computer, which the console offers."""

import os
from contextlib import suppress
from itertools import count
from pathlib import Path

from ...core.demos.folder import SUFFIX
from ...core.runtime.home import home


def holds_episodes(path: Path) -> bool:
    return any(path.glob(f"*{SUFFIX}"))


def remember(folder: Path) -> None:
    """As a link in the home. That is only a convenience, so failing at it stops no recording."""
    folder = folder.resolve()
    with suppress(OSError):
        (links := home() / "demos").mkdir(parents=True, exist_ok=True)
        if folder not in listed_folders().values():
            names = (f"{folder.name[:60]}{f'.{number}' * (number > 1)}" for number in count(1))
            next(links / name for name in names if not os.path.lexists(links / name)).symlink_to(folder)


def listed_folders() -> dict[str, Path]:
    """By name, less those that have gone."""
    links = sorted((home() / "demos").glob("*"))
    return {link.name: link.resolve() for link in links if os.path.isdir(link)}  # noqa: PTH112, it never raises
