"""What the gripper's own readings say about what it holds."""

import math

import numpy as np

from ..messages.arm import Held, JointState
from ..messages.picking import Grip
from ..space import Block, Placement, apply
from .clearance import SURFACES, floor_m, outside_m
from .picking import held_in
from .sieve import Situation

SLIP_M = 0.004
OPENED_M = 0.002
LEAST_WIDTH_M = 0.003
LEAST_LOAD = 0.3


def is_squeezing(joints: JointState) -> bool:
    return joints.grip_load > LEAST_LOAD and LEAST_WIDTH_M < joints.width_m <= 0.5


def is_lost(grip: Grip, joints: JointState | Situation) -> bool:
    """The fingers have opened, or have closed on where it was."""
    return not max(grip.width_m - SLIP_M, grip.width_m / 2) < joints.width_m < grip.width_m + OPENED_M


def set_down(now: Situation, grip: Grip) -> Block:
    """Where a thing stands once the fingers have opened round it."""
    pose, size_m = now.model.chain.fk(now.q) @ grip.held.placement.matrix(), grip.held.size_m
    x_m, y_m, z_m = pose[:3, 3].tolist()
    floors_m = [floor_m(it) for it in now.others(grip.thing) if outside_m(it.block, (x_m, y_m)) < 0]
    bottom_m = max((m for m in floors_m if m < z_m), default=now.model.spec.table_z_m)
    yaw_rad = math.atan2(pose[1, 0], pose[0, 0])
    return Block(centre_m=(x_m, y_m, bottom_m + size_m[2] / 2), size_m=size_m, yaw_rad=yaw_rad)


def adopted(now: Situation) -> Grip:
    """After a `close` by hand: the thing between the fingers, or else a cube as wide as their gap."""
    gripper, pose, width_m = now.model.spec.gripper, now.model.chain.fk(now.q), now.width_m
    middle_m = sum(gripper.faces_m(width_m)) / 2
    ends_m = apply(pose, np.array((middle_m, 0, 0))).tolist()
    for thing in now.others():
        level = thing.block.bottom_m - SLIP_M < ends_m[2] < thing.block.top_m
        if level and thing.label not in SURFACES and outside_m(thing.block, ends_m) < SLIP_M:
            return Grip(thing=thing, held=held_in(thing.block, pose, gripper, width_m), width_m=width_m)
    held = Held(
        size_m=(width_m, width_m, width_m),
        placement=Placement(xyz_m=(middle_m, 0, 0), rpy_rad=(math.pi, 0, 0)),
    )
    return Grip(thing=None, held=held, width_m=width_m)
