import pytest
from arm_rig import ArmRig
from rig import changed_robot
from zenrig.core.errors import ConfigError, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.arm import Jog, JointCommand, Move, Step
from zenrig.core.messages.motion import HaltRequest
from zenrig.core.messages.teleop import Demonstrate
from zenrig.core.runtime.emulation import emulated
from zenrig.core.runtime.stack import assemble
from zenrig.core.safety.commands import sender_of
from zenrig.core.table import Item
from zenrig.tools.policy.task import load_with_expert, task_of
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial


@pytest.mark.parametrize("scenario", ["so101-lift", "mycobot280-lift", "rebot-lift"])
def test_the_expert_lifts_the_cube_with_any_arm_and_no_stop_by_the_gate(scenario):
    outcome = run_trial(load_with_expert(scenario), 3)
    assert outcome.success, outcome.reason
    assert not outcome.stops


def test_close_to_the_base_it_does_not_reach_backwards():
    items = [{"name": "red cube", "colour": "red", "pose": [0.045, -0.12, 1.66]}]
    outcome = run_trial(load_with_expert("so101-lift", changes={"items": items}), 0)
    assert outcome.success, outcome.reason


def test_it_takes_a_cube_that_is_moved_out_of_its_fingers_again():
    faults = [{"at_s": 1.0, "move": "red cube", "by_m": [0.02, 0]}, {"at_s": 2.2, "move": "red cube"}]
    items = [{"name": "red cube", "colour": "red", "pose": [0.15, 0.1, 0]}]
    outcome = run_trial(load_with_expert("so101-lift", changes={"items": items, "faults": faults}), 0)
    assert outcome.success, outcome.reason


def test_an_estop_ends_a_demonstration():
    changes = {"faults": [{"at_s": 0.5, "estop": "a test"}]}
    outcome = run_trial(load_with_expert("so101-lift", changes=changes), 0)
    assert "a test" in outcome.reason
    assert outcome.sim_time_s < 2


def cube_rig():
    nodes, cube = (
        ("arm_simulator", "arm", "mover", "expert"),
        Item(name="cube", colour="red", pose=(0.2, 0, 0)),
    )
    return ArmRig("so101", [cube], nodes, {"nodes": {"expert": {}}})


def demonstrating(rig):
    sent, outcome = rig.collect(topics.CMD_JOINTS), rig.begin(topics.DEMONSTRATE, Demonstrate(item="cube"))
    rig.run(0.6)
    assert sender_of(sent[-1]) == "expert" and not outcome
    return sent, outcome


TAKEOVERS = {
    "stop": lambda rig: rig.begin(topics.HALT, HaltRequest(action="stop", origin="person")),
    "jog": lambda rig: rig.publish(topics.CMD_JOG, Jog(axis=0, speed=-1, origin="person")),
    "move": lambda rig: rig.begin(topics.MOVE, Move(steps=[Step(home=True)])),
    "stream": lambda rig: rig.publish(topics.CMD_JOINTS, JointCommand(q_rad=rig.truth.target_rad)),
}


@pytest.mark.parametrize("way", TAKEOVERS)
def test_a_stop_or_another_motion_ends_a_demonstration(way):
    sent, outcome = demonstrating(rig := cube_rig())
    TAKEOVERS[way](rig)
    assert rig.run(0.1, until=lambda: outcome) and isinstance(outcome[0], GoalInterrupted)
    sent.clear()
    rig.run(0.3)
    assert "expert" not in map(sender_of, sent)


def test_it_ends_a_move_that_is_under_way_and_goes_on_after_a_pause():
    rig = cube_rig()
    moved = rig.begin(topics.MOVE, Move(steps=[Step(q_rad=(0, -0.7, 0.3, 1.5, 0), speed=0.2)]))
    rig.run(0.5)
    sent, outcome = demonstrating(rig)
    assert "replaced" in str(moved[0])
    rig.call(topics.HALT, HaltRequest(action="pause", origin="person"))
    rig.run(0.5)
    assert sent[-1].last and sent[-1].stamp_s < rig.now_s - 0.4
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    assert rig.run(10.0, until=lambda: outcome) and rig.item_pose("cube")[2, 3] > 0.04


def test_a_real_arm_is_refused_even_with_a_simulator_beside_it():
    kit = changed_robot(
        "so101-kit",
        {"nodes": {"expert": {}, "arm_simulator": {"enabled": True}}},
        ["arm_simulator", "expert"],
    )
    with pytest.raises(ConfigError, match="can't drive a real arm"):
        assemble(kit)
    assert "expert" in assemble(emulated(kit)).blueprints


def test_an_unknown_item_is_named():
    changes = {"nodes.expert": {}, "steps": [{"demonstrate": "red cub"}]}
    assert "did you mean 'red cube'" in run_trial(load_scenario("so101-lift", changes=changes), 0).reason


@pytest.mark.parametrize("scenario", ["so101-stack", "kitchen"])
def test_a_task_that_it_does_not_know_is_refused(scenario):
    with pytest.raises(ConfigError, match="neither a lift nor an insertion"):
        task_of(load_scenario(scenario))
