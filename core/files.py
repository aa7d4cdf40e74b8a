"""Reading users' files within a size limit, writing files atomically, and locking them."""

import fcntl
import os
import secrets
import shutil
from contextlib import suppress
from pathlib import Path

from .errors import ConfigError


def read_bytes(path: Path, limit_bytes: int) -> bytes:
    """The whole file, or a ConfigError that names it and the cause."""
    try:
        with path.open("rb") as file:
            content = file.read(limit_bytes + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None
    if len(content) > limit_bytes:
        raise ConfigError(f"{path}: larger than the limit of {limit_bytes / 2**20:g} MiB")
    return content


def check_writable(path: Path) -> None:
    """Refuse an output path before the work starts, not after."""
    if path.is_dir():
        raise ConfigError(f"{path}: is a folder; name a file")
    if not path.parent.is_dir():
        raise ConfigError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise ConfigError(f"{path}: no permission to write in {path.parent}")


def write_atomically(path: Path, content: bytes, *, durable: bool = True) -> None:
    """Readers see the old file or the new one. A durable write also survives a power cut."""
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):  # the new file is no more open than the old
                shutil.copymode(path, draft)
            file.write(content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def try_lock(descriptor: int, mode: int) -> bool:
    """Take a file lock if that needs no waiting."""
    try:
        fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
