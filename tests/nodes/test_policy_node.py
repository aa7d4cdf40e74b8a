import numpy as np
import pytest
from made_policies import write_policy
from policy_rig import HOME, PolicyRig, Scripted, sweep
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Jog, JointCommand, Move, Step
from zenrig.core.messages.motion import EStop, HaltRequest
from zenrig.core.skills.registry import find_skill
from zenrig.nodes import policy as policy_node


@pytest.fixture
def script(monkeypatch):
    def use(*arguments, **card):
        policy = Scripted(*arguments, **card)
        monkeypatch.setattr(policy_node, "open_policy", lambda *_, **__: policy)
        return policy

    return use


def acting(**params):
    rig = PolicyRig(**params)
    outcome = rig.order()
    assert rig.says("acting")
    rig.run(0.2)
    return rig, outcome


def test_a_file_named_in_the_robot_file_drives_the_arm_at_50_hz_and_ends_holding(tmp_path):
    file = write_policy(tmp_path / "wave.onnx", sweep([0]), per_state=[1, 0, 0, 0, 0, 0], duration_s=0.6)
    rig = PolicyRig(policies={"wave": file})
    ran = rig.complete("wave", origin="person")
    assert (ran.instruction, ran.late, ran.refused, ran.stop_and_go) == ("wave", 0, 0, False)
    assert ran.duration_s == pytest.approx(0.9, abs=0.07) and ran.played == pytest.approx(9, abs=1)
    assert np.diff([command.stamp_s for command in rig.commands[:-1]]) == pytest.approx(0.02)
    assert {command.origin for command in rig.sent} == {"program"}
    assert rig.truth.q_rad[0] > HOME[0] + 0.15 and rig.stands_for(0.3) and not rig.stops


def test_a_reply_is_played_where_it_falls_in_time_since_its_pictures(script):
    """Each reply is a piece of one ramp in time, so any misalignment would show as an offset."""
    rig = PolicyRig(takes_s=0.15)
    glimpses = rig.collect(topics.GLIMPSES)
    policy = script(lambda _: sweep([HOME[0] + 0.3 * glimpses[-1].stamp_s]))
    rig.complete(duration_s=1.5)
    for command in rig.commands[-20:-1]:
        assert command.q_rad[0] == pytest.approx(HOME[0] + 0.3 * command.stamp_s, abs=1e-3)
    assert np.array_equal(policy.seen[3].images[0], glimpses[3].rgb) and glimpses[3].rgb.shape == (12, 16, 3)


@pytest.mark.parametrize(
    ("settings", "period_s"),
    [({}, 0.1), ({"open_loop": True}, 0.5), ({"open_loop": True, "actions_per_look": 3}, 0.3)],
)
def test_it_looks_at_each_action_or_in_open_loop_after_each_chunk(script, settings, period_s):
    script()
    (rig := PolicyRig()).complete(duration_s=1.1, **settings)
    assert np.diff([look.stamp_s for look in rig.looks]) == pytest.approx(period_s) and len(rig.looks) > 2


def test_a_slow_model_drives_stop_and_go_and_its_waits_do_not_count(script):
    script(duration_s=0.6)
    rig = PolicyRig(takes_s=1.0)
    ran = rig.complete()
    assert (ran.stop_and_go, ran.played, ran.late) == (True, 2, 0) and not rig.stops
    assert rig.commands[-1].q_rad[0] == pytest.approx(HOME[0] + 0.27, abs=0.03)
    assert not [it for it in rig.commands if rig.looks[1].stamp_s < it.stamp_s < rig.looks[1].stamp_s + 1.0]


def test_a_reply_that_comes_late_to_a_moving_arm_is_never_played(script):
    policy = script(lambda seen: sweep(seen.state, rows=30))
    rig, _ = acting()
    node = rig.hosts["policy"].node
    node.params = node.params.model_copy(update={"takes_s": 1.0})
    assert rig.says("holding: the policy's reply is late", 0.7)
    asked = len(policy.seen)
    assert rig.stands_for(1.0) and len(policy.seen) == asked + 1 and rig.says("the arm had moved", 0.0)
    assert rig.says("acting, stop and go")


def test_a_policy_that_never_answers_fails_the_goal_after_the_patience(script):
    script()
    rig = PolicyRig(takes_s=100)
    with pytest.raises(GoalFailed, match=r"patience of 0\.5 s"):
        rig.complete(patience_s=0.5)
    assert not rig.commands


def test_a_bad_reply_means_hold_until_a_good_one_and_a_lasting_fault_fails(script):
    policy = script()
    rig, outcome = acting()
    good, policy.answer = policy.answer, lambda _: np.full((5, 6), np.nan)
    assert rig.says("holding: no usable reply: an action is not finite") and rig.stands_for(0.3)
    assert rig.commands[-1].width_m is None
    policy.answer = good
    assert rig.says("acting")
    policy.answer = lambda _: np.zeros((5, 4))
    assert rig.run(4.0, until=lambda: outcome) and "of 6 values, not (5, 4)" in str(outcome[0])


@pytest.mark.parametrize(("node", "cause"), [("overhead", "camera overhead"), ("arm", "no joint readings")])
def test_a_silent_camera_or_arm_means_hold_and_then_failure(script, node, cause):
    script(lambda seen: sweep(seen.state, rows=30))
    rig, outcome = acting()
    rig.kill(node)
    rig.run(0.5)
    assert rig.stands_for(0.5) and not outcome
    assert rig.run(4.0, until=lambda: outcome) and cause in str(outcome[0])


