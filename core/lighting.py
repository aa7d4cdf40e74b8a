"""The light in which an arm's simulated cameras see its table."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from .config import Config
from .errors import unknown_name

PRESETS: dict[str, dict[str, Any]] = {
    "default": {},
    "dim": {"brightness": 0.7},
    "bright": {"brightness": 1.25},
    "warm": {"tint": (1.1, 1.0, 0.85)},
    "cool": {"tint": (0.9, 1.0, 1.15)},
    "side": {"direction": (0.1, -0.8, 0.5)},
    "dark": {"brightness": 0.4},  # well outside what `random` draws
    "random": {"random": True},
}
BRIGHTNESS = (0.65, 1.3)
ELEVATION_RAD = (0.5, math.pi / 2)
TINT = 0.15  # the most by which a drawn light's red, green or blue is off

Gain = Annotated[float, Field(ge=0, le=4)]
Component = Annotated[float, Field(ge=-100, le=100)]


class Lighting(Config):
    """One distant lamp, which casts no shadows. A preset's name may stand for all of it."""

    brightness: Gain = 1.0
    direction: tuple[Component, Component, Component] = (0.25, 0.35, 0.9)  # to the lamp, in the arm's frame
    tint: tuple[Gain, Gain, Gain] = (1.0, 1.0, 1.0)  # red, green and blue
    random: bool = False  # the others are drawn from the seed

    @model_validator(mode="before")
    @classmethod
    def _expand_a_name(cls, data: Any) -> Any:
        if isinstance(data, str) and data not in PRESETS:
            raise ValueError(unknown_name("lighting", data, PRESETS))
        return PRESETS[data] if isinstance(data, str) else data

    @field_validator("direction")
    @classmethod
    def _points_somewhere(cls, direction: tuple[float, float, float]) -> tuple[float, float, float]:
        if math.hypot(*direction) < 1e-6:
            raise ValueError("it points to the lamp, so it can't be [0, 0, 0]")
        return direction

    def drawn(self, seed: int) -> Self:
        """A random one's values for this seed. It has a stream of its own, so the layout stays the same."""
        if not self.random:
            return self
        rng = np.random.default_rng([seed, *b"lighting"])
        up_rad, way_rad = rng.uniform(*ELEVATION_RAD), rng.uniform(0, math.tau)
        direction = (*math.cos(up_rad) * np.array((math.cos(way_rad), math.sin(way_rad))), math.sin(up_rad))
        return type(self)(
            brightness=round(rng.uniform(*BRIGHTNESS), 3),
            direction=np.round(direction, 3).tolist(),
            tint=rng.uniform(1 - TINT, 1 + TINT, 3).round(3).tolist(),
            random=True,
        )
