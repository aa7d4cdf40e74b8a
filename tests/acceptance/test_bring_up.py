import json
import subprocess
import sys

import numpy as np
from miswired import MiswiredRig, drawn_faults
from zenrig import run_scenario
from zenrig.core.calibration.base_sides import forwards_by_accelerometer, left_by_gyro
from zenrig.core.robot_edit import save_values
from zenrig.tools.cli import run


def passes_its_own_test(folder):
    done = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 and "1 passed" in done.stdout, done.stdout


def test_a_new_miswired_base_is_calibrated_and_then_reaches_a_goal(tmp_path):
    folder, actual = tmp_path / "my base", drawn_faults("rover", np.random.default_rng(2))
    assert run(["new", str(folder)]) == 0
    with (file := folder / "robot.yaml").open("a") as text:
        text.write(f"actual: {json.dumps(actual)}\n")
    with (folder / "scenario.yaml").open("a") as text:
        text.write("  - go_to: kitchen\n")
    rig = MiswiredRig(changes={"actual": actual})
    values = rig.calibrate()
    errors = rig.errors(values)
    assert errors["signs"] and max(errors["radius"], errors["track"], errors["yaw"]) < 1, errors
    assert (forwards_by_accelerometer(rig.found), left_by_gyro(rig.found)) == rig.seen
    assert rig.states[-1].contacts == 0
    save_values(file, tmp_path, values)
    passes_its_own_test(folder)


def test_a_new_arm_passes_its_own_test(tmp_path):
    assert run(["new", str(tmp_path), "--robot", "so101-kit"]) == 0
    passes_its_own_test(tmp_path)


def test_a_maker_with_a_leader_and_a_webcam_calibrates_and_builds_a_tower(tmp_path):
    assert run(["new", str(tmp_path), "--robot", "so101-teleop"]) == 0
    assert "zenrig teleop leader" in (tmp_path / "README.md").read_text()
    text = (file := tmp_path / "robot.yaml").read_text()
    file.write_text(text.replace("driver: realsense", "driver: webcam").replace("# params:", "params:"))
    steps = ["calibrate", {"pick": "green cube"}, {"place": "blue cube"}, {"pick": "red cube"}]
    tower = {
        "robot": "robot.yaml",
        "items": [{"name": f"{colour} cube", "colour": colour} for colour in ("red", "green", "blue")],
        "steps": [*steps, {"place": "green cube"}],
        "success": {"items": {"green cube": {"on": "blue cube"}, "red cube": {"on": "green cube"}}},
    }
    (scenario := tmp_path / "tower.yaml").write_text(json.dumps(tower))
    outcome = run_scenario(scenario, seed=0)
    assert outcome.success and outcome.contacts == 0, outcome.reason
    scenario.write_text(json.dumps({"robot": "robot.yaml", "steps": [{"locate": "tray"}]}))
    assert "a camera without depth" in run_scenario(scenario, seed=0).reason
    scenario.write_text(json.dumps(tower | {"steps": [*steps[1:3], {"pick": "blue cube"}]}))
    assert "the blue cube is hidden" in run_scenario(scenario, seed=0).reason
