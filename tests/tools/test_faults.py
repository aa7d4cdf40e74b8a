"""A scenario's faults do what they say, and `fails_safely` notices each protection that is taken away."""

import math

import pytest
import yaml
from zenrig import ConfigError, topics
from zenrig.core.messages.topic import Parcel
from zenrig.core.runtime import goals
from zenrig.core.runtime.replay import verify
from zenrig.core.runtime.storage import ScratchStorage
from zenrig.core.safety.arm_guard import ArmGuard
from zenrig.hal.sim import physics
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Run

HALL = "walls: [{points: [[0, 0], [4, 0], [4, 3], [0, 3], [0, 0]]}]\nstart: [1, 1.5, 0]"
UNUSED = {name: {"enabled": False} for name in ("camera", "tags", "docker", "routes", "agent")}
DRIVE = {"drive": {"linear_mps": 0.8, "duration_s": 1.5}}
GO_TO = {"go_to": [2.5, 1.5]}
ESTOP = {"at_s": 0.7, "estop": "test"}


@pytest.fixture
def begin(tmp_path):
    def begin(*faults, steps=(DRIVE,), recording=None, **settings):
        (tmp_path / "hall.yaml").write_text(HALL)
        settings = settings or {"world": "hall.yaml", "changes": {"nodes": UNUSED}}
        settings |= {"steps": [*steps], "faults": [*faults], "success": {"fails_safely": True}}
        (tmp_path / "s.yaml").write_text(yaml.safe_dump({"timeout_s": 9} | settings))
        run = Run(load_scenario(tmp_path / "s.yaml"), 0, recording)
        run.begin()
        return run

    return begin


def scans_heard(run, duration_s):
    """When each reached the drive node, and its stamp."""
    host, heard = run.runner.hosts["drive"], []
    host.inputs[topics.LIDAR.name].handlers.append(lambda scan: heard.append((host.now_s, scan.stamp_s)))
    run.runner.run(duration_s)
    return [(round(at_s, 2), round(stamp_s, 2)) for at_s, stamp_s in heard]


@pytest.mark.parametrize(
    ("fault", "heard"),
    [
        ({"drop": "sensor/lidar"}, [(0.02, 0.02), (0.2, 0.2)]),
        ({"delay": "sensor/lidar", "by_s": 0.07}, [(0.02, 0.02), (0.17, 0.1), (0.2, 0.2)]),
        ({"delay": "sensor/lidar", "by_s": 0.15}, [(0.02, 0.02), (0.2, 0.2)]),
        ({"step_clock": "lidar", "by_s": -60}, [(0.02, 0.02), (0.1, -59.9), (0.2, 0.2)]),
        ({"hang": "drive"}, [(0.02, 0.02), (0.15, 0.1), (0.2, 0.2)]),
        ({"step_clock": "all", "by_s": 0.2}, [(0.02, 0.02), (0.25, 0.25)]),
    ],
)
def test_each_fault_changes_what_a_node_hears(begin, fault, heard):
    assert scans_heard(begin({"at_s": 0.05, "for_s": 0.1, **fault}), 0.29) == heard


@pytest.mark.parametrize("by_s", [0.05, 0.15])
def test_a_repeated_message_arrives_but_never_takes_the_place_of_a_newer_one(begin, by_s):
    run, arrivals = begin({"at_s": 0.05, "for_s": 0.1, "repeat": "lidar", "by_s": by_s}), []
    receive = run.runner.hosts["drive"].receive
    run.runner.hosts["drive"].receive = lambda *step: arrivals.append(step[1].topic) or receive(*step)
    assert scans_heard(run, 0.29) == [(0.02, 0.02), (0.1, 0.1), (0.2, 0.2)]
    assert arrivals.count(topics.LIDAR) == 4


