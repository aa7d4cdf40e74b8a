import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_policies import made_card, write_policy
from scipy.stats import binomtest
from zenrig.tools.cli import run
from zenrig.tools.policy.eval_pictures import curve_points
from zenrig.tools.policy.eval_report import document_of, text_of
from zenrig.tools.policy.evaluation import Evaluation, Options, Row
from zenrig.tools.policy.failures import reversals
from zenrig.tools.policy.subject import Stage, Subject


def evaluation_of(folder, *cards, **options):
    subjects = [Subject(f"{number}.onnx", card) for number, card in enumerate(cards)]
    return Evaluation(subjects, Stage("so101-lift"), Options(**{"parts": ["random"]} | options), folder)


def rows_of(policy, part, marks, **more):
    return [
        Row(policy, part, seed, success=mark == "+", failure=None if mark == "+" else "slip", **more)
        for seed, mark in enumerate(marks)
    ]


@given(st.lists(st.floats(-1, 1), max_size=40), st.floats(0.01, 1))
def test_reversals_alternate_and_each_is_a_whole_swing_from_the_last(values, swing):
    steps = np.diff(np.array(values)[reversals(np.array(values), swing)])
    assert (np.abs(steps) > swing).all() and (steps[1:] * steps[:-1] < 0).all()


def test_ripples_on_a_wave_are_no_reversals():
    turns = np.linspace(0, 3 * 2 * np.pi, 600)
    assert len(reversals(np.sin(turns) + 0.1 * np.sin(40 * turns), 0.3)) == 6


def test_no_layout_is_one_that_any_of_the_policies_was_trained_on(tmp_path):
    evaluation = evaluation_of(tmp_path, made_card(seeds=[0, 2]), made_card(seeds=[3]), layouts=3)
    assert (evaluation.seeds, evaluation.planned) == ([1, 4, 5], 6)


@pytest.mark.parametrize(("cameras", "robot"), [(["overhead"], "so101"), (["wrist"], "so101-learner")])
def test_the_robot_is_one_with_the_cameras_of_the_card(cameras, robot, tmp_path):
    assert evaluation_of(tmp_path, made_card(cameras=cameras)).scenario.stack.setup.robot.name == robot


def test_the_report_says_when_a_policy_was_told_something_other_than_the_task(tmp_path):
    evaluation = evaluation_of(tmp_path, made_card(), made_card(instructions=["lift the red cube"]))
    evaluation.rows = [*rows_of("0.onnx", "random", "-"), *rows_of("1.onnx", "random", "-")]
    text = text_of(document_of(evaluation))
    assert text.count("Instruction:") == 1 and "told 'wave', not 'lift the red cube'" in text


def test_the_report_pairs_layouts_and_splits_the_grid_even_when_it_was_cut_short(tmp_path):
    evaluation = evaluation_of(tmp_path, made_card(demonstrations=50), made_card(demonstrations=10))
    evaluation.rows = [
        *rows_of("0.onnx", "random", "+++-++"),
        *rows_of("0.onnx", "open-loop", "+---"),
        *rows_of("0.onnx", "grid", "++", position="near left", turn_deg=0, lighting="dim"),
        *rows_of("0.onnx", "grid", "+--", position="far left", turn_deg=0, lighting="side"),
        *rows_of("1.onnx", "random", "+-----"),
    ]
    first, second = (document := document_of(evaluation))["policies"]
    oracle = binomtest(5, 6).proportion_ci(method="wilson")
    assert first["parts"]["random"]["ci95"] == pytest.approx([oracle.low, oracle.high])
    assert (first["against"]["open-loop"]["pairs"], first["against"]["open-loop"]["difference"]) == (4, 0.5)
    assert second["against"]["first"]["difference"] == pytest.approx(-4 / 6)
    grid = first["parts"]["grid"]
    assert [(each["lighting"], each["successes"]) for each in grid["by_lighting"]] == [
        ("dim", 2),
        ("side", 1),
    ]
    assert [each["runs"] for each in grid["by_orientation"]] == [5] and grid["failures"] == {"slip": 2}
    assert [(count, figures["successes"]) for count, figures in curve_points(document)] == [(10, 1), (50, 5)]
    assert "Interrupted after 21 of 100 runs" in text_of(document)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("so101-lift", "name a policy and a scenario"),
        ("none.onnx so101-lift", "none.onnx"),
        ("expert expert so101-lift", "only once"),
        ("expert so101-stack", "neither a lift nor an insertion"),
        ("expert so101-lift --parts gird", "grid"),
        ("expert so101-lift --parts untrained", "nothing to run"),
        ("expert so101-lift --lighting dusk", "dusk"),
        ("expert so101-lift --layouts 0", "--layouts"),
        ("wrist.onnx so101-lift --duration 700", "--duration must be"),
        ("wrist.onnx so101-lift --parts random --baseline expert", "needs the part `untrained`"),
        ("expert so101-lift --at-least 80", "from 0 to 1"),
        ("expert so101-lift --parts grid --at-least 0.8", "random"),
        ("expert so101-lift --keep pictures", "-o DIR"),
        ("expert so101-lift --parts random -o wrist.onnx", "can't be the folder"),
        ("wrist.onnx so101-lift --robot so101", "needs the camera 'wrist'"),
        ("wrist.onnx so101-lift --instruction dance", "not trained on 'dance'"),
        ("other_arm.onnx so101-lift", "joints"),
    ],
)
def test_bad_input_is_refused_before_any_run(arguments, said, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_policy(tmp_path / "wrist.onnx", np.zeros((1, 6)), cameras=["wrist"])
    write_policy(tmp_path / "other_arm.onnx", np.zeros((1, 3)), joints=["hip", "knee"])
    assert run(["policy", "eval", *arguments.split()]) == 2
    assert said in capsys.readouterr().err
