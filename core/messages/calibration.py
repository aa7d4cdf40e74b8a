"""Printed targets, and the goals that calibrate a camera with them."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from .message import Message, Record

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
