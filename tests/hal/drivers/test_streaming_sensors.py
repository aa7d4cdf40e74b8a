"""The lidars and the BNO085 on a robot, through their emulators."""

import math
import os
from pathlib import Path

import numpy as np
import pytest
from emulated import EmulatedRig, on_a_terminal
from rig import box_world
from zenrig.core.errors import DeviceError
from zenrig.core.messages import topics
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.navigation import GoTo
from zenrig.core.messages.simulation import SimCable
from zenrig.core.nav.deskew import deskewed_points
from zenrig.core.world import Obstacle
from zenrig.hal.emulators.firmware import Firmware
from zenrig.hal.link import Link

BRAINS = ("lidar", "imu", "drive", "estimator", "planner", "controller")
NOBODY = 65534


def rover(driver, nodes=("lidar",), world=None, quirks=None, **mount):
    lidar = {"driver": driver, "params": {"port": "/x"}, "emulator": {"params": quirks or {}}, **mount}
    imu = {"driver": "bno085", "params": {"port": "/y"}} if "imu" in nodes else {"driver": "sim"}
    return EmulatedRig("rover", {"lidar": lidar, "imu": imu}, world, nodes)


def drive(rig, duration_s, **velocity):
    for _ in range(round(duration_s / 0.1)):
        rig.publish(topics.CMD_VELOCITY, Velocity(**velocity))
        rig.run(0.1)


def driver_of(rig, section="lidar"):
    return getattr(rig.hosts[section].node, section)


@pytest.mark.parametrize(
    ("driver", "mount"),
    [("rplidar_a1", {}), ("rplidar_c1", {"pose": [0.05, 0.02, 2.0]}), ("ld19", {"upside_down": True})],
)
def test_the_brains_reach_a_goal(driver, mount):
    rig = rover(driver, BRAINS, box_world(blocks=[(1.9, 1.7, 2.2, 2.6)]), **mount)
    truth = rig.collect(topics.SIM_STATE)
    rig.call(topics.GO_TO, GoTo(target=(3.0, 2.0)), 30)
    assert math.dist(truth[-1].pose[:2], (3.0, 2.0)) < 0.15


def test_a_passer_by_leaves_no_ghost_in_an_open_hall():
    walker = Obstacle(route=((8.9, 6.5), (8.9, 14.0)), speed_mps=1.0, loop=False)
    rig = rover("rplidar_a1", BRAINS, box_world(30, 16, (), (8, 8, 0), (walker,), 0.2))
    rig.call(topics.GO_TO, GoTo(target=(10.0, 8.0)), 15)  # at a crawl it would take 20 s


@pytest.mark.parametrize("mount", [{}, {"pose": [0.05, 0.02, 2.0], "upside_down": True}])
def test_stamps_and_beam_times_straighten_the_walls_of_a_spinning_robot(mount):
    rig = rover("rplidar_a1", ("lidar", "imu", "drive"), box_world(start=(3, 2, 0)), **mount)
    truth, scans, rates = (rig.collect(topic) for topic in (topics.SIM_STATE, topics.LIDAR, topics.IMU))
    drive(rig, 2.5, angular_rps=1.0)
    scan, stamps_s = scans[-1], [state.stamp_s for state in truth]
    newest, oldest = (truth[np.searchsorted(stamps_s, scan.stamp_s + s)].pose for s in (0, scan.sweep_s))
    offsets_m = np.abs(newest.apply(deskewed_points(scan, newest.inverse() @ oldest)) - (3, 2)) - (2.95, 1.95)
    assert np.abs(offsets_m.max(axis=1)).mean() < 0.04
    assert np.abs((np.abs(newest.apply(scan.points()) - (3, 2)) - (2.95, 1.95)).max(axis=1)).mean() > 0.08
    true_rps = np.mean([state.angular_rps for state in truth if state.stamp_s > rates[-25].stamp_s])
    assert np.mean([rate.yaw_rate_rps for rate in rates[-25:]]) == pytest.approx(true_rps, abs=0.03)
    assert true_rps > 0.5
    ahead = np.argmax(scan.directions()[:, 0])
    assert ahead / len(scan.ranges_m) == pytest.approx(0.25, abs=0.02)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_gate_keeps_its_distance_by_the_old_beams_of_a_slow_turn_too(sign):
    rig = rover("rplidar_a1", ("lidar", "drive"), box_world(start=(3.5, 2, 0 if sign > 0 else math.pi)))
    truth, robot = rig.collect(topics.SIM_STATE), rig.setup.robot
    drive(rig, 5.0, linear_mps=sign * 1.0)
    gap_m = 5.95 - truth[-1].pose.x_m - (robot.body.front_m if sign > 0 else robot.body.back_m)
    assert max(abs(state.linear_mps) for state in truth) > 0.95
    assert robot.safety.stop_m - 0.005 < gap_m < robot.safety.stop_m + 0.02


