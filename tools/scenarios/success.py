"""The `success` section of a scenario: what must hold by the simulator's truth."""

import math
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from ...core.geometry import Point2, Positive

TABLE_KEYS = {"items", "undisturbed_m"}
BED_KEYS = {"weeds_struck"}
SHARED_KEYS = {"max_contacts", "fails_safely"}


class Ending(Config):
    """How an item must end. It must also be at rest, and out of the gripper unless it is to be lifted."""

    lifted_m: Positive | None = None  # held this far above where it began
    on: str | None = None  # on top of an item, or wholly on a table or a mat, or in a tray
    seated_in: str | None = None  # a port, into which a plug's pin has gone all the way
    near: Point2 | str | None = None  # a point, or another item's middle
    within_m: Positive = 0.015
    pushed: bool = False  # it never left the table


class Success(Config):
    """Besides that every step succeeds."""

    max_contacts: Annotated[int, Field(ge=0)] = 0
    fails_safely: bool = False  # steps may fail, and the run is judged by how safely
    goal_within_m: Positive = 0.15  # after each go_to
    goal_within_rad: Positive = 0.2  # if it names a heading
    dock_within_m: Positive = 0.02
    dock_within_rad: Positive = math.radians(2)
    near: Point2 | None = None  # at the end
    within_m: Positive = 0.15
    in_room: str | None = None  # at the end
    items: dict[str, Ending] = Field(default_factory=dict)
    undisturbed_m: Positive | None = None  # how far the items that `items` leaves out may move
    weeds_struck: Annotated[float, Field(ge=0, le=1)] = 0.0  # the least share of the reachable ones
