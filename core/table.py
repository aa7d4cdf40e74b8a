"""What stands on the simulator's table. Brains never read it."""

from typing import Literal

from .config import Config
from .geometry import Pose2
from .space import Extent


class Item(Config):
    name: str
    shape: Literal["box", "cylinder", "tray", "mat"] = "box"  # trays and mats are fixed to the table
    colour: str
    size_m: tuple[Extent, Extent, Extent] = (0.03, 0.03, 0.03)
    pose: Pose2 | None = None  # on the table, in the arm's base frame; None: drawn from the seed
