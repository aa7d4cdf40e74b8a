import pytest
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial


@pytest.mark.parametrize(("within_m", "reason"), [(0.5, "done"), (0.00001, "it reported arrival, but is")])
def test_a_drive_that_was_asked_for_in_words_is_judged_by_the_truth(tmp_path, within_m, reason):
    path = tmp_path / "spoken.yaml"
    path.write_text(f"robot: rover\nsteps: [do: go to the hall]\nsuccess: {{goal_within_m: {within_m}}}\n")
    assert reason in run_trial(load_scenario(path), 0).reason
