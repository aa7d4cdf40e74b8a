"""One demonstration: its streams as they were captured, and the steps that line them up."""

import io
from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from PIL import Image
from pydantic import Field

from ..config import Config
from ..errors import ConfigError
from ..messages.sensors import Intrinsics

Source = Literal["leader", "gamepad", "hand", "expert"]


class Facts(Config):
    robot: str
    joints: tuple[str, ...]  # their names. A posture is their values, and then the fingers' width.
    max_width_m: float
    instruction: Annotated[str, Field(min_length=1, max_length=1000)]
    demonstrator: Annotated[str, Field(min_length=1, max_length=100)]
    source: Source
    success: bool
    rate_hz: Annotated[float, Field(ge=1, le=50)]  # of the steps
    simulated: bool
    seed: int | None = None  # of a scenario's layout


@dataclass(frozen=True)
class Track:
    stamps_s: np.ndarray  # from the episode's beginning
    postures: np.ndarray

    def at(self, times_s: np.ndarray) -> np.ndarray:
        return np.column_stack([np.interp(times_s, self.stamps_s, column) for column in self.postures.T])


@dataclass(frozen=True)
class Footage:
    stamps_s: np.ndarray  # of the exposures
    jpegs: tuple[bytes, ...]
    depth_pngs: tuple[bytes, ...] | None  # 16 bits, in millimetres, with 0 for unknown
    intrinsics: Intrinsics

    @property
    def size_px(self) -> tuple[int, int]:
        return Image.open(io.BytesIO(self.jpegs[0])).size

    def nearest(self, times_s: np.ndarray) -> np.ndarray:
        """The index of a frame for each time."""
        return np.searchsorted((self.stamps_s[1:] + self.stamps_s[:-1]) / 2, times_s)

    def rgb(self, frame: int) -> np.ndarray:
        bgr = cv2.imdecode(np.frombuffer(self.jpegs[frame], np.uint8), cv2.IMREAD_COLOR)
        if bgr is None:
            raise ConfigError(f"frame {frame} is damaged; `zenrig demos check` names its episode")
        return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


@dataclass(frozen=True)
class Steps:
    times_s: np.ndarray
    states: np.ndarray  # the measured posture at each step
    actions: np.ndarray  # the setpoint one step later, so where the demonstrator sent the arm from there
    frames: dict[str, np.ndarray]  # for each camera, the index of the frame that is nearest in time


@dataclass(frozen=True)
class Episode:
    facts: Facts
    states: Track
    actions: Track
    cameras: dict[str, Footage]

    def steps(self) -> Steps:
        """At `rate_hz`, over the time that all the streams share."""
        streams = [self.states, self.actions, *self.cameras.values()]
        first_s = max(stream.stamps_s[0] for stream in streams)
        last_s = min(stream.stamps_s[-1] for stream in streams)
        period_s = 1 / self.facts.rate_hz
        times_s = first_s + period_s * np.arange(int((last_s - first_s) / period_s + 1e-6) + 1)
        frames = {name: footage.nearest(times_s) for name, footage in self.cameras.items()}
        return Steps(times_s, self.states.at(times_s), self.actions.at(times_s + period_s), frames)
