"""An arm's solids as the kernels take them, and which pairs of them are worth checking."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import combinations

import numpy as np

from ..errors import ConfigError
from ..kernels import arm_gaps as solid
from ..kernels import arm_slack
from ..kernels.arm_forward import LOWER, UPPER
from ..messages.arm import Held
from ..space import Block
from .linkage import frame_along, pack
from .model import FRAME, FROM, RADIUS, TO, ArmModel

MAX_RAD = 100.0  # of any joint value, so that no sweep is endless
PAD_M = 0.002  # that a plan keeps beyond the gate's rules
HELD_SINK_M = 0.006  # a held box is an estimate, and starts out standing on the table
_SAMPLES = 4000
_NEVER_M = 0.025  # a pair that no sampled posture brings this near can't touch
_OVERLAP_SHARE = 0.2  # of postures; a pair that touches so often, and at home, is only drawn too thick
_ABSENT_M = -1e3  # as a radius, it keeps a solid far from everything


@dataclass(frozen=True, eq=False)
class Solids:
    """The links' capsules, then the two fingers, then the held box."""

    model: ArmModel
    table: np.ndarray
    rows: np.ndarray
    pairs: np.ndarray
    rules: np.ndarray
    keep_out: np.ndarray

    def with_hand(self, narrow_m: float, wide_m: float, held: Held | None) -> np.ndarray:
        """The rows, with each finger filling all that it sweeps between two widths."""
        rows, gripper = self.rows.copy(), self.model.spec.gripper
        (near_left, near_right), (left, right) = gripper.faces_m(narrow_m), gripper.faces_m(wide_m)
        thick_m, rest_m = gripper.finger_thickness_m, (gripper.finger_width_m, gripper.finger_length_m)
        for row, low_m, high_m in ((-3, left - thick_m, near_left), (-2, near_right, right + thick_m)):
            rows[row, solid.CENTRE], rows[row, solid.HALVES] = (low_m + high_m) / 2, (high_m - low_m) / 2
            rows[row, solid.BOUND] = math.hypot(high_m - low_m, *rest_m) / 2
        if held:
            rows[-1] = _row(held.placement.matrix(), held.size_m, 0, len(self.table))
        return rows

    def name(self, row: int) -> str:
        if row >= len(self.rows) - 3:
            tool = "the tine" if self.model.spec.tine else "a finger"
            return "the held object" if row == len(self.rows) - 1 else tool
        frame = int(self.rows[row, solid.FRAME])
        return f"the link after {self.model.linkage.joints[frame - 1].variable.name}" if frame else "the base"


def boxes_of(blocks: Sequence[Block]) -> np.ndarray:
    rows = []
    for block in blocks:
        sine, cosine, (x, y, z) = math.sin(block.yaw_rad), math.cos(block.yaw_rad), block.size_m
        axes, bound_m = (cosine, sine, 0, -sine, cosine, 0, 0, 0, 1), math.hypot(x, y, z) / 2
        rows.append((*axes, *block.centre_m, x / 2, y / 2, z / 2, 0, bound_m, 0, 0))
    return np.array(rows, float).reshape(-1, solid.SOLID_COLUMNS)


@lru_cache(maxsize=8)
def solids_of(model: ArmModel) -> Solids:
    spec, gripper, tool = model.spec, model.spec.gripper, len(model.linkage.joints) + 1
    if len(model.capsules) > arm_slack.MAX_SOLIDS - 3 or tool >= arm_slack.MAX_JOINTS:
        raise ConfigError(f"{spec.urdf}: an arm has at most {arm_slack.MAX_SOLIDS - 3} collision shapes")
    middle = np.eye(4)
    middle[2, 3] = -gripper.finger_length_m / 2
    finger = _row(middle, (0, gripper.finger_width_m, gripper.finger_length_m), 0, tool)
    capsules = [_capsule(model, capsule) for capsule in model.capsules]
    rows = np.array([*capsules, finger, finger, _row(np.eye(4), (0, 0, 0), _ABSENT_M, tool)])
    table, safety = pack(model.linkage, model.chain.approach_axis)[0], spec.safety
    table[:-1, [LOWER, UPPER]] = table[:-1, [LOWER, UPPER]].clip(2 - MAX_RAD, MAX_RAD - 2)
    spare = safety.joint_margin_rad * (1 - np.array(model.radians))  # the kernels know only one margin
    table[: len(spare), [LOWER, UPPER]] += np.outer(spare, (-1, 1))
    limits = (safety.joint_margin_rad, *safety.workspace.low_m, *safety.workspace.high_m, spec.table_z_m)
    rules = np.array(
        [*limits, safety.table_clearance_m, 0, 0, -1e3, HELD_SINK_M, *_levers(model, table, rows)]
    )
    # Neighbouring links meet at their joint, whose limits keep them apart elsewhere.
    links = np.minimum(rows[:, solid.FRAME], tool - 1)
    pairs = [sorted(pair) for pair in combinations(range(len(rows)), 2) if np.ptp(links[list(pair)]) > 1]
    pairs = np.array(pairs, np.int64).reshape(-1, 2)
    return _pruned(Solids(model, table, rows, pairs, rules, boxes_of(safety.keep_out)))


