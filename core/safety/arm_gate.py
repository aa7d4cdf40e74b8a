"""The gate that every setpoint of an arm passes. A setpoint passes unaltered, or not at all."""

from typing import NamedTuple

from ..arm.collision import Checker
from ..arm.model import ArmModel
from ..arm.solids import MAX_RAD
from ..arm.spec import SLIDE_M_PER_RAD
from ..messages.arm import JointCommand, JointState
from ..messages.motion import Intervention
from ..messages.topics import THINGS
from . import arm_rules as rules

SPEED_ROOM = 1.2  # over the speed that motions are timed for
FIRST_RAD = 0.03


class Setpoint(NamedTuple):
    q_rad: tuple[float, ...]
    width_m: float


def gate(
    model: ArmModel,
    command: JointCommand,
    holding: Setpoint | None,
    reading: JointState,
    allowed_s: float,
    seen_age_s: float,
) -> Intervention | None:
    """Why the arm may not go from the setpoint that it is holding to this one within `allowed_s`, or None."""
    spec, q, width_m = model.spec, command.q_rad, command.width_m
    if len(q) != len(spec.home_rad) or not all(abs(value) <= MAX_RAD for value in q):
        return rules.MALFORMED(detail=f"a setpoint needs {len(spec.home_rad)} values within ±{MAX_RAD:g} rad")
    if width_m is not None and not 0 <= width_m <= spec.gripper.max_width_m:
        return rules.MALFORMED(detail=f"the gripper opens from 0 to {spec.gripper.max_width_m:g} m")
    if seen_age_s > THINGS.stale_s:
        return rules.PERCEPTION_STALE(seen_age_s, THINGS.stale_s)
    error_rad, lagging = strayed(model, q, reading.q_rad)
    if holding is None:
        far = in_own_unit(model, lagging, rules.FIRST_TARGET(error_rad, FIRST_RAD, lagging))
        return far if error_rad > FIRST_RAD else None
    step_rad, fastest = furthest(model, q, holding.q_rad)
    if step_rad > SPEED_ROOM * spec.max_speed_rps * allowed_s + 1e-12:
        rule = rules.TOO_FAST._replace(unit=f"{unit_of(model, fastest)}/s")
        return rule(step_rad / max(allowed_s, 1e-3), SPEED_ROOM * spec.max_speed_rps, fastest)
    if (
        error_rad > spec.safety.max_tracking_rad
        and error_rad >= strayed(model, holding.q_rad, reading.q_rad)[0]
    ):
        return in_own_unit(model, lagging, rules.TRACKING(error_rad, spec.safety.max_tracking_rad, lagging))
    return trespass(model, command, holding, reading.width_m)


def trespass(
    model: ArmModel, command: JointCommand, holding: Setpoint, measured_m: float
) -> Intervention | None:
    """The geometric rule that is broken on the way. One that is broken already may only get better."""

    def checker(*widths_m: float) -> Checker:
        held, contact = command.held, command.contact
        return Checker(model, (), min(widths_m), held, contact, to_width_m=max(widths_m), pad_m=0.0)

    old_m = (holding.width_m, min(max(measured_m, 0.0), model.spec.gripper.max_width_m))
    path, before = (holding.q_rad, command.q_rad), checker(*old_m)
    if command.width_m is None or min(old_m) <= command.width_m <= max(old_m):
        breach = before.breach_along(path)
    else:
        breach = checker(*old_m, command.width_m).breach_along(path, before)
    return breach and rules.GEOMETRY[breach.rule]._replace(unit=breach.unit)(breach.slack, 0.0, breach.text)


def furthest(model: ArmModel, these: tuple[float, ...], those: tuple[float, ...]) -> tuple[float, str]:
    """The largest difference of a joint, and that joint's name."""
    return max((abs(a - b), name) for a, b, name in zip(these, those, model.chain.joint_names, strict=True))


def strayed(model: ArmModel, these: tuple[float, ...], those: tuple[float, ...]) -> tuple[float, str]:
    """The same, to hold against a tolerance: a sliding joint's is in what counts as a radian."""
    joints = zip(these, those, model.radians, model.chain.joint_names, strict=True)
    return max((abs(a - b) / radian, name) for a, b, radian, name in joints)


def unit_of(model: ArmModel, joint: str) -> str:
    return "rad" if model.radians[model.chain.joint_names.index(joint)] == 1 else "m"


def in_own_unit(model: ArmModel, joint: str, stop: Intervention) -> Intervention:
    """A stop whose figures came from `strayed`."""
    if unit_of(model, joint) == "rad" or stop.measured is None or stop.limit is None:
        return stop
    measured, limit = (round(value * SLIDE_M_PER_RAD, 4) for value in (stop.measured, stop.limit))
    return stop.model_copy(update={"measured": measured, "limit": limit, "unit": "m"})