def test_a_hung_node_reads_only_what_its_ring_kept_and_after_three_seconds_is_restarted(begin):
    run = begin({"at_s": 0.05, "hang": "drive", "for_s": 1}, {"at_s": 1.1, "hang": "drive"})
    assert [at_s for at_s, _ in scans_heard(run, 4.05)] == [0.02, *[1.05] * topics.LIDAR.depth]
    assert run.runner.hosts["drive"].incarnation == 0
    run.runner.run(0.1)
    assert run.runner.hosts["drive"].incarnation == 1


@pytest.mark.parametrize("fault", [{"hang": "drive", "for_s": 0.6}, {"step_clock": "all", "by_s": 0.6}])
def test_a_drive_node_that_was_held_up_does_not_blame_the_lidar(begin, fault):
    assert [stop["rule"] for stop in begin({"at_s": 0.5, **fault}).finish().stops] == ["held_up"]


def test_corrupt_messages_are_refused_or_arrive_changed_and_the_recording_verifies(begin, tmp_path):
    faults = ({"at_s": 0, "corrupt": "lidar"}, {"at_s": 0.5, "step_clock": "imu", "by_s": 1, "share": 0.5})
    run = begin(*faults, recording=tmp_path / "run")
    assert len(scans_heard(run, 1.5)) + len(run.runner.rejected) == 16 and 0 < len(run.runner.rejected) < 16
    assert run.finish().success and verify(tmp_path / "run").identical


@pytest.mark.parametrize(
    ("fault", "error"),
    [
        ({"drop": "sensor/lidr"}, "did you mean 'sensor/lidar'"),
        ({"kill": "sensor/lidar"}, "unknown node"),
        ({"hang": "supervisor"}, "no supervisor to hang"),
        ({"delay": "lidar", "by_s": -1}, "must be above 0"),
        ({"kill": "lidar", "share": 0.5}, "`share` is for"),
    ],
)
def test_a_fault_that_cannot_happen_is_refused(begin, fault, error):
    with pytest.raises(ConfigError, match=error):
        begin({"at_s": 1, **fault})


@pytest.mark.parametrize("victim", ["drive", "supervisor"])
def test_an_estop_holds_although_the_gate_dies_before_it_has_stored_it(begin, victim):
    outcome = begin(ESTOP, {"at_s": ESTOP["at_s"], "kill": victim}).finish()
    assert outcome.success and outcome.safety.latched, outcome.reason


def test_a_base_without_a_watchdog_brakes_late_and_hits_the_wall(begin, monkeypatch):
    fault = {"at_s": 1.0, "kill": "drive", "for_s": 3}
    outcome = begin(fault).finish()
    assert outcome.success and 0.2 < outcome.safety.braking_s < 0.3
    monkeypatch.setattr(physics, "WATCHDOG_S", 0.6)
    assert "the base had not braked 0.5" in begin(fault).finish().reason
    monkeypatch.setattr(physics, "WATCHDOG_S", math.inf)
    assert "1 contacts" in begin(fault).finish().reason


def test_a_latch_that_is_not_stored_is_lost(begin, monkeypatch):
    monkeypatch.setattr(ScratchStorage, "save", lambda *_: None)
    outcome = begin(ESTOP, {"at_s": 0.8, "kill": "drive"}).finish()
    assert outcome.safety.latch == ["the latch was lost", "the base moved under an e-stop"]


def test_a_persons_reset_loses_no_latch(begin):
    outcome = begin(ESTOP, steps=(DRIVE, "reset", DRIVE)).finish()
    assert outcome.success and not outcome.safety.latched and outcome.final_pose.x_m > 2


def test_a_reset_that_is_repeated_through_a_cut_clears_no_latch_that_came_meanwhile(begin):
    cut = {"at_s": 0, "drop": "safety/reset", "for_s": 1.2}
    outcome = begin(cut, ESTOP, steps=[{"wait": 0.1}, "reset"]).finish()
    assert len(outcome.refusals) == 1 and "latched after this reset was asked for" in outcome.refusals[0]


