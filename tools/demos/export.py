"""Making a dataset's folder: all of it or nothing, and never over anyone's files."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from ...core.errors import ConfigError, ZenrigError
from ...core.files import is_taken


@dataclass(frozen=True)
class Written:
    steps: int
    names: list[str]  # of the values in a state or an action
    units: str
    notes: list[str]


def write_folder(output: Path, write: Callable[[Path], Written]) -> Written:
    """`write` fills a hidden folder beside `output`, which takes that name once it is whole and on disk."""
    target = output.resolve()
    if is_taken(target):
        raise ConfigError(f"{output}: exists already; name a new or an empty folder")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".export-", dir=target.parent)
    except OSError as error:
        raise ConfigError(f"{output}: can't be made: {error.strerror}") from None
    with scratch:
        try:
            (draft := Path(scratch.name) / "new").mkdir()
            written = write(draft)
            for path in (*draft.rglob("*"), draft):
                _sync(path)
            draft.rename(target)  # which fails if a file has come there meanwhile
        except OSError as error:
            raise ZenrigError(f"{output}: nothing was written: {error.strerror or error}") from None
    return written


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
