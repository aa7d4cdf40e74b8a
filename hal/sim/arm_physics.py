"""The arm's physics: MuJoCo, driven the way that hobby servos drive a joint."""

import math
from collections.abc import Sequence
from itertools import combinations
from typing import Any, cast

import mujoco
import numpy as np

from ...core.arm.model import ArmModel
from ...core.arm.spec import SLIDE_M_PER_RAD
from ...core.geometry import Pose2
from ...core.messages.message import Record
from ...core.messages.simulation import SimArm
from ...core.table import Item
from .arm_mjcf import STEP_S, Servos, describe, moving_fingers
from .room import Room

mj = cast(Any, mujoco)  # it has no type stubs

MAX_STEPS = 20  # at a time; after a longer pause the world runs late
STICTION_RAD = 0.02  # the travel over which the gears let go of the weight that they held
GRIP_LEAD_M = 0.006  # how far the gripper's setpoint may run ahead of the fingers
AWAY = Pose2(-20.0, 0.0, 0.0)


class State(Record):
    """Enough to go on from, at rest."""

    qpos: list[float]
    act: list[float]
    propped: list[float]
    target_rad: tuple[float, ...]
    target_width_m: float
    powered: bool
    contacts: int


class ArmPhysics:
    unsaved = ("model", "data", "also_saved")

    def __init__(
        self, arm: ArmModel, items: tuple[Item, ...], servos: Servos, room: Room | None = None
    ) -> None:
        self._arm, self._items, joints = arm, items, arm.linkage.joints
        variables, self._count = arm.linkage.variables, len(joints)
        self._variable = np.array([variables.index(joint.variable) for joint in joints])
        self._multiplier, self._offset = np.array([(joint.multiplier, joint.offset) for joint in joints]).T
        self._leader = np.unique(self._variable, return_index=True)[1]  # the first joint of each variable
        radians = np.where([joint.slides for joint in joints], SLIDE_M_PER_RAD, 1)
        self._play, self._stiction = servos.backlash_rad / 2 * radians, STICTION_RAD * radians
        self._gear = moving_fingers(arm.spec.gripper)
        self.target_rad, self.target_width_m = arm.spec.home_rad, arm.spec.gripper.max_width_m
        self._goal = self._joints(self.target_rad)
        self.powered, self.contacts, self._last_contact = False, 0, ""
        self._touching: set[tuple[int, int]] = set()
        self._owed_s = 0.0
        self._build(describe(arm, items, servos, room))
        model, data, count = self.model, self.data, self._count
        self._most = model.actuator_forcerange[:count, 1].copy()
        weight = (data.qfrc_bias - data.qfrc_passive)[:count]
        # What friction in the gears holds of the arm's weight, as a shift of each servo's setpoint.
        self._propped = weight / model.actuator_gainprm[:count, 0] + np.sign(weight.round(6)) * self._play
        data.act[:count] = self._goal + weight / model.actuator_gainprm[:count, 0]
        data.act[count:] = self.target_width_m
        self._forward()

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        chain = self._arm.chain
        held_rad = np.minimum(np.maximum(q_rad, chain.lower), chain.upper)
        goal = self._joints(held_rad)
        self._propped *= np.exp(np.abs(goal - self._goal) / -self._stiction)
        self._goal, self.target_rad, self.powered = goal, tuple(held_rad.tolist()), True
        self.target_width_m = min(max(width_m, 0.0), self._arm.spec.gripper.max_width_m)

    def advance(self, duration_s: float) -> None:
        self._owed_s = min(self._owed_s + duration_s, MAX_STEPS * STEP_S)
        if not (steps := int(self._owed_s / STEP_S + 1e-6)):
            return
        self._owed_s -= steps * STEP_S
        data, count, span_s = self.data, self._count, steps * STEP_S
        qpos, act, ctrl, goal = data.qpos, data.act, data.ctrl, self._goal + self._propped
        # Within its play a gear passes no torque on.
        slack = np.minimum(np.maximum(goal - qpos[:count], -self._play), self._play)
        ctrl[:count] = (goal - slack - act[:count]) / span_s
        if self._gear:
            width_m, stride_m = qpos[count] * self._gear, self._arm.spec.gripper.speed_mps * span_s
            wanted_m = min(max(self.target_width_m, act[count] - stride_m), act[count] + stride_m)
            wanted_m = min(max(wanted_m, width_m - GRIP_LEAD_M), width_m + GRIP_LEAD_M)
            ctrl[count] = (wanted_m - act[count]) / span_s
        mj.mj_step(self.model, data, steps)
        self._count_contacts()

    def truth(self) -> SimArm:
        data, count = self.data, self._count
        angles = (data.qpos[:count] - self._offset)[self._leader] / self._multiplier[self._leader]
        loads = (data.actuator_force[:count] / self._most * self.powered)[self._leader]
        squeeze_n = data.qfrc_constraint[count : count + self._gear].sum() / self._gear if self._gear else 0.0
        return SimArm(
            q_rad=angles.tolist(),
            width_m=data.qpos[count] * self._gear if self._gear else 0.0,
            loads=loads.tolist(),
            grip_load=squeeze_n / self._arm.spec.gripper.max_force_n,
            target_rad=self.target_rad if self.powered else None,
            target_width_m=self.target_width_m if self.powered else None,
            item_poses=self._item_poses().tolist(),
            items_moving=self._items_move(),
            contacts=self.contacts,
            last_contact=self._last_contact,
        )

    def put_down(self, index: int, pose: Pose2 | None) -> None:
        """Move an item to a place on the table."""
        item, (x_m, y_m, yaw_rad) = self._items[index], pose or AWAY._replace(y_m=2.0 * index)
        (x_m, y_m, yaw_rad), z_m = self._spot(
            Pose2(min(max(x_m, -200), 200), min(max(y_m, -200), 200), yaw_rad)
        )
        position_m = (x_m, y_m, z_m + item.size_m[2] / 2)
        turn = (math.cos(yaw_rad / 2), 0, 0, math.sin(yaw_rad / 2))
        body = self.model.body(self._first_item + index)
        if item.fixed:
            self.data.mocap_pos[body.mocapid[0]], self.data.mocap_quat[body.mocapid[0]] = position_m, turn
        else:
            joint = self.data.joint(body.jntadr[0])
            joint.qpos[:], joint.qvel[:] = (*position_m, *turn), 0
        self._forward()

    def block(self, blocked: bool) -> None:
        self.model.dof_damping[: self._count] = self._most * 1e4 * blocked

    def state(self) -> State:
        return State(
            qpos=self.data.qpos.tolist(),
            act=self.data.act.tolist(),
            propped=self._propped.tolist(),
            target_rad=self.target_rad,
            target_width_m=self.target_width_m,
            powered=self.powered,
            contacts=self.contacts,
        )

    def resume(self, state: State, *, items: bool) -> None:
        kept = None if items else self._count + self._gear
        self.command(state.target_rad, state.target_width_m)
        self.data.qpos[:kept], self.data.act[:], self._propped[:] = (
            state.qpos[:kept],
            state.act,
            state.propped,
        )
        self.powered, self.contacts = state.powered, state.contacts
        self._forward()

    def _item_poses(self) -> np.ndarray:
        return np.concatenate(
            (self.data.xpos[self._first_item :], self.data.xquat[self._first_item :]), axis=1
        )

    def _items_move(self) -> bool:
        return bool((np.abs(self.data.qvel[self._count + self._gear :]) > self._still).any())

    def _spot(self, pose: Pose2) -> tuple[Pose2, float]:
        """A place in the arm's frame as MuJoCo has it, and the height of what is under it."""
        return pose, self._arm.spec.table_z_m

    def _joints(self, q_rad: Sequence[float] | np.ndarray) -> np.ndarray:
        return np.asarray(q_rad)[self._variable] * self._multiplier + self._offset

    def _build(self, mjcf: str) -> None:
        """Neighbouring links pass through each other, and so do parts that overlap at home."""
        spec, count = mj.MjSpec.from_string(mjcf), self._count
        self._first_item = count + 6  # after the world, the table, the base, the tool and two fingers
        self._compile(spec)
        overlapping = {pair for pair in self._pairs() if pair[1] < self._first_item}
        hand = combinations(range(count + 2, self._first_item), 2)
        for pair in sorted({*overlapping, *hand, *((link, link + 1) for link in range(2, count + 2))}):
            spec.add_exclude(bodyname1=self.model.body(pair[0]).name, bodyname2=self.model.body(pair[1]).name)
        self._compile(spec)
        links = [f"the link after {joint.variable.name}" for joint in self._arm.linkage.joints]
        self._names = ["", "the table", "the base", *links, "the hand", "a finger", "a finger"]
        self._names += [item.name for item in self._items]
        bodies = self.model.geom_bodyid
        is_item, is_arm = bodies >= self._first_item, (bodies > 1) & (bodies < self._first_item)
        is_finger = is_arm & (bodies >= self._first_item - 2)
        bad = is_arm[:, None] & ~(is_finger[:, None] & is_item)
        self._bad = bad | bad.T
        self._still = np.tile((0.003,) * 3 + (0.1,) * 3, sum(not item.fixed for item in self._items))

    def _compile(self, spec: Any) -> None:
        self.model = spec.compile()
        self.data = mj.MjData(self.model)
        # A sleeping body keeps what was last derived for it, so a checkpoint needs every array of fixed size.
        members = {name: getattr(self.data, name) for name in dir(self.data) if not name.startswith("_")}
        arrays = [name for name, value in members.items() if isinstance(value, np.ndarray) and value.size]
        counts = [name for name in members if name.endswith("_awake") and name not in arrays]
        self.also_saved = ("model.dof_damping", *(f"data.{name}" for name in (*arrays, *counts)))
        self.data.qpos[: self._count] = self._goal
        self.data.qpos[self._count : self._count + self._gear] = self.target_width_m / max(self._gear, 1)
        self._forward()

    def _forward(self) -> None:
        mj.mj_forward(self.model, self.data)
        self._geoms = self.data.contact.geom.copy()  # the pairs that touch

    def _pairs(self, which: Any = slice(None)) -> set[tuple[int, int]]:
        """The bodies that touch."""
        bodies = self.model.geom_bodyid[self._geoms[which]].tolist()
        return {(min(pair), max(pair)) for pair in bodies}

    def _count_contacts(self) -> None:
        geoms = self._geoms = self.data.contact.geom.copy()
        bad = self._bad[geoms[:, 0], geoms[:, 1]]
        touching = self._pairs(bad) if bad.any() else set()
        for first, second in sorted(touching - self._touching):
            self.contacts += 1
            self._last_contact = f"{self._names[first]} and {self._names[second]}"
        self._touching = touching
