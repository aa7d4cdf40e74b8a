"""What is asked of an arm. Every setpoint passes the gate."""

import math

import numpy as np

from ...core.messages import topics
from ...core.messages.arm import GRIPPING, TICK_S, JointCommand, JointState
from ...core.messages.simulation import SimArm
from ...core.safety import arm_rules
from ..verdicts import Failed, Skipped, require
from .bench import Bench
from .connection import reopens

STEP_RAD = 0.12
STEP_M = 0.012  # of the fingers
MOVE_S = 0.6
SETTLE_S = 1.5
SLACK_RAD = 0.05  # for sag and backlash
SLACK_M = 0.005
PLAN = (
    "The arm's motors will come on, and stay on. Each joint will move by 7° and back, the fingers by 12 mm. "
    "A faulty driver may drop the arm, so keep a hand near it."
)
_ITS_OWN_FAULT = (arm_rules.TRACKING, arm_rules.OVERLOAD, arm_rules.JOINTS_WRONG, arm_rules.JOINTS_STALE)
_ZEROS = "check each joint's id, sign, scale and zero"


def reads_the_pose(bench: Bench, device: str) -> str:
    if bench.is_real(device):
        raise Skipped("only the simulator knows the pose; compare the console's picture with the arm")
    error_rad, joint = _furthest(bench, _read(bench), _true(bench))
    finding = f"the readings are within {error_rad:.3f} rad of the simulator's pose"
    require(error_rad < SLACK_RAD, f"{joint} is read {error_rad:.2f} rad from where it is", _ZEROS)
    return finding


def powers_without_a_jump(bench: Bench, device: str) -> str:
    if _reading(bench).powered:
        raise Skipped("the motors are on already; switch the arm off and on, and try again")
    before, poses = _true(bench), []
    _send(bench, _read(bench), None, last=True)
    on = bench.run(SETTLE_S, lambda: poses.append(_true(bench)) or _reading(bench).powered)
    bench.run(0.4, lambda: poses.append(_true(bench)))
    require(on, "the motors did not come on", "have the first `write` power them, and report `powered`")
    jump_rad, joint = max(_furthest(bench, pose, before) for pose in poses)
    fix = "give each servo its present position as its goal before its torque comes on"
    require(jump_rad < SLACK_RAD, f"{joint} jumped by {jump_rad:.2f} rad", fix)
    return f"no joint moved by more than {jump_rad:.3f} rad"


def follows_a_move(bench: Bench, device: str) -> str:
    """Each joint goes towards the middle of its travel, or else away, where the gate allows only that."""
    model, reading = bench.runner.setup.arm, _reading(bench)
    if not reading.powered:
        raise Skipped("the motors are off")
    start, top_m = _held(bench), model.spec.gripper.max_width_m
    middle = [(joint.lower + joint.upper) / 2 for joint in model.linkage.variables]
    step = np.where(np.nan_to_num(middle) >= start, STEP_RAD, -STEP_RAD) * model.radians
    width_m = wanted_m = None
    if top_m > 2 * STEP_M and reading.grip_load < GRIPPING:
        width_m = min(max(reading.width_m, 0.0), top_m)
        wanted_m = width_m + math.copysign(STEP_M, top_m / 2 - width_m)
    try:
        _move(bench, goal := start + step, wanted_m)
    except Skipped:
        bench.run(0.4)  # the gate refuses the rest of a stream
        _move(bench, goal := start - step, wanted_m)

    def errors() -> tuple[float, str, float]:
        off_m = 0.0 if wanted_m is None else abs(_state(bench).width_m - wanted_m)
        return *max(_furthest(bench, pose, goal) for pose in (_read(bench), _true(bench))), off_m

    bench.run(SETTLE_S, lambda: errors()[0] < SLACK_RAD / 2 and errors()[2] < SLACK_M / 2)
    error_rad, joint, off_m = errors()
    _move(bench, start, width_m)
    bench.run(0.4)
    require(error_rad < SLACK_RAD, f"{joint} ended {error_rad:.2f} rad from its goal", _ZEROS)
    require(off_m < SLACK_M, f"the fingers ended {1000 * off_m:.0f} mm from their goal", "check their range")
    return f"each joint came within {error_rad:.3f} rad of its goal"


def holds_through_a_restart(bench: Bench, device: str) -> str:
    if not _reading(bench).powered:
        raise Skipped("the motors are off")
    before, limp = _true(bench), []
    bench.runner.watch(topics.SIM_ARM, lambda truth: limp.append(truth.target_rad is None))
    reopens(bench, device, away_s=0.7)
    bench.run(0.3)
    moved_rad, joint = _furthest(bench, _true(bench), before)
    fix = "neither `close` nor `open` may cut the torque or send a goal"
    require(_reading(bench).powered and not any(limp), "the motors went off", fix)
    require(moved_rad < SLACK_RAD, f"{joint} moved by {moved_rad:.2f} rad", fix)
    return f"no joint moved by more than {moved_rad:.3f} rad"


def _move(bench: Bench, goal: np.ndarray, width_m: float | None) -> None:
    start, steps = _held(bench), round(MOVE_S / TICK_S)
    for step in range(1, steps + 1):
        share = (1 - math.cos(math.pi * step / steps)) / 2
        _send(bench, start + share * (goal - start), width_m, last=step == steps)


def _send(bench: Bench, q_rad: np.ndarray, width_m: float | None, last: bool) -> None:
    if bench.stop_in_force("arm"):  # after a question to the person, the readings are old
        bench.run(SETTLE_S, lambda: not bench.stop_in_force("arm"))
    bench.runner.publish(topics.CMD_JOINTS, JointCommand(q_rad=q_rad.tolist(), width_m=width_m, last=last))
    bench.run(TICK_S)
    if stop := bench.stop_in_force("arm"):
        if stop.rule in (rule.name for rule in _ITS_OWN_FAULT):
            raise Failed(f"the gate stopped it: {stop.cause}", f"{stop.way_out}; {_ZEROS}")
        raise Skipped(f"the gate holds it back: {stop.cause}; {stop.way_out}")


def _reading(bench: Bench) -> JointState:
    return bench.samples["arm"][-1].reading


def _state(bench: Bench) -> JointState | SimArm:
    """The simulator's truth, where there is one."""
    return _reading(bench) if bench.is_real("arm") else bench.latest(topics.SIM_ARM)


def _read(bench: Bench) -> np.ndarray:
    return np.array(_reading(bench).q_rad)


def _true(bench: Bench) -> np.ndarray:
    return np.array(_state(bench).q_rad)


def _held(bench: Bench) -> np.ndarray:
    """The gate's setpoint."""
    joints = bench.latest(topics.JOINTS)
    return np.array(joints.target_rad or joints.q_rad)


def _furthest(bench: Bench, these: np.ndarray, those: np.ndarray) -> tuple[float, str]:
    from ...core.safety.arm_gate import strayed  # a base is spared the arm's kernels

    return strayed(bench.runner.setup.arm, tuple(these), tuple(those))
