"""Writing a LeRobotDataset of version 3.0 (docs/datasets.md)."""

import json
import math
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ...core.demos.episode import Facts
from ...core.errors import ConfigError
from ...hal.drivers import so101_file
from .export import Written
from .export_takes import Take, Takes
from .lerobot_files import CHUNKED, MAX_DEPTH_MM, Limits, Tables, Videos
from .lerobot_stats import Histogram, stats_of

USUAL_JAW_TRAVEL_RAD = math.radians(131)  # two real followers' calibrations have 130° and 132°
EPISODES_IN_A_GROUP = 100
POSTURES = ("action", "observation.state")
COUNTERS = ("frame_index", "episode_index", "index", "task_index")
DEPTH_NOTE = "LeRobot's policies take every video for a colour input: to train one, export without --depth."
CARD = """\
---
task_categories:
- robotics
tags:
- LeRobot
configs:
- config_name: default
  data_files: data/*/*.parquet
---

Demonstrations recorded with zenrig, as a LeRobotDataset of version 3.0.

`observation.state` is the measured posture, and `action` is the absolute setpoint one step later.
Units: {units}.
"""


@dataclass(frozen=True)
class _Units:
    robot_type: str
    words: str
    convert: Callable[[np.ndarray], np.ndarray]


def write_lerobot(
    takes: Takes, folder: Path, calibration: Path | None = None, limits: Limits | None = None
) -> Written:
    facts, limits = takes.facts, limits or Limits()
    if facts.rate_hz % 1:
        raise ConfigError(
            f"LeRobot needs a whole number of steps a second, not {facts.rate_hz}; add --rate-hz"
        )
    units, names = _units_of(facts, calibration), [f"{name}.pos" for name in (*facts.joints, "gripper")]
    with ExitStack() as files:
        dataset = _Dataset(folder, takes, units, limits, files)
        for take in takes:
            dataset.add(take)
        dataset.write_episodes()

    features = {key: {"dtype": "float32", "names": names, "shape": [len(names)]} for key in POSTURES}
    features |= {key: film.videos.feature() for key, film in dataset.films.items()}
    features["timestamp"] = {"dtype": "float32", "shape": [1], "names": None}
    features |= {key: {"dtype": "int64", "shape": [1], "names": None} for key in COUNTERS}
    ends = np.cumsum([len(names) for names in takes.splits.values()])
    info = {
        "codebase_version": "v3.0",
        "robot_type": units.robot_type,
        "total_episodes": len(takes),
        "total_frames": dataset.steps,
        "total_tasks": len(dataset.tasks),
        **asdict(limits),
        "fps": int(facts.rate_hz),
        "splits": {
            split: f"{end - len(held)}:{end}"
            for (split, held), end in zip(takes.splits.items(), ends, strict=True)
        },
        "data_path": f"data/{CHUNKED}.parquet",
        "video_path": f"videos/{{video_key}}/{CHUNKED}.mp4" if dataset.films else None,
        "features": features,
    }
    stats = {key: stats_of(dataset.data.column(key)) for key in (*POSTURES, "timestamp", *COUNTERS)}
    stats |= {key: film.histogram.stats() for key, film in dataset.films.items()}
    for name, document in (("info", info), ("stats", stats)):
        (folder / "meta" / f"{name}.json").write_text(json.dumps(document, indent=4), "utf-8")
    _write_tasks(folder / "meta" / "tasks.parquet", list(dataset.tasks))
    (folder / "README.md").write_text(CARD.format(units=units.words), "utf-8")

    notes = [DEPTH_NOTE] if any(film.depth for film in dataset.films.values()) else []
    if len(takes.splits) > 1:
        notes.append(
            "LeRobot trains on all episodes, whatever their split: to hold some out, add --split train."
        )
    return Written(dataset.steps, names, units.words, notes)


def _units_of(facts: Facts, calibration: Path | None) -> _Units:
    """LeRobot has no units of its own: each robot's class chooses. Only the SO-101's are known here."""
    if facts.joints != so101_file.NAMES[:-1]:
        if calibration:
            raise ConfigError(f"--calibration is for an SO-101, but {facts.robot} has other joints")
        return _Units(facts.robot, "radians, and the fingers' width in metres", lambda postures: postures)
    travel_rad = (
        so101_file.Calibration.read(calibration).joints[-1].travel_rad
        if calibration
        else USUAL_JAW_TRAVEL_RAD
    )

    def convert(postures: np.ndarray) -> np.ndarray:
        jaws_rad = np.array([so101_file.jaw_rad(max(width_m, 0)) for width_m in postures[:, -1]])
        return np.column_stack([np.degrees(postures[:, :-1]), (100 * jaws_rad / travel_rad).clip(0, 100)])

    words = f"degrees, and the gripper in percent of its {math.degrees(travel_rad):.0f}° of travel"
    return _Units("so101_follower", words, convert)


