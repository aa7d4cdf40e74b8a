"""One stroke of a push. The fingers stand side by side a little apart, so the thing can't turn off them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2
from ..messages.arm import Contact, Step
from ..messages.perception import Thing
from ..space import Block
from ..vision.naming import name_of
from . import clearance
from .detours import next_stops_m, ring_m
from .grasps import TILTS_RAD, TIPS_ABOVE_M, bearing_from, leaning, pivot_m
from .picking import LEAST_ROOM_M, OVERS_M, SLOW, UP, close_by, refuse_if_laden, to
from .reach import tool_pose
from .sieve import Sieve, Situation, shifted

FORK_SHARE = 0.4  # of the thing's width, between the fingers
RUN_UP_M, BACK_OFF_M = 0.01, 0.006
BESIDE_M, WANDER_M = 0.012, 0.005
MAX_TRIES = 24
SPEED = 0.35


@dataclass(frozen=True)
class Stroke:
    steps: tuple[Step, ...]
    swept: Block  # round the thing's whole way


def goal_of(thing: Thing, where: Thing | Point2) -> Point2:
    """A point itself, the middle of a mat, or the near side of anything else."""
    if not isinstance(where, Thing):
        return where
    if where.label == "mat":
        return where.block.centre_m[:2]
    start_m, end_m = np.array(thing.block.centre_m[:2]), np.array(where.block.centre_m[:2])
    gap_m = math.hypot(*thing.block.size_m[:2]) / 2 + BESIDE_M
    line_m = np.linspace(end_m, start_m, 200).tolist()
    x_m, y_m = next((at_m for at_m in line_m if clearance.outside_m(where.block, at_m) >= gap_m), line_m[-1])
    return x_m, y_m


def plan_stroke(now: Situation, thing: Thing, goal_m: Point2) -> Stroke:
    """The first stroke of the cheapest way to the goal that passes every filter, and moves nothing else."""
    block, gripper, others = thing.block, now.model.spec.gripper, now.others(thing)
    what = f"push the {name_of(thing)} to {goal_m[0]:.3f}, {goal_m[1]:.3f}"
    obstacles = [other.block for other in others if other.label != "mat"]
    refuse_if_laden(now, thing, what)
    if block.bottom_m > now.model.spec.table_z_m + 0.01:
        raise GoalFailed(f"can't {what}: it does not stand on the table")
    inner_m, outer_m = ring_m(now.model)
    if not inner_m < math.dist(goal_m, pivot_m(now.model)) < outer_m + min(block.size_m[:2]) / 2:
        raise GoalFailed(f"can't {what}: that is out of reach")
    if any(clearance.outside_m(other, goal_m) < min(block.size_m[:2]) / 2 for other in obstacles):
        raise GoalFailed(f"can't {what}: something stands there")
    sieve, fixed = Sieve(now, block.centre_m), clearance.solids(others)
    body = [clearance.box(clearance.pose_of(block), block.size_m)]
    least_m = min(WANDER_M, clearance.room_m(body, fixed) - 1e-6)  # it may leave a neighbour that it touches
    fork_m = min(FORK_SHARE * min(block.size_m[:2]), gripper.max_width_m)
    for stop_m in next_stops_m(now.model, block, goal_m, obstacles)[:MAX_TRIES]:
        line_m = np.append(stop_m - block.centre_m[:2], 0)
        length_m, heading_rad = math.hypot(*line_m), math.atan2(line_m[1], line_m[0])
        if clearance.rooms_m(body, fixed, np.linspace(0, line_m, 17)[1:]).min() < least_m:
            sieve.remove("clearance", "something stands in its way")
            continue
        # The fingers come down clear of its corner, and end against the side that it turns to them.
        shares = np.abs((math.cos(heading_rad - block.yaw_rad), math.sin(heading_rad - block.yaw_rad)))
        before_m = float(shares @ block.size_m[:2]) / 2 + RUN_UP_M
        travel_m, way = before_m + length_m - block.size_m[int(shares.argmax())] / 2, line_m / length_m
        face_m = (
            *block.centre_m[:2],
            block.bottom_m + min(TIPS_ABOVE_M, block.size_m[2] / 2),
        ) - before_m * way
        for pose in _hands(now, sieve, face_m - gripper.finger_width_m / 2 * way, heading_rad, fork_m):
            fingers = clearance.fingers(gripper, pose, fork_m, OVERS_M[0])
            if clearance.rooms_m(fingers, fixed, np.linspace(0, travel_m * way, 17)).min() < LEAST_ROOM_M:
                sieve.remove("clearance", "there is no room for the fingers behind it")
            elif steps := _steps(now, sieve, block, pose, fork_m, way, travel_m):
                size_m = (length_m + block.size_m[0], *block.size_m[1:])
                centre_m = (block.centre_m + line_m / 2).tolist()
                return Stroke(steps, Block(centre_m=centre_m, size_m=size_m, yaw_rad=heading_rad))
    raise sieve.refusal(what, "strokes")


def _hands(
    now: Situation, sieve: Sieve, middle_m: np.ndarray, heading_rad: float, fork_m: float
) -> Iterator[np.ndarray]:
    """Poses with that point between the fingers' ends, and the fingers across the heading."""
    bearing_rad, aside_m = bearing_from(now.model, middle_m), sum(now.model.spec.gripper.faces_m(fork_m)) / 2
    for tilt_rad in TILTS_RAD[:3]:
        turns_rad = (heading_rad + math.pi / 2, heading_rad - math.pi / 2)
        poses = [tool_pose(middle_m, *leaning(bearing_rad, tilt_rad, yaw_rad)) for yaw_rad in turns_rad]
        for pose in sorted(poses, key=lambda pose: -pose[:3, 0] @ sieve.easy_across):
            pose[:3, 3] -= aside_m * pose[:3, 0]
            yield pose


def _steps(
    now: Situation,
    sieve: Sieve,
    block: Block,
    pose: np.ndarray,
    fork_m: float,
    way: np.ndarray,
    travel_m: float,
) -> tuple[Step, ...] | None:
    rises_m = [block.top_m - pose[2, 3] + over_m for over_m in OVERS_M]
    backed = shifted(pose, (travel_m - BACK_OFF_M) * way)
    start = sieve.reach(pose)
    if start is None or (end := sieve.reach(shifted(pose, travel_m * way), start)) is None:
        return sieve.remove("IK")
    hover, back = sieve.clear_of(pose, start, UP, rises_m), sieve.reach(backed, end)
    left = sieve.clear_of(backed, end, UP, rises_m)
    if hover is None or back is None or left is None:
        return sieve.remove("IK")
    contact = Contact(centre_m=(pose[:2, 3] + travel_m / 2 * way[:2]).tolist(), radius_m=0.18)
    mats = (thing.id for thing in now.things if thing.label == "mat")
    near = Step(straight=True, speed=SLOW, contact=contact, ignore=(*close_by(now, block), *mats)[:256])
    steps = (
        Step(q_rad=hover.tolist(), width_m=fork_m, contact=contact),
        to(near, start, precise=True),
        to(near, end, speed=SPEED, precise=True),
        to(near, back),
        to(near, left),
    )
    return steps if sieve.passes(steps) else None
