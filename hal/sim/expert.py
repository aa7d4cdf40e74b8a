"""A scripted demonstrator. It stands for a person on a leader arm, so it sees the simulator's truth.

What it does follows from what can be seen at that moment, with no timer and no memory of stages. A policy
that sees only that much can copy it, and it recovers from its own slips by itself.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from ...core.arm.model import ArmModel
from ...core.arm.reach import solve
from ...core.messages.arm import GRIPPING, TICK_S
from ...core.messages.simulation import SimArm
from ...core.messages.teleop import LeaderState
from ...core.space import pose_from_quaternion

GAIN_HZ = 4.0  # the share of the error that it removes in a second, at that rate
SPEED = 0.8  # of the arm's top speed
DROPS_M = (0.0, 0.01, 0.02, 0.035, 0.05, 0.07)
SLIPS_HZ, SLIP_S = 0.8, 0.2
SLIP_MPS, SLIP_RPS = 0.06, 0.7  # standard deviations


@dataclass(frozen=True)
class View:
    model: ArmModel
    q: np.ndarray
    tool: np.ndarray  # base_from_tool
    width_m: float
    gripping: bool
    items: np.ndarray  # base_from_item, for each of the scene's

    @classmethod
    def of(cls, model: ArmModel, truth: SimArm) -> "View":
        q = np.array(truth.q_rad)
        items = np.array([pose_from_quaternion(pose[:3], pose[3:]) for pose in truth.item_poses])
        return cls(model, q, model.chain.fk(q), truth.width_m, truth.grip_load >= GRIPPING, items)


class Intent(NamedTuple):
    """Where the hand should be heading."""

    xyz_m: np.ndarray  # of the tool, which points down
    yaw_rad: float  # of the line along which the fingers close
    width_m: float
    sloppy: bool = False  # there is room for a slip sideways
    aloft: bool = False  # and for one up or down
    done: bool = False


class Script(Protocol):
    def intent(self, view: View) -> Intent: ...


def yaw_of(pose: np.ndarray) -> float:
    return math.atan2(pose[1, 0], pose[0, 0])


def swing_rad(view: View, xyz_m: np.ndarray) -> float:
    """How far the arm must turn to point there, by way of its front."""
    ways_m = np.array((xyz_m[:2], view.tool[:2, 3])) - view.model.frames(view.q)[1][:2, 3]
    there_rad, here_rad = np.arctan2(ways_m[:, 1], ways_m[:, 0])
    return there_rad - here_rad


class Hand:
    """Moves the leader. It steers by where the arm truly is, which makes up for sag and backlash.

    Now and then it slips, so that the demonstrations show the way back from beside the ideal path.
    """

    def __init__(self, rng: np.random.Generator) -> None:
        self._rng = rng
        self._slip, self._slip_s = np.zeros(6), 0.0

    def lead(self, view: View, intent: Intent, setpoint: np.ndarray) -> LeaderState | None:
        """One tick on from the follower's `setpoint`. None: the intent is out of reach."""
        spec = view.model.spec
        if (goal := posture_for(view, intent)) is None:
            return None
        speeds = GAIN_HZ * (goal - view.q)
        speeds /= max(np.abs(speeds).max() / (SPEED * spec.max_speed_rps), 1)
        self._slip_s = self._slip_s - TICK_S if intent.sloppy else 0.0
        if self._slip_s > 0:
            speeds += np.linalg.lstsq(view.model.chain.jacobian(view.q), self._slip, rcond=0.02)[0]
        elif intent.sloppy and self._rng.random() < SLIPS_HZ * TICK_S:
            self._slip_s = SLIP_S
            self._slip = self._rng.normal(size=6) * (
                SLIP_MPS,
                SLIP_MPS,
                SLIP_MPS * intent.aloft,
                0,
                0,
                SLIP_RPS,
            )
        opening = min(intent.width_m / spec.gripper.max_width_m, 1.0)
        return LeaderState(q_rad=(setpoint + speeds * TICK_S).tolist(), opening=opening)


def posture_for(view: View, intent: Intent) -> np.ndarray | None:
    """Pointing down. Higher up than a small arm can do that, it leans, or else stays lower."""
    across = (math.cos(intent.yaw_rad), math.sin(intent.yaw_rad), 0)
    seed = view.q.copy()
    seed[0] += swing_rad(view, intent.xyz_m) * view.model.chain.jacobian(view.q)[5, 0]

    def faces_it(q: np.ndarray | None) -> bool:
        """Close to the base, an arm can also reach backwards over its shoulder."""
        return q is not None and abs(q[0] - seed[0]) < math.pi / 2

    for drop_m in DROPS_M:
        if faces_it(q := solve(view.model, intent.xyz_m - (0, 0, drop_m), (0, 0, -1), across, seed)):
            leaning = solve(view.model, intent.xyz_m, seed=q) if drop_m else None
            return leaning if faces_it(leaning) else q
    return None
