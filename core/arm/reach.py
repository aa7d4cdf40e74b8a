"""Joint values for a place of the tool, and for a straight line of it, within the gate's joint margin."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.transform import Rotation

from .chain import Chain
from .model import ArmModel

TRIM_ROOM_RAD = 0.02  # kept inside the gate's margin, for the correction of sag and backlash
TOLERANCE = 2e-4  # makers round their angles, so a five-joint arm points down only to about this
LINE_STEP_M = 0.008
LINE_STEP_RAD = 0.08
_JUMP_RAD = 0.25  # between two points of a line
_ROLL_RAD = 2e-3
_PER_METRE = 300.0  # radians that a metre is worth, so that orientation gives way to position


@lru_cache(maxsize=8)
def inner_chain(model: ArmModel) -> Chain:
    """The arm with the limits that IK keeps to."""
    margin_rad, joints = model.spec.safety.joint_margin_rad + TRIM_ROOM_RAD, []
    for joint in model.linkage.joints:
        old = joint.variable
        inset = min(
            margin_rad * model.radians[model.linkage.variables.index(old)], (old.upper - old.lower) / 2
        )
        joints.append(replace(joint, variable=replace(old, lower=old.lower + inset, upper=old.upper - inset)))
    return Chain(replace(model.linkage, joints=joints), approach_axis=(0, 0, 1))


def solve(
    model: ArmModel,
    xyz_m: ArrayLike,
    approach: ArrayLike | None = None,
    across: ArrayLike | None = None,
    seed: ArrayLike | None = None,
) -> np.ndarray | None:
    """Joint values near `seed` that put the tool there, with its z along `approach` and x towards `across`.

    An arm that has no joint to roll the tool with ignores `across`. None: there are no such values.
    """
    chain, seed = inner_chain(model), np.array(model.spec.home_rad if seed is None else seed, float)
    if approach is None or across is None:
        return chain.try_ik(xyz_m, seed, approach, TOLERANCE)
    pose = tool_pose(xyz_m, approach, across)
    if len(seed) > 5:
        return chain.try_ik(pose, seed, None, TOLERANCE)
    for _ in range(8):  # the tool may lie off the roll's axis, so rolling and placing take turns
        if (q := chain.try_ik(xyz_m, seed, approach, TOLERANCE)) is None:
            return None
        sense, x = chain.jacobian(q)[3:, -1] @ pose[:3, 2], chain.fk(q)[:3, 0]
        roll_rad = -math.atan2(x @ pose[:3, 1], x @ pose[:3, 0])
        if abs(roll_rad) < _ROLL_RAD or abs(sense) < 0.9:
            return q
        seed, rolled = q, q[-1] + roll_rad * math.copysign(1, sense)
        turns = (rolled, rolled - math.tau, rolled + math.tau)
        seed[-1] = min(turns, key=lambda value: max(chain.lower[-1] - value, value - chain.upper[-1], 0))
    return None


def tool_pose(xyz_m: ArrayLike, approach: ArrayLike, across: ArrayLike) -> np.ndarray:
    """`across` is made square to `approach`."""
    z, x, pose = np.array(approach, float), np.array(across, float), np.eye(4)
    z /= math.hypot(*z)
    if math.hypot(*(x := x - (x @ z) * z)) < 1e-9:
        x = np.cross(z, np.eye(3)[np.abs(z).argmin()])
    x /= math.hypot(*x)
    y = (z[1] * x[2] - z[2] * x[1], z[2] * x[0] - z[0] * x[2], z[0] * x[1] - z[1] * x[0])
    pose[:3, 0], pose[:3, 1], pose[:3, 2], pose[:3, 3] = x, y, z, xyz_m
    return pose


def fit(model: ArmModel, q: np.ndarray, poses: np.ndarray) -> np.ndarray | None:
    """Move each row of q a little, to its pose's position and as near its orientation as the arm allows."""
    chain, damping = model.chain, 1e-3 * np.eye(q.shape[1])
    for turn in range(12):
        reached = chain.fk(q)
        shift_m = poses[:, :3, 3] - reached[:, :3, 3]
        if turn and np.abs(shift_m).max() < TOLERANCE / 2:
            return q
        spin = poses[:, :3, :3] @ reached[:, :3, :3].transpose(0, 2, 1)
        errors = np.hstack(
            [shift_m * _PER_METRE, (spin - spin.transpose(0, 2, 1))[:, (2, 0, 1), (1, 2, 0)] / 2]
        )
        jacobians = chain.jacobian(q)
        jacobians[:, :3] *= _PER_METRE
        turned = jacobians.transpose(0, 2, 1)
        step = np.linalg.solve(turned @ jacobians + damping, turned @ errors[..., None])[..., 0]
        q = q + step / np.maximum(np.abs(step).max(axis=1, keepdims=True) / 0.3, 1)
    return None


def line(model: ArmModel, start: np.ndarray, end: np.ndarray) -> np.ndarray | None:
    """Rows of q that keep the tool on the line between two postures. None: a joint would have to jump."""
    first, last = model.chain.fk(np.array([start, end]))
    shift_m = last[:3, 3] - first[:3, 3]
    count = math.ceil(max(math.hypot(*shift_m) / LINE_STEP_M, np.abs(end - start).max() / LINE_STEP_RAD))
    if count < 2:
        return np.array([start, end])
    shares = np.arange(1, count)[:, None] / count
    turn_rad = Rotation.from_matrix(last[:3, :3] @ first[:3, :3].T).as_rotvec()
    poses = first + shares[..., None] * (last - first)
    poses[:, :3, :3] = Rotation.from_rotvec(shares * turn_rad).as_matrix() @ first[:3, :3]
    if (between := fit(model, start + shares * (end - start), poses)) is None:
        return None
    path = np.vstack([start, between, end])
    return path if np.abs(np.diff(path, axis=0)).max() < _JUMP_RAD else None
