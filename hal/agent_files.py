"""A hosted agent's folder of files: attachments, pictures and reports. A name never leads out of it."""

import mimetypes
import re
from pathlib import Path

from ..core.errors import ConfigError, unknown_name
from ..core.files import read_bytes, write_atomically
from ..core.inputs import larger_than
from ..core.messages.conversation import File

MAX_FOLDER_BYTES = 2**31


def save_file(folder: Path, name: str, content: bytes) -> File:
    """Under the nearest name that is plain and free."""
    given = Path(re.sub(r"[^\w.-]+", "_", re.split(r"[/\\]", name)[-1]).rstrip("._-"))
    stem, suffix = given.stem.strip("._-")[:50] or "file", given.suffix[:10]
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    sizes = [path.lstat().st_size for path in folder.glob("[!.]*")]
    if sum(sizes) + len(content) > MAX_FOLDER_BYTES:
        raise ConfigError(f"{folder} would be {larger_than(MAX_FOLDER_BYTES)}; delete some files there")
    path, number = folder / f"{stem}{suffix}", len(sizes)
    while True:
        try:
            path.touch(0o600, exist_ok=False)  # which claims the name
            write_atomically(path, content)
            return _described(path)
        except FileExistsError:
            path = folder / f"{stem}-{(number := number + 1)}{suffix}"


def find_file(folder: Path, name: str) -> File:
    names = [path.name for path in folder.glob("[!.]*") if path.is_file() and not path.is_symlink()]
    if name not in names:
        raise ConfigError(unknown_name("file", name, names)[:300])
    return _described(folder / name)


def read_file(file: File) -> bytes:
    return read_bytes(Path(file.path), file.size_bytes)


def _described(path: Path) -> File:
    kind = mimetypes.guess_type(path.name)[0] or "application/octet-stream"
    return File(name=path.name, media_type=kind, path=str(path), size_bytes=path.stat().st_size)
