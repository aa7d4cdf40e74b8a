"""`zenrig calibrate arm --emulate`, as a user runs it."""

import json
import os
import subprocess
import sys

import pytest


def rehearse(folder, robot, answers, *flags):
    (folder / "robot.yaml").write_text(json.dumps(robot))
    command = [sys.executable, "-m", "zenrig", "calibrate", "arm", str(folder), "--emulate", "--json", *flags]
    environment = os.environ | {"ZENRIG_HOME": str(folder / "home")}
    done = subprocess.run(
        command, input=answers, capture_output=True, text=True, env=environment, timeout=120
    )
    assert done.returncode == 0, done.stderr
    return done.stderr, {check["subject"]: check["finding"] for check in json.loads(done.stdout)["checks"]}


@pytest.mark.parametrize("section", ["arm", "leader"])
def test_an_emulated_so101_is_measured_and_the_real_arms_file_stays(tmp_path, section):
    (file := tmp_path / "real.json").write_text("{}")
    params = {"port": str(tmp_path / "absent"), "calibration": file.name}
    robot = {
        "extends": "so101-teleop",
        section: {"params": params, "emulator": {"params": {"calibrated": False}}},
    }
    _, found = rehearse(tmp_path, robot, "\n" * 6, *["--leader"] * (section == "leader"))
    assert found["shoulder_pan"] == "id 1, travel 223°, offset 1491"
    assert len(found) == 6
    assert list(tmp_path.rglob("*.json*")) == [file]
    assert file.read_text() == "{}"


def test_an_emulated_mycobots_wrong_zero_is_found_and_moved(tmp_path):
    arm = {
        "params": {"port": str(tmp_path / "absent")},
        "emulator": {"params": {"zeros_deg": [0, 4, 0, 0, 0, 0]}},
    }
    asked, found = rehearse(tmp_path, {"extends": "mycobot280-kit", "arm": arm}, "\n\n\ny\n")
    assert "Move the zero of joint 2 by -4.0°?" in asked
    assert found["joint 2"].startswith("0.0° at its marks")


def test_an_emulated_rebots_spare_motor_gets_its_id_and_zero(tmp_path):
    quirks = {"ids": [1, 2, 3, 4, 127, 6, 7], "zeros_rad": [0, 0, 0, 0, -0.5, 0, 0]}
    arm = {"params": {"port": "absent"}, "emulator": {"params": quirks}}
    asked, found = rehearse(tmp_path, {"extends": "rebot-kit", "arm": arm}, "y\n\n\n\ny\n")
    assert "Motor 5 is missing" in asked
    assert "Move the zero of motor 5 by 28.6°?" in asked
    assert found["motor 5"] == "moved from -1.57 to 1.57 rad"
