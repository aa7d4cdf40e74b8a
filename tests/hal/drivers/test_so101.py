import numpy as np
import pytest
from arm_rig import ArmRig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step
from zenrig.core.messages.picking import Pick
from zenrig.core.messages.simulation import SimCable
from zenrig.core.table import Item
from zenrig.hal.emulators.feetech import ERRORS

NEAR = Move(steps=[Step(q_rad=(-1.45, -0.7, 0.3, 1.45, 0))])
FAR = Move(steps=[Step(q_rad=(0, -0.4, 0.3, 1.2, 0))])


class Kit(ArmRig):
    def __init__(self, items=(), nodes=("arm", "mover"), **arm):
        super().__init__("so101-kit", items, nodes, {"emulated": True, "arm": arm})
        self.log, self.joints = self.collect(topics.LOG), self.collect(topics.JOINTS)
        self.run(0.1)
        self.firmware = self.hosts["arm_emulator"].node.cable.firmware
        self.servos = self.firmware.servos

    def said(self, words):
        return any(words in line.text for line in self.log)

    def targets(self):
        return [servo.target for servo in self.servos]

    def largest_step_rad(self):
        targets = [truth.target_rad or truth.q_rad for truth in self.truths]
        return np.abs(np.diff(targets, axis=0)).max()

    def under_way(self):
        outcome = self.begin(topics.MOVE, FAR)
        assert self.run(3.0, until=lambda: self.truth.q_rad[0] > -1.1)
        return outcome


def test_it_picks_and_its_grip_outlasts_a_restart_with_no_overload():
    rig = Kit([Item(name="red", colour="red", pose=(0.21, -0.04, 0.3))], nodes=None)
    rig.call(topics.PICK, Pick(thing="red cube"))
    held = rig.truth.target_rad, rig.truth.target_width_m
    rig.kill("arm")
    rig.launch("arm")
    rig.run(2.5)
    assert (rig.truth.target_rad, rig.truth.target_width_m) == held
    assert rig.joints[-1].target_rad == pytest.approx(held[0], abs=1e-6)
    assert rig.item_pose("red")[2, 3] > 0.07
    assert rig.joints[-1].width_m == pytest.approx(rig.truth.width_m, abs=3e-4)
    assert rig.joints[-1].grip_load > 0.8
    assert rig.servos[5].memory[ERRORS] == 0


@pytest.mark.parametrize("lost", [0, 1, 2])
def test_the_torque_comes_on_where_the_arm_is_even_if_a_write_is_lost(lost):
    rig, writes = Kit(), []
    assert rig.targets() == [None] * 6

    def receive(data):
        writes.extend([data] * (data[4] == 0x83))
        answer = b"" if data[4] == 0x83 and len(writes) == lost else rig.firmware.line.receive(data)
        assert all(abs(it.target - it.shaft) < 40 for it in rig.servos if it.target is not None)
        return answer

    rig.firmware.receive = receive
    assert rig.call(topics.MOVE, NEAR).q_rad == pytest.approx(NEAR.steps[0].q_rad, abs=0.02)


def test_a_joint_beyond_its_range_is_not_pulled_back_by_the_torque():
    rig = Kit()
    rig.servos[0].store(1, 1490, 1300, 3316)
    rig.kill("arm")
    rig.launch("arm")
    with pytest.raises(GoalFailed):
        rig.call(topics.MOVE, Move(steps=[Step(width_m=0.03)]))
    assert rig.said("servo 1 (shoulder_pan) is 20° beyond its calibrated range")
    assert rig.targets() == [None] * 6


def test_an_uncalibrated_arm_refuses_to_move_and_says_what_to_run():
    rig = Kit(emulator={"params": {"calibrated": False}})
    with pytest.raises(GoalFailed, match=r"not calibrated.*zenrig calibrate arm so101-kit"):
        rig.call(topics.MOVE, NEAR)
    assert rig.targets() == [None] * 6


@pytest.mark.parametrize(("dead", "cause"), [(None, "was disconnected"), (2, "servo 3 (elbow_flex)")])
def test_a_pulled_cable_stops_the_arm_and_it_comes_back_with_no_jump(dead, cause):
    def plug(plugged):
        if dead is None:
            rig.publish(topics.SIM_CABLE, SimCable(device="arm", plugged=plugged))
        else:
            rig.servos[dead].connected = plugged

    rig = Kit()
    outcome = rig.under_way()
    plug(False)
    rig.run(0.1)
    held = rig.truth.target_rad
    rig.run(0.4)
    plug(True)
    rig.run(1.5)
    assert rig.said(cause)
    assert cause in str(outcome[0])
    assert rig.truth.target_rad == held
    assert None not in rig.targets()
    assert rig.call(topics.MOVE, FAR).q_rad == pytest.approx(FAR.steps[0].q_rad, abs=0.02)
    assert rig.largest_step_rad() < 0.065


