"""Synthetic demonstrations: an arm that wanders, and cameras that see a spot move with it."""

from dataclasses import replace

import cv2
import numpy as np
from zenrig.core.demos.episode import Episode, Facts, Footage, Track
from zenrig.core.demos.folder import Demos
from zenrig.core.messages.sensors import Intrinsics

JOINTS = ("shoulder_pan", "shoulder_lift", "elbow_flex", "wrist_flex", "wrist_roll")
SERVO_LAG_S = 0.04


def made_episode(
    seed=0,
    *,
    duration_s=2.0,
    cameras=("camera",),
    size=(64, 48),
    depth=True,
    camera_lag_s=0.0,
    servo_lag_s=SERVO_LAG_S,
    **facts,
):
    """`size` is width and height. Any field of Facts may be given. The fingers close half way through."""
    usual = {
        "robot": "so101-learner",
        "joints": JOINTS,
        "max_width_m": 0.06,
        "instruction": "lift the cube",
        "demonstrator": "ann",
        "source": "leader",
        "success": True,
        "rate_hz": 10,
        "simulated": True,
    }
    facts = Facts(**usual | facts)
    rng = np.random.default_rng(seed)
    pace_rps, phase_rad = rng.uniform(0.8, 2.5, len(facts.joints)), rng.uniform(0, 6, len(facts.joints))

    def postures(times_s):
        joints_rad = 0.5 * np.sin(np.outer(times_s + 0.25 * np.sin(3 * times_s), pace_rps) + phase_rad)
        return np.column_stack([joints_rad, np.where(times_s < duration_s / 2, facts.max_width_m, 0.02)])

    stamps_s = np.arange(round(duration_s * 50) + 1) / 50
    exposures_s = np.arange(round(duration_s * facts.rate_hz) + 1) / facts.rate_hz
    seen = postures(exposures_s - servo_lag_s - camera_lag_s)
    footage = {name: _footage(exposures_s, seen, size, depth, 60 * n) for n, name in enumerate(cameras)}
    states, actions = Track(stamps_s, postures(stamps_s - servo_lag_s)), Track(stamps_s, postures(stamps_s))
    return Episode(facts, states, actions, footage)


def made_demos(path, count=3, **options):
    demos = Demos(path)
    for seed in range(count):
        demos.add(made_episode(seed, **options))
    return demos


def with_frames(episode, camera, frames=None, *, pictures=None, late_s=0.0):
    """Only those `frames` of a camera, which show those `pictures` and are stamped `late_s` too late."""
    old = episode.cameras[camera]
    frames = np.arange(len(old.jpegs)) if frames is None else frames
    jpegs = tuple(old.jpegs[frame] for frame in (frames if pictures is None else pictures))
    new = Footage(old.stamps_s[frames] + late_s, jpegs, None, old.intrinsics)
    return replace(episode, cameras=episode.cameras | {camera: new})


def _footage(stamps_s, postures, size, depth, blue):
    """The spot is red, and stands where the first two joints say."""
    width, height = size
    v, u = np.mgrid[:height, :width]
    jpegs, pngs = [], []
    for pan, lift in postures[:, :2]:
        spot = np.exp(-40 * ((u / width - 0.5 - 0.7 * pan) ** 2 + (v / height - 0.5 - 0.7 * lift) ** 2))
        bgr = np.dstack([np.full_like(spot, blue), np.full_like(spot, 40), 255 * spot]).astype(np.uint8)
        jpegs.append(cv2.imencode(".jpg", bgr)[1].tobytes())
        pngs.append(cv2.imencode(".png", (600 - 200 * spot).astype(np.uint16))[1].tobytes())
    intrinsics = Intrinsics(fx_px=width, fy_px=width, cx_px=width / 2, cy_px=height / 2)
    return Footage(stamps_s, tuple(jpegs), tuple(pngs) if depth else None, intrinsics)
