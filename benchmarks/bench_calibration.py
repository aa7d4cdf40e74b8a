"""Hand-eye calibration against OpenCV's methods on real images, and the simulated arms' own calibration.

OpenCV 5.0 has no hand-eye solver, so version 4 is installed in a folder of its own and run apart.
"""

import itertools
import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from calibration_truth import KINDS, rig_with, table_errors_m
from harness import Measure
from scipy.spatial.transform import Rotation
from zenrig.core.calibration.finding import locate_target
from zenrig.core.calibration.hand_eye import error_of, solve_hand_eye
from zenrig.core.calibration.quality import rms
from zenrig.core.calibration.refinement import Estimate
from zenrig.core.calibration.saved import look_at, read_set
from zenrig.core.messages import topics
from zenrig.core.messages.calibration import Calibrate, Sample
from zenrig.core.runtime.home import home

SEEDS = 5

# For each pose left out, base_from_optical by each method.
PEER = """
import json, sys, cv2, numpy as np
arms, sights = np.array(json.load(sys.stdin))
answers = {}
for out in range(len(arms)):
    a, b = np.delete(np.linalg.inv(arms), out, 0), np.delete(sights, out, 0)
    split = lambda poses: (list(poses[:, :3, :3].copy()), list(poses[:, :3, 3:].copy()))
    for name in "TSAI PARK HORAUD ANDREFF DANIILIDIS SHAH LI".split():
        pose = np.eye(4)
        if name in ("SHAH", "LI"):
            method = getattr(cv2, "CALIB_ROBOT_WORLD_HAND_EYE_" + name)
            found = cv2.calibrateRobotWorldHandEye(*split(b), *split(np.linalg.inv(a)), method=method)
            pose[:3, :3], pose[:3, 3:] = found[2:]
            pose = np.linalg.inv(pose)
        else:
            method = getattr(cv2, "CALIB_HAND_EYE_" + name)
            pose[:3, :3], pose[:3, 3:] = cv2.calibrateHandEye(*split(a), *split(b), method=method)
        answers.setdefault(name.title(), []).append(pose.tolist())
print(json.dumps(answers))
"""


def run(data: Path) -> Iterator[Measure]:
    yield from _against_opencv(data / "hand_eye" / "eye-to-hand")
    for kind in KINDS:
        yield from _in_simulation(kind)


def _in_simulation(kind: str) -> Iterator[Measure]:
    errors_m, durations_s = [], []
    for robot, seed in itertools.product(("so101", "mycobot280", "rebot"), range(SEEDS)):
        rig = rig_with(robot, kind, seed)
        finding = rig.call(topics.CALIBRATE, Calibrate()).cameras["overhead"]
        errors_m.extend(table_errors_m(rig, finding.calibration.mount_from_optical))
        durations_s.append(rig.now_s - rig.truths[0].stamp_s)
    label = f"Simulated {kind} camera, {len(durations_s)} calibrations on three arms"
    yield Measure(f"{label}: median error on the table", 1000 * float(np.median(errors_m)), "mm", 2)
    yield Measure(f"{label}: worst error on the table", 1000 * float(max(errors_m)), "mm", 5)
    yield Measure(f"{label}: longest tour", max(durations_s), "s", 30)


def _against_opencv(path: Path) -> Iterator[Measure]:
    """Each solver gets seven poses and the same corners, and predicts the eighth."""
    saved, folder = read_set(path)
    lens = saved.intrinsics
    assert saved.target and lens
    views = look_at([folder / pose.image for pose in saved.poses], saved.target).views
    samples = [Sample(view=views[folder / p.image], base_from_tool=p.base_from_tool()) for p in saved.poses]
    arms = np.array([sample.base_from_tool for sample in samples])
    sights = np.array([locate_target(sample.view, lens) for sample in samples])
    errors: dict[str, list[tuple[float, float]]] = {}
    for name, cameras in _ask_opencv(arms, sights).items():
        for out, camera in enumerate(np.array(cameras)):
            targets = np.delete(np.linalg.inv(arms) @ camera @ sights, out, 0)
            target = targets.mean(axis=0)
            target[:3, :3] = Rotation.from_matrix(targets[:, :3, :3]).mean().as_matrix()
            errors.setdefault(name, []).append(
                error_of(Estimate(camera, target, lens, False, np.zeros(5)), samples[out])
            )
    ours = [
        error_of(solve_hand_eye(samples[:out] + samples[out + 1 :], lens, on_wrist=False).estimate, sample)
        for out, sample in enumerate(samples)
    ]
    for column, (what, unit, factor) in enumerate((("position", "mm", 1000), ("corners", "px", 1))):
        peers = {name: factor * rms([pair[column] for pair in pairs]) for name, pairs in errors.items()}
        best = min(peers, key=peers.__getitem__)
        label = (
            f"Hand-eye on 8 real images, left-out error of the tag's {what}, against OpenCV's best ({best})"
        )
        yield Measure(label, factor * rms([pair[column] for pair in ours]), unit, round(peers[best], 3))


def _ask_opencv(arms: np.ndarray, sights: np.ndarray) -> dict[str, list[list[list[float]]]]:
    folder = home() / "benchmarks" / "opencv4"
    if not (folder / "cv2").exists():
        install = [
            "pip",
            "install",
            "-q",
            "--no-deps",
            "--target",
            str(folder),
            "opencv-python-headless>=4.10,<5",
        ]
        subprocess.run([sys.executable, "-m", *install], check=True)
    poses, environment = (
        json.dumps([arms.tolist(), sights.tolist()]),
        os.environ | {"PYTHONPATH": str(folder)},
    )
    return json.loads(
        subprocess.check_output([sys.executable, "-c", PEER], input=poses, env=environment, text=True)
    )
