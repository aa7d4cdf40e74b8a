"""Finding and opening the files that users bring, within the limits of docs/reliability.md."""

import io
import json
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, BinaryIO

import zstandard

from .errors import ConfigError

MAX_JSON_PARTS = 2_000_000  # lists and objects; each takes 20 times its text in memory
MAX_EXPANSION = 200  # real logs pack to between a third and a twentieth
UNPACKED_FREELY_BYTES = 2**26


def named_path(folder: Path, written: str) -> Path:
    """A path as a file in `folder` gives it: perhaps from `~`, or with the backslashes of Windows."""
    if "\0" in written or len(written) > 1000:
        raise ConfigError(f"{written!r:.60} is no file name")
    return folder / os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111 - `~$a` is no user's home


def namesake(path: Path) -> str:
    """For the message on a missing file: its neighbour in another case, or with an ending too many."""
    wanted = path.name.casefold()
    with suppress(OSError):
        for other in sorted(path.parent.iterdir()):
            if other != path and wanted in (other.name.casefold(), other.stem.casefold()):
                return f"; did you mean {other.name!r}?"
    return ""


def larger_than(limit_bytes: int) -> str:
    size = f"{limit_bytes / 2**20:g} MiB" if limit_bytes >= 2**20 else f"{limit_bytes / 2**10:g} KiB"
    return f"larger than the limit of {size}"


def check_input(path: Path, limit_bytes: int | None = None) -> None:
    """Refuse all but a regular file. A pipe can block for ever, and to open a port can reset its device."""
    try:
        status = path.stat()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}{namesake(path)}") from None
    if not stat.S_ISREG(status.st_mode):
        kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe, socket or device"
        raise ConfigError(f"{path}: not a regular file, but {kind}")
    if limit_bytes is not None and status.st_size > limit_bytes:
        raise ConfigError(f"{path}: {larger_than(limit_bytes)}")


@contextmanager
def open_input(path: Path, limit_bytes: int | None = None) -> Iterator[BinaryIO]:
    """An OSError while it is open becomes a ConfigError too."""
    check_input(path, limit_bytes)
    try:
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def read_text(path: Path, limit_bytes: int) -> str:
    with open_input(path, limit_bytes) as file, suppress(UnicodeDecodeError):
        if "\0" not in (text := file.read(limit_bytes).decode("utf-8-sig")):
            return text
    raise ConfigError(f"{path}: not UTF-8 text; save it as UTF-8")


def parse_json(content: bytes, max_values: int) -> Any:
    """Raises ValueError. The marks are counted first, which takes no memory; those in strings count too."""
    if len(content) > min(max_values, MAX_JSON_PARTS):
        if content.count(b",") > max_values:
            raise ValueError(f"holds more than the limit of {max_values:,} values")
        if content.count(b"[") + content.count(b"{") > MAX_JSON_PARTS:
            raise ValueError(f"holds more than the limit of {MAX_JSON_PARTS:,} lists and objects")
    try:
        return json.loads(content)
    except RecursionError:
        raise ValueError("nested deeper than Python's recursion limit") from None


def open_zstd(packed: IO[bytes]) -> Any:
    """As a stream, it allocates nothing on the word of a frame's header."""
    return zstandard.ZstdDecompressor().stream_reader(packed, read_size=2**14, read_across_frames=True)


def unpack(unpacked: Any, limit_bytes: int) -> bytes:
    """All that a decompressing stream gives. Raises ValueError."""
    content = io.BytesIO()
    while content.write(unpacked.read(2**18)):
        if content.tell() > limit_bytes:
            raise ValueError(f"a chunk or message is {larger_than(limit_bytes)} once unpacked")
    return content.getvalue()


def check_expansion(path: Path, packed: IO[bytes], unpacked: Any) -> None:
    """Read `unpacked`, a stream that decompresses `packed`, to its end or until it has grown too much."""
    size = 0
    while block := unpacked.read(2**20):
        if (size := size + len(block)) > max(UNPACKED_FREELY_BYTES, MAX_EXPANSION * packed.tell()):
            raise ConfigError(
                f"{path}: unpacks to more than the limit of {MAX_EXPANSION} times its size; "
                "if that is right, unpack it first"
            )
