import numpy as np
import pytest
from arm_rig import ArmRig
from calibration_truth import NODES, ON_WRIST, rig_with, table_errors_m
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Jog, Move, Step
from zenrig.core.messages.calibration import Amend, Calibrate, Finding, Quality, TakeSample, Target
from zenrig.core.messages.motion import EStop, Reset
from zenrig.core.messages.perception import CameraCalibration, Observe
from zenrig.core.space import pose_from
from zenrig.core.table import Item


def finding_at(x_m, error_m=0.001):
    calibration = CameraCalibration(mount_from_optical=pose_from((x_m, 0, 0.6), (np.pi, 0, 0)).tolist())
    return Finding(calibration=calibration, quality=Quality(used=10, error_m=error_m, worst_m=error_m))


def keep(rig, finding):
    return rig.call(topics.AMEND_CALIBRATION, Amend(action="keep", finding=finding))


def restarted(rig, changes=None):
    """A new stack on the same storage, and the calibrations and warnings that it publishes."""
    new = ArmRig(nodes=("arm_simulator", "calibrator"), changes=changes)
    new.storage.values.update(rig.storage.values)
    published, log = new.collect(topics.CALIBRATION), new.collect(topics.LOG)
    new.run(0.1)
    return new, published, [line.text for line in log if line.level == "warning"]


@pytest.mark.parametrize(
    ("robot", "kind"),
    [("so101", "overhead"), ("mycobot280", "wrist"), ("rebot", "webcam")],
)
def test_the_tour_finds_the_camera_to_a_millimetre_and_leaves_the_table_clear(robot, kind):
    rig = rig_with(robot, kind)
    published, wanted = rig.collect(topics.CALIBRATION), rig.collect(topics.TARGET_WANTED)
    rig.call(topics.CALIBRATE, Calibrate(), timeout_s=45)
    assert table_errors_m(rig, rig.setup.robot.cameras["overhead"].mount_from_optical()).max() > 0.002
    assert table_errors_m(rig, published[-1].cameras["overhead"].mount_from_optical).max() < 0.001
    assert wanted[-1].target is None and rig.truth.contacts == 0
    assert np.allclose(rig.truth.q_rad, rig.arm.spec.home_rad, atol=0.1)


def test_perception_uses_a_new_calibration_at_once():
    cube = Item(name="red cube", colour="red", pose=(0.22, 0.08, 0))
    rig = rig_with("so101", "overhead", nodes=(*NODES, "perception"), items=[cube], mount_error_m=0.02)

    def miss_m():
        things = rig.call(topics.OBSERVE, Observe()).things
        [thing] = [thing for thing in things if thing.state == "seen"]
        return np.linalg.norm(thing.block.centre_m - rig.item_pose("red cube")[:3, 3])

    assert miss_m() > 0.005
    rig.call(topics.CALIBRATE, Calibrate())
    assert miss_m() < 0.002


def test_a_camera_that_is_upside_down_from_what_was_thought_is_found():
    rig = rig_with("so101", "overhead")
    turned = rig.true_mount() @ pose_from(rpy_rad=(0, 0, np.pi))
    keep(
        rig,
        Finding(calibration=CameraCalibration(mount_from_optical=turned.tolist()), quality=Quality(used=9)),
    )
    finding = rig.call(topics.CALIBRATE, Calibrate()).cameras["overhead"]
    assert table_errors_m(rig, finding.calibration.mount_from_optical).max() < 0.002


def test_verifying_measures_the_true_error_and_changes_nothing():
    rig = rig_with("rebot", "overhead", mount_error_m=0.008, mount_error_rad=0)
    quality = rig.call(topics.CALIBRATE, Calibrate(verify=True)).cameras["overhead"].quality
    assert quality.error_m == pytest.approx(0.008, abs=0.001) and not rig.storage.values.get(
        ("calibrator.current", True)
    )


def test_a_target_that_is_never_seen_leaves_the_calibration_as_it_was():
    rig = rig_with("so101", "overhead")
    keep(rig, finding_at(0.22))
    with pytest.raises(GoalFailed, match="no apriltag target was seen"):
        rig.call(topics.CALIBRATE, Calibrate(target=Target(kind="apriltag", side_m=0.005)))
    assert rig.call(topics.AMEND_CALIBRATION, Amend()).cameras == {"overhead": finding_at(0.22)}


def test_an_estop_ends_the_tour_and_takes_the_target_away():
    rig = rig_with("so101", "overhead")
    wanted, outcome = rig.collect(topics.TARGET_WANTED), rig.begin(topics.CALIBRATE, Calibrate())
    rig.run(2.0)
    rig.call(topics.ESTOP, EStop())
    assert rig.run(2.0, until=lambda: outcome) and isinstance(outcome[0], GoalFailed)
    assert wanted[-2].target and wanted[-1].target is None