@pytest.mark.parametrize("driver", ["rplidar_a1", "ld19"])
def test_a_pulled_cable_stops_the_robot_until_it_is_back(driver):
    rig = rover(driver, ("lidar", "drive"))
    truth, reports = rig.collect(topics.SIM_STATE), rig.collect(topics.DEVICES)
    drive(rig, 1.6, linear_mps=0.3)
    assert truth[-1].linear_mps > 0.2
    rig.publish(topics.SIM_CABLE, SimCable(device="lidar", plugged=False))
    drive(rig, 0.8, linear_mps=0.3)
    assert truth[-1].linear_mps < 0.01
    assert "was disconnected; check its cable" in reports[0].cause
    rig.publish(topics.SIM_CABLE, SimCable(device="lidar", plugged=True))
    drive(rig, 2.0, linear_mps=0.3)
    assert truth[-1].linear_mps > 0.2
    assert not reports[-1].cause


@pytest.mark.parametrize(
    ("state", "cause", "scans_come"),
    [("scanning", "", True), ("protection_stop", "protection stop", True), ("broken", "steady 5 V", False)],
)
def test_an_rplidar_is_started_from_any_state(state, cause, scans_come):
    rig = rover("rplidar_a1", quirks={"state": state})
    scans, reports = rig.collect(topics.LIDAR), rig.collect(topics.DEVICES)
    rig.run(2.5)
    assert bool(scans) == scans_come == rig.firmware("lidar").spinning
    assert cause in reports[0].cause if cause else not reports


def test_an_rplidar_tells_the_doctor_of_a_warning_and_stops_at_close():
    rig = rover("rplidar_a1", quirks={"state": "warning"})
    rig.run(0.1)
    model, health = driver_of(rig).examine()
    assert "firmware 1.29" in model.finding
    assert health.fix
    assert rig.firmware("lidar").spinning
    driver_of(rig).close()
    assert not rig.firmware("lidar").spinning
    assert not rig.firmware("lidar").scanning


@pytest.mark.parametrize("lost", [2, 3])
def test_a_lost_reply_is_asked_for_again_but_not_for_ever(lost):
    rig = rover("rplidar_c1")
    rig.run(0.1)
    firmware, losses = rig.firmware("lidar"), list(range(lost))
    answer = firmware.receive
    firmware.receive = lambda data: reply if not (reply := answer(data)) or not losses else b"" * losses.pop()
    driver_of(rig).close()
    if lost == 3:
        with pytest.raises(DeviceError, match="no RPLIDAR answers"):
            driver_of(rig).open()
    else:
        driver_of(rig).open()
    assert firmware.scanning == (lost == 2)


def test_a_jammed_rotor_is_named():
    rig = rover("ld19", quirks={"turn_hz": 0})
    scans, reports = rig.collect(topics.LIDAR), rig.collect(topics.DEVICES)
    rig.run(2.2)
    assert not scans
    assert "check that it spins" in reports[0].cause


@pytest.mark.parametrize(("section", "topic"), [("lidar", topics.LIDAR), ("imu", topics.IMU)])
def test_a_backlog_is_never_taken_as_fresh(section, topic):
    """A full buffer holds the oldest bytes, so even its end is old."""
    rig = rover("ld19", (section,))
    rig.run(0.3)
    cable, driver = rig.hosts[f"{section}_emulator"].node.cable, driver_of(rig, section)
    for tick in range(120):
        cable.step(0.3 + 0.02 * tick)
    del cable.unread[4095:]
    assert driver.read() is None
    cable.firmware.now_s = rig.now_s
    cable.firmware.power_on()
    readings = rig.collect(topic)
    rig.run(0.3)
    assert readings


def test_a_scan_that_was_held_up_after_its_read_keeps_its_age():
    rig = rover("rplidar_c1", quirks={"spin_up_s": 0})
    ages_s = []
    rig.watch(topics.LIDAR, lambda scan: ages_s.append(rig.now_s - scan.stamp_s))
    rig.run(0.5)
    assert 0 <= max(ages_s) < 0.03
    driver_of(rig).period_s = 0.5
    driver_of(rig).fresh_bytes = lambda wanted: driver_of(rig).link.read()
    rig.run(0.6)
    assert ages_s[-1] > topics.LIDAR.stale_s


def test_a_port_without_modem_lines_still_works(tmp_path):
    with on_a_terminal(Firmware(None), tmp_path) as cable:
        link = Link(cable.port, 115200, 5.0)
        link.set_dtr(False)
        cable.send(b"abc")
        assert link.read(3) == b"abc"
        link.close()


@pytest.mark.parametrize(("group", "fix"), [("uucp", "usermod -aG uucp "), ("root", "a udev rule")])
def test_a_forbidden_port_names_the_group_to_join(tmp_path, monkeypatch, group, fix):
    with on_a_terminal(Firmware(None), tmp_path) as cable:
        port, user = Path(cable.port).resolve(), os.geteuid()
        port.chmod(0)
        monkeypatch.setattr(Path, "group", lambda path: group)
        os.seteuid(user or NOBODY)  # root may open anything
        try:
            with pytest.raises(DeviceError, match=f"{port}; .*{fix}"):
                Link(str(port), 115200, 0.1)
        finally:
            os.seteuid(user)
