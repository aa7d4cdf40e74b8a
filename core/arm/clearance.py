"""How much room the fingers have among things, before there are joint values to check."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from ..kernels.arm_gaps import CENTRE, HALVES, RADIUS, SOLID_COLUMNS
from ..kernels.box_gaps import least_gaps
from ..messages.perception import Thing
from ..space import Block, pose_from
from .spec import GripperSpec

TRAY_WALL_M, TRAY_FLOOR_M = 0.005, 0.004  # a camera's box does not tell
SURFACES = ("mat", "tray")

Box = np.ndarray  # a row, as the kernel takes it


def box(pose: np.ndarray, size_m: Sequence[float], at_m: Sequence[float] = (0, 0, 0)) -> Box:
    """A box along the axes of `pose`, with its centre at `at_m` in that frame."""
    halves_m = [side_m / 2 for side_m in size_m]
    rest = (*halves_m, 0, math.hypot(*halves_m), 0, 0)
    return np.concatenate((pose[:3, :3].T.ravel(), pose[:3, 3] + pose[:3, :3] @ at_m, rest))


def pose_of(block: Block) -> np.ndarray:
    return pose_from(block.centre_m, (0, 0, block.yaw_rad))


def fingers(gripper: GripperSpec, base_from_tool: np.ndarray, width_m: float, back_m: float) -> list[Box]:
    """The room that the two fingers take on their way in from `back_m` behind this pose."""
    thick_m, long_m = gripper.finger_thickness_m, gripper.finger_length_m + back_m
    low_m, high_m = gripper.faces_m(width_m)
    return [
        box(base_from_tool, (thick_m, gripper.finger_width_m, long_m), (x_m, 0, -long_m / 2))
        for x_m in (low_m - thick_m / 2, high_m + thick_m / 2)
    ]


def lowest_m(boxes: Iterable[Box]) -> float:
    return min(float(row[CENTRE + 2] - row[HALVES:RADIUS] @ np.abs(row[2:CENTRE:3])) for row in boxes)


def solids(things: Iterable[Thing]) -> np.ndarray:
    """What fingers can bump into: a tray's four walls, no mat, and all of anything else."""
    rows: list[Box] = []
    for thing in things:
        pose, (x_m, y_m, z_m) = pose_of(thing.block), thing.block.size_m
        if thing.label == "tray":
            for side in (-0.5, 0.5):
                rows.append(box(pose, (TRAY_WALL_M, y_m, z_m), (side * (x_m - TRAY_WALL_M), 0, 0)))
                rows.append(box(pose, (x_m, TRAY_WALL_M, z_m), (0, side * (y_m - TRAY_WALL_M), 0)))
        elif thing.label != "mat":
            rows.append(box(pose, thing.block.size_m))
    return np.array(rows).reshape(-1, SOLID_COLUMNS)


def rooms_m(movers: Sequence[Box], fixed: np.ndarray, shifts_m: np.ndarray) -> np.ndarray:
    """How far the movers stay from what is fixed, for each shift of them. Negative: they overlap."""
    gaps_m, shifts_m = (
        np.empty(len(shifts_m)),
        np.ascontiguousarray(shifts_m, float).reshape(len(shifts_m), 3),
    )
    least_gaps(np.reshape(movers, (-1, SOLID_COLUMNS)), shifts_m, fixed.reshape(-1, SOLID_COLUMNS), gaps_m)
    return gaps_m


def room_m(movers: Sequence[Box], fixed: np.ndarray) -> float:
    return float(rooms_m(movers, fixed, np.zeros((1, 3)))[0])


def outside_m(block: Block, point_m: Sequence[float]) -> float:
    """How far a point of the table lies outside the block's outline. Negative: inside."""
    x_m, y_m = point_m[0] - block.centre_m[0], point_m[1] - block.centre_m[1]
    cosine, sine = math.cos(block.yaw_rad), math.sin(block.yaw_rad)
    along_m, aside_m = cosine * x_m + sine * y_m, cosine * y_m - sine * x_m
    return max(abs(along_m) - block.size_m[0] / 2, abs(aside_m) - block.size_m[1] / 2)


def floor_m(thing: Thing) -> float:
    """The height at which something rests on it, or in it."""
    return thing.block.bottom_m + TRAY_FLOOR_M if thing.label == "tray" else thing.block.top_m
