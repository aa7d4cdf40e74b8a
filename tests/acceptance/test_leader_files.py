import json
import math
from contextlib import closing

import pytest
from emulated import on_a_terminal
from zenrig.hal.emulators.so101_leader import So101Leader
from zenrig.tools.calibration.lone_arm import lone_arm


@pytest.mark.parametrize("name", ["blue", "my_awesome_leader_arm"])
def test_a_real_leaders_file_gives_lerobots_angles(name, data, tmp_path):
    file = data / "lerobot" / "calibration" / f"so101_leader_{name}.json"
    *joints, trigger = json.loads(file.read_text()).values()
    firmware = So101Leader(None, So101Leader.Params(calibration=str(file)))
    for servo, joint in zip(firmware.servos, (*joints, trigger), strict=True):
        servo.shaft = joint["range_max"] + joint["homing_offset"]
    with on_a_terminal(firmware, tmp_path) as cable:
        leader = {"driver": "so101", "params": {"port": cable.port, "calibration": str(file)}}
        (robot := tmp_path / "robot.yaml").write_text(json.dumps({"extends": "so101", "leader": leader}))
        with lone_arm(str(robot), leader=True) as driver, closing(driver):
            driver.open()
            state = next(filter(None, (driver.read() for _ in range(4))))
            firmware.servos[0].memory[40] = 1
            assert "torque" in [check.subject for check in driver.examine() if check.fix]
    ends_rad = [(joint["range_max"] - joint["range_min"]) / 2 * math.tau / 4095 for joint in joints]
    assert state.q_rad == pytest.approx(ends_rad, abs=0.002)
    assert state.opening == pytest.approx(1)