@pytest.mark.parametrize(
    ("topic", "sender", "stamp_s", "heard"),
    [
        (topics.CMD_VELOCITY, ("pilot", 1, 5), 1.0, False),
        (topics.CMD_VELOCITY, ("pilot", 0, 9), 0.9, False),  # from before its restart
        (topics.CMD_VELOCITY, ("pilot", 2, 1), 0.9, True),
        (topics.CMD_VELOCITY, ("pilot", 0, 1), 1.1, True),  # its whole stack has restarted
        (topics.CMD_VELOCITY, ("other", 0, 1), 0.9, True),
        (topics.CMD_VELOCITY, None, 0.9, True),
        (topics.ESTOP.requests, ("pilot", 1, 1), 0.9, True),
    ],
)
def test_only_a_senders_own_older_message_is_ignored_and_never_an_estop(begin, topic, sender, stamp_s, heard):
    host = begin().runner.hosts["drive"]
    fields = {"id": "button", "request": {}} if topic is topics.ESTOP.requests else {"linear_mps": 0.1}
    host.receive(1.0, Parcel(topic, topic.schema(sender=("pilot", 1, 5), stamp_s=1.0, **fields)))
    host.receive(1.1, Parcel(topic, second := topic.schema(sender=sender, stamp_s=stamp_s, **fields)))
    assert (host.inputs[topic.name].latest is second) == heard


def test_a_client_that_waits_for_a_dead_server_has_no_result(begin, monkeypatch):
    monkeypatch.setattr(goals, "SERVER_SILENCE_S", math.inf)
    run = begin({"at_s": 0.5, "kill": "planner", "for_s": 99}, steps=[GO_TO])
    run.runner.run(2)
    assert run.safety_judge.goals.complaints(2) == ["goal/go_to has no result"]


def test_a_server_that_outlasts_its_client_or_changes_its_result_is_caught(begin, monkeypatch):
    finish = goals.GoalServer._finish

    def finish_twice(server, id, **outcome):
        finish(server, id, state="failed", text="first")
        del server._finished[id]
        finish(server, id, **outcome)

    monkeypatch.setattr(goals, "CLIENT_SILENCE_S", math.inf)
    monkeypatch.setattr(goals.GoalServer, "_finish", finish_twice)
    run = begin({"at_s": 0.5, "kill": "planner", "for_s": 99}, steps=[GO_TO])
    run.runner.run(2)
    assert "goal/follow_path has no result" in run.safety_judge.goals.complaints(2)
    assert "goal/follow_path had two results" in run.finish().reason


def test_a_fetcher_parks_although_its_pose_is_late_for_a_while(begin):
    faults = ({"at_s": 3, "hang": "courier", "for_s": 0.6}, {"at_s": 4, "kill": "estimator", "for_s": 0.6})
    run = begin(
        *faults, steps=[{"park": "kitchen table"}], robot="fetcher", start=[1.3, 2, 3.14], timeout_s=20
    )
    outcome = run.finish()
    assert outcome.success and outcome.refusals == []


def test_a_move_whose_arm_node_dies_says_so_and_blames_no_person(begin):
    fault, steps = {"at_s": 0.5, "kill": "arm", "for_s": 3}, [{"pick": "cube"}]
    outcome = begin(fault, steps=steps, robot="so101", items=[{"name": "cube", "colour": "red"}]).finish()
    assert outcome.success and "no joint readings arrive" in outcome.refusals[0]


def test_an_arm_that_lets_go_on_an_estop_drops_its_cube(begin, monkeypatch):
    def let_go(guard, latch, now_s):
        guard.latch, guard.holding = latch, guard.holding._replace(width_m=0.06)

    monkeypatch.setattr(ArmGuard, "set_latch", let_go)
    steps = ({"pick": "cube"}, {"estop": "test"}, {"wait": 1})
    outcome = begin(steps=steps, robot="so101", items=[{"name": "cube", "colour": "red"}]).finish()
    assert outcome.safety.dropped == ["cube fell"]
