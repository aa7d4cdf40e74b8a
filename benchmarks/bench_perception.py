"""The time from a frame to its objects, and their errors once a simulated arm has calibrated itself."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from arm_rig import ArmRig
from harness import OURS, Measure, race, require
from zenrig.core.messages import topics
from zenrig.core.messages.calibration import Calibrate
from zenrig.core.messages.perception import CameraCalibration, Observe
from zenrig.core.table import Item
from zenrig.core.vision.eye import Eye, JointHistory
from zenrig.core.vision.naming import find
from zenrig.core.vision.objects import find_objects
from zenrig.core.vision.table_plane import fit_table, table_frame
from zenrig.core.vision.view import View
from zenrig.tools.frame_files import read_colour, read_depth, read_intrinsics

LAYOUTS = 25
ITEMS = (
    *(Item(name=f"{colour} cube", colour=colour) for colour in ("red", "green", "blue")),
    Item(name="yellow tray", shape="tray", colour="yellow"),
)


def run(data: Path) -> Iterator[Measure]:
    yield Measure("640 × 480 frame to objects, simulated: 3 cubes and a tray", _simulated_ms(), "ms", 10)
    yield Measure(
        "The same on 4 real frames of 4 to 14 objects, median", _real_ms(data / "rgbd/tabletop"), "ms", 10
    )
    errors_mm = [error for robot in ("so101", "mycobot280", "rebot") for error in _errors_mm(robot)]
    what = f"Object position after the simulated arms' own calibration, {len(errors_mm)} objects: median"
    yield Measure(what, float(np.median(errors_mm)), "mm", 2)
    yield Measure("The same: worst", max(errors_mm), "mm", 5)


def _simulated_ms() -> float:
    rig = ArmRig("so101", ITEMS)
    joints, eye = JointHistory(rig.arm), Eye(rig.setup.robot.cameras["overhead"], 0.0)
    rig.watch(topics.JOINTS, joints.add)
    rig.run(0.2)
    frame = rig.look()

    def see() -> int:
        view, _ = eye.view(frame, CameraCalibration(), joints.posture(frame.stamp_s, False, None))
        return len(find_objects(view))

    require(see() == len(ITEMS), "the objects found are not those on the table")
    return 1000 * race({OURS: see})[OURS]


def _real_ms(folder: Path) -> float:
    lens, calls = read_intrinsics(str(folder / "camera_params.json"), 640), {}
    for path in sorted(folder.glob("*-color.png")):
        rgb, depth_m = (
            read_colour(path),
            read_depth(path.with_name(path.name.replace("color", "depth")), None),
        )
        mount = table_frame(fit_table(depth_m, lens))

        def see(rgb: np.ndarray = rgb, depth_m: np.ndarray = depth_m, mount: np.ndarray = mount) -> None:
            find_objects(View(rgb, depth_m, lens, mount, 0.0, fit_table(depth_m, lens, mount).noise_m))

        calls[path.name] = see
    return 1000 * float(np.median(list(race(calls).values())))


def _errors_mm(robot: str) -> Iterator[float]:
    """A mount's error is the same in every run, so one calibration serves all the layouts."""
    rig = ArmRig(robot)
    calibrations = rig.collect(topics.CALIBRATION)
    rig.call(topics.CALIBRATE, Calibrate(origin="person"), 600)
    for seed in range(LAYOUTS):
        rig = ArmRig(robot, ITEMS, ["arm_simulator", "arm", "overhead", "perception"], seed=seed)
        rig.run(0.2)
        rig.publish(topics.CALIBRATION, calibrations[-1])
        things = rig.call(topics.OBSERVE, Observe()).things
        require(len(things) == len(ITEMS), f"{robot}, seed {seed}: {len(things)} things")
        for item in ITEMS:
            yield 1000 * math.dist(find(things, item.name).block.centre_m, rig.item_pose(item.name)[:3, 3])
