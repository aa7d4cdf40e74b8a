"""Arms with each kind of camera, and what their calibration leaves wrong by the simulator's truth."""

import numpy as np
from arm_rig import ArmRig
from zenrig.core.arm.reach import solve
from zenrig.core.robot import load_robot
from zenrig.core.space import apply, inverse

NODES = ("arm_simulator", "overhead", "arm", "mover", "calibrator")
ON_WRIST = {"on": "tool", "xyz_m": [0, 0.06, -0.09], "looks_at_m": [0, 0, 0.15], "up": [0, 1, 0]}
KINDS = {"overhead": {}, "wrist": ON_WRIST, "webcam": {"params": {"depth": False}}}


def rig_with(robot, kind, seed=0, nodes=NODES, items=(), **sensor):
    """The robot's one camera is of that kind, and its mount is off in a way that the seed picks."""
    camera = KINDS[kind] | {"params": KINDS[kind].get("params", {}) | {"mount_seed": seed, **sensor}}
    return ArmRig(robot, items, nodes, {"cameras": {"overhead": camera}}, seed)


def table_errors_m(rig, mount_from_optical):
    """How far that mount puts places on the table from where they are, within 12 cm of the work's middle."""
    middle_m = np.array(load_robot(rig.setup.robot.name).cameras["overhead"].looks_at_m)
    places_m = middle_m + [(x, y, 0) for x in (-0.08, 0, 0.08) for y in (-0.12, 0, 0.12)]
    base_from_mount = np.eye(4)
    if rig.setup.robot.cameras["overhead"].on == "tool":
        base_from_mount = rig.arm.chain.fk(solve(rig.arm, middle_m + np.array((0, 0, 0.06)), (0, 0, -1)))
    optical_m = apply(inverse(base_from_mount @ rig.true_mount()), places_m)
    return np.linalg.norm(apply(base_from_mount @ np.array(mount_from_optical), optical_m) - places_m, axis=1)
