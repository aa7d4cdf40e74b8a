"""Where a run of a policy begins, and how long it lasts."""

from collections.abc import Sequence

from ..arm.model import ArmModel
from ..messages.arm import GRIPPING, JointState, Step
from ..messages.teleop import LeaderState
from ..safety.arm_gate import strayed
from ..teleop.follower import approach
from .card import Card

NEAR_RAD, NEAR_M = 0.1, 0.01
MARGIN, USUAL_S = 1.5, 20.0


def step_to_start(model: ArmModel, arm: JointState, start: Sequence[float] | None) -> Step:
    """An arm that is near enough stays where it is. Fingers that hold something keep it."""
    if not start:
        return Step()
    q_rad, widest_m = tuple(start[:-1]), model.spec.gripper.max_width_m
    width_m = min(max(start[-1], 0.0), widest_m)
    fingers = None if arm.grip_load >= GRIPPING or abs(arm.width_m - width_m) < NEAR_M else width_m
    if strayed(model, q_rad, arm.q_rad)[0] < NEAR_RAD:
        return Step(width_m=fingers)
    step = approach(model, LeaderState(q_rad=q_rad, opening=0), max(width_m, min(arm.width_m, widest_m)))
    return step.model_copy(update={"width_m": fingers})


def acting_time_s(card: Card) -> float:
    return MARGIN * (card.duration_s or USUAL_S)