def test_a_few_lost_replies_do_not_end_a_motion():
    rig = Kit()
    outcome = rig.under_way()
    rig.firmware.line.lose = 25
    assert rig.run(3.0, until=lambda: outcome)
    assert outcome[0].q_rad == pytest.approx(FAR.steps[0].q_rad, abs=0.02)


@pytest.mark.parametrize("boot_s", [0.03, 0.5])
def test_a_servo_that_browns_out_is_caught_where_it_is(boot_s):
    rig = Kit()
    outcome = rig.under_way()
    rig.servos[1].restart(boot_s)
    rig.run(2.5)
    assert rig.said("servo 2 (shoulder_lift) restarted")
    assert isinstance(outcome[0], GoalFailed)
    assert rig.joints[-1].powered
    assert rig.joints[-1].stamp_s > rig.now_s - 0.1
    assert rig.largest_step_rad() < 0.065


@pytest.mark.parametrize(
    ("quantity", "value", "cause"), [("celsius", 75, "overheating"), ("volts", 15, "voltage")]
)
def test_a_servos_error_ends_the_motion_and_is_named(quantity, value, cause):
    rig = Kit()
    outcome = rig.under_way()
    setattr(rig.servos[3], quantity, value)
    rig.run(0.6)
    assert "servo 4 (wrist_flex)" in str(outcome[0])
    assert cause in str(outcome[0])
    assert (rig.servos[3].target is None) == (quantity == "celsius")
    driver = rig.hosts["arm"].node.arm
    assert [check.subject for check in driver.examine() if check.fix] == ["servo 4 (wrist_flex)"]


def test_only_release_cuts_the_torque():
    rig = Kit()
    rig.call(topics.MOVE, NEAR)
    driver, held = rig.hosts["arm"].node.arm, rig.targets()
    driver.close()
    driver.open()
    assert not any(check.fix for check in driver.examine())
    assert rig.targets() == held
    driver.release()
    assert rig.targets() == [None] * 6


def test_it_gets_home_from_lying_folded_against_its_stops():
    """The stops lie beyond the URDF's limits, where the simulator can't go, so the shafts just follow."""

    def follow(_):
        for servo in rig.servos:
            servo.shaft = servo.shaft if servo.target is None else servo.target

    rig = Kit()
    rig.firmware.sense, rig.firmware.motors = follow, lambda: None
    for servo, position in zip(rig.servos, (2048, 857, 3163, 2800, 2055, 2020), strict=True):
        servo.shaft += position - servo.position
    rig.run(0.1)
    assert rig.call(topics.MOVE, Move(steps=[Step(home=True)])).q_rad == pytest.approx(
        rig.arm.spec.home_rad, abs=0.01
    )


def test_an_arm_that_was_switched_off_and_on_stays_limp():
    rig = Kit()
    rig.call(topics.MOVE, NEAR)
    for servo in rig.servos:
        servo.restart(boot_s=0.5)
    rig.run(1.5)
    assert rig.said("no servo answers")
    assert (rig.joints[-1].powered, rig.targets()) == (False, [None] * 6)


def test_a_noisy_line_gives_no_false_reading_and_no_jump():
    def garbled(data):
        rig.firmware.line.pause()  # in lock-step, waiting for a reply takes no time
        if not data or rng.random() > 0.08:
            return data
        at = rng.integers(len(data))
        return data[:at] + rng.bytes(rng.integers(2)) + data[at + 1 :]

    rig, rng = Kit(), np.random.default_rng(0)
    rig.firmware.receive = lambda data: garbled(rig.firmware.line.receive(garbled(data)))
    assert rig.call(topics.MOVE, FAR).q_rad == pytest.approx(FAR.steps[0].q_rad, abs=0.02)
    assert np.abs(np.diff([joints.q_rad for joints in rig.joints], axis=0)).max() < 0.15
    assert rig.largest_step_rad() < 0.15


def test_a_lost_setpoint_is_sent_again():
    rig, lost = Kit(), []
    rig.call(topics.MOVE, NEAR)

    def receive(data):
        if data[4] == 0x83 and len(lost) < 20:
            lost.append(data)
            return b""
        return rig.firmware.line.receive(data)

    rig.firmware.receive = receive
    assert rig.call(topics.MOVE, Move(steps=[Step(grip=True)])).width_m < 0.003
