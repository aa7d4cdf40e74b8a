"""The picture that answers a request to show the table."""

import math
from functools import partial

import numpy as np

from ..arm.detours import ring_m
from ..arm.grasps import bearing_from, pivot_m
from ..arm.model import ArmModel
from ..messages.pictures import Jaws, Sight, TablePicture
from .jpeg import to_jpeg
from .table_grid import draw_close_up, draw_table
from .view import View


def show_table(view: View, arm: ArmModel, jaws: Jaws | None, assumed_height_m: float | None) -> TablePicture:
    workspace, gripper = arm.spec.safety.workspace, arm.spec.gripper
    if jaws:
        image, plan = draw_close_up(view, jaws, (gripper.finger_thickness_m, gripper.finger_width_m))
    else:
        area_m = np.array((workspace.low_m[:2], workspace.high_m[:2]))
        image, plan = draw_table(view, area_m, partial(within_reach, arm))
    sight = Sight(
        eye_m=view.eye_m.tolist(),
        level_m=jaws.centre_m[2] if jaws else view.table_z_m,
        has_depth=view.has_depth,
        assumed_height_m=assumed_height_m,
    )
    jpeg = to_jpeg(image, max(image.shape))
    return TablePicture(jpeg=jpeg, sight=sight, low_m=plan.low_m, high_m=plan.high_m)


def within_reach(arm: ArmModel, points_m: np.ndarray) -> np.ndarray:
    """Where the fingers can point straight down. A tilted hand gets a little further."""
    (inner_m, outer_m), home = ring_m(arm), np.array(arm.spec.home_rad, float)
    offsets = (points_m - pivot_m(arm)) @ (1, 1j)
    sense = arm.chain.jacobian(home)[5, 0]
    ahead_rad = bearing_from(arm, arm.chain.fk(home)[:3, 3]) - sense * home[0]
    first_rad = sense * (np.remainder(np.angle(offsets) - ahead_rad + math.pi, math.tau) - math.pi)
    turns = (arm.chain.lower[0] <= first_rad) & (first_rad <= arm.chain.upper[0])
    return turns & (inner_m <= np.abs(offsets)) & (np.abs(offsets) <= outer_m)
