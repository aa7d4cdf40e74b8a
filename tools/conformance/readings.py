"""What is asked of a device that stands still. `zenrig doctor` asks it too."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from ...core.messages import topics
from ...core.messages.arm import JointState
from ...core.messages.sensors import Frame, Imu, LaserScan
from ...core.runtime.setup import Setup
from ...hal.base import WheelAngles
from ..verdicts import Skipped, failure, require
from .bench import Bench, Sample

# Where each device's readings go, which says how old they may get.
TOPICS = {"base": topics.ODOMETRY, "lidar": topics.LIDAR, "imu": topics.IMU, "arm": topics.JOINTS}
OTHER_GAPS_S = {"leader": topics.CMD_JOG.stale_s, "gamepad": topics.CMD_JOG.stale_s}  # they command motions
FIRST_READING_S = 8.0
WINDOW_S = 1.5
MAX_HZ = 1000.0
MAX_BIAS_RPS = 0.1
MAX_TILT_MPS2 = 3.0
MAX_DEPTH_M = 30.0
MAX_OFF_CENTRE = 0.2  # of an image's side. The intrinsics of half its size are off by 0.25
MAX_EARLY_S = 0.05


def wait_for_readings(bench: Bench, *devices: str) -> None:
    def heard_from_all() -> bool:
        return all(bench.samples[device] or bench.driver(device).trouble for device in devices)

    bench.run(FIRST_READING_S, heard_from_all)


def opens(bench: Bench, device: str) -> str:
    driver = bench.driver(device)
    if driver.trouble:
        raise failure(driver.trouble, "the driver names no fix; check the device's cable, power and params")
    if not bench.samples[device]:
        doing = "it sends no reading" if driver.connected else "`open` has not returned"
        raise failure(f"{doing} after {FIRST_READING_S:g} s", driver.silence_advice)
    return "it sends readings"


def rate(device: str, times_s: Sequence[float], began_s: float, ended_s: float) -> str:
    """From the times at which readings came."""
    limit_s = TOPICS[device].stale_s if device in TOPICS else OTHER_GAPS_S.get(device, topics.CAMERA.stale_s)
    gap_s = max(later - earlier for earlier, later in pairwise((began_s, *times_s, ended_s)))
    rate_hz = len(times_s) / (ended_s - began_s)
    finding = f"{rate_hz:.1f} Hz, with gaps of up to {gap_s:.2f} s"
    require(
        times_s and gap_s <= limit_s,
        f"{finding}, and its readings are stale after {limit_s:g} s",
        "check its cable, its power and the computer's load, or raise its rate",
    )
    require(rate_hz <= MAX_HZ, finding, "make `read` wait for a new reading, or return None")
    return finding


def stamps(samples: Sequence[Sample], on_host_clock: bool) -> str:
    given = [(sample.at_s, getattr(sample.reading, "stamp_s", 0.0)) for sample in samples]
    if len(given) < 2:
        raise Skipped("there are too few readings")
    if on_host_clock:
        age_s = float(np.median([at_s - stamp_s for at_s, stamp_s in given]))
        require(
            -MAX_EARLY_S < age_s < topics.CAMERA.stale_s,
            f"by their stamps, frames come {age_s:.3g} s after their exposure",
            "with `on_host_clock`, stamp the newest frame on the clock of `time.monotonic`",
        )
    if not any(stamp_s for _, stamp_s in given):
        return "it gives none, so the time of arrival counts"
    fix = "stamp readings in seconds on the device's own clock, or leave `stamp_s` at 0"
    require(all(a[1] <= b[1] for a, b in pairwise(given)), "they run backwards", fix)
    passed_s, stamped_s = np.subtract(given[-1], given[0])
    finding = f"they advance by {stamped_s:.3g} s in {passed_s:.3g} s"
    require(abs(stamped_s - passed_s) <= 0.1 + 0.3 * passed_s, finding, fix)
    return finding


def values(samples: Sequence[Sample], setup: Setup) -> str:
    """Whether they can be true, in SI units."""
    readings = [sample.reading for sample in samples]
    if not readings:
        raise Skipped("there are no readings")
    checks = {LaserScan: _scans, WheelAngles: _wheels, Imu: _rates, JointState: _joints, Frame: _frames}
    if check := checks.get(type(readings[0])):
        return check(readings, setup)
    return f"each is a valid {type(readings[0]).__name__}"


def _scans(scans: list[LaserScan], setup: Setup) -> str:
    require(
        all(scan.valid().any() for scan in scans),
        "a scan has no valid beam",
        "uncover or clean the lidar; a driver gives metres, and NaN only for a beam that says nothing",
    )
    scan = scans[-1]
    beams, hits = len(scan.ranges_m), scan.ranges_m[scan.hits()]
    span_rad = abs(scan.angle_step_rad) * (beams - 1)
    require(span_rad < 1.1 * math.tau, f"a scan spans {span_rad:.3g} rad", "give angles in radians")
    require(
        len(hits),
        f"no beam ends within its reach of {scan.range_max_m:g} m",
        "put something near it; a driver gives ranges in metres",
    )
    return f"{beams} beams, of which {len(hits)} end {hits.min():.2f} to {hits.max():.2f} m away"


def _wheels(readings: list[WheelAngles], setup: Setup) -> str:
    angles_rad = np.array([(reading.left_rad, reading.right_rad) for reading in readings])
    require(
        np.isfinite(angles_rad).all(), "a wheel's angle is not a number", "drop a reading that is garbled"
    )
    turned_rad = float(
        np.ptp(np.unwrap(angles_rad, period=readings[0].wraps_at_rad or 1e12, axis=0), axis=0).max()
    )
    require(
        turned_rad < 0.1,
        f"a wheel turned by {turned_rad:.3g} rad with no command",
        "keep the robot still, and check the encoders' wires; `open` must not start the motors",
    )
    return "both wheels stand still"


def _rates(readings: list[Imu], setup: Setup) -> str:
    yaw_rps, *tilt_mps2 = np.mean(
        [(r.yaw_rate_rps, r.forward_mps2, r.leftward_mps2) for r in readings], axis=0
    )
    finding = f"at rest it reads {yaw_rps:.3f} rad/s and {math.hypot(*tilt_mps2):.2f} m/s²"
    require(
        abs(yaw_rps) < MAX_BIAS_RPS and math.hypot(*tilt_mps2) < MAX_TILT_MPS2,
        finding,
        "keep the robot still, and mount the IMU level; a driver gives rad/s and m/s²",
    )
    return finding


def _joints(readings: list[JointState], setup: Setup) -> str:
    from ...core.safety.arm_guard import ArmGuard  # a base is spared the arm's kernels

    guard, top_m = ArmGuard(setup.arm), setup.arm.spec.gripper.max_width_m
    for reading in readings:
        guard.read(reading, 0.0)
        if guard.wrong:
            raise failure(guard.wrong.cause, f"{guard.wrong.way_out}; a driver gives radians")
        require(
            -0.01 <= reading.width_m <= 1.25 * top_m + 0.01,
            f"the fingers are {reading.width_m:.3g} m apart, and open to {top_m:g} m",
            "calibrate the gripper; a driver gives metres",
        )
        load = max(map(abs, reading.loads))
        require(load <= 1.5, f"a joint's load is {load:.3g}", "give loads as shares of the most torque")
    return f"{len(readings[-1].q_rad)} joints within their travel"


def _frames(frames: list[Frame], setup: Setup) -> str:
    frame: Any = frames[-1]
    (height, width), lens = frame.rgb.shape[:2], frame.intrinsics
    varies = (frame.rgb != frame.rgb[0, 0]).any()
    require(varies, "the image is blank", "take the lens's cap off, and give it light")
    off_centre = max(abs(lens.cx_px / width - 0.5), abs(lens.cy_px / height - 0.5))
    require(
        off_centre < MAX_OFF_CENTRE and min(lens.fx_px, lens.fy_px) > width / 20,
        f"the intrinsics are not those of a {width} x {height} image",
        "give the focal lengths and the centre in pixels of this size of image",
    )
    if frame.depth_m is None:
        return f"{width} x {height} pixels, without depth"
    fix = "give depth in metres, with 0 where there is none"
    sound = np.isfinite(frame.depth_m) & (frame.depth_m >= 0)
    require(sound.all(), "a depth is negative, infinite or not a number", fix)
    known_m = frame.depth_m[frame.depth_m > 0]
    require(known_m.size, "no pixel has a depth", "move the camera further from what it sees")
    finding = f"{width} x {height} pixels, with a median depth of {np.median(known_m):.3g} m"
    require(np.median(known_m) < MAX_DEPTH_M, finding, fix)
    return finding
