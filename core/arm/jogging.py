"""The whole of a jog, up to where a rule would end it. Letting go only brakes early."""

import numpy as np

from ..messages.arm import TICK_S, Jog, JointState, Step
from .collision import Checker
from .model import ArmModel
from .planning import NoPlan
from .reach import fit
from .timing import along

JOINT_RPS, TOOL_MPS, FINGER_MPS = 0.6, 0.08, 0.04  # at full speed
_STRIDE_RAD, _STRIDE_M, _MOST_STRIDES = 0.02, 0.003, 320
_JUMP_RAD = 0.08  # in one stride of the tool: a singularity is near


def jog(model: ArmModel, checker: Checker, start: np.ndarray, wish: Jog) -> np.ndarray:
    """A row of q per tick. Raises NoPlan if the arm can't go that way at all."""
    sense, axis = np.sign(wish.speed), len(start) - 1 if wish.axis == "roll" else wish.axis
    if isinstance(axis, int) and axis >= len(start):
        raise NoPlan(f"the arm has {len(start)} joints")
    path, pose, problem = [start], model.chain.fk(start), "the tool can't go further that way"
    while len(path) <= _MOST_STRIDES:
        if isinstance(axis, int):
            q = path[-1] + sense * _STRIDE_RAD * model.radians[axis] * (np.arange(len(start)) == axis)
        else:
            pose["xyz".index(axis), 3] += sense * _STRIDE_M
            rows = fit(model, path[-1][None], pose[None])
            if rows is None or np.abs((q := rows[0]) - path[-1]).max() > _JUMP_RAD:
                break
        if breach := checker.worsening(path[-1], q) or checker.breach_along((path[-1], q)):
            problem = breach.text
            break
        path.append(q)
    if len(path) == 1:
        raise NoPlan(problem)
    top_rps = JOINT_RPS * (model.radians[axis] if isinstance(axis, int) else 1)
    if not isinstance(axis, int):
        top_rps = min(top_rps, TOOL_MPS / _STRIDE_M * np.abs(np.diff(path, axis=0)).max(axis=1).min())
    speed_rps = min(max(abs(wish.speed), 0.05) * top_rps, model.spec.max_speed_rps)
    rows = np.array([path[0], path[-1]] if isinstance(axis, int) else path)
    return along(model.spec.model_copy(update={"max_speed_rps": speed_rps}), rows, 1.0)


def jog_fingers(model: ArmModel, state: JointState, wish: Jog) -> list[Step]:
    """A step per tick. Closing goes on from the setpoint, so that it never loosens a grip."""
    most_m, closing = model.spec.gripper.max_width_m, wish.speed < 0
    start_m = min(max(min(state.target_width_m or 0, state.width_m) if closing else state.width_m, 0), most_m)
    end_m, stride_m = 0.0 if closing else most_m, max(abs(wish.speed), 0.05) * FINGER_MPS * TICK_S
    widths_m = np.linspace(start_m, end_m, int(abs(end_m - start_m) / stride_m) + 2)
    return [Step(width_m=width_m) for width_m in widths_m.tolist()]
