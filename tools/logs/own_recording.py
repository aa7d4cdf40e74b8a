"""The sensor messages of a zenrig recording, or of a file from `zenrig logger`."""

from collections.abc import Iterator
from pathlib import Path

from ...core.errors import SchemaError
from ...core.messages import topics
from ...core.messages.message import sender_life
from ...core.runtime.recording import read_messages
from .readings import Flaw, GyroReading, Reading, ScanReading, TagReading, WheelReading


def read_recording(path: Path) -> Iterator[Reading]:
    odometer = None
    for stored in read_messages(path):
        try:
            if stored.topic == topics.LIDAR.name:
                scan = topics.LIDAR.decode(stored.packet)
                yield ScanReading(scan.stamp_s, stored.time_s, scan, repr(scan.stamp_s))
            elif stored.topic == topics.ODOMETRY.name:
                wheels = topics.ODOMETRY.decode(stored.packet)
                previous, odometer = odometer, sender_life(wheels)
                yield WheelReading(wheels.stamp_s, stored.time_s, wheels.pose, odometer != previous)
            elif stored.topic == topics.IMU.name:
                imu = topics.IMU.decode(stored.packet)
                yield GyroReading(imu.stamp_s, stored.time_s, imu.yaw_rate_rps)
            elif stored.topic == topics.TAGS.name:
                seen = topics.TAGS.decode(stored.packet)
                yield TagReading(seen.stamp_s, stored.time_s, seen.tags)
        except SchemaError as error:
            yield Flaw(str(error))
