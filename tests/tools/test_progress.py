from itertools import pairwise
from pathlib import Path

from zenrig.core.programs.program import Program
from zenrig.core.programs.tunables import with_values
from zenrig.tools.scenarios.file import load_scenario, with_program
from zenrig.tools.scenarios.trial import run_trial

LIFT = Path(__file__).parents[2] / "examples" / "lift" / "lift.py"
MENDS = (
    {},
    {"HOVER_M": 0.035},
    {"AHEAD_M": 0, "LEFT_M": 0, "TWIST_RAD": 0, "OPENING_M": 0.055, "ASIDE_M": 0.025},
    {"GRIP_M": 0.006},
    {"LIFT_M": 0.025},
    {"LIFT_M": 0.06},
)


def rising(outcomes):
    assert [outcome.success for outcome in outcomes] == [False] * (len(outcomes) - 1) + [True]
    scores = [outcome.progress for outcome in outcomes]
    assert scores[0] > 0 and scores[-2] <= 0.8 and scores[-1] == 1
    return all(worse < better for worse, better in pairwise(scores))


def test_each_mended_stage_of_a_lift_scores_higher():
    scenario, source, outcomes = load_scenario("so101-lift"), LIFT.read_text(), []
    for values in MENDS:
        source = with_values(source, values)
        outcomes.append(run_trial(with_program(scenario, Program(source), check=False), 1))
    assert rising(outcomes)


def test_a_base_that_ends_nearer_scores_higher(tmp_path):
    def drive(distance_m):
        x_m, y_m, _ = load_scenario("kitchen").stack.setup.world.scene.start
        (tmp_path / "scenario.yaml").write_text(
            f"start: [{x_m}, {y_m}, 0]\nsteps: [drive_by: {distance_m}]\n"
            f"success: {{near: [{x_m + 0.3}, {y_m}], within_m: 0.05}}"
        )
        return run_trial(load_scenario(tmp_path), 0)

    assert rising([drive(distance_m) for distance_m in (0.05, 0.15, 0.3)])
