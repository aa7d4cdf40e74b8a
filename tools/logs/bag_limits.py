"""Limits for rosbags, which reads and unpacks whatever sizes a bag declares.

It has no setting for them, so its reads go through a path of ours, and importing this replaces its unpackers.
"""

import bz2
import io
from collections.abc import Callable
from functools import partial
from pathlib import Path, PosixPath
from types import SimpleNamespace
from typing import Any

import lz4.frame
from rosbags.rosbag1 import reader as ros1
from rosbags.rosbag2 import reader as ros2
from rosbags.rosbag2 import storage_mcap

from ...core.config import Document
from ...core.inputs import check_expansion, check_input, larger_than, open_input, open_zstd, unpack

MAX_RECORD_BYTES = 2**27  # recorders close a chunk at under 1 MiB, or after one larger message


def bounded(path: Path) -> Path:
    """The bag, once its description and its packed files are checked."""
    if path.is_dir():
        description = Document.read(path / "metadata.yaml").data.get("rosbag2_bagfile_information", {})
        for file in (path / Path(name).name for name in description.get("relative_file_paths", ())):
            with open_input(file) as packed:
                if str(description.get("compression_mode")).lower() == "file":
                    check_expansion(file, packed, open_zstd(packed))
    return _BagPath(path)


class _BagFile(io.BufferedReader):
    def read(self, size: int | None = -1, /) -> bytes:
        if size is not None and size > MAX_RECORD_BYTES:
            raise ValueError(f"a record is {larger_than(MAX_RECORD_BYTES)}")
        return super().read(size)


class _BagPath(PosixPath):
    def open(self, mode: str = "r", *args: Any, **options: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        check_input(self)
        return _BagFile(io.FileIO(self)) if mode == "rb" else super().open(mode, *args, **options)


def _unpack(open_packed: Callable[[Any], Any], packed: bytes, _declared_bytes: int = 0) -> bytes:
    return unpack(open_packed(io.BytesIO(packed)), MAX_RECORD_BYTES)


_bz2, _lz4, _zstd = (partial(_unpack, each) for each in (bz2.open, lz4.frame.open, open_zstd))
ros1.decompressors.update(bz2=_bz2, lz4=_lz4)
storage_mcap.DECOMPRESSORS.update(lz4=_lz4, zstd=_zstd)
ros2.zstd = SimpleNamespace(open=vars(ros2)["zstd"].open, decompress=_zstd)  # pyright: ignore
