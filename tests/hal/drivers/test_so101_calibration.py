import json
import math

import pytest
from so101_bench import NAMES, TRAVELS, Assembled, Hand
from zenrig.core.errors import ConfigError, DeviceError
from zenrig.hal.drivers.so101_calibration import calibrate_so101
from zenrig.hal.drivers.so101_file import Calibration
from zenrig.hal.drivers.so101_servos import So101Params, So101Servos
from zenrig.hal.emulators.feetech import GOAL


@pytest.fixture
def file(tmp_path):
    return tmp_path / "arm.json"


def assert_reads_true_after_a_power_cut(arm, file):
    for servo in arm.servos:
        servo.restart(boot_s=0.0)
    servos = So101Servos(arm.wire.port, file, "calibrate")
    for share in (-0.5, -0.2, 0.0, 0.5):
        for servo, middle, travel in zip(arm.servos, arm.middles, TRAVELS, strict=True):
            servo.shaft = middle + share * travel
        positions = [status.position for status in servos.read()]
        true_rad = [share * travel * math.tau / 4096 for travel in TRAVELS[:5]]
        assert servos.calibration.q_rad(positions) == pytest.approx(true_rad, abs=0.007)
        assert servos.calibration.opening(positions) == pytest.approx(share + 0.5, abs=0.005)


@pytest.mark.parametrize("seed", range(3))
def test_calibration_works_wherever_the_encoders_wrap(file, seed):
    arm = Assembled(seed)
    arm.middles[0] = (4095, 0, 2047)[seed]
    arm.servos[0].shaft = arm.middles[0]
    arm.servos[1].store(2, offset=-1500, low=100, high=900)
    calibrate_so101(arm.wire.port, file, Hand(arm))
    assert_reads_true_after_a_power_cut(arm, file)
    keys = ["id", "drive_mode", "homing_offset", "range_min", "range_max"]
    assert {name: list(joint) for name, joint in json.loads(file.read_text()).items()} == dict.fromkeys(
        NAMES, keys
    )


@pytest.mark.parametrize("ids", [(1, 1, 1, 1, 1, 1), (1, 2, 1, 77, 5, 6)])
def test_new_servos_get_their_ids_one_at_a_time(file, ids):
    arm = Assembled(ids=ids)
    calibrate_so101(arm.wire.port, file, Hand(arm))
    assert [servo.eeprom[5] for servo in arm.servos] == [1, 2, 3, 4, 5, 6]
    assert_reads_true_after_a_power_cut(arm, file)


def test_a_wrist_with_no_stops_takes_its_zero_from_a_pose(file):
    arm = Assembled()
    calibrate_so101(arm.wire.port, file, Hand(arm, reach={"wrist_roll": 1.2}))
    assert_reads_true_after_a_power_cut(arm, file)


def test_the_warning_comes_before_the_arm_goes_limp(file):
    hand = Hand(arm := Assembled())
    for servo in arm.servos:
        servo.write(GOAL, servo.position.to_bytes(2, "little"))
    calibrate_so101(arm.wire.port, file, hand)
    assert hand.held_at_warning == [True] * 6


@pytest.mark.parametrize(
    ("ids", "habit", "cause"),
    [
        (range(1, 7), {"reach": {"shoulder_lift": 0.9}}, "shoulder_lift travels 18.°"),
        (range(1, 7), {"reach": {"shoulder_pan": 1.3}}, "shoulder_pan travels 28.°"),
        (range(1, 7), {"ends": 0}, "no servo moved"),
        (range(1, 7), {"ends": 2}, "each of its stops twice"),
        ((2, 1, 3, 4, 5, 6), {}, "has the id of shoulder_lift, not of shoulder_pan"),
        ((1, 2, 9, 4, 5, 6), {"agreeing": False}, r"no answer from 3 \(elbow_flex\)"),
    ],
)
def test_a_poor_result_is_refused_and_changes_nothing(file, ids, habit, cause):
    arm = Assembled(ids=ids)
    before = arm.stored()
    with pytest.raises(DeviceError, match=cause):
        calibrate_so101(arm.wire.port, file, Hand(arm, **habit))
    assert arm.stored() == before
    assert not file.exists()