def _pruned(solids: Solids) -> Solids:
    """Without the pairs that never meet or that overlap by design, and the solids that stand on the table."""
    model, rows, pairs = solids.model, solids.rows.copy(), solids.pairs
    q = np.vstack([model.spec.home_rad, model.chain.sample(np.random.default_rng(0), _SAMPLES)])
    first = q.shape[1] + 3
    slacks = np.empty((len(q), first + len(rows) + len(pairs)))
    hand = solids.with_hand(0, model.spec.gripper.max_width_m, None)
    arm_slack.measure(solids.table, hand, pairs, solids.keep_out[:0], solids.rules, q, slacks)
    heights_m, gaps_m = slacks[:, first : first + len(rows)], slacks[:, first + len(rows) :]
    rows[:-3, solid.CLEARS_TABLE] = np.ptp(heights_m[:, :-3], axis=0) > PAD_M
    overlaps = (gaps_m[0] <= PAD_M) & ((gaps_m <= PAD_M).mean(axis=0) > _OVERLAP_SHARE)
    matters = (gaps_m.min(axis=0) < _NEVER_M) & ~overlaps | (pairs[:, 1] == len(rows) - 1)
    return replace(solids, rows=rows, pairs=pairs[matters])


def _row(frame_from_solid: np.ndarray, size_m: Sequence[float], radius_m: float, frame: int) -> list[float]:
    bound_m = math.hypot(*size_m) / 2 + radius_m
    return [*frame_from_solid[:3].T.flat, *(side_m / 2 for side_m in size_m), radius_m, bound_m, frame, True]


def _capsule(model: ArmModel, capsule: np.ndarray) -> list[float]:
    """In the kernels' frame of its link, which has the joint's axis along z."""
    frame, pose = int(capsule[FRAME]), np.eye(4)
    turn = frame_along(model.linkage.joints[frame - 1].axis)[:3, :3] if frame else np.eye(3)
    start_m, end_m = capsule[FROM] @ turn, capsule[TO] @ turn
    if length_m := math.dist(start_m, end_m):
        pose[:3, :3] = frame_along((end_m - start_m) / length_m)[:3, [2, 0, 1]]
    pose[:3, 3] = (start_m + end_m) / 2
    return _row(pose, (length_m, 0, 0), capsule[RADIUS], frame)


def _levers(model: ArmModel, table: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """For each joint, the furthest that a radian of it moves any point of the arm."""
    variables, gripper = model.linkage.variables, model.spec.gripper
    extents_m = np.linalg.norm(rows[:, solid.CENTRE : solid.HALVES], axis=1) + rows[:, solid.HALVES]
    levers_m, reach_m = np.zeros(len(variables)), math.hypot(gripper.max_width_m, gripper.finger_length_m)
    for index, joint in reversed(list(enumerate(model.linkage.joints))):
        own_m = extents_m[rows[:, solid.FRAME] == index + 1].max(initial=0)
        reach_m = max(own_m, reach_m + math.hypot(*table[index + 1, 9:12]))
        levers_m[variables.index(joint.variable)] += abs(joint.multiplier) * (1 if joint.slides else reach_m)
        if joint.slides:
            reach_m += abs(joint.multiplier) * min(max(-joint.variable.lower, joint.variable.upper), 10)
    return levers_m
