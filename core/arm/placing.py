"""Where and how to let go of what is held."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2
from ..messages.arm import Contact, Step
from ..messages.perception import Thing
from ..messages.picking import Grip
from ..space import Block, apply
from ..vision.naming import name_of
from . import clearance
from .clearance import SURFACES, TRAY_WALL_M
from .grasps import TILTS_RAD, bearing_from, leaning
from .picking import LEAST_ROOM_M, OVERS_M, ROOM_M, SLOW, UP, close_by, to
from .reach import tool_pose
from .sieve import Sieve, Situation, shifted
from .spots import refuse_off_table

DROP_M = 0.002  # it is let go just above the surface, since the arm must not press it down
RELEASE_M = 0.003  # between each finger and the thing, afterwards
COMFORT_M = 0.007  # of room, for the camera's error; twice that from a thing that it could land on
MAX_LEAN_RAD = 0.25  # of the thing as it is let go: it falls back flat from that
SPOTS_PER_SIDE = 21
MAX_TRIES = 3  # of spots, for each attitude of the hand


@dataclass(frozen=True)
class PlacePlan:
    block: Block  # where the thing will stand
    carry: tuple[Step, ...]
    release: tuple[Step, ...]


@dataclass(frozen=True)
class _Way:
    pose: np.ndarray
    block: Block
    rank: tuple[float, ...]


def plan_place(now: Situation, grip: Grip, where: Thing | Point2) -> PlacePlan:
    """On the middle of a thing, on a free spot of a mat or a tray, or at a point."""
    others = now.others(grip.thing)
    if isinstance(where, Thing):
        what, under, middle_m = f"place it on the {name_of(where)}", where, where.block.centre_m[:2]
        if where not in others:
            raise GoalFailed(f"can't {what}: that is the thing in the gripper")
    else:
        what, middle_m = f"place it at {where[0]:g}, {where[1]:g}", where
        refuse_off_table(now.table_m, where, what)
        beneath = (it for it in others if it.label in SURFACES and clearance.outside_m(it.block, where) < 0)
        under = max(beneath, key=clearance.floor_m, default=None)
    floor_m = clearance.floor_m(under) if under else now.model.spec.table_z_m
    area = where if isinstance(where, Thing) and where.label in SURFACES else None
    spots_m = _spots(area, max(grip.held.size_m[:2])) if area else np.array([middle_m])
    reach_m = (
        (math.hypot(*area.block.size_m[:2]) / 2 if area else 0) + now.model.spec.gripper.max_width_m + 0.05
    )
    near = [it for it in others if clearance.outside_m(it.block, middle_m) < reach_m]
    # What lies under the floor is the support, or a lower storey.
    fixed = (
        clearance.solids(it for it in near if it.label == "tray"),
        clearance.solids(it for it in near if it.label != "tray" and it.block.top_m > floor_m + DROP_M),
    )
    yaw_rad = under.block.yaw_rad if under else bearing_from(now.model, middle_m)
    # In a crowded tray the fingers may have to stay above the rim.
    rim_m = under.block.top_m - floor_m if under and under.label == "tray" else 0.0
    drops_m = (DROP_M, rim_m) if DROP_M < rim_m < 0.03 else (DROP_M,)
    for least_room_m in (ROOM_M - 0.001, LEAST_ROOM_M):
        sieve = Sieve(now, middle_m)
        for drop_m in drops_m:
            for attitudes in _attitudes(now, grip, middle_m, yaw_rad):
                ways: list[_Way] = []
                for pose in attitudes:
                    found = _ways(now, grip, pose, spots_m, floor_m, drop_m, fixed, area, least_room_m)
                    ways += found
                    if not found:
                        sieve.remove("clearance", "there is no room for it and the opening fingers")
                for way in sorted(ways, key=lambda way: way.rank):
                    if found := _steps(now, sieve, grip, way, under):
                        return found
    raise sieve.refusal(what, "ways")


def _spots(area: Thing, side_m: float) -> np.ndarray:
    inset_m = side_m / 2 + (TRAY_WALL_M if area.label == "tray" else 0.008)
    x_m, y_m = (np.linspace(-1, 1, SPOTS_PER_SIDE) * max(0, m / 2 - inset_m) for m in area.block.size_m[:2])
    grid_m = np.column_stack(
        (np.repeat(x_m, len(y_m)), np.tile(y_m, len(x_m)), np.zeros(len(x_m) * len(y_m)))
    )
    return apply(clearance.pose_of(area.block), grid_m)[:, :2]


def _attitudes(now: Situation, grip: Grip, at_m: Point2, yaw_rad: float) -> Iterator[list[np.ndarray]]:
    """Sets of the tool's rotations: first those that hold the thing level, and square to what is under it."""
    bearing_rad, up_in_tool = bearing_from(now.model, at_m), grip.held.placement.matrix()[:3, 2]
    # A thing that was taken with a tilted hand is level only at the turn that it was taken at.
    level_rad = bearing_rad + math.atan2(up_in_tool[1], up_in_tool[0])
    first_rad = yaw_rad if up_in_tool[2] < -0.998 else level_rad
    own_tilt_rad = math.acos(min(1.0, -up_in_tool[2]))
    for tilt_rad in sorted((*TILTS_RAD, 0.08, 0.22), key=lambda tilt_rad: abs(tilt_rad - own_tilt_rad)):
        for start_rad in (first_rad, first_rad + math.pi / 4):
            yaws_rad = (start_rad + quarter * math.pi / 2 for quarter in range(4))
            poses = (tool_pose((0, 0, 0), *leaning(bearing_rad, tilt_rad, yaw_rad)) for yaw_rad in yaws_rad)
            yield [pose for pose in poses if pose[2, :3] @ up_in_tool > math.cos(MAX_LEAN_RAD)]


