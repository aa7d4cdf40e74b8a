import pytest
from zenrig.core.errors import ConfigError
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


def test_an_unknown_item_is_named():
    changes = {"nodes.expert": {}, "steps": [{"demonstrate": "red cub"}]}
    assert "did you mean 'red cube'" in run_trial(load_scenario("so101-lift", changes=changes), 0).reason


@pytest.mark.parametrize("scenario", ["so101-stack", "kitchen"])
def test_a_task_that_it_does_not_know_is_refused(scenario):
    with pytest.raises(ConfigError, match="neither a lift nor an insertion"):
        task_of(load_scenario(scenario))
