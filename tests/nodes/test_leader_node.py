import numpy as np
import pytest
from leader_rig import NEAR_HOME, LeaderRig
from zenrig.core.errors import GoalFailed
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Move, Step
from zenrig.core.messages.motion import EStop, HaltRequest, Reset
from zenrig.core.messages.simulation import SimCable
from zenrig.core.runtime.journal import Journal
from zenrig.core.runtime.recording import begin_recording
from zenrig.core.runtime.replay import verify

ASIDE = (-0.7, *NEAR_HOME[1:])
SWING = [(0, NEAR_HOME, 0.5), (2, NEAR_HOME, 0.5), (3, ASIDE, 0.2)]
SLOW_RPS = 0.5


def following(hand=SWING, robot="so101", **more):
    """By default the leader's driver is real, and the follower is simulated."""
    rig = LeaderRig(hand, robot, **more)
    rig.outcome = rig.follow()
    assert rig.says("following")
    return rig


def midway():
    rig = following()
    rig.run(2.3 - rig.now_s)
    return rig


def holds(rig):
    rig.run(0.4)
    q = rig.truths[-1].q_rad
    rig.run(0.4)
    return rig.truths[-1].q_rad == pytest.approx(q, abs=0.003) and rig.gap_rad > 0.2


def test_only_a_person_starts_it():
    rig = LeaderRig(SWING, "so101")
    outcome = rig.follow("model")
    rig.run(0.5)
    assert "only a person" in str(outcome[0])
    assert rig.postures and not rig.commands


def test_it_approaches_slowly_then_follows_closely_and_never_powers_the_leader():
    rig = following(robot="so101-teleop")
    assert rig.fastest_rps() < SLOW_RPS
    rig.run(2.7 - rig.now_s)
    assert rig.gap_rad < 0.07  # at 0.5 rad/s
    rig.run(0.7)
    assert rig.truths[-1].q_rad == pytest.approx(ASIDE, abs=0.03)
    assert rig.truths[-1].width_m == pytest.approx(0.2 * 0.07, abs=0.002)
    assert all(servo.target is None for servo in rig.firmware("leader").servos)


def test_it_waits_above_the_table_and_carries_on():
    under = (-1.2, 0.9, 0.3, 0.9, 0.0)
    rig = following([*SWING[:2], (3, under, 0.5), (3.5, under, 0.5), (4.5, NEAR_HOME, 0.5)])
    assert rig.says("too near the table")
    assert rig.says("following")
    assert rig.run(2.0, until=lambda: rig.now_s > 4.5 and rig.gap_rad < 0.03)
    assert not (rig.outcome or rig.truths[-1].contacts or rig.statuses[-1].recent_stops)


def test_a_pulled_cable_means_hold_with_a_cause_and_its_return_moves_nothing():
    rig = midway()
    rig.publish(topics.SIM_CABLE, SimCable(device="leader", plugged=False))
    assert rig.run(1.5, until=lambda: rig.outcome)
    assert "the leader is silent" in str(rig.outcome[0]) and "plug" in str(rig.outcome[0])
    rig.publish(topics.SIM_CABLE, SimCable(device="leader", plugged=True))
    assert rig.run(2.0, until=lambda: rig.postures[-1].stamp_s > 3.3)
    assert holds(rig)


def test_after_a_short_gap_it_catches_up_slowly(monkeypatch):
    rig = midway()
    with monkeypatch.context() as patch:
        patch.setattr(rig.hosts["leader"].node.leader, "read", lambda: None)
        rig.run(0.7)
    assert rig.truths[-1].q_rad[0] < ASIDE[0] - 0.2 and "holding: the leader is silent" in rig.news[-1].text
    rig.run(0.4)
    assert 0.3 < rig.fastest_rps(2.5) < SLOW_RPS
    assert rig.run(2.0, until=lambda: rig.truths[-1].q_rad[0] > ASIDE[0] - 0.03)
    assert not (rig.outcome or rig.statuses[-1].recent_stops)


def test_a_pause_holds_and_resume_approaches_anew():
    rig = midway()
    rig.call(topics.HALT, HaltRequest(action="pause", origin="person"))
    assert holds(rig)
    resumed_s = rig.now_s
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    assert rig.says("approaching") and rig.says("following")
    assert rig.gap_rad < 0.03 and rig.fastest_rps(resumed_s) < SLOW_RPS


@pytest.mark.parametrize(
    "requests",
    [
        [(topics.HALT, HaltRequest(action=action, origin="person")) for action in ("stop", "resume")],
        [(topics.ESTOP, EStop()), (topics.RESET, Reset(origin="person"))],
    ],
)
def test_a_stop_ends_it_for_good(requests):
    rig = midway()
    for request in requests:
        rig.call(*request)
    assert holds(rig)
    assert isinstance(rig.outcome[0], GoalFailed)


def test_a_persons_move_takes_over():
    rig = midway()
    moved = rig.call(topics.MOVE, Move(steps=(Step(q_rad=NEAR_HOME),), origin="person"))
    assert "took over" in str(rig.outcome[0])
    assert np.abs(np.subtract(moved.q_rad, NEAR_HOME)).max() < 0.03


def test_its_end_does_not_take_back_a_move_made_while_the_leader_was_silent():
    rig = midway()
    rig.publish(topics.SIM_CABLE, SimCable(device="leader", plugged=False))
    rig.run(0.2)
    aim = np.add(rig.commands[-1].q_rad, (0.08, 0, 0, 0, 0))
    rig.call(topics.MOVE, Move(steps=(Step(q_rad=aim.tolist()),), origin="person"))
    rig.run(1.5)
    assert rig.outcome and rig.truths[-1].q_rad[0] == pytest.approx(aim[0], abs=0.02)


def test_a_session_replays_byte_for_byte(tmp_path):
    setup, journals = LeaderRig(SWING, "so101").setup, []
    begin_recording(folder := tmp_path / "run", setup)

    def journal(node, incarnation):
        if node != "probe":
            journals.append(Journal(folder, setup.robot, node, incarnation))
            return journals[-1]

    following(journals=journal).run(0.8)
    for one in journals:
        one.close()
    assert verify(folder).identical
