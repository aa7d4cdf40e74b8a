import math

import pytest
from emulated import EmulatedRig, emulated_stack, on_a_terminal
from zenrig.core.errors import ConfigError, DeviceError
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.simulation import SimCable
from zenrig.hal.emulators.firmware import Firmware
from zenrig.hal.link import Link

OWN_BASE = """
from zenrig.hal.base import Base, WheelAngles
from zenrig.hal.emulators.firmware import Firmware
from zenrig.hal.link import Link, SerialParams


class Board(Firmware):
    speeds, angles = (0.0, 0.0), None

    def sense(self, angles):
        self.angles = angles

    def receive(self, data):
        self.speeds = tuple(map(float, data.split()))
        return b""

    def tick(self):
        return b"%f %f\\n" % (self.angles.left_rad, self.angles.right_rad) if self.angles else b""

    def motors(self):
        return self.speeds


class Wheels(Base):
    Params = SerialParams

    def open(self):
        self.link = Link(self.port, 115200, 0.1)

    def read(self):
        if numbers := self.link.read().split():
            return WheelAngles(left_rad=float(numbers[-2]), right_rad=float(numbers[-1]))

    def write(self, left_rps, right_rps):
        self.link.write(b"%f %f" % (left_rps, right_rps))
"""


def own_base(folder, **changes):
    (code := folder / "own_base.py").write_text(OWN_BASE)
    base = {"driver": str(code), "params": {"port": "/nowhere"}, "emulator": {"use": str(code)}}
    return EmulatedRig("rover", {"base": base, **changes}, nodes=("lidar", "drive"))


def drive(rig, duration_s):
    for _ in range(round(duration_s / 0.1)):
        rig.publish(topics.CMD_VELOCITY, Velocity(linear_mps=0.3))
        rig.run(0.1)


def test_a_users_driver_moves_the_robot_as_it_actually_is(tmp_path):
    rig = own_base(tmp_path, actual={"base": {"wheel_radius_m": 0.04}})
    truth, odometry = rig.collect(topics.SIM_STATE), rig.collect(topics.ODOMETRY)
    drive(rig, 4.0)
    moved_m = math.dist(truth[0].pose[:2], truth[-1].pose[:2])
    assert moved_m > 0.5
    assert moved_m / odometry[-1].pose.x_m == pytest.approx(0.8, abs=0.03)


def test_a_driver_reconnects_when_its_cable_is_put_back(tmp_path):
    rig = own_base(tmp_path)
    log, odometry = rig.collect(topics.LOG), rig.collect(topics.ODOMETRY)
    rig.run(0.5)
    rig.publish(topics.SIM_CABLE, SimCable(device="base", plugged=False))
    rig.run(2.0)
    assert odometry[-1].stamp_s < 0.6
    assert any("was disconnected" in line.text for line in log)
    rig.publish(topics.SIM_CABLE, SimCable(device="base", plugged=True))
    rig.run(2.0)
    assert odometry[-1].stamp_s > 4.4


def test_a_driver_with_no_emulator_is_refused():
    with pytest.raises(ConfigError, match="has no emulator"):
        EmulatedRig("rover", {"base": {"driver": "wheels.py"}})


def test_a_port_says_why_it_cannot_be_used(tmp_path):
    with on_a_terminal(Firmware(None), tmp_path) as cable:
        link = Link(cable.port, 115200, 5.0)
        cable.send(b"abc")
        assert link.read().startswith(b"a")
        with pytest.raises(DeviceError, match="in use by another program"):
            Link(cable.port, 115200, 0.1)
        cable.pull()
        with pytest.raises(DeviceError, match="was disconnected"):
            link.discard(), link.read()
        with pytest.raises(DeviceError, match="is not there"):
            Link(cable.port, 115200, 0.1)
        link.close()


@pytest.mark.parametrize(
    ("camera", "depth"),
    [
        ({"driver": "realsense"}, True),
        ({"driver": "realsense", "params": {"depth": False}}, False),
        ({"driver": "webcam", "params": {"device": 2}}, False),
    ],
)
def test_a_simulated_camera_has_depth_only_if_the_real_one_has(camera, depth):
    stack = emulated_stack("so101-kit", {"cameras": {"overhead": camera}})
    assert [driver.params.depth for driver in stack.blueprints["overhead"].drivers.values()] == [depth]


@pytest.mark.parametrize(
    ("robot", "changes", "cause"),
    [
        ("so101-kit", {"cameras": {"overhead": {"driver": "webcm"}}}, "did you mean 'webcam'"),
        ("so101-kit", {"cameras": {"overhead": {"xyz_m": [220, 0, 600]}}}, "in metres"),
        ("ugv", {"camera": {"driver": "webcam", "params": {"devcie": 1}}}, "did you mean 'device'"),
    ],
)
def test_a_rehearsal_finds_a_slip_in_a_camera_that_it_replaces(robot, changes, cause):
    with pytest.raises(ConfigError, match=cause):
        emulated_stack(robot, changes)
