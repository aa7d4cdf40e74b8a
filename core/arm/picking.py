"""From a planner's grasps to the one that is taken, with the steps down to it and up again."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from ..errors import GoalFailed
from ..messages.arm import Contact, Held, Step
from ..messages.perception import Thing
from ..space import Block, inverse
from ..vision.naming import name_of
from . import clearance
from .grasps import TIPS_ABOVE_M, Grasp
from .reach import tool_pose
from .sieve import Sieve, Situation
from .spec import GripperSpec

UP = np.array((0.0, 0.0, 1.0))
GAPS_M = (0.012, 0.008, 0.005, 0.003)  # between each open finger and the thing; the widest that has room
FIXED_GAP_M = 0.008  # at most, since closing drags the thing this far, to the fixed jaw
WIDE_GAP_M = 0.02
NUDGES_M = (0.0, 0.005, -0.005, 0.01, -0.01)
LEAST_GAP_M = 0.002
ROOM_M, LEAST_ROOM_M = 0.005, 0.0025  # between the fingers and a neighbour
OVERS_M = (0.03, 0.02, 0.012)  # of the fingers' ends above the thing, before they come down
SLOW = 0.5


@dataclass(frozen=True)
class PickPlan:
    thing: Thing
    pose: np.ndarray  # of the tool as the fingers close
    width_m: float
    hover: Step
    descend: Step
    close: Step
    lift: Step
    reopen: Step
    withdraw: Step  # without the thing


def plan_pick(now: Situation, thing: Thing, grasps: Iterable[Grasp], misses: int = 0) -> PickPlan:
    """The best grasp that passes every filter. After a miss it is wider, and nudged sideways."""
    name, block, gripper = name_of(thing), thing.block, now.model.spec.gripper
    refuse_if_laden(now, thing, f"pick the {name}")
    sieve, fixed = Sieve(now, block.centre_m), clearance.solids(now.others(thing))
    for _, equals in groupby(sorted(grasps, key=lambda grasp: grasp.cost), lambda grasp: grasp.cost):
        roomy = []
        for grasp in equals:
            if grasp.width_m + 2 * LEAST_GAP_M > gripper.max_width_m:
                wide_mm, most_mm = grasp.width_m * 1000, gripper.max_width_m * 1000
                sieve.remove("jaw width", f"it is {wide_mm:.0f} mm wide, and the jaws open to {most_mm:.0f}")
            elif opened := _open_round(grasp, block, gripper, fixed, misses):
                roomy.append(opened)
            else:
                sieve.remove("clearance", "a neighbour leaves no room for the fingers")
        roomy.sort(key=lambda opened: (-opened.ease_m, -opened.pose[:3, 0] @ sieve.easy_across))
        for opened in roomy:
            if found := _steps(now, sieve, thing, opened):
                return found
    raise sieve.refusal(f"pick the {name}", "grasps")


def refuse_if_laden(now: Situation, thing: Thing, what: str) -> None:
    for other in now.others(thing):
        over = clearance.outside_m(thing.block, other.block.centre_m) < 0
        if over and other.block.top_m > thing.block.top_m + ROOM_M:
            raise GoalFailed(f"can't {what}: the {name_of(other)} lies on it")


def held_in(block: Block, base_from_tool: np.ndarray, gripper: GripperSpec, width_m: float) -> Held:
    """Closing moves the thing to the middle of the jaws and squares it to them, whatever the camera said."""
    base_from_block = clearance.pose_of(block)
    tool_from_block = inverse(base_from_tool) @ base_from_block
    side = int(np.argmax(np.abs(tool_from_block[0, :2])))
    normal = tool_from_block[:3, side] * np.sign(tool_from_block[0, side])
    spin = np.zeros((3, 3))
    spin[0], spin[:, 0] = normal, -normal
    spin[0, 0] = 0.0
    tool_from_block[:3, :3] = (np.eye(3) + spin + spin @ spin / (1 + normal[0])) @ tool_from_block[:3, :3]
    tool_from_block[0, 3] = sum(gripper.faces_m(width_m)) / 2
    size_m = tuple(max(0.001, min(0.5, width_m if axis == side else block.size_m[axis])) for axis in range(3))
    squeezed = block.model_copy(update={"size_m": size_m})
    return Held.of(squeezed, base_from_block @ inverse(tool_from_block))


@dataclass(frozen=True)
class _Opened:
    pose: np.ndarray
    opening_m: float
    width_m: float
    ease_m: float  # how wrong the camera may be before a finger meets something


def _open_round(
    grasp: Grasp, block: Block, gripper: GripperSpec, fixed: np.ndarray, misses: int
) -> _Opened | None:
    centred, best = tool_pose(grasp.centre_m, grasp.approach, grasp.across), None
    nudge_m = NUDGES_M[misses % len(NUDGES_M)]
    for wanted_m in (WIDE_GAP_M, *GAPS_M) if misses else GAPS_M:
        gap_m = min(wanted_m, (gripper.max_width_m - grasp.width_m) / 2)
        near_m = min(gap_m, FIXED_GAP_M) if gripper.fixed_jaw and not misses else gap_m
        opening_m, pose = min(grasp.width_m + gap_m + near_m, gripper.max_width_m), centred.copy()
        pose[:3, 3] += (nudge_m - grasp.width_m / 2 - near_m - gripper.faces_m(opening_m)[0]) * pose[:3, 0]
        if pose[2, 2] > -0.999:  # a corner of a tilted finger is lower than its middle
            lowest_m = clearance.lowest_m(clearance.fingers(gripper, pose, opening_m, 0))
            pose[2, 3] += max(0.0, block.bottom_m + min(TIPS_ABOVE_M, block.size_m[2] / 3) - lowest_m)
        room_m = clearance.room_m(clearance.fingers(gripper, pose, opening_m, OVERS_M[0]), fixed)
        ease_m = round(min(room_m, near_m), 3)
        if room_m >= LEAST_ROOM_M and (best is None or ease_m > best.ease_m):
            best = _Opened(pose, opening_m, grasp.width_m, ease_m)
        if room_m >= gap_m:
            break
    return best


def _steps(now: Situation, sieve: Sieve, thing: Thing, opened: _Opened) -> PickPlan | None:
    pose, block = opened.pose, thing.block
    rises_m = [max(0.0, block.top_m - pose[2, 3]) + over_m for over_m in OVERS_M]
    if (q := sieve.reach(pose)) is None:
        return sieve.remove("IK")
    hover = sieve.clear_of(pose, q, -pose[:3, 2], rises_m)
    lifted = hover if pose[2, 2] < -0.999 else sieve.clear_of(pose, q, UP, rises_m)
    if hover is None or lifted is None:
        return sieve.remove("IK")
    held = held_in(block, pose, now.model.spec.gripper, opened.width_m)
    contact = Contact(centre_m=block.centre_m[:2])
    near = Step(straight=True, speed=SLOW, contact=contact, ignore=close_by(now, block))
    found = PickPlan(
        thing,
        pose,
        opened.width_m,
        hover=Step(q_rad=hover.tolist(), width_m=opened.opening_m, contact=contact, precise=True),
        descend=to(near, q, precise=True),
        close=near.model_copy(update={"grip": True}),
        lift=to(near, lifted, held=held, precise=True),
        reopen=near.model_copy(update={"width_m": opened.opening_m}),
        withdraw=to(near, hover),
    )
    return found if sieve.passes((found.hover, found.descend, found.close, found.lift)) else None


def close_by(now: Situation, block: Block) -> tuple[int, ...]:
    """What the mover must not take for an obstacle: the thing, what it stands on, and a tray's hollow."""
    finger_m, ids = now.model.spec.gripper.finger_length_m, []
    for thing in now.things:
        over_m = thing.block.top_m - block.bottom_m
        low = over_m < (finger_m if thing.label == "tray" else TIPS_ABOVE_M)
        if thing.block == block or (low and clearance.outside_m(thing.block, block.centre_m) < 0.1):
            ids.append(thing.id)
    return tuple(ids)


def to(step: Step, q: np.ndarray, **changes: object) -> Step:
    return step.model_copy(update={"q_rad": tuple(q.tolist()), **changes})
