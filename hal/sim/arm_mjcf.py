"""An arm, its table and the items on it, as a MuJoCo model."""

import math
from itertools import product
from pathlib import Path
from typing import Annotated
from xml.etree.ElementTree import Element, SubElement, tostring

import numpy as np
from pydantic import Field

from ...core.arm.model import FRAME, FROM, RADIUS, TO, ArmModel
from ...core.arm.spec import SLIDE_M_PER_RAD, GripperSpec
from ...core.arm.urdf_file import parse_robot
from ...core.config import Config
from ...core.furniture import map_from_arm, resting_pose
from ...core.table import CHAMFER_M, Item
from .room import Room, Slab

STEP_S = 0.005
GRIP_GIVE_M = 0.002  # the error at which the gripper uses all its force
TABLE_FRICTION = 0.4


class Servos(Config):
    """A position servo is a spring and a damper: it trails a moving setpoint, and sags under a load."""

    lag_s: Annotated[float, Field(ge=0.02, le=0.2)] = 0.04
    full_torque_rad: Annotated[float, Field(ge=0.01, le=1)] = 0.06  # the error at which it gives all it has
    backlash_rad: Annotated[float, Field(ge=0, le=0.1)] = 0.005  # from one flank to the other
    gravity_share: Annotated[float, Field(ge=0, le=1)] = 0.0  # of the arm's weight that is fed forward
    density_kgpm3: Annotated[float, Field(ge=50, le=8000)] = 650.0  # of the links' capsules


def describe(arm: ArmModel, items: tuple[Item, ...], servos: Servos, room: Room | None = None) -> str:
    """The MJCF. Its joints are the arm's, then the fingers', then the loose items', and so are its servos.

    In a room the plane is the floor, and the arm's foot is the first mocap body.
    """
    root = Element("mujoco")
    _add(root, "compiler", angle="radian")
    option = _add(root, "option", timestep=STEP_S, integrator="implicitfast", cone="elliptic", impratio=10)
    _add(option, "flag", sleep="enable")
    _add(
        _add(root, "default"), "geom", friction=TABLE_FRICTION, solref=(0.01, 1), solimp=(0.99, 0.999, 0.001)
    )
    world, actuators = _add(root, "worldbody"), _add(root, "actuator")
    table = _add(world, "body", name="table", pos=(0, 0, 0 if room else arm.spec.table_z_m))
    _add(table, "geom", type="plane", size=(0, 0, 1))
    foot = _add(world, "body", name="link 0", mocap=str(bool(room)).lower())
    if room:
        _placed(foot, map_from_arm(room.start, room.mount))
        _add_slabs(table, room.furniture())
        _add_slabs(foot, [room.deck()])
    hand = _add_links(foot, actuators, arm, servos)
    _add_fingers(root, hand, actuators, arm.spec.gripper)
    for index, item in enumerate(items):
        _add_item(
            root,
            world,
            f"item {index}",
            item,
            resting_pose(item, room.tables if room else {}, arm.spec.table_z_m),
        )
    return tostring(root, encoding="unicode")


def moving_fingers(gripper: GripperSpec) -> int:
    return 0 if not gripper.max_width_m else 1 if gripper.fixed_jaw else 2


def _add_slabs(body: Element, slabs: list[Slab]) -> None:
    for pose, half_m in slabs:
        _placed(_add(body, "geom", type="box", size=half_m), pose)


def _add_links(foot: Element, actuators: Element, arm: ArmModel, servos: Servos) -> Element:
    bodies = [foot]
    for index, (joint, torque) in enumerate(zip(arm.linkage.joints, _torques(arm, servos), strict=True), 1):
        name, variable = f"link {index}", joint.variable
        body = _add(bodies[-1], "body", name=name, gravcomp=servos.gravity_share)
        bodies.append(_placed(body, joint.previous_from_joint))
        stiffness = torque / servos.full_torque_rad / (SLIDE_M_PER_RAD if joint.slides else 1)
        # The geared rotor's inertia keeps a light link's servo well damped.
        rotor = stiffness * servos.lag_s**2 / 5
        kind = "slide" if joint.slides else "hinge"
        added = _add(body, "joint", name=name, type=kind, axis=joint.axis, armature=rotor)
        if joint.multiplier and math.isfinite(variable.upper - variable.lower):
            ends = joint.multiplier * np.array((variable.lower, variable.upper)) + joint.offset
            added.set("range", _text(np.sort(ends)))
        _add_servo(actuators, name, torque, stiffness, stiffness * servos.lag_s)
    bodies.append(_placed(_add(bodies[-1], "body", name="tool"), arm.linkage.last_from_tip))
    for capsule in arm.capsules:
        if math.dist(capsule[FROM], capsule[TO]) > 1e-4:
            shape = {"type": "capsule", "fromto": capsule[FROM.start : TO.stop]}
        else:
            shape = {"type": "sphere", "pos": capsule[FROM]}
        radius_m = max(capsule[RADIUS], 0.001)
        _add(bodies[int(capsule[FRAME])], "geom", size=radius_m, density=servos.density_kgpm3, **shape)
    return bodies[-1]


