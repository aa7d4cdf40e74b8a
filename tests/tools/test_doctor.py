"""zenrig doctor, on a made-up computer and on emulators."""

import json
import os
import shutil
import sys

import pytest
from zenrig.core.runtime.home import state_folder
from zenrig.core.safety import rules
from zenrig.tools import cli
from zenrig.tools.doctor.ports import Computer

HOT_SERVO = """
from zenrig.hal.emulators import so101

class Hot(so101.So101):
    def tick(self):
        for servo in self.servos[2:3]:
            servo.celsius = 90
        return super().tick()
"""


@pytest.fixture(autouse=True)
def no_compiling(monkeypatch):
    monkeypatch.setattr("zenrig.tools.compile.compile_kernels", lambda: None)


@pytest.fixture
def computer(tmp_path):
    for folder in ("dev/serial/by-id", "sys/class/video4linux/video0", "proc"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("ttyUSB0", "ttyAMA0", "video0"):
        (tmp_path / "dev" / name).touch()
    (tmp_path / "dev/serial/by-id/usb-lidar").symlink_to("../../ttyUSB0")
    (tmp_path / "sys/class/video4linux/video0/name").write_text("Desk Cam\n")
    return Computer(tmp_path)


def start_program(computer, name, holding=None):
    (folder := computer.root / "proc" / str(10**8 + len(name)) / "fd").mkdir(parents=True)
    (folder.parent / "comm").write_text(f"{name}\n")
    if holding:
        (folder / "3").symlink_to(computer.root / "dev" / holding)


def complaints(computer, **ports):
    verdicts = computer.check_ports({device: computer.root / "dev" / port for device, port in ports.items()})
    return "\n".join(str(verdict) for verdict in verdicts if verdict.state != "ok")


def doctor(capsys, *arguments):
    status = cli.run(["doctor", *map(str, arguments), "--json"])
    checks = json.loads(capsys.readouterr().out).get("checks", ())
    return status, {(check["subject"], check["check"]): check for check in checks}


def test_ports_and_cameras_are_listed_with_their_lasting_names(computer):
    text = "\n".join(map(str, computer.list_devices()))
    assert "by-id/usb-lidar" in text and "ttyAMA0" in text and "Desk Cam" in text


def test_each_fault_of_a_port_comes_with_its_fix(computer, monkeypatch):
    stable = "serial/by-id/usb-lidar"
    assert not complaints(computer, lidar=stable, base="ttyAMA0")
    assert f"set `port` to {computer.root}/dev/{stable}" in complaints(computer, lidar="ttyUSB0")
    assert "is not there" in (missing := complaints(computer, lidar="ttyUSB7")) and stable in missing
    assert "is the base's port too" in complaints(computer, lidar=stable, base="ttyUSB0")
    (computer.root / "proc/cmdline").write_text("quiet console=ttyAMA0,115200")
    assert "serial console" in complaints(computer, base="ttyAMA0")
    for program, words in (("ModemManager", "disable --now"), ("brltty", "apt remove")):
        start_program(computer, program)
        assert words in complaints(computer, lidar=stable)
    start_program(computer, "minicom", holding="ttyUSB0")
    assert "in use by minicom" in complaints(computer, lidar=stable)
    monkeypatch.setattr(os, "access", lambda path, mode: mode == os.F_OK)
    monkeypatch.setattr("pathlib.Path.group", lambda path: "uucp")
    assert "usermod -aG uucp" in complaints(computer, lidar=stable)


def test_a_home_that_cannot_be_written_or_is_full_fails(capsys, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: type("Usage", (), {"free": 10**6}))
    status, checks = doctor(capsys)
    assert status == 1 and checks["install", "disk"]["state"] == "failed"
    (tmp_path / "file").touch()
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path / "file"))
    assert "ZENRIG_HOME" in doctor(capsys)[1]["install", "state"]["fix"]


def test_a_bad_robot_file_is_bad_input(capsys, tmp_path):
    (tmp_path / "robot.yaml").write_text("extends: ugv\nbase: {params: {prot: 1}}\n")
    assert doctor(capsys, tmp_path)[0] == doctor(capsys, "no-such-robot")[0] == 2


def test_a_missing_extra_comes_with_its_install_command(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "zenrig.hal.drivers.ld19", None)
    status, checks = doctor(capsys, "ugv")
    assert status == 1 and "serial" in checks["lidar", "extra"]["fix"]
    assert checks["robot", "devices"]["state"] == "skipped"


def test_a_sound_robot_passes_until_a_latch_is_stored(capsys):
    status, checks = doctor(capsys, "ugv", "--emulate")
    assert status == 0 and {("base", "battery"), ("lidar", "rate"), ("imu", "values")} <= checks.keys()
    (state := state_folder("ugv", simulated=True)).mkdir(parents=True)
    latch = rules.ESTOP(detail="a person asked for an e-stop").model_dump()
    (state / "drive.latch.json").write_text(json.dumps({"version": 1, "latch": latch}))
    status, checks = doctor(capsys, "ugv", "--emulate")
    assert status == 1 and "zenrig reset" in checks["robot", "latch"]["fix"]


def test_an_arm_that_cannot_be_read_is_still_examined_servo_by_servo(capsys, tmp_path):
    (tmp_path / "hot_so101.py").write_text(HOT_SERVO)
    robot = "extends: so101-kit\narm: {emulator: {use: hot_so101.py}}\nnodes: {overhead: {enabled: false}}"
    (tmp_path / "robot.yaml").write_text(robot)
    status, checks = doctor(capsys, tmp_path, "--emulate")
    servos = [check for (_, name), check in checks.items() if name != "open" and "°C" in check["finding"]]
    assert status == 1 and "overheating" in checks["arm", "open"]["finding"]
    assert [check["state"] for check in servos] == ["ok", "ok", "failed", "ok", "ok", "ok"]


def test_a_fault_that_both_opening_and_examining_find_is_told_once(capsys, tmp_path):
    arm = {"emulator": {"params": {"calibrated": False}}}
    robot = {"extends": "so101-kit", "arm": arm}
    (tmp_path / "robot.yaml").write_text(json.dumps(robot))
    status, checks = doctor(capsys, tmp_path, "--emulate")
    failed = [check["finding"] for check in checks.values() if check["state"] == "failed"]
    assert (status, failed) == (1, ["the arm is not calibrated"])
    assert checks["arm", "servo 1 (shoulder_pan)"]["state"] == "ok"


def test_a_camera_that_the_simulator_stands_in_for_is_not_called_sound(capsys):
    _, checks = doctor(capsys, "so101-kit", "--emulate")
    assert checks["overhead camera", "driver"]["state"] == "skipped"
    assert ("overhead camera", "open") not in checks


def test_a_camera_that_no_node_uses_is_a_warning(tmp_path, capsys):
    (tmp_path / "robot.yaml").write_text("extends: so101-kit\ncamera: {driver: webcam}\n")
    status, checks = doctor(capsys, tmp_path, "--emulate")
    assert status == 0 and [subject for subject, check in checks if check == "node"] == ["camera"]
    assert "`cameras`" in checks["camera", "node"]["fix"]
