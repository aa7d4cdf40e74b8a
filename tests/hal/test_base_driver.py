"""A base in the style of a hardware driver, behind the real drive node."""

import dataclasses
import math

import pytest
from drive_rig import DriveRig, ring_scan
from zenrig.core.messages import topics
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.node import Node
from zenrig.core.runtime.ports import every
from zenrig.hal.base import Base, WheelAngles


class SerialBase(Base):
    """Its counters wrap, and begin at zero with each `open`."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.calls, self.broken, self.speeds, self.angles = [], set(), (0.0, 0.0), None

    def note(self, name, *arguments):
        self.calls.append((name, *arguments))
        if name in self.broken or (name != "open" and self.angles is None):
            raise OSError(f"{name}: the cable is out")

    def open(self):
        self.note("open")
        self.angles = (0.0, 0.0)

    def read(self):
        self.note("read")
        self.angles = [
            (angle + 0.02 * speed) % math.tau for angle, speed in zip(self.angles, self.speeds, strict=True)
        ]
        return WheelAngles(left_rad=self.angles[0], right_rad=self.angles[1], wraps_at_rad=math.tau)

    def write(self, left_rps, right_rps):
        self.note("write", left_rps, right_rps)
        self.speeds = (left_rps, right_rps)

    def close(self):
        self.calls.append(("close",))
        self.angles = None


class OpenGround(Node):
    @every(0.1)
    def sweep(self):
        self.publish(topics.LIDAR, ring_scan(fill_m=math.inf))


@pytest.fixture
def rig():
    rig = DriveRig(nodes=("drive",), extra={"lidar": OpenGround})
    rig.kill("drive")
    rig.blueprints["drive"] = dataclasses.replace(
        rig.blueprints["drive"], drivers={"base": Blueprint(SerialBase)}
    )
    rig.launch("drive")
    rig.base, rig.odometry = rig.hosts["drive"].node.base, rig.collect(topics.ODOMETRY)
    rig.drive(0.5, 1.0, 1.5)
    return rig


def test_commands_reach_the_wheels_and_readings_come_back(rig):
    assert rig.base.speeds == pytest.approx((7.2, 12.8))
    assert (rig.odometry[-1].linear_mps, rig.odometry[-1].angular_rps) == pytest.approx((0.5, 1.0))
    assert not rig.log


def test_the_wheels_are_stopped_before_the_device_is_closed(rig):
    rig.close()
    assert rig.base.calls[-2:] == [("write", 0, 0), ("close",)]


def test_a_base_that_cannot_be_read_is_stopped_at_once_and_reopened(rig):
    rig.base.broken = {"read", "open"}
    rig.drive(0.5, 1.0, 0.1)
    assert rig.base.speeds == (0, 0)
    rig.drive(0.5, 1.0, 2.5)
    assert rig.rule == "wheels_stale"
    assert any("the cable is out" in line.text for line in rig.log)
    rig.base.broken = set()
    assert rig.drive(0.5, 1.0, 2.0, until=lambda: rig.base.speeds != (0, 0))
    assert rig.base.speeds[1] <= 0.13 / 0.05
    rig.drive(0.5, 1.0, 1.0)
    assert (rig.rule, rig.status.linear_mps) == (None, 0.5)


def test_a_refused_write_means_stop_until_one_is_taken(rig):
    rig.base.broken = {"write"}
    rig.drive(0.5, 1.0, 1.0)
    assert (rig.rule, rig.status.linear_mps) == ("base_refuses", 0)
    assert "the cable is out" in rig.status.intervention.cause
    assert len(rig.log) == 1
    rig.base.broken, rig.base.calls = set(), []
    rig.drive(0.5, 1.0, 1.0)
    assert next(call for call in rig.base.calls if call[0] == "write") == ("write", 0, 0)
    assert rig.status.linear_mps == 0.5


def test_garbage_readings_are_logged_once_and_stop_the_base(rig):
    pose, rig.base.read = rig.odometry[-1].pose, lambda: WheelAngles(left_rad=math.nan, right_rad=1e256)
    rig.drive(0.5, 1.0, 1.0)
    assert rig.odometry[-1].pose.distance_to(pose) < 0.02
    assert (rig.rule, rig.base.speeds) == ("wheels_stale", (0, 0))
    assert sum("odometry" in line.text for line in rig.log) == 1
