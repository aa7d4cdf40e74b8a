"""Reading users' files within a size limit, writing files atomically, and locking them."""

import errno
import fcntl
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from .errors import ConfigError
from .inputs import open_input


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """The whole file, or a ConfigError that names it and the cause."""
    with open_input(path, limit_bytes) as file:
        return file.read(os.fstat(file.fileno()).st_size)


def check_writable(path: Path) -> None:
    """Refuse an output path before the work starts, not after."""
    if path.is_dir():
        raise ConfigError(f"{path}: is a folder; name a file")
    if not path.parent.is_dir():
        raise ConfigError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise ConfigError(f"{path}: no permission to write in {path.parent}")


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    """Each must be writable, and no other output or input."""
    taken = [path.resolve() for path in inputs]
    for path in outputs:
        check_writable(path)
        if path.resolve() in taken:
            raise ConfigError(f"{path}: is named twice, and would be overwritten")
        taken.append(path.resolve())


def is_taken(folder: Path) -> bool:
    """Neither a new name nor an empty folder."""
    return folder.exists() and (not folder.is_dir() or any(folder.iterdir()))


def make_folder(folder: Path, purpose: str) -> None:
    """One that a user named. It may exist."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"{folder}: can't be the folder {purpose}: {error.strerror}") from None


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Readers see the old file or the new one. A durable write also survives a power cut."""
    try:
        with _draft_of(path) as (draft, file):
            with suppress(FileNotFoundError):  # the new file is no more open than the old
                shutil.copymode(path, draft)
            _write(file, content, durable)
            draft.replace(path)
    except OSError as error:
        spares = [spare for spare in _spares(path) if spare.exists() and spare.stat().st_nlink == 1]
        if error.errno not in (errno.ENOSPC, errno.EDQUOT) or not spares:
            raise
        _write_through(spares[0], path, content, durable)
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def set_room_aside(path: Path, size_bytes: int) -> None:
    """From now on this JSON file, which has one writer, can be written on a full disk too."""
    for spare in _spares(path):
        if not spare.exists():
            write_atomically(spare, b" " * size_bytes, durable=False)


def _spares(path: Path) -> list[Path]:
    """Two, since the file itself may be one of them."""
    return [path.with_name(f".{path.name}.spare{number}") for number in (0, 1)]


def _write_through(spare: Path, path: Path, content: bytes, durable: bool) -> None:
    """Writing over a file and linking to it take no new blocks. Spaces pad it, so that it keeps them all."""
    with spare.open("r+b") as file:
        _write(file, content.ljust(spare.stat().st_size), durable)
    link = path.with_name(f".{path.name}.link")
    link.unlink(missing_ok=True)
    link.hardlink_to(spare)
    link.replace(path)


def _write(file: IO[bytes], content: bytes, durable: bool) -> None:
    file.write(content)
    file.flush()
    if durable:
        os.fsync(file.fileno())


@contextmanager
def _draft_of(path: Path) -> Iterator[tuple[Path, IO[bytes]]]:
    """A new file beside `path`. Its writer locks it, so the next one can clear what a killed one left."""
    for number in itertools.count():
        draft = path.with_name(f".{path.name}.draft{number}")
        with suppress(OSError), os.fdopen(os.open(draft, os.O_RDONLY | os.O_NONBLOCK), "rb") as left:
            if _holds(left, draft):
                draft.unlink()
        with ExitStack() as undo:
            try:
                file = undo.enter_context(draft.open("xb"))
            except FileExistsError:
                continue
            if _holds(file, draft):
                undo.callback(lambda file=file, draft=draft: _holds(file, draft) and draft.unlink())
                yield draft, file
                return


def _holds(file: IO[bytes], name: Path) -> bool:
    """Lock the file, and see whether it still has that name."""
    with suppress(FileNotFoundError):
        return try_lock(file.fileno(), fcntl.LOCK_EX) and os.path.samestat(
            os.fstat(file.fileno()), name.lstat()
        )
    return False


def try_lock(descriptor: int, mode: int) -> bool:
    """Take a file lock if that needs no waiting."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(path: Path) -> bool:
    """Whether somebody holds this file's lock for themselves."""
    with suppress(FileNotFoundError, NotADirectoryError), path.open("rb") as lock:
        return not try_lock(lock.fileno(), fcntl.LOCK_SH)
    return False
