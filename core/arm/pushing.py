"""One stroke of a push: the closed fingers, flat against a side of the thing, move along a straight line."""

import math
from collections.abc import Iterator

import numpy as np

from ..geometry import Point2
from ..messages.arm import Contact, Step
from ..messages.perception import Thing
from ..space import Block, pose_from
from ..vision.naming import name_of
from . import clearance
from .grasps import TILTS_RAD, TIPS_ABOVE_M, bearing_from, leaning
from .reach import tool_pose
from .picking import LEAST_ROOM_M, OVERS_M, SLOW, UP, close_by, to
from .sieve import Sieve, Situation

MAX_SLANT_RAD = 0.45  # between the stroke and the side's normal; friction keeps the thing on the fingers
MAX_STROKE_M = 0.08
LEAST_GAIN_M = 0.002
RUN_UP_M, BACK_OFF_M = 0.012, 0.005
BESIDE_M = 0.008
SPEED = 0.25


def goal_of(thing: Thing, where: Thing | Point2) -> Point2:
    """A point itself, the middle of a mat, or the near side of anything else."""
    if not isinstance(where, Thing):
        return where
    if where.label == "mat":
        return where.block.centre_m[:2]
    start_m, end_m = np.array(thing.block.centre_m[:2]), np.array(where.block.centre_m[:2])
    gap_m = math.hypot(*thing.block.size_m[:2]) / 2 + BESIDE_M
    line_m = (start_m + share * (end_m - start_m) for share in np.linspace(1, 0, 200))
    x_m, y_m = next((at_m for at_m in line_m if clearance.outside_m(where.block, at_m) >= gap_m), start_m)
    return float(x_m), float(y_m)


def plan_stroke(now: Situation, thing: Thing, goal_m: Point2) -> tuple[Step, ...]:
    """The stroke that brings the thing nearest to the goal, and moves nothing else."""
    block, gripper = thing.block, now.model.spec.gripper
    sieve, fixed = Sieve(now, block.centre_m), clearance.solids(now.others(thing))
    z_m = block.bottom_m + min(TIPS_ABOVE_M, block.size_m[2] / 2)
    for normal_rad, depth_m, way, length_m in _strokes(thing, goal_m):
        shifts_m = np.linspace(0, length_m, 17)[1:, None] * way
        body = clearance.box(clearance.pose_of(block), block.size_m)
        least_m = min(
            LEAST_ROOM_M, clearance.room_m([body], fixed)
        )  # it may leave a neighbour that it touches
        if clearance.rooms_m([body], fixed, shifts_m).min() < least_m:
            sieve.remove("clearance", "something stands in its way")
            continue
        # The line of the push goes through the thing's middle, so that it does not turn.
        square = way @ (math.cos(normal_rad), math.sin(normal_rad), 0)
        touch_m = np.array((*block.centre_m[:2], z_m)) - way * depth_m / 2 / square
        for pose in _hands(now, sieve, touch_m, normal_rad):
            pose[:3, 3] -= RUN_UP_M * way
            fingers = clearance.fingers(gripper, pose, 0.0, OVERS_M[0])
            run_m = np.linspace(0, length_m + RUN_UP_M, 17)[:, None] * way
            if clearance.rooms_m(fingers, fixed, run_m).min() < LEAST_ROOM_M:
                sieve.remove("clearance", "there is no room for the fingers behind it")
            elif steps := _steps(now, sieve, block, pose, way, length_m + RUN_UP_M):
                return steps
    raise sieve.refusal(f"push the {name_of(thing)} towards {goal_m[0]:.3f}, {goal_m[1]:.3f}", "strokes")


def _strokes(thing: Thing, goal_m: Point2) -> list[tuple[float, float, np.ndarray, float]]:
    """The heading of the side's normal, the thing's depth along it, the way and the length. The best is first."""
    block = thing.block
    x_m, y_m = goal_m[0] - block.centre_m[0], goal_m[1] - block.centre_m[1]
    heading_rad, distance_m = math.atan2(y_m, x_m), math.hypot(x_m, y_m)
    yaw_rad, strokes = heading_rad if thing.label == "cylinder" else block.yaw_rad, []
    for side in range(4):
        normal_rad = yaw_rad + side * math.pi / 2
        off_rad = math.remainder(heading_rad - normal_rad, math.tau)
        for slant_rad in dict.fromkeys((max(-MAX_SLANT_RAD, min(MAX_SLANT_RAD, off_rad)), 0.0)):
            way = np.array((math.cos(normal_rad + slant_rad), math.sin(normal_rad + slant_rad), 0))
            whole_m = min(MAX_STROKE_M, way @ (x_m, y_m, 0))
            for length_m in (whole_m, whole_m / 2):
                gain_m = distance_m - math.dist((x_m, y_m), length_m * way[:2])
                if length_m > 0 and gain_m > LEAST_GAIN_M:
                    strokes.append((-gain_m, (normal_rad, block.size_m[side % 2], way, length_m)))
    return [stroke for _, stroke in sorted(strokes, key=lambda ranked: ranked[0])]


def _hands(now: Situation, sieve: Sieve, touch_m: np.ndarray, normal_rad: float) -> Iterator[np.ndarray]:
    """Poses at which a flat side of the closed fingers touches that point."""
    gripper, bearing_rad = now.model.spec.gripper, bearing_from(now.model, touch_m)
    normal = pose_from(rpy_rad=(0, 0, normal_rad))[:3, 0]
    for tilt_rad in TILTS_RAD[:3]:
        poses = []
        for quarter in range(4):
            # Pushing with the fingers' edges does not bear on the gripper's own play.
            half_m = gripper.finger_width_m / 2 if quarter % 2 else gripper.finger_thickness_m
            axes = leaning(bearing_rad, tilt_rad, normal_rad + quarter * math.pi / 2)
            pose = tool_pose(touch_m - half_m * normal, *axes)
            poses.append(((quarter % 2 == 0, -pose[:3, 0] @ sieve.easy_across), pose))
        yield from (pose for _, pose in sorted(poses, key=lambda ranked: ranked[0]))


def _steps(
    now: Situation, sieve: Sieve, block: Block, pose: np.ndarray, way: np.ndarray, length_m: float
) -> tuple[Step, ...] | None:
    rises_m = [block.top_m - pose[2, 3] + over_m for over_m in OVERS_M]
    if (start := sieve.reach(pose)) is None:
        return sieve.remove("IK")
    backed = pose.copy()
    backed[:3, 3] += (length_m - BACK_OFF_M) * way
    hover, end = sieve.reach_from(pose, start, UP, rises_m), sieve.reach_from(pose, start, way, [length_m])
    back, left = sieve.reach(backed, start), sieve.reach_from(backed, start, UP, rises_m)
    if hover is None or end is None or back is None or left is None:
        return sieve.remove("IK")
    contact = Contact(centre_m=(pose[:2, 3] + length_m / 2 * way[:2]).tolist(), radius_m=0.15)
    mats = (thing.id for thing in now.things if thing.label == "mat")
    near = Step(straight=True, speed=SLOW, contact=contact, ignore=tuple({*close_by(now, block), *mats}))
    steps = (
        Step(q_rad=hover.tolist(), width_m=0.0, contact=contact),
        to(near, start, precise=True),
        to(near, end, speed=SPEED, precise=True),
        to(near, back),
        to(near, left),
    )
    return steps if sieve.passes(steps) else None
