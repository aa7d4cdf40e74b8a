"""The messages that every transport carries, and the plan of a run."""

import json
import os
import statistics
from pathlib import Path

import numpy as np
from zenrig import Frame, LaserScan, PoseEstimate, Topic
from zenrig.core.messages.sensors import Intrinsics

ROUND_TRIPS = {"pose": 3000, "scan": 3000, "frame": 300}
WARM_UP = 50

_RNG = np.random.default_rng(0)
_RANGES_M = _RNG.uniform(0.1, 10, 1080).astype(np.float32)
RGB = _RNG.integers(0, 256, (720, 1280, 3), np.uint8)
DEPTH_M = _RNG.uniform(0.2, 5, (720, 1280)).astype(np.float32)
INTRINSICS = Intrinsics(fx_px=900, fy_px=900, cx_px=640, cy_px=360)

# A pose or a scan comes back as one of its kind, and a frame is answered by a pose.
THERE = {
    "pose": Topic("there/pose", PoseEstimate),
    "scan": Topic("there/scan", LaserScan),
    "frame": Topic("there/frame", Frame, depth=1, priority="bulk", recorded=False),
}
BACK = {"pose": Topic("back/pose", PoseEstimate), "scan": Topic("back/scan", LaserScan)}
BACK["frame"] = BACK["pose"]


def make(kind: str) -> PoseEstimate | LaserScan | Frame:
    if kind == "pose":
        return PoseEstimate(version=1, pose=(1.25, -2.5, 0.3), state="tracking", sigma_m=0.02, sigma_rad=0.01)
    if kind == "scan":
        return LaserScan(
            version=1, angle_min_rad=-2.4, angle_step_rad=0.0044, range_max_m=12, ranges_m=_RANGES_M
        )
    return Frame(version=1, rgb=RGB, depth_m=DEPTH_M, intrinsics=INTRINSICS)


def answer(kind: str, message: PoseEstimate | LaserScan | Frame) -> PoseEstimate | LaserScan | Frame:
    if kind == "frame" and (message.rgb[-1, -1, 2], message.depth_m[-1, -1]) != (
        RGB[-1, -1, 2],
        DEPTH_M[-1, -1],
    ):
        raise ValueError("the frame's last pixel is wrong")
    return make("scan" if kind == "scan" else "pose")


def save(times_s: dict[str, list[float]], **figures: float) -> None:
    medians = {kind: statistics.median(times[WARM_UP:]) for kind, times in times_s.items()}
    result = Path(os.environ["BENCH_RESULT"])
    result.with_suffix(".draft").write_text(json.dumps(medians | figures))
    result.with_suffix(".draft").replace(result)
