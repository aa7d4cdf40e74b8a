"""A failed device's cause and fix, on their way from its driver to whoever asks."""

import pytest
from emulated import EmulatedRig
from rig import Rig
from zenrig.core.errors import ConfigError, GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.navigation import GoTo
from zenrig.core.messages.simulation import SimCable
from zenrig.core.runtime.lockstep import NodeCrashed
from zenrig.tools.condition import other_troubles
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial

OWN_DEVICES = """
import numpy as np
from zenrig.core.messages.sensors import Imu, LaserScan
from zenrig.hal.emulators.firmware import Firmware
from zenrig.hal.imu import InertialSensor
from zenrig.hal.lidar import Lidar
from zenrig.hal.link import Link


class Board(Firmware):
    said = b""

    def sense(self, reading):
        self.said = reading.ranges_m.tobytes() if isinstance(reading, LaserScan) else b"!"

    def tick(self):
        said, self.said = self.said, b""
        return said


class Scanner(Lidar):
    silence_s, closed = 1.0, 0

    def open(self):
        self.link = Link(self.port, 115200, 0.1)

    def read(self):
        if len(ranges_m := np.frombuffer(self.link.read(), np.float32)[-360:]):
            limits = {"range_min_m": 0.1, "range_max_m": 12.0}
            return LaserScan(angle_min_rad=-np.pi, angle_step_rad=np.pi / 180, ranges_m=ranges_m, **limits)

    def close(self):
        self.closed += 1


class Gyro(InertialSensor):
    def open(self):
        raise OSError("it is on fire; put it out")
"""


@pytest.fixture
def changes(tmp_path):
    (code := tmp_path / "own_devices.py").write_text(OWN_DEVICES)
    lidar, imu = (
        {"driver": f"{code}:{name}", "emulator": {"use": str(code)}} for name in ("Scanner", "Gyro")
    )
    return {"lidar": lidar | {"params": {}}, "imu": imu, "actual": {"lidar": {"params": {"beams": 360}}}}


def started(changes, *nodes):
    rig = EmulatedRig("rover", changes, nodes=("lidar", "drive", *nodes))
    statuses = rig.collect(topics.SAFETY)
    rig.run(0.5)
    return rig, statuses


def hold_back_jobs(rig, node):
    """As if each call hung. The list holds them."""
    held, start_job = [], rig.start_job
    rig.start_job = lambda host, job: held.append((host, job)) if host.name == node else start_job(host, job)
    return held


def test_a_pulled_cable_is_the_cause_of_the_stop_until_it_is_put_back(changes):
    rig, statuses = started(changes)
    assert not statuses[-1].intervention and not rig.hosts["lidar"].troubles
    rig.publish(topics.SIM_CABLE, SimCable(device="lidar", plugged=False))
    rig.run(0.6)
    stop = statuses[-1].intervention
    assert stop.rule == "lidar_stale" and not other_troubles(statuses[-1])
    assert stop.cause.startswith("the lidar is silent: ") and "disconnected; check its cable" in stop.cause
    rig.run(3.0)
    assert "plug the device in" in statuses[-1].intervention.cause
    rig.publish(topics.SIM_CABLE, SimCable(device="lidar", plugged=True))
    rig.run(1.5)
    assert not (statuses[-1].intervention or statuses[-1].troubles or rig.hosts["lidar"].troubles)


def test_a_device_that_stops_nothing_is_named_too_until_its_node_is_gone(changes):
    rig, statuses = started(changes, "imu", "estimator", "planner", "controller")
    assert not statuses[-1].intervention
    assert other_troubles(statuses[-1]) == ["the imu is silent: it is on fire; put it out"]
    with pytest.raises(GoalFailed, match=r"; the imu is silent: it is on fire; put it out$"):
        rig.call(topics.GO_TO, GoTo(target=(50.0, 2.0)))
    rig.kill("imu")
    rig.run(2.0)
    assert not statuses[-1].troubles


def test_a_hung_read_is_named_and_its_late_result_dropped(changes):
    rig, statuses = started(changes)
    held, scans = hold_back_jobs(rig, "lidar"), rig.collect(topics.LIDAR)
    rig.run(6.0)
    assert "reading it has hung for 5 s; unplug it" in statuses[-1].intervention.cause
    del rig.start_job, scans[:]
    for host, job in held:
        rig.start_job(host, job)
    rig.run(0.5)
    assert rig.hosts["lidar"].node.lidar.closed == 1 and not scans
    rig.run(1.5)
    assert scans and not statuses[-1].intervention


def test_an_open_that_never_returns_ends_the_node_so_that_it_restarts(changes):
    rig = Rig(nodes=("lidar",), changes={"lidar": changes["lidar"]})
    hold_back_jobs(rig, "lidar")
    rig.run(19.0)
    assert rig.hosts["lidar"].troubles == {"lidar": "it has sent no reading yet"}
    with pytest.raises(NodeCrashed, match="opening it has hung"):
        rig.run(10.0)


def test_a_read_that_never_waits_does_not_spin(changes):
    rig, _ = started(changes)
    reads, start_job = [], rig.start_job

    def at_once(host, job):
        reads.extend([job] * (host.name == "lidar"))
        start_job(host, type(job)(job.id, job.work, job.returns, 0.0))

    rig.start_job = at_once
    rig.run(1.0)
    assert 50 < len(reads) < 130


def test_a_simulated_robot_neither_hears_nor_tells_of_troubles():
    rig = Rig(nodes=("simulator", "lidar", "drive"))
    statuses = rig.collect(topics.SAFETY)
    rig.run(0.3)
    assert topics.DEVICES.name not in rig.hosts["drive"].inputs
    assert "troubles" not in statuses[-1].model_dump_json()


def test_a_scenario_pulls_a_cable(changes, tmp_path):
    def scenario(fault):
        text = {"changes": changes | {"emulated": True, "imu": {"driver": "sim"}}, "timeout_s": 1.5}
        text |= {"steps": [{"go_to": "kitchen"}], "faults": [{"at_s": 0.5, **fault}]}
        (tmp_path / "pulled.yaml").write_text(repr(text))
        return load_scenario(tmp_path / "pulled.yaml")

    assert "the lidar is silent: " in run_trial(scenario({"unplug": "lidar"}), 0).reason
    with pytest.raises(ConfigError, match="unknown emulated device 'base'; choose from lidar"):
        scenario({"unplug": "base"})
