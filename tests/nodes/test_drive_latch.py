"""The latch and the e-stop: what trips them, what they permit, and that they outlive a restart."""

import dataclasses
import json

import pytest
from drive_rig import DriveRig
from rig import box_world
from zenrig.core.errors import GoalFailed
from zenrig.core.geometry import Pose2
from zenrig.core.messages import topics
from zenrig.core.messages.motion import EStop, Reset, Velocity
from zenrig.core.messages.simulation import SimCarry
from zenrig.core.world import Obstacle

KEY = ("drive.latch", True)
RESET = Reset(origin="person")


def moves(rig, linear_mps, angular_rps=0.0, origin="person"):
    rig.run(1.1)
    before = rig.truth.pose
    rig.drive(linear_mps, angular_rps, 0.5, origin)
    rig.drive(0.0, 0.0, 0.3, origin)
    return rig.truth.pose != before


def restart(rig, run_s=0.3):
    rig.kill("drive")
    rig.statuses.clear()
    rig.launch("drive")
    rig.run(run_s)


def slow_down_the_disk(rig, takes_s):
    start_job = rig.start_job
    rig.start_job = lambda host, job: start_job(host, dataclasses.replace(job, takes_s=takes_s))


def refuse(*_):
    raise OSError("disk on fire")


@pytest.fixture
def latched():
    """The wall turns up 3 cm ahead of a moving robot."""
    rig = DriveRig()
    rig.drive(0.1, 0.0, 0.5)
    rig.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(5.72, 2.0, 0.0)))
    rig.drive(0.1, 0.0, 0.5)
    assert (rig.status.latch.rule, rig.truth.contacts) == ("near_miss", 0)
    return rig


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("gap_m", "latches"), [(0.042, True), (0.075, False)])
def test_the_latch_band_holds_under_range_noise(gap_m, latches, seed):
    rig = DriveRig(seed=seed)
    rig.drive(0.04, 0.0, 0.5)
    rig.publish(topics.SIM_CARRY, SimCarry(pose=Pose2(5.75 - gap_m, 2.0, 0.0)))
    rig.drive(0.04, 0.0, 1.0)
    assert bool(rig.status.latch) == latches


def test_a_latched_robot_permits_only_a_persons_slow_retreat(latched):
    assert not any([moves(latched, -0.5, origin="program"), moves(latched, 0.1), moves(latched, 0.0, 1.0)])
    latched.drive(-1.0, 0.0, 2.0, "person")
    assert (latched.rule, latched.status.latch.rule) == ("retreat", "near_miss")
    assert min(status.linear_mps for status in latched.statuses) == pytest.approx(-0.1)
    assert latched.truth.pose.x_m < 5.6
    assert not moves(latched, 0.1)


@pytest.mark.parametrize("restarts", [False, True])
def test_after_a_reset_next_to_the_obstacle_it_leaves_without_latching_again(latched, restarts):
    if restarts:
        restart(latched)
    latched.call(topics.RESET, RESET)
    assert not moves(latched, 0.5, origin="program")
    latched.run(1.0)
    latched.drive(-0.5, 0.0, 2.0)
    assert (latched.status.latch, latched.status.linear_mps) == (None, -0.5)


def test_something_that_comes_up_to_a_standing_robot_only_keeps_it_stopped():
    walker = Obstacle(route=((2.0, 2.0), (1.0, 2.0)), loop=False)
    rig = DriveRig(box_world(obstacles=(walker,)), settle_s=2.0)
    assert rig.truth.obstacles[0][0] < 1.445
    assert not moves(rig, 0.5)
    assert moves(rig, -0.5)
    assert not any(status.latch for status in rig.statuses)


def test_the_latch_survives_a_restart_and_so_does_its_reset(latched):
    restart(latched)
    assert all(status.latch.rule == "near_miss" for status in latched.statuses)
    assert not moves(latched, -0.5, origin="program")
    assert moves(latched, -0.5)
    latched.call(topics.RESET, RESET)
    restart(latched)
    assert latched.status.latch is None


def test_an_estop_acts_in_the_same_step_and_permits_nothing_even_in_a_new_stack():
    rig = DriveRig()
    motors = rig.collect(topics.SIM_MOTORS)
    rig.drive(1.0, 0.0, 1.0)
    slow_down_the_disk(rig, 0.5)
    outcome = rig.begin(topics.ESTOP, EStop(reason="smoke", origin="model"))
    rig.run(0.0)
    assert (motors[-1].left_rps, motors[-1].right_rps, outcome) == (0, 0, [])
    assert "smoke" in rig.status.latch.cause
    assert rig.run(0.6, until=lambda: outcome)
    assert json.loads(rig.storage.values[KEY])["version"] == 1

    again = DriveRig(settle_s=0)
    again.storage.values[KEY] = rig.storage.values[KEY]
    assert not moves(again, -0.1)
    assert all(status.latch.rule == "estop" for status in again.statuses)


