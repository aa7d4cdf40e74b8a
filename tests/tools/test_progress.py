from pathlib import Path

from scores import rising, trials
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


def test_each_mended_stage_of_a_lift_scores_higher():
    scenario, source, outcomes = load_scenario("so101-lift"), LIFT.read_text(), []
    for values in MENDS:
        source = with_values(source, values)
        outcomes.append(run_trial(with_program(scenario, Program(source), check=False), 1))
    assert rising(outcomes)


def test_a_placement_scores_for_carrying_for_letting_go_and_for_its_aim():
    taken = 'x, y, _ = locate("green mat").block.centre_m\npick("red cube")\n'
    endings = ("", "move([x, y, 0.06])", "move([x, y, 0.03])", "place(at=[x, y + 0.024])", "place(at=[x, y])")
    outcomes = trials("arm-place", *(taken + ending for ending in endings))
    assert rising(outcomes)
    assert outcomes[-2].progress > outcomes[-3].progress + 0.1


def test_a_base_that_ends_nearer_scores_higher(tmp_path):
    def drive(distance_m):
        x_m, y_m, _ = load_scenario("kitchen").stack.setup.world.scene.start
        (tmp_path / "scenario.yaml").write_text(
            f"start: [{x_m}, {y_m}, 0]\nsteps: [drive_by: {distance_m}]\n"
            f"success: {{near: [{x_m + 0.3}, {y_m}], within_m: 0.05}}"
        )
        return run_trial(load_scenario(tmp_path), 0)

    assert rising([drive(distance_m) for distance_m in (0.05, 0.15, 0.3)])
