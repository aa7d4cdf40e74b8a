"""Recordings written message by message, so that a test knows exactly what they hold."""

from pathlib import Path

import numpy as np
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import SafetyStatus
from zenrig.core.messages.navigation import PoseEstimate
from zenrig.core.messages.simulation import SimState
from zenrig.core.messages.topic import Packet, encode
from zenrig.core.nav.grid import OCCUPIED, Grid
from zenrig.core.robot import load_robot
from zenrig.core.runtime.logfile import McapWriter, Stored
from zenrig.core.runtime.recording import begin_recording, segment_path
from zenrig.core.runtime.setup import Setup
from zenrig.core.world import Landmarks, Scene, Site, World

TURNED = Pose2(30.0, -7.0, 0.6)


def room(map_from_grid=TURNED, rows=120, columns=200):
    """Walls round the edge, at 5 cm a cell."""
    return Grid(
        np.pad(np.zeros((rows - 4, columns - 4), np.int8), 2, constant_values=OCCUPIED), 0.05, map_from_grid
    )


def stored(time_s, topic, message):
    if isinstance(message, bytes):
        return Stored(time_s, topic.name, Packet(message))
    return Stored(time_s, topic.name, encode(message.model_copy(update={"version": 1, "stamp_s": time_s})))


def estimate(time_s, pose, state="tracking"):
    return stored(time_s, topics.POSE, PoseEstimate(pose=pose, state=state, sigma_m=0.1, sigma_rad=0.1))


def truth(time_s, pose, **more):
    state = SimState(pose=pose, linear_mps=0, angular_rps=0, wheel_angles_rad=(0, 0), **more)
    return stored(time_s, topics.SIM_STATE, state)


def safety(time_s, intervention=None, latch=None):
    status = SafetyStatus(linear_mps=0, angular_rps=0, intervention=intervention, latch=latch)
    return stored(time_s, topics.SAFETY, status)


def write_log(path, messages):
    writer = McapWriter(path.open("wb"), "rover")
    for message in sorted(messages, key=lambda message: message.time_s):
        writer.write(message)
    writer.close()
    return path


def make_recording(folder, messages, grid=None, landmarks=None, started_s=0.0):
    world = World("room", Site(grid or room(), landmarks or Landmarks()), Scene(start=TURNED))
    begin_recording(folder, Setup(load_robot("rover"), world, None, 0, Path()), started_s)
    write_log(segment_path(folder, "drive", 0, 0), messages)
    return folder