def test_an_estop_outranks_a_near_miss(latched):
    latched.call(topics.ESTOP, EStop())
    assert not moves(latched, -0.1)


@pytest.mark.parametrize("origin", ["program", "model"])
def test_only_a_person_resets(latched, origin):
    with pytest.raises(GoalFailed, match="only a person"):
        latched.call(topics.RESET, Reset(origin=origin))
    assert latched.status.latch


def test_a_command_from_before_a_reset_never_runs_after_it():
    rig = DriveRig()
    rig.call(topics.ESTOP, EStop())
    early = Velocity(linear_mps=0.5, stamp_s=rig.now_s)
    rig.publish(topics.CMD_VELOCITY, early)
    rig.run(0.01)
    rig.call(topics.RESET, RESET)
    rig.publish(topics.CMD_VELOCITY, early)
    rig.run(1.0)
    assert (rig.truth.pose.x_m, rig.rule) == (1.0, None)


@pytest.mark.parametrize("text", ["", "{", "{}", "null", '{"version": 2, "latch": null}', None])
def test_a_damaged_or_unreadable_store_counts_as_latched(text):
    rig = DriveRig(settle_s=0)
    if text is None:
        rig.storage.load = refuse
    else:
        rig.storage.values[KEY] = text
    assert not moves(rig, 0.5)
    assert rig.status.latch.rule == "latch_unreadable"
    rig.call(topics.RESET, RESET)
    assert moves(rig, 0.5)


def test_it_is_stopped_and_silent_until_the_store_has_been_read():
    rig = DriveRig(settle_s=0)
    slow_down_the_disk(rig, 2.5)
    assert not moves(rig, 0.5)
    assert not rig.statuses
    assert moves(rig, 0.5)


def test_an_estop_that_comes_before_the_store_is_read_outlasts_an_earlier_reset():
    rig = DriveRig(settle_s=0)
    slow_down_the_disk(rig, 0.5)
    reset = rig.begin(topics.RESET, RESET)
    rig.run(0.1)
    rig.call(topics.ESTOP, EStop())
    assert "latched after" in str(reset[0])
    restart(rig, 1.0)
    assert rig.status.latch.rule == "estop"


def test_writes_stay_in_order_when_their_client_dies():
    rig = DriveRig()
    slow_down_the_disk(rig, 2.0)
    for goal, request in (
        (topics.ESTOP, EStop()),
        (topics.RESET, RESET),
        (topics.ESTOP, EStop(reason="last")),
    ):
        rig.begin(goal, request)
        rig.run(0.1)
    rig.kill("probe")
    rig.run(5.0)
    assert "last" in json.loads(rig.storage.values[KEY])["latch"]["cause"]


def test_an_estop_that_cannot_be_stored_holds_says_so_and_is_stored_later():
    rig = DriveRig()
    rig.storage.save = refuse
    with pytest.raises(GoalFailed, match=r"in force.*disk on fire"):
        rig.call(topics.ESTOP, EStop())
    assert not moves(rig, 0.5)
    del rig.storage.save
    rig.run(1.1)
    assert json.loads(rig.storage.values[KEY])["latch"]["rule"] == "estop"


def test_a_hung_disk_hangs_no_goal():
    rig = DriveRig(settle_s=0)
    slow_down_the_disk(rig, 1000.0)
    with pytest.raises(GoalFailed, match="not been read"):
        rig.call(topics.RESET, RESET)
    with pytest.raises(GoalFailed, match="in force"):
        rig.call(topics.ESTOP, EStop())
    assert rig.status.latch.rule == "estop"


@pytest.mark.parametrize("estop_age_s", [0.0, 0.1])
def test_a_delayed_reset_does_not_clear_an_estop_that_came_after_it_was_sent(estop_age_s):
    rig = DriveRig()
    sent_s = rig.now_s
    rig.run(0.1)
    rig.publish(topics.ESTOP.requests, topics.ESTOP.requests.schema(id="e", request=EStop()))
    rig.run(estop_age_s)
    answers, ask = rig.collect(topics.RESET.status), topics.RESET.requests.schema
    rig.publish(topics.RESET.requests, ask(id="old", stamp_s=sent_s, request=RESET))
    rig.run(0.3)
    assert rig.status.latch and "latched after this reset" in answers[-1].text
    rig.publish(topics.RESET.requests, ask(id="new", stamp_s=rig.status.latch.at_s, request=RESET))
    rig.run(0.3)
    assert rig.status.latch is None
