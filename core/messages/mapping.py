"""The map while it is being made."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ..geometry import Pose2
from ..nav.grid import FREE, OCCUPIED, UNKNOWN, Grid
from .message import Array, Message

MAX_SIDE = 10_000

Side = Annotated[int, Field(ge=1, le=MAX_SIDE)]


class MapUpdate(Message):
    """The whole map so far. Its cells, row by row, travel as runs of (value, length)."""

    resolution_m: Annotated[float, Field(ge=0.001, le=10)]
    map_from_grid: Pose2
    rows: Side
    columns: Side
    runs: Annotated[np.ndarray, Array("int32", (None, 2))]
    places: dict[str, Pose2] = Field(default_factory=dict, max_length=1000)  # named since the stack started

    @model_validator(mode="after")
    def _fills_the_grid(self) -> Self:
        values, lengths = self.runs.T
        if (lengths < 1).any() or lengths.sum(dtype=np.int64) != self.rows * self.columns:
            raise ValueError("the runs' lengths must be positive, and add up to rows × columns")
        if not ((values == FREE) | (values == OCCUPIED) | (values == UNKNOWN)).all():
            raise ValueError(f"a cell is {FREE} (free), {OCCUPIED} (occupied) or {UNKNOWN} (unknown)")
        return self

    @classmethod
    def of(cls, grid: Grid, places: dict[str, Pose2]) -> Self:
        cells = grid.cells.ravel()
        starts = np.flatnonzero(np.concatenate(([True], cells[1:] != cells[:-1])))
        return cls(
            resolution_m=grid.resolution_m,
            map_from_grid=grid.map_from_grid,
            rows=grid.cells.shape[0],
            columns=grid.cells.shape[1],
            runs=np.column_stack((cells[starts], np.diff(starts, append=cells.size))),
            places=places,
        )

    def grid(self) -> Grid:
        cells = np.repeat(self.runs[:, 0].astype(np.int8), self.runs[:, 1])
        return Grid(cells.reshape(self.rows, self.columns), self.resolution_m, self.map_from_grid)
