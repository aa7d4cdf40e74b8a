"""A serial chain as its sources describe it, and its packing into the kernels' arrays."""

import math
from dataclasses import dataclass

import numpy as np

from ..errors import ConfigError
from ..kernels import arm_forward as layout
from ..kernels.arm_search import POSTURES

LARGEST = 1e6  # of any length, limit or multiplier in a description


@dataclass(frozen=True)
class Variable:
    """One entry of q, in radians or metres."""

    name: str
    lower: float
    upper: float


@dataclass(frozen=True)
class Joint:
    """A moving joint. Its position is multiplier * variable + offset, so several can share a variable."""

    previous_from_joint: np.ndarray
    axis: np.ndarray  # a unit vector in the joint's frame
    slides: bool
    variable: Variable
    multiplier: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class Linkage:
    joints: list[Joint]
    last_from_tip: np.ndarray

    @property
    def variables(self) -> list[Variable]:
        """In the order in which the chain meets them."""
        return list(dict.fromkeys(joint.variable for joint in self.joints))

    def approach_axis(self) -> np.ndarray:
        """The tip's z axis, unless the last joint rolls the tool about its x or y axis."""
        last, tip_from_last = self.joints[-1], self.last_from_tip[:3, :3].T
        axis, offset = tip_from_last @ last.axis, tip_from_last @ self.last_from_tip[:3, 3]
        index = int(np.abs(axis).argmax())
        rolls = (
            not last.slides and abs(axis[index]) > 0.999 and abs(offset[index]) >= 0.9 * math.hypot(*offset)
        )
        if index == 2 or not rolls:
            return np.array([0.0, 0.0, 1.0])
        return np.where(np.arange(3) == index, -1.0 if offset[index] < 0 else 1.0, 0.0)


def pack(linkage: Linkage, approach_axis: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The table of joints, the same in a search's units, and the postures that searches start from."""
    if len(linkage.joints) > layout.MAX_JOINTS:
        raise ConfigError(f"a chain has at most {layout.MAX_JOINTS} moving joints, not {len(linkage.joints)}")
    table, variables = _table(linkage), linkage.variables
    lower, upper = np.array([usual_range(variable) for variable in variables]).T
    q = lower + (upper - lower) * _spread(len(variables))
    poses = np.empty((POSTURES, 4, 4))
    layout.evaluate(table, q, poses)
    positions_m = poses[:, :3, 3]
    per_metre = 1.5 / max(math.sqrt(positions_m.var(axis=0).sum()), 1e-3)
    table[-1, layout.APPROACH : layout.APPROACH + 3] = approach_axis
    table[-1, layout.PER_METRE] = per_metre
    features = (
        positions_m * per_metre,
        poses[:, :3, :3] @ approach_axis,
        poses[:, :3, int(abs(approach_axis[0]) > 0.7)],
    )
    # A long slide would be damped to a standstill beside the turning joints. Powers of two scale exactly.
    travels = np.where(table[: len(variables), layout.PERIODIC], 1, np.maximum((upper - lower) / 4, 1))
    units = 2 ** np.round(np.log2(travels))
    postures = np.ascontiguousarray(np.hstack([*features, q / units]).T, np.float32)
    return table, _in_units(table, units), postures


def usual_range(variable: Variable) -> tuple[float, float]:
    """The limits, with a missing one put a turn from the other."""
    lower, upper = variable.lower, variable.upper
    if math.isinf(lower):
        lower = -math.pi if math.isinf(upper) else upper - math.tau
    return lower, lower + math.tau if math.isinf(upper) else upper


def _table(linkage: Linkage) -> np.ndarray:
    variables = linkage.variables
    table = np.zeros((len(linkage.joints) + 1, layout.COLUMNS))
    table[: len(variables), layout.LOWER : layout.UNIT] = [
        (each.lower, each.upper, True) for each in variables
    ]
    aligned_from_previous, travel_m = np.eye(4), 0.0
    for row, joint in zip(table, linkage.joints, strict=False):
        joint_from_aligned, index = frame_along(joint.axis), variables.index(joint.variable)
        frame = aligned_from_previous @ joint.previous_from_joint @ joint_from_aligned @ _offset(joint)
        row[: layout.LOWER] = (*frame[:3].T.flat, joint.slides, index, joint.multiplier)
        aligned_from_previous = joint_from_aligned.T
        if joint.slides or joint.multiplier % 1:
            table[index, layout.PERIODIC] = False
        if joint.slides and joint.multiplier:
            travel_m += abs(joint.multiplier) * max(-joint.variable.lower, joint.variable.upper)
    table[-1, :12] = (aligned_from_previous @ linkage.last_from_tip)[:3].T.flat
    table[-1, layout.REACH] = travel_m + np.linalg.norm(table[1:, 9:12], axis=1).sum()
    return table


def _in_units(table: np.ndarray, units: np.ndarray) -> np.ndarray:
    scaled = table.copy()
    scaled[:-1, layout.MULTIPLIER] *= units[table[:-1, layout.VARIABLE].astype(int)]
    scaled[: len(units), [layout.LOWER, layout.UPPER]] /= units[:, None]
    scaled[: len(units), layout.UNIT] = units
    return scaled


def frame_along(axis: np.ndarray) -> np.ndarray:
    """A rotation whose z axis is `axis`."""
    x = np.cross(np.eye(3)[np.abs(axis).argmin()], axis)
    x /= np.linalg.norm(x)
    frame = np.eye(4)
    frame[:3, :3] = np.column_stack([x, np.cross(axis, x), axis])
    return frame


def _offset(joint: Joint) -> np.ndarray:
    motion = np.eye(4)
    if joint.slides:
        motion[2, 3] = joint.offset
    else:
        sine, cosine = math.sin(joint.offset), math.cos(joint.offset)
        motion[:2, :2] = (cosine, -sine), (sine, cosine)
    return motion


def _spread(dimensions: int) -> np.ndarray:
    """Points that fill the unit cube evenly: the multiples of a generalised golden ratio's powers."""
    ratio = 2.0
    for _ in range(50):
        ratio = (1 + ratio) ** (1 / (dimensions + 1))
    return (0.5 + np.outer(np.arange(POSTURES), ratio ** -np.arange(1.0, dimensions + 1))) % 1