def _ways(
    now: Situation,
    grip: Grip,
    attitude: np.ndarray,
    spots_m: np.ndarray,
    floor_m: float,
    drop_m: float,
    fixed: tuple[np.ndarray, np.ndarray],  # walls, and loose things
    area: Thing | None,
    least_room_m: float,
) -> list[_Way]:
    """The best spots at which the thing, and the fingers as they open and leave, touch nothing else."""
    gripper, size_m = now.model.spec.gripper, grip.held.size_m
    thing_pose = attitude @ grip.held.placement.matrix()
    thing, opened = clearance.box(thing_pose, size_m), _aside(now, attitude)
    fingers = clearance.fingers(gripper, opened, _opening_m(now, grip), OVERS_M[0])
    z_m = floor_m + drop_m - clearance.lowest_m([thing, *fingers])
    shifts_m = np.column_stack((spots_m - thing_pose[:2, 3], np.full(len(spots_m), z_m)))
    yaw_rad, tall_m = math.atan2(thing_pose[1, 0], thing_pose[0, 0]), size_m[2]
    column = Block(
        centre_m=(*thing_pose[:2, 3], floor_m + 0.05 - z_m), size_m=(*size_m[:2], 0.1), yaw_rad=yaw_rad
    )
    movers = [clearance.box(clearance.pose_of(column), column.size_m), *fingers]
    to_walls_m, to_things_m = (clearance.rooms_m(movers, solids, shifts_m) for solids in fixed)
    rooms_m = np.minimum(to_walls_m, to_things_m)
    # A mat's middle is the safest. A tray is filled from its corners, which leaves room for more.
    out_m = np.hypot(*(spots_m - spots_m.mean(axis=0)).T)
    if area and area.label == "tray":
        local_m = (spots_m - area.block.centre_m[:2]) @ clearance.pose_of(area.block)[:2, :2]
        out_m = -np.abs(local_m).min(axis=1) - out_m / 10
    lacks_m = np.maximum(0, COMFORT_M - rooms_m) + np.maximum(0, 2 * COMFORT_M - to_things_m) / 2
    lacks_m, ways = np.where(rooms_m < least_room_m, 1, lacks_m.round(3)), []
    for spot in np.lexsort((out_m, lacks_m))[:MAX_TRIES]:
        if rooms_m[spot] >= least_room_m:
            pose = attitude.copy()
            pose[:3, 3] = shifts_m[spot]
            block = Block(centre_m=(*spots_m[spot], floor_m + tall_m / 2), size_m=size_m, yaw_rad=yaw_rad)
            # Unturned, the camera's error at the pick cancels its error at the target.
            turn_rad = abs(math.remainder(yaw_rad - grip.thing.block.yaw_rad, math.tau)) if grip.thing else 0
            rank = (len(ways), float(lacks_m[spot]), round(out_m[spot], 2), turn_rad)
            ways.append(_Way(pose, block, rank))
    return ways


def _opening_m(now: Situation, grip: Grip) -> float:
    return min(grip.width_m + 2 * RELEASE_M, now.model.spec.gripper.max_width_m)


def _aside(now: Situation, pose: np.ndarray) -> np.ndarray:
    """A fixed jaw leaves the thing only if the hand moves."""
    return shifted(pose, -RELEASE_M * now.model.spec.gripper.fixed_jaw * pose[:3, 0])


def _steps(now: Situation, sieve: Sieve, grip: Grip, way: _Way, under: Thing | None) -> PlacePlan | None:
    pose, block, aside = way.pose, way.block, _aside(now, way.pose)
    rises_m = [max(0.0, block.top_m - pose[2, 3]) + over_m for over_m in OVERS_M]
    if (q := sieve.reach(pose)) is None:
        return sieve.remove("IK")
    hover, freed = sieve.clear_of(pose, q, UP, rises_m), sieve.reach(aside, q)
    left = sieve.clear_of(aside, q, -pose[:3, 2], rises_m)
    if hover is None or freed is None or left is None:
        return sieve.remove("IK")
    own = (grip.thing.id,) if grip.thing else ()
    contact, ignore = Contact(centre_m=block.centre_m[:2]), (*own, *([under.id] if under else ()))
    near = Step(straight=True, speed=SLOW, contact=contact, ignore=tuple({*ignore, *close_by(now, block)}))
    carry = (
        Step(q_rad=hover.tolist(), contact=contact, held=grip.held, ignore=own),
        to(near, q, held=grip.held, precise=True),
    )
    release = (
        Step(width_m=_opening_m(now, grip), contact=contact, ignore=near.ignore),
        *([to(near, freed)] if now.model.spec.gripper.fixed_jaw else ()),
        to(near, left, precise=True),
    )
    return PlacePlan(block, carry, release) if sieve.passes((*carry, *release)) else None
