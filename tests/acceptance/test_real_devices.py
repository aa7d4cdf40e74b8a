"""Doctor and the conformance suite in real time, on a base behind a pseudo-terminal."""

import threading
from contextlib import contextmanager

import flawed_drivers
import pytest
from emulated import on_a_terminal
from live_stack import LiveStack, eventually, zenrig, zenrig_json
from zenrig.core.robot import read_robot
from zenrig.hal.base import WheelAngles
from zenrig.tools.conformance import bench, conformance, readings
from zenrig.tools.doctor.checkup import check_robot
from zenrig.tools.doctor.ports import Computer

ROBOT = """
extends: rover
name: own
base: {{driver: "{code}:PortedWheels", params: {{port: {port}}}}}
camera: {{driver: "{code}:Pictures", params: {{flaw: hangs}}}}
imu: null
nodes: {{imu: {{enabled: false}}}}
"""
ALONE = """
name: own
body: {{length_m: 0.4, width_m: 0.3}}
base: {{{base}, wheel_radius_m: 0.05, track_m: 0.28, max_speed_mps: 0.5, max_turn_rps: 1.0}}
lidar: {{driver: sim}}
nodes: {{drive: }}
"""


@pytest.fixture(autouse=True)
def little_patience(monkeypatch):
    monkeypatch.setattr("zenrig.tools.compile.compile_kernels", lambda: None)
    monkeypatch.setattr(readings, "WINDOW_S", 0.3)
    monkeypatch.setattr(readings, "rate", lambda *_: "a loaded computer has gaps")


@contextmanager
def real_base(folder):
    """The robot's file, and all speeds that its board has been sent."""
    board, speeds, ended = flawed_drivers.Board(None), [], threading.Event()
    receive = board.receive
    board.receive = lambda data: (
        speeds.extend(map(float, data.replace(b"dog", b" ").split())) or receive(b"dog")
    )
    with on_a_terminal(board, folder) as cable:

        def tick():
            while not ended.wait(0.02):
                cable.step(0.0, [WheelAngles(left_rad=0, right_rad=0)])

        (folder / "robot.yaml").write_text(ROBOT.format(code=flawed_drivers.__file__, port=cable.port))
        threading.Thread(target=tick, daemon=True).start()
        try:
            yield read_robot(folder), speeds
        finally:
            ended.set()


def test_doctor_moves_nothing_and_a_hung_device_does_not_hang_it(tmp_path, monkeypatch):
    monkeypatch.setattr(readings, "FIRST_READING_S", 2.0)
    monkeypatch.setattr(bench, "CLOSE_S", 0.3)
    with real_base(tmp_path) as (robot_file, speeds):
        states = {(it.subject, it.check): it.state for it in check_robot(robot_file, Computer())}
    assert states["base", "values"] == "ok" and not any(speeds)
    assert states["camera", "open"] == states["camera", "close"] == "failed"
    assert states["base", "calibration"] == "warning"


def test_nothing_real_moves_unless_a_person_agrees(tmp_path):
    class Refuser:
        questions = 0

        def agrees(self, question):
            self.questions += 1
            return False

    person, states = Refuser(), {}
    with real_base(tmp_path) as (robot_file, speeds):
        verdicts = conformance(robot_file, "base", person=person)
        while "watchdog" not in states:
            verdict = next(verdicts)
            states[verdict.check] = verdict.state
        verdicts.close()
    assert states["open"] == "ok" and person.questions == 1 and speeds and not any(speeds)
    assert {states[check] for check in ("forward", "turn", "stop", "watchdog")} == {"skipped"}


def test_a_stack_is_not_ready_without_its_device_and_doctor_only_listens_to_it(tmp_path):
    base = f'driver: "{flawed_drivers.__file__}:PortedWheels", params: {{port: {tmp_path}/device.tty}}'
    (file := tmp_path / "alone.yaml").write_text(ALONE.format(base=base))
    with LiveStack(file, "--mapping", "--no-console", name="own", wait=False) as stack:
        eventually(lambda: "is not there" in stack.folder.read_status()["troubles"].get("base", ""))
        assert "plug the device in" in zenrig("status").stdout
        checks = {(it["subject"], it["check"]): it for it in zenrig_json("doctor", file, status=1)["checks"]}
        assert checks["base", "open"]["state"] == "failed" and ("base", "port") not in checks
        assert not stack.folder.read_status()["ready"]
        with real_base(tmp_path):
            eventually(lambda: stack.folder.read_status()["ready"])
