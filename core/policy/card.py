"""What a policy sees and what its actions mean. A trained model carries this with it."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from ..config import Config
from ..errors import ConfigError
from ..messages.perception import Pixels, Word

CARD_KEY = "zenrig.policy"  # of the card's JSON, in an ONNX file's metadata


class Card(Config):
    version: Literal[1] = 1
    cameras: Annotated[tuple[Word, ...], Field(min_length=1, max_length=8)]
    image_px: tuple[Pixels, Pixels]  # width and height
    rate_hz: Annotated[float, Field(gt=0, le=50)]  # of the actions in a chunk
    # joints: values for the joints, then the fingers' width in metres.
    # tool_delta: OpenVLA's. The tool's shift in metres and turn in radians, then the opening from 0 to 1.
    actions: Literal["joints", "tool_delta"] = "joints"
    joints: tuple[str, ...] = ()  # of the arm that it was trained on
    instructions: tuple[str, ...] = ()  # those that it was trained on
    reads_text: bool = True  # False: it knows only those
    start: tuple[float, ...] | None = None  # the posture in which the demonstrations began, on average
    duration_s: Annotated[float, Field(ge=0)] | None = None  # of the longest of them
    demonstrations: int = 0
    seeds: tuple[int, ...] = ()  # of their simulated layouts, which an evaluation must leave out

    def instruction_for(self, asked: str | None) -> str:
        """As it was trained, whatever the case and the full stop. None means the only one that it knows."""
        known = ", ".join(map(repr, self.instructions))
        if not (asked or "").strip():
            if len(self.instructions) == 1:
                return self.instructions[0]
            if self.instructions or self.reads_text:
                raise ConfigError("this policy needs an instruction" + (known and f"; it knows {known}"))
        for instruction in self.instructions:
            if _plain(instruction) == _plain(asked or ""):
                return instruction
        if self.instructions and not self.reads_text:
            raise ConfigError(f"this policy was not trained on {asked!r:.100}; it knows {known}")
        return asked or ""


def _plain(text: str) -> list[str]:
    return text.casefold().strip(" .!").split()


@dataclass(frozen=True)
class Observation:
    images: np.ndarray  # camera, row, column, and RGB as uint8; in the card's order and size
    state: np.ndarray  # the measured joints, then the fingers' width in metres
    instruction: str


def fitted(rgb: np.ndarray, image_px: tuple[int, int]) -> np.ndarray:
    """The one way in which a picture is sized, for training and for acting."""
    import cv2  # every client reads cards, and should not wait for OpenCV

    return cv2.resize(rgb, image_px, interpolation=cv2.INTER_AREA)
