"""Printed targets, and the goals that calibrate a camera with them."""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry import NonNegative, Real
from .message import Array, Count, Message, Origin, Record, Text
from .perception import CameraCalibration, Word
from .sensors import Intrinsics

Squares = Annotated[int, Field(ge=4, le=20)]
Kind = Literal["apriltag", "aruco", "charuco", "chessboard"]


class Target(Record):
    """Its frame has the origin in the middle of the print, x to the right, y up and z out of the face."""

    kind: Kind
    side_m: Annotated[float, Field(ge=0.005, le=0.5)]  # of a tag's black square, or of a board's squares
    columns: Squares = 7  # of a board's squares
    rows: Squares = 6
    id: Annotated[int, Field(ge=0, lt=250)] | None = None  # of a tag; None: the largest in view

    @property
    def is_tag(self) -> bool:
        return self.kind in ("apriltag", "aruco")

    @model_validator(mode="after")
    def _has_a_top(self) -> Self:
        if self.kind == "chessboard" and self.columns == self.rows:
            raise ValueError("a square chessboard looks the same after a quarter turn; add a row")
        return self


class TargetWanted(Message):
    """Where the target should be now. In the simulator, this puts it there and takes it away."""

    target: Target | None = None
    on: Literal["tool", "table"] = "tool"


class View(Record):
    """A target's corners, and where one image has them."""

    points_m: Annotated[np.ndarray, Array("float64", (None, 3), 1200)]
    pixels: Annotated[np.ndarray, Array("float64", (None, 2), 800)]
    symmetric: bool = False  # the target may as well be upside down


class Sample(Record):
    """A view, and the arm as it stood."""

    view: View
    base_from_tool: Annotated[np.ndarray, Array("float64", (4, 4))]
    jacobian: Annotated[np.ndarray, Array("float64", (6, None), 96)] | None = None


class TakeSample(Record):
    camera: Word | None = None  # None: the robot's only one
    target: Target | None = None  # None: the usual one for the camera's mount
    on_table: bool = False  # even for a fixed camera


class Sampled(Record):
    camera: Word
    on_wrist: bool
    sample: Sample | None  # None: the target is not in view
    base_from_tool: Annotated[np.ndarray, Array("float64", (4, 4))]
    intrinsics: Intrinsics  # the calibrated ones, or else the driver's
    has_depth: bool
    size_px: tuple[Count, Count]
    calibration: CameraCalibration  # the one in use; its mount is the robot file's if there is no other
    table_z_m: Real


class Quality(Record):
    """Errors are those of poses or points that were left out of the fit, each in turn."""

    used: Count
    dropped: Annotated[tuple[Count, ...], Field(max_length=1000)] = ()  # outliers, counted from 1
    error_px: NonNegative | None = None  # RMS
    error_m: NonNegative | None = None  # RMS
    worst_m: NonNegative | None = None
    notes: Annotated[tuple[Text, ...], Field(max_length=16)] = ()


class Finding(Record):
    calibration: CameraCalibration
    quality: Quality


class Calibrate(Record):
    """Move through poses that the robot chooses, and keep what they give."""

    camera: Word | None = None  # None: each in turn
    target: Target | None = None
    verify: bool = False  # only measure the error of the calibration in use
    origin: Origin = "program"


class Amend(Record):
    """Keep a finding for a camera, go back to its previous one, or only list them."""

    action: Literal["keep", "restore", "list"] = "list"
    camera: Word | None = None
    finding: Finding | None = None


class Findings(Record):
    cameras: dict[Word, Finding] = Field(default_factory=dict, max_length=16)