TAKEOVERS = {
    "stopped": lambda rig: rig.begin(topics.HALT, HaltRequest(action="stop", origin="person")),
    "e-stop": lambda rig: rig.begin(topics.ESTOP, EStop()),
    "a person took over": lambda rig: rig.publish(topics.CMD_JOG, Jog(axis=0, speed=-1, origin="person")),
    "replaced": lambda rig: rig.begin(topics.MOVE, Move(steps=[Step(home=True)])),
    "replaced by": lambda rig: rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=rig.commands[-1].q_rad)),
}


@pytest.mark.parametrize("reason", TAKEOVERS)
def test_a_stop_or_another_motion_ends_it(script, reason):
    script()
    rig, outcome = acting()
    TAKEOVERS[reason](rig)
    assert rig.run(0.1, until=lambda: outcome) and reason in str(outcome[0])
    assert isinstance(outcome[0], GoalInterrupted) == (reason != "e-stop")
    sent = len(rig.commands)
    rig.run(0.3)
    assert len(rig.commands) == sent


def test_it_begins_at_the_cards_start_but_does_not_go_back_there_after_a_pause(script):
    policy = script(start=(-1.3, *HOME[1:], 0.03))
    rig = PolicyRig()
    outcome = rig.order(duration_s=1.2)
    assert rig.says("acting") and policy.seen[0].state == pytest.approx(policy.card.start, abs=0.03)
    rig.run(0.8)
    rig.call(topics.HALT, HaltRequest(action="pause", origin="person"))
    rig.run(0.1)
    assert rig.stands_for(0.5)
    paused_rad, resumed = rig.truth.q_rad[0], len(rig.truths)
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    assert rig.run(0.8, until=lambda: outcome) and outcome[0].played
    assert min(truth.q_rad[0] for truth in rig.truths[resumed:]) > paused_rad - 0.01
    assert rig.truth.q_rad[0] > paused_rad + 0.02


def test_a_policy_that_dives_at_the_table_waits_at_the_edge(script):
    script(lambda _: np.array([[0, 0, -0.1, 0, 0, 0, 0.5]]), actions="tool_delta")
    rig = PolicyRig()
    rig.order(duration_s=9)
    assert rig.run(3.0, until=lambda: rig.truths and rig.tool_pose()[2, 3] < 0.03)
    assert rig.tool_pose()[:2, 3] == pytest.approx(rig.arm.chain.fk(HOME)[:2, 3], abs=0.01)
    assert rig.says("waiting at the edge")
    assert 0 < rig.tool_pose()[2, 3] < 0.03 and not rig.stops


@pytest.mark.parametrize(("rate_hz", "takes_s"), [(20, 0.02), (5, 0.25)])
def test_a_tools_single_steps_add_up_though_the_arm_lags_behind_them(script, rate_hz, takes_s):
    def five_steps(_):
        return np.array([[0.01 * (len(policy.seen) <= 5), 0, 0, 0, 0, 0, 0.5]])

    policy = script(five_steps, actions="tool_delta", rate_hz=rate_hz)
    (rig := PolicyRig(takes_s=takes_s)).complete(duration_s=0.5 + 6 * max(takes_s, 1 / rate_hz))
    first, last = rig.arm.chain.fk([rig.commands[0].q_rad, rig.commands[-1].q_rad])[:, :3, 3]
    assert last - first == pytest.approx([0.05, 0, 0], abs=0.001)


def test_a_server_is_not_waited_for_once_the_run_is_over(monkeypatch):
    given = {}
    monkeypatch.setattr(policy_node, "open_policy", lambda _, **options: given.update(options) or Scripted())
    rig, outcome = acting()
    assert given["wanted"]()
    TAKEOVERS["stopped"](rig)
    assert rig.run(0.1, until=lambda: outcome) and not given["wanted"]()


@pytest.mark.parametrize(
    ("card", "settings", "reason"),
    [
        ({"cameras": ["wrist"]}, {}, "needs the camera 'wrist', and this robot has overhead"),
        ({"joints": ["a", "b"]}, {}, "trained on the joints a, b"),
        ({"start": [0.0]}, {}, "start needs 5 joint values"),
        ({"reads_text": False}, {"instruction": "juggle"}, "not trained on 'juggle'; it knows 'wave'"),
        ({}, {"origin": "model"}, "only a policy that the robot file names"),
        ({}, {"origin": "model", "policy": "http://127.0.0.1:1"}, "only a policy that the robot file names"),
        ({}, {"policy": "wav"}, "did you mean 'wave'"),
    ],
)
def test_what_does_not_suit_is_refused_before_any_look_or_motion(script, card, settings, reason):
    script(**card)
    rig = PolicyRig(policies={"wave": "wave.onnx"})
    with pytest.raises(GoalFailed, match=reason):
        rig.complete(**settings)
    assert not rig.sent and not rig.looks


@pytest.mark.parametrize("name", ["../wave.onnx", "wave.onnx", "http://127.0.0.1:1", "~", "wave\n"])
def test_the_skill_for_models_takes_nothing_but_a_name(name):
    assert not find_skill("run_policy").for_models and find_skill("use_policy").for_models
    with pytest.raises(ValueError, match="name"):
        find_skill("use_policy").bind_json({"name": name})