def test_ctrl_c_at_any_write_leaves_servos_and_file_as_they_were(file):
    arm = Assembled()
    calibrate_so101(arm.wire.port, file, Hand(arm))
    before, old = arm.stored(), file.read_bytes()
    arm.middles[0] += 300
    for writes in (2, 3, 11, 24):

        def receive(data, left=[writes]):  # noqa: B006
            left[0] -= data[4] == 3
            if data[4] == 3 and left[0] == 0:
                raise KeyboardInterrupt
            return arm.line.receive(data)

        arm.receive = receive
        with pytest.raises(KeyboardInterrupt):
            calibrate_so101(arm.wire.port, file, Hand(arm))
        assert (arm.stored(), file.read_bytes()) == (before, old)
    calibrate_so101(arm.wire.port, file, Hand(arm))
    assert file.with_name("arm.json.1.old").read_bytes() == old != file.read_bytes()
    assert_reads_true_after_a_power_cut(arm, file)


def test_offsets_that_disagree_with_the_file_are_named_and_can_be_put_back(file):
    arm = Assembled()
    calibrate_so101(arm.wire.port, file, Hand(arm))
    elbow = Calibration.read(file).joints[2]
    arm.servos[2].store(3, (elbow.homing_offset + 205) % 2048, elbow.range_min, elbow.range_max)
    servos = So101Servos(arm.wire.port, file, "calibrate")
    with pytest.raises(
        DeviceError, match=r"servo 3 \(elbow_flex\) disagrees with .*arm.json: its homing offset"
    ):
        servos.read()
    assert [check.subject for check in servos.examine() if check.fix] == ["calibration"]
    old = file.read_bytes()
    calibrate_so101(arm.wire.port, file, Hand(arm, reach={"elbow_flex": 0}))
    assert file.read_bytes() == old
    assert_reads_true_after_a_power_cut(arm, file)


def test_another_arms_file_is_not_stored_even_if_the_person_agrees(file):
    for arm in (Assembled(0), Assembled(1)):
        calibrate_so101(arm.wire.port, file, Hand(arm))
        assert_reads_true_after_a_power_cut(arm, file)


@pytest.mark.parametrize(("silent", "advice"), [(1, "the others are limp"), (6, "switch its power off")])
def test_a_release_calls_only_those_servos_limp_that_answer(silent, advice):
    arm = Assembled()
    for servo in arm.servos[:silent]:
        servo.connected = False
    with pytest.raises(DeviceError, match=f"may still have torque; .*{advice}"):
        So101Servos(arm.wire.port, None, "calibrate").release()


def filed(**elbow):
    joint = {"drive_mode": 0, "homing_offset": -7, "range_min": 1000, "range_max": 3200}
    joints = {name: {"id": id_, **joint} for id_, name in enumerate(NAMES, 1)}
    return json.dumps(joints | {"elbow_flex": joints["elbow_flex"] | elbow}, indent=4)


def test_zero_is_the_middle_of_the_range_and_a_reversed_joint_counts_down(file):
    file.write_text(filed(drive_mode=1))
    calibration = Calibration.read(file)
    quarter = math.pi / 2
    assert calibration.q_rad([2100, 3124, 3124, 1076, 2100, 0]) == pytest.approx(
        (0, quarter, -quarter, -quarter, 0)
    )
    assert calibration.positions((0, quarter, -quarter, 9.0, -9.0), 0.0) == [
        2100,
        3124,
        3124,
        3200,
        1000,
        1000,
    ]
    for width_m in (0.005, 0.03, 0.07):
        assert calibration.width_m(calibration.positions((0,) * 5, width_m)) == pytest.approx(
            width_m, abs=1e-4
        )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (filed(range_min=3, range_max=4093), "json:16: .* its count wrapped"),
        (filed(range_min=3200), "json:16: .* not moved"),
        (filed(id=2), "json:17: two joints have the id 2"),
        (filed(homing_offset=5000), "json:19: homing_offset"),
        ('{"homing_offset": [0, 0], "calib_mode": []}', "has just the joints"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_refused_with_its_line(file, text, cause):
    file.write_text(text)
    with pytest.raises(ConfigError, match=cause):
        Calibration.read(file)


def test_an_arm_calibrated_under_one_robots_name_serves_another_but_not_as_a_leader(tmp_path, monkeypatch):
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path))
    arm, other, params = Assembled(), Assembled(1), So101Params(port="any")
    calibrate_so101(arm.wire.port, params.file(tmp_path, "kit"), Hand(arm))
    assert_reads_true_after_a_power_cut(arm, params.file(tmp_path, "mine"))
    for port, owner in ((arm.wire.port, "mine-leader"), (other.wire.port, "mine")):
        assert (
            "not calibrated" in So101Servos(port, params.file(tmp_path, owner), "calibrate").problem.finding
        )
