import pytest
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial


@pytest.mark.parametrize("task", ["lift", "place", "push", "stack", "tray", "sort"])
@pytest.mark.parametrize("arm", ["so101", "mycobot280", "rebot"])
def test_each_arm_does_each_task_by_the_simulators_truth(arm, task):
    outcome = run_trial(load_scenario(f"{arm}-{task}"), 0)
    assert outcome.success, outcome.reason
