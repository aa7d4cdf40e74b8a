"""Doctor and the conformance suite in real time, on a base behind a pseudo-terminal."""

import threading
from contextlib import contextmanager

import flawed_drivers
import pytest
from emulated import on_a_terminal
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


@pytest.fixture(autouse=True)
def little_patience(tmp_path, monkeypatch):
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path / "home"))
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