def _torques(arm: ArmModel, servos: Servos) -> list[float]:
    """Each joint's `effort`. One without can lift thrice what lies beyond it, stretched out."""
    joints = parse_robot(Path(arm.spec.urdf), arm.urdf).all("joint")
    limits = {joint.text("name"): joint.child("limit") for joint in joints}
    torques = []
    for frame, joint in enumerate(arm.linkage.joints, 1):
        beyond = arm.capsules[arm.capsules[:, FRAME] >= frame]
        lengths_m = np.linalg.norm(beyond[:, TO] - beyond[:, FROM], axis=1) + 2 * beyond[:, RADIUS]
        weight_n = 9.81 * (0.3 + servos.density_kgpm3 * math.pi * beyond[:, RADIUS] ** 2 @ lengths_m)
        enough = 3 * weight_n * (1 if joint.slides else lengths_m.sum() / 2)
        effort = limits[joint.variable.name].numbers("effort", "0", math.inf)[0]
        torques.append(effort if 0 < effort < 1e4 else enough)
    return torques


def _add_fingers(root: Element, hand: Element, actuators: Element, gripper: GripperSpec) -> None:
    """The first finger's joint is how far it has opened. A second that moves is geared to it."""
    half_m = np.array((gripper.finger_thickness_m, gripper.finger_width_m, gripper.finger_length_m)) / 2
    share = 1.0 if gripper.fixed_jaw else 0.5
    stiffness = gripper.max_force_n / GRIP_GIVE_M
    for index, side in enumerate((1, -1)):
        body = _add(hand, "body", name=f"finger {index}", pos=(side * half_m[0], 0, -half_m[2]))
        _add(body, "geom", name=f"finger {index}", type="box", size=half_m, density=600)
        if index < moving_fingers(gripper):
            drag = 0.4 * gripper.max_force_n / max(gripper.speed_mps, 0.05)
            settings = {"axis": (side, 0, 0), "armature": stiffness * (1.5 * STEP_S) ** 2, "damping": drag}
            _add(body, "joint", name=f"finger {index}", type="slide", **settings)
    if moving_fingers(gripper) == 2:
        gears = _add(root, "equality")
        _add(gears, "joint", joint1="finger 0", joint2="finger 1", solref=(0.01, 1), solimp=(0.99, 0.999))
    if moving_fingers(gripper):
        _add_servo(actuators, "finger 0", gripper.max_force_n, stiffness * share, 0, gear=1 / share)


def _add_servo(
    actuators: Element, joint: str, most: float, stiffness: float, damping: float, gear: float = 1
) -> None:
    """Its state is the spring's rest position, and its input is how fast that moves."""
    law = {"gainprm": stiffness, "biastype": "affine", "biasprm": (0, -stiffness, -damping)}
    _add(actuators, "general", joint=joint, gear=gear, dyntype="integrator", forcerange=(-most, most), **law)


def _add_item(root: Element, world: Element, name: str, item: Item, pose: np.ndarray) -> None:
    body = _add(world, "body", name=name, mocap=str(item.fixed).lower())
    _placed(body, pose)
    if item.shape == "mat":
        return
    if not item.fixed:
        _add(body, "freejoint")
    for index, (middle_m, half_m) in enumerate(item.parts()):
        part = f"{name}.{index}"
        kind, size_m = ("cylinder", half_m[1:]) if item.shape == "cylinder" else ("box", half_m)
        shape = {"type": kind, "size": size_m}
        if item.shape == "plug" and index:
            _add(_add(root, "asset"), "mesh", name=part, vertex=_chamfered(half_m))
            shape = {"type": "mesh", "mesh": part}
        _add(body, "geom", name=part, pos=middle_m, density=item.density_kgpm3, **shape)
        if not item.fixed:
            friction = (item.friction, item.friction, 0.004, 0.0005, 0.0005)  # a soft pad resists twisting
            for finger in ("finger 0", "finger 1"):
                pad = {"condim": 4, "friction": friction, "solref": (0.01, 1), "solimp": (0.99, 0.999, 0.001)}
                _add(_add(root, "contact"), "pair", geom1=finger, geom2=part, **pad)


def _chamfered(half_m: np.ndarray) -> np.ndarray:
    """The corners of a box whose lower edges are cut off."""
    x_m, y_m, z_m = half_m
    rings_m = ((x_m, y_m, z_m), (x_m, y_m, CHAMFER_M - z_m), (x_m - CHAMFER_M, y_m - CHAMFER_M, -z_m))
    return np.array(
        [np.multiply(ring_m, signs) for ring_m in rings_m for signs in product((-1, 1), (-1, 1), (1,))]
    )


def _placed(body: Element, parent_from_body: np.ndarray) -> Element:
    body.set("pos", _text(parent_from_body[:3, 3]))
    body.set("xyaxes", _text(parent_from_body[:3, :2].T))
    return body


def _add(parent: Element, tag: str, **attributes: object) -> Element:
    return SubElement(parent, tag, {key: _text(value) for key, value in attributes.items()})


def _text(value: object) -> str:
    return " ".join(map(str, np.ravel(np.array(value)).tolist()))
