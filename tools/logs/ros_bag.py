"""ROS 1 and ROS 2 bags, through rosbags."""

import math
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from rosbags.highlevel import AnyReader
from rosbags.typesys import Stores, get_typestore
from scipy.spatial.transform import Rotation

from ...core.config import first_problem
from ...core.errors import ConfigError, unknown_name
from ...core.geometry import Pose2
from ...core.messages.sensors import LaserScan
from .bag_limits import bounded
from .readings import Flaw, GyroReading, Reading, ScanReading, WheelReading

_SCAN, _IMU, _ODOMETRY = "sensor_msgs/msg/LaserScan", "sensor_msgs/msg/Imu", "nav_msgs/msg/Odometry"
_TF = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
_SURVEYED_TF_MESSAGES = 5000  # a mount that is sent on /tf is repeated all the time


def read_ros_bag(path: Path, scan_topic: str | None = None) -> Iterator[Reading]:
    try:
        with AnyReader([bounded(path)], default_typestore=get_typestore(Stores.ROS2_HUMBLE)) as reader:
            yield from _Bag(path, reader, scan_topic).readings()
    except ConfigError:
        raise
    except Exception as error:  # rosbags lets the errors of sqlite, struct and the decompressors through
        yield Flaw(f"the bag is damaged: {error}")


class _Bag:
    def __init__(self, path: Path, reader: AnyReader, scan_topic: str | None) -> None:
        self.path, self.reader = path, reader
        self.links: dict[str, tuple[str, np.ndarray]] = {}  # by child: the parent, and parent_from_child
        for topic in self._topics(*_TF):
            limit = None if topic.endswith("static") else _SURVEYED_TF_MESSAGES
            for _, _, message in islice(self._messages([topic]), limit):
                for link in message.transforms:
                    if (child := _frame(link.child_frame_id)) not in self.links:
                        self.links[child] = _frame(link.header.frame_id), _matrix(link.transform)
        self.scan_topic = self._choose_scan_topic(scan_topic)
        self.odometry_topics, self.base = self._choose_odometry()
        self.mounts: dict[str, np.ndarray | None] = {}

    def readings(self) -> Iterator[Reading]:
        topics = [self.scan_topic, *self.odometry_topics, *self._topics(_IMU)[:1]]
        for kind, logged_s, message in self._messages(topics):
            if kind == _SCAN:
                yield from self._scan(message, logged_s)
            elif kind == _ODOMETRY:
                pose = message.pose.pose
                yield WheelReading(_seconds(message), logged_s, _planar(pose.position, pose.orientation))
            elif kind == _IMU:
                if (mount := self._mount(message)) is not None:
                    rate = message.angular_velocity
                    yield GyroReading(
                        _seconds(message), logged_s, float(mount[2, :3] @ (rate.x, rate.y, rate.z))
                    )
            else:
                for link in message.transforms:
                    if _frame(link.child_frame_id) == self.base:
                        pose = _planar(link.transform.translation, link.transform.rotation)
                        yield WheelReading(_seconds(link), logged_s, pose)

    def _topics(self, *kinds: str) -> list[str]:
        return sorted({c.topic for c in self.reader.connections if c.msgtype in kinds and c.msgcount})

    def _messages(self, topics: list[str]) -> Iterator[tuple[str, float, Any]]:
        connections = [connection for connection in self.reader.connections if connection.topic in topics]
        for connection, logged_ns, raw in self.reader.messages(connections):
            yield connection.msgtype, logged_ns / 1e9, self.reader.deserialize(raw, connection.msgtype)

    def _choose_scan_topic(self, wanted: str | None) -> str:
        found = {_frame(topic): topic for topic in self._topics(_SCAN)}
        if not found:
            raise ConfigError(f"{self.path}: the bag has no LaserScan messages")
        name = _frame(wanted) if wanted else next(iter(found)) if len(found) == 1 else "scan"
        if name in found:
            return found[name]
        if wanted:
            raise ConfigError(f"{self.path}: {unknown_name('scan topic', wanted, found.values())}")
        raise ConfigError(f"{self.path}: choose one of {', '.join(found.values())} with --scan-topic")

    def _choose_odometry(self) -> tuple[list[str], str]:
        """The topics that carry the odometry, and the frame whose motion they give."""
        moving = [child for child, (parent, _) in self.links.items() if "odom" in parent.rpartition("/")[2]]
        if topics := sorted(self._topics(_ODOMETRY), key=lambda topic: ("odom" not in topic, len(topic))):
            _, _, first = next(self._messages(topics[:1]))
            return topics[:1], _frame(first.child_frame_id) or next(iter(moving), "base_link")
        if not moving:
            raise ConfigError(f"{self.path}: the bag has no Odometry messages, and no odom frame on /tf")
        return self._topics(*_TF), moving[0]

    def _mount(self, message: Any) -> np.ndarray | None:
        """base_from_sensor, or None where no transforms join the two."""
        frame = _frame(message.header.frame_id)
        if frame not in self.mounts:
            above_base, above_sensor = self._ancestors(self.base), self._ancestors(frame)
            shared = next((name for name in above_sensor if name in above_base), None)
            self.mounts[frame] = (
                None if shared is None else np.linalg.inv(above_base[shared]) @ above_sensor[shared]
            )
        return self.mounts[frame]

    def _ancestors(self, frame: str) -> dict[str, np.ndarray]:
        """ancestor_from_frame for the frame itself and all above it."""
        chain = {frame: np.eye(4)}
        while frame in self.links and self.links[frame][0] not in chain:
            parent, parent_from_child = self.links[frame]
            chain[parent], frame = parent_from_child @ chain[frame], parent
        return chain

    def _scan(self, message: Any, logged_s: float) -> Iterator[Reading]:
        first_seen, mount = _frame(message.header.frame_id) not in self.mounts, self._mount(message)
        if mount is None:
            mount = np.eye(4)
            if first_seen:
                yield Flaw(
                    f"no transform joins {self.base} and {message.header.frame_id}; taking them as one"
                )
        sense = math.copysign(1.0, mount[2, 2])  # seen from above, an upside-down lidar sweeps the other way
        try:
            scan = LaserScan(
                angle_min_rad=sense * message.angle_min,
                angle_step_rad=sense * message.angle_increment,
                range_min_m=message.range_min,
                range_max_m=min(message.range_max, 1e4),
                ranges_m=message.ranges,
                beam_interval_s=message.time_increment if abs(message.time_increment) <= 1 else 0.0,
                base_from_lidar=Pose2(mount[0, 3], mount[1, 3], math.atan2(mount[1, 0], mount[0, 0])),
            )
        except ValidationError as error:
            yield Flaw(f"a scan is left out: {first_problem(error)[1]}")
        else:
            stamp = message.header.stamp
            yield ScanReading(_seconds(message), logged_s, scan, f"{stamp.sec}.{stamp.nanosec:09}")


def _frame(name: str) -> str:
    return name.lstrip("/")


def _seconds(message: Any) -> float:
    return message.header.stamp.sec + message.header.stamp.nanosec / 1e9


def _planar(position: Any, q: Any) -> Pose2:
    yaw_rad = math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)
    return Pose2(position.x, position.y, yaw_rad)


def _matrix(transform: Any) -> np.ndarray:
    matrix, shift, q = np.eye(4), transform.translation, transform.rotation
    if 0 < math.hypot(q.x, q.y, q.z, q.w) < 2:
        matrix[:3, :3] = Rotation.from_quat((q.x, q.y, q.z, q.w)).as_matrix()
    matrix[:3, 3] = shift.x, shift.y, shift.z
    return matrix
