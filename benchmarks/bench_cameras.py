"""What a RealSense's frames cost, on librealsense's software device: USB and the kernel are not in it."""

import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import pyrealsense2 as rs
from arm_rig import ArmRig
from harness import OURS, Measure, Race, race, require
from lone_camera import opened
from pytest import MonkeyPatch
from software_realsense import SoftwareRealSense, plug_in, rs_lens
from zenrig.core.messages import topics
from zenrig.hal.drivers.realsense import RealSense

RATE_HZ, DURATION_S = 30, 4


def run(data: Path) -> Iterator[Race | Measure]:
    folder = data / "rgbd/tabletop"
    yuyv = cv2.cvtColor(cv2.imread(str(folder / "000000-color.png")), cv2.COLOR_BGR2YUV_YUYV)
    depth_m = cv2.imread(str(folder / "000000-depth.png"), cv2.IMREAD_UNCHANGED) / 1000
    with MonkeyPatch.context() as patch:
        yield _alignment(_d435(patch), yuyv, depth_m)
        for what, params, target in (
            ("idle, with a frame every 2 s", {}, 3),
            ("streaming 30 frames a second", {"stream_hz": RATE_HZ}, 30),
        ):
            share = _cpu_share(_d435(patch), yuyv, depth_m, params)
            yield Measure(f"CPU of a RealSense at 640x480 with depth, {what}", 100 * share, "%", target)


def _d435(patch: MonkeyPatch) -> SoftwareRealSense:
    colour, depth = rs_lens(640, 480, 613, 613, 322, 248), rs_lens(640, 480, 385, 385, 320, 240)
    plug_in(patch, camera := SoftwareRealSense(colour, depth, baseline_m=0.015, colour_format="yuyv"))
    return camera


def _alignment(camera: SoftwareRealSense, yuyv: np.ndarray, depth_m: np.ndarray) -> Race:
    with opened(RealSense) as driver:
        camera.send(yuyv, depth_m)
        driver.grab()
        pair = list(driver.pair.values())
        joined, align = rs.frame_queue(), rs.align(rs.stream.color)
        join = rs.processing_block(
            lambda _, source: source.frame_ready(source.allocate_composite_frame(pair))
        )
        join.start(joined.enqueue)
        join.invoke(pair[0])
        frames, counts = (
            joined.wait_for_frame().as_frameset(),
            np.asarray(driver.pair[rs.stream.depth].get_data()),
        )

        def ours() -> np.ndarray:
            return driver.aligner.in_metres(counts, 0.001, False)

        def theirs() -> np.ndarray:
            return np.asarray(align.process(frames).get_depth_frame().get_data()) * np.float32(0.001)

        alike = np.mean(np.abs(ours() - theirs()) < 0.005)
        require(alike > 0.9, f"only {alike:.0%} of the aligned pixels agree")
        seconds = race({OURS: ours, "librealsense": theirs})
    return Race("Depth alignment", "a real 640x480 frame", seconds, 2.0, f"{alike:.0%} within 5 mm")


def _cpu_share(camera: SoftwareRealSense, yuyv: np.ndarray, depth_m: np.ndarray, params: dict) -> float:
    changes = {
        "cameras": {"overhead": {"driver": "realsense"}},
        "nodes": {"overhead": {"use": "arm_camera", "params": params}},
    }
    rig, stamps_s, spent_s = ArmRig(nodes=["overhead"], changes=changes), [], 0.0
    rig.watch(topics.CAMERAS, lambda frame: stamps_s.append(frame.stamp_s))
    rig.run(1 / RATE_HZ / 2)
    for _ in range(DURATION_S * RATE_HZ):
        camera.send(yuyv, depth_m)
        began_s = time.process_time()
        rig.run(1 / RATE_HZ)
        spent_s += time.process_time() - began_s
    rig.close()
    require(len(stamps_s) >= max(0.9 * DURATION_S * params.get("stream_hz", 0), 1), "frames were lost")
    return spent_s / DURATION_S
