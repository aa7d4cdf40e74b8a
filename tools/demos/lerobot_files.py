"""LeRobot's series of files. Each file holds whole episodes, and the next begins when it is full."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.errors import ConfigError

CHUNKED = "chunk-{chunk_index:03d}/file-{file_index:03d}"
MAX_DEPTH_MM = 4095  # 12 bits
# LeRobot compares a frame's time as float32, to within 0.1 ms. Past 1024 s its steps are coarser than that.
MAX_VIDEO_S = 1024.0


@dataclass(frozen=True)
class Limits:
    """As `info.json` names them, with LeRobot's defaults."""

    chunks_size: int = 1000  # files in one folder
    data_files_size_in_mb: float = 100
    video_files_size_in_mb: float = 200


class _Series(ABC):
    def __init__(self, folder: Path, suffix: str, chunks_size: int, size_mb: float) -> None:
        self._folder, self._suffix, self._chunks_size, self._size_mb = folder, suffix, chunks_size, size_mb
        self.paths: list[Path] = []

    def _place(self, begin_anew: bool = False) -> dict[str, Any]:
        """Where the next episode goes."""
        written = sum(path.stat().st_size for path in self.paths[-1:] if path.exists())  # an encoder lags
        full = not self.paths or begin_anew or written >= self._size_mb * 2**20
        chunk, file = divmod(len(self.paths) - (not full), self._chunks_size)
        place = {"chunk_index": chunk, "file_index": file}
        if full:
            self.close()
            self.paths.append(path := self._folder / (CHUNKED.format(**place) + self._suffix))
            path.parent.mkdir(parents=True, exist_ok=True)
        return place

    @abstractmethod
    def close(self) -> None: ...


class Tables(_Series):
    def __init__(self, folder: Path, limits: Limits) -> None:
        super().__init__(folder, ".parquet", limits.chunks_size, limits.data_files_size_in_mb)
        self._writer: pq.ParquetWriter | None = None

    def add(self, table: pa.Table, own_place_under: str = "") -> dict[str, Any]:
        """As one row group. Returns its place, which the table of episodes also holds in its own rows."""
        place = self._place()
        for key, index in place.items() if own_place_under else ():
            table = table.append_column(f"{own_place_under}/{key}", pa.array([index] * len(table)))
        self._writer = self._writer or pq.ParquetWriter(self.paths[-1], table.schema)
        self._writer.write_table(table)
        return place

    def column(self, name: str) -> np.ndarray:
        """Of all the closed files, with a row for each step."""
        column = pa.concat_arrays(
            [pq.ParquetFile(path).read([name]).column(0).combine_chunks() for path in self.paths]
        )
        values = column.flatten() if pa.types.is_fixed_size_list(column.type) else column
        return values.to_numpy().reshape(len(column), -1)

    def close(self) -> None:
        if self._writer:
            self._writer.close()
        self._writer = None


class Videos(_Series):
    """With LeRobot's own codecs, and its key frame in every two, since training reads frames at random."""

    def __init__(self, folder: Path, limits: Limits, size_px: tuple[int, int], fps: int, depth: bool) -> None:
        super().__init__(folder, ".mp4", limits.chunks_size, limits.video_files_size_in_mb)
        if min(size_px) < 16:
            raise ConfigError(f"{folder.name}: a video's frames must be 16 pixels or more each way")
        self._size_px, self._fps, self._depth = size_px, fps, depth
        self._container: Any = None
        self._count = 0  # of the frames in the open file

    def feature(self) -> dict[str, Any]:
        (width, height), channels = self._size_px, 1 if self._depth else 3
        info = {
            "video.height": height,
            "video.width": width,
            "video.codec": "hevc" if self._depth else "av1",
            "video.pix_fmt": "gray12le" if self._depth else "yuv420p",
            "video.is_depth_map": self._depth,
            "video.fps": self._fps,
            "video.channels": channels,
            "has_audio": False,
        }
        if self._depth:  # a linear scale on which a code is a millimetre, and 0 stays unknown
            info |= {"is_depth_map": True, "depth_unit": "mm", "video.use_log": False, "video.shift": 0.0}
            info |= {"video.depth_min": 0.0, "video.depth_max": MAX_DEPTH_MM / 1000}
        shape = {"shape": [height, width, channels], "names": ["height", "width", "channels"]}
        return {"dtype": "video", **shape, "info": info}

    def add(self, pictures: Iterable[np.ndarray], count: int) -> dict[str, Any]:
        """Returns the episode's place and times."""
        place = self._place(begin_anew=(self._count + count) / self._fps > MAX_VIDEO_S)
        self._container = self._container or self._open()
        stream, first = self._container.streams.video[0], self._count
        for picture in pictures:
            frame = av.VideoFrame.from_ndarray(picture, format="gray12le" if self._depth else "rgb24")
            frame.pts, self._count = self._count, self._count + 1
            self._container.mux(stream.encode(frame))
        return place | {"from_timestamp": first / self._fps, "to_timestamp": self._count / self._fps}

    def _open(self) -> Any:
        os.environ.setdefault("SVT_LOG", "1")  # errors only; the encoder writes to the terminal by itself
        if self._depth:
            # In an open group of pictures, a reader that seeks to a key frame misses the frame before it.
            codec, options = "libx265", {"x265-params": "lossless=1:open-gop=0:bframes=0:log-level=error"}
            options["preset"] = "ultrafast"
        else:
            codec, options = "libsvtav1", {"crf": "22", "preset": "10"}
        container = av.open(self.paths[-1], "w")
        (width, height), pixels = self._size_px, self.feature()["info"]["video.pix_fmt"]
        context = container.add_stream(codec, self._fps, options | {"g": "2"}).codec_context
        context.width, context.height, context.pix_fmt = width, height, pixels
        return container

    def close(self) -> None:
        container, self._container, self._count = self._container, None, 0
        if container:
            with container:
                container.mux(container.streams.video[0].encode())