@pytest.mark.parametrize("ending", ["reset", "move", "jog"])
def test_a_tour_that_is_ended_between_two_motions_does_not_go_on(ending):
    rig = rig_with("so101", "overhead")
    looks, outcome = rig.collect(topics.LOOK), rig.begin(topics.CALIBRATE, Calibrate(origin="person"))
    assert rig.run(20, until=lambda: len(looks) >= 3)
    if ending == "reset":
        rig.call(topics.ESTOP, EStop())
        rig.call(topics.RESET, Reset(origin="person"))
    elif ending == "move":
        rig.call(topics.MOVE, Move(steps=(Step(width_m=0.02),), origin="person"))
    else:
        rig.publish(topics.CMD_JOG, Jog(axis="grip", speed=0.2, origin="person"))
    rig.run(0.7)
    sent = rig.collect(topics.SIM_SERVOS)
    rig.run(1.5)
    assert isinstance(outcome[0], GoalFailed) and not sent


def test_a_sample_moves_nothing_and_a_silent_camera_is_named():
    rig = ArmRig(nodes=NODES, changes={"cameras": {"overhead": ON_WRIST}})
    commands = rig.collect(topics.CMD_JOINTS)
    assert rig.call(topics.TAKE_SAMPLE, TakeSample()).size_px == (640, 480) and not commands
    with pytest.raises(GoalFailed, match="did you mean 'overhead'"):
        rig.call(topics.CALIBRATE, Calibrate(camera="overhed"))
    rig.kill("overhead")
    with pytest.raises(GoalFailed, match="overhead gave no frame"):
        rig.call(topics.CALIBRATE, Calibrate())
    assert not commands


def test_results_outlast_a_restart_and_restore_goes_back_and_forth():
    rig = ArmRig(nodes=("arm_simulator", "calibrator"))
    with pytest.raises(GoalFailed, match="no earlier calibration"):
        rig.call(topics.AMEND_CALIBRATION, Amend(action="restore"))
    keep(rig, finding_at(0.1))
    keep(rig, finding_at(0.2))
    rig, published, warnings = restarted(rig)
    assert published[-1].cameras == {"overhead": finding_at(0.2).calibration} and not warnings
    for x_m in (0.1, 0.2):
        rig.call(topics.AMEND_CALIBRATION, Amend(action="restore"))
        assert published[-1].cameras == {"overhead": finding_at(x_m).calibration}


def test_a_poor_or_impossible_result_replaces_nothing():
    rig = ArmRig(nodes=("arm_simulator", "calibrator"))
    keep(rig, finding_at(0.1))
    stored = dict(rig.storage.values)
    stretched = CameraCalibration(mount_from_optical=np.diag((2.0, 1, 1, 1)).tolist())
    flat = CameraCalibration(table_from_pixels=np.ones((3, 3)).tolist())
    for finding in (
        finding_at(0.2, 0.05),
        *(Finding(calibration=c, quality=Quality(used=9)) for c in (stretched, flat)),
    ):
        with pytest.raises(GoalFailed):
            keep(rig, finding)
    assert rig.storage.values == stored


def test_a_result_that_can_not_be_stored_is_not_used(monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    rig = ArmRig(nodes=("arm_simulator", "calibrator"))
    monkeypatch.setattr(rig.storage, "save", full)
    with pytest.raises(GoalFailed, match="No space left"):
        keep(rig, finding_at(0.1))
    assert not rig.call(topics.AMEND_CALIBRATION, Amend()).cameras


def test_a_calibration_is_set_aside_while_the_robot_file_has_the_camera_elsewhere():
    rig = ArmRig(nodes=("arm_simulator", "calibrator"))
    keep(rig, finding_at(0.1))
    moved, published, [warning] = restarted(rig, {"cameras": {"overhead": {"xyz_m": [0.3, 0, 0.7]}}})
    assert not published[-1].cameras and "set aside" in warning
    assert restarted(moved)[1][-1].cameras


@pytest.mark.parametrize("text", ["{", '{"version": 2}'])
def test_an_unreadable_file_is_reported_and_the_previous_one_can_be_restored(text):
    rig = ArmRig(nodes=("arm_simulator", "calibrator"))
    keep(rig, finding_at(0.1))
    keep(rig, finding_at(0.2))
    rig.storage.values["calibrator.current", True] = text
    rig, published, [warning] = restarted(rig)
    assert not published[-1].cameras and "can't be read" in warning
    assert rig.call(topics.AMEND_CALIBRATION, Amend(action="restore")).cameras == {
        "overhead": finding_at(0.1)
    }