@dataclass
class _Film:
    camera: str
    depth: bool
    videos: Videos

    def __post_init__(self) -> None:
        self.histogram = self._empty_histogram()

    def _empty_histogram(self) -> Histogram:
        return Histogram(1, MAX_DEPTH_MM + 1, 1.0) if self.depth else Histogram(3, 256, 1 / 255)

    def add(self, take: Take) -> tuple[dict[str, Any], Histogram]:
        pictures, own = take.decoded(self.camera, self.depth), self._empty_histogram()
        if self.depth:
            pictures = (np.minimum(picture, MAX_DEPTH_MM) for picture in pictures)
        place = self.videos.add(own.counting(pictures), len(take.steps.times_s))
        self.histogram.add(own)
        return place, own


class _Dataset:
    """The open files, which `files` closes."""

    def __init__(self, folder: Path, takes: Takes, units: _Units, limits: Limits, files: ExitStack) -> None:
        self._units, self._fps = units, int(takes.facts.rate_hz)
        self.data = files.enter_context(closing(Tables(folder / "data", limits)))
        self._episodes = files.enter_context(closing(Tables(folder / "meta" / "episodes", limits)))
        self.films: dict[str, _Film] = {}
        for name, camera in takes.cameras.items():
            for depth in (False, True) if camera.depth else (False,):
                if (key := f"observation.images.{name}{'_depth' * depth}") in self.films:
                    raise ConfigError(f"{key} would name both a camera and another's depth; omit --depth")
                videos = Videos(folder / "videos" / key, limits, camera[:2], self._fps, depth)
                self.films[key] = _Film(name, depth, files.enter_context(closing(videos)))
        self.tasks: dict[str, int] = {}
        self.steps = self._count = 0
        self._rows: list[dict[str, Any]] = []

    def add(self, take: Take) -> None:
        instruction, frames = take.episode.facts.instruction, np.arange(len(take.steps.times_s))
        columns = {
            "action": self._units.convert(take.steps.actions).astype(np.float32),
            "observation.state": self._units.convert(take.steps.states).astype(np.float32),
            "timestamp": (frames / self._fps).astype(np.float32),
            "frame_index": frames,
            "episode_index": np.full_like(frames, self._count),
            "index": self.steps + frames,
            "task_index": np.full_like(frames, self.tasks.setdefault(instruction, len(self.tasks))),
        }
        row = {"episode_index": self._count, "tasks": [instruction], "length": len(frames)}
        row |= _under("data", self.data.add(pa.table({key: _arrow(rows) for key, rows in columns.items()})))
        row |= {"dataset_from_index": self.steps, "dataset_to_index": self.steps + len(frames)}
        stats = {key: stats_of(rows.reshape(len(frames), -1)) for key, rows in columns.items()}
        for key, film in self.films.items():
            place, histogram = film.add(take)
            row |= _under(f"videos/{key}", place)
            stats[key] = histogram.stats()
        for key, values in stats.items():
            row |= _under(f"stats/{key}", values)
        self._rows.append(row | take.metadata())
        self._count, self.steps = self._count + 1, self.steps + len(frames)
        if len(self._rows) == EPISODES_IN_A_GROUP:
            self.write_episodes()

    def write_episodes(self) -> None:
        if self._rows:
            self._episodes.add(pa.Table.from_pylist(self._rows), own_place_under="meta/episodes")
        self._rows = []


def _under(prefix: str, values: dict[str, Any]) -> dict[str, Any]:
    return {f"{prefix}/{key}": value for key, value in values.items()}


def _arrow(rows: np.ndarray) -> pa.Array:
    return (
        pa.array(rows) if rows.ndim == 1 else pa.FixedSizeListArray.from_arrays(rows.ravel(), rows.shape[1])
    )


def _write_tasks(path: Path, instructions: list[str]) -> None:
    """LeRobot takes the sentence from the index of a pandas frame, which this metadata declares."""
    index = "__index_level_0__"
    columns = [
        {"name": "task_index", "field_name": "task_index", "pandas_type": "int64", "numpy_type": "int64"},
        {"name": None, "field_name": index, "pandas_type": "unicode", "numpy_type": "object"},
    ]
    pandas = {"index_columns": [index], "columns": [column | {"metadata": None} for column in columns]}
    table = pa.table({"task_index": np.arange(len(instructions)), index: instructions})
    pq.write_table(table.replace_schema_metadata({"pandas": json.dumps(pandas)}), path)
