"""The parts of a table that an arm can use: what it reaches from above, and where there is room."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2
from ..messages.arm import Contact
from ..messages.perception import Thing
from .clearance import outside_m
from .collision import Checker
from .model import ArmModel
from .reach import solve

HEIGHTS_M = (0.01, 0.06)  # of the tool: at a grasp, and above it
SPARE_RAD = 0.05  # beyond the gate's joint margin
EDGE_M = 0.03  # the least between a table's edge and the point at which something is put
INSIDE_M, WELL_INSIDE_M = 0.05, 0.075  # the least for a spot that the robot chooses, and all that it wants
ROOM_M, AMPLE_M = 0.05, 0.08  # the same, from other things
STEP_M = 0.015


def reaches_from_above(arm: ArmModel, x_m: float, y_m: float) -> bool:
    spec, chain = arm.spec, arm.chain
    checker = Checker(arm, width_m=spec.gripper.max_width_m, contact=Contact(centre_m=(x_m, y_m)))
    seed, margin_rad = np.array(spec.home_rad), spec.safety.joint_margin_rad + SPARE_RAD
    seed[0] = 0.0 if chain.lower[0] < 0 < chain.upper[0] else seed[0]  # home is usually turned aside
    for up_m in HEIGHTS_M:
        q = solve(arm, (x_m, y_m, spec.table_z_m + up_m), (0, 0, -1), seed=seed)
        if q is None or np.minimum(q - chain.lower, chain.upper - q).min() < margin_rad or checker.breach(q):
            return False
    return True


def inside_m(outline_m: Sequence[Point2], point_m: Sequence[float]) -> float:
    """How far a point lies inside an outline. Negative: outside."""
    return cv2.pointPolygonTest(np.array(outline_m, np.float32), (point_m[0], point_m[1]), measureDist=True)


def refuse_off_table(table_m: Sequence[Point2], point_m: Sequence[float], what: str) -> None:
    """A table with no outline has no edge within reach."""
    if table_m and inside_m(table_m, point_m) < EDGE_M:
        raise GoalFailed(f"can't {what}: that is off the table, or within {EDGE_M:g} m of its edge")


def free_spots(arm: ArmModel, table_m: Sequence[Point2], things: Sequence[Thing]) -> Iterator[Point2]:
    """Within reach, and clear of the table's edge and of the things. The best come first."""
    if len(table_m) < 3:
        return
    workspace, ranked = arm.spec.safety.workspace, []
    low_m = np.maximum(np.min(table_m, axis=0) + INSIDE_M, workspace.low_m[:2])
    high_m = np.minimum(np.max(table_m, axis=0) - INSIDE_M, workspace.high_m[:2])
    xs_m, ys_m = (
        np.arange(low, high, STEP_M).round(3).tolist() for low, high in zip(low_m, high_m, strict=True)
    )
    for spot_m in ((x_m, y_m) for x_m in xs_m for y_m in ys_m):
        edge_m = inside_m(table_m, spot_m)
        room_m = min((outside_m(thing.block, spot_m) for thing in things), default=AMPLE_M)
        if edge_m >= INSIDE_M and room_m >= ROOM_M:
            lack_m = max(0, WELL_INSIDE_M - edge_m) + max(0, AMPLE_M - room_m)
            ranked.append((lack_m + np.hypot(*spot_m) / 4, spot_m))
    given: list[Point2] = []
    for _, spot_m in sorted(ranked):
        apart = all(np.hypot(*np.subtract(spot_m, other_m)) > 2 * STEP_M for other_m in given)
        if apart and reaches_from_above(arm, *spot_m):
            given.append(spot_m)
            yield spot_m
