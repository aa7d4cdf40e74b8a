"""zenrig policy eval, as a user runs it."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from made_policies import made_card, served, write_policy
from zenrig.core.policy.act_protocol import read_request, write_reply
from zenrig.tools.cli import run
from zenrig.tools.commands import policy_eval
from zenrig.tools.policy import evaluation, grid


@pytest.fixture
def measure(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(grid, "SAMPLES", 100)

    def measure(arguments):
        status = run(["policy", "eval", *arguments.split(), "--json"])
        return status, json.loads(capsys.readouterr().out)

    return measure


def standing_still(name, **card):
    write_policy(name, np.zeros((8, 6)), per_state=1.0, duration_s=0.5, **card)


def test_the_expert_passes_the_bar_with_the_same_results_on_two_cores(measure):
    alone, together = (
        measure(f"expert so101-lift --parts random --layouts 2 --at-least 0.8 --jobs {jobs}")
        for jobs in (1, 2)
    )
    assert alone == together and alone[0] == 0
    assert alone[1]["policies"][0]["parts"]["random"]["successes"] == 2


def test_several_policies_give_a_plot_and_keep_their_failures(measure):
    standing_still("few.onnx", demonstrations=10, seeds=[0])
    standing_still("many.onnx", demonstrations=40, seeds=[1])
    status, document = measure(
        "few.onnx many.onnx so101-lift --layouts 1 --at-least 0.5 -o out --keep pictures,recordings"
    )
    assert status == 1 and json.loads(Path("out/evaluation.json").read_text()) == document
    for row in document["runs"]:
        assert (row["seed"], row["failure"]) == (2, "approach")
        assert all(cv2.imread(path) is not None for path in row["pictures"]) and row["pictures"]
    assert run(["replay", document["runs"][0]["recording"], "--verify"]) == 0
    assert {path.name for path in Path("out").glob("*.png")} == {
        "demonstrations.png",
        "grid-1.png",
        "grid-2.png",
    }


def test_a_pose_that_the_expert_fails_at_is_not_held_against_the_policy(measure, monkeypatch):
    near, far = (grid.Placement(name, grid.Pose2(x_m, 0), 0) for name, x_m in (("near", 0.2), ("far", 0.42)))
    monkeypatch.setattr(evaluation.Region, "outside", lambda *_: [near, far])
    standing_still("still.onnx")
    _, document = measure("still.onnx so101-lift --parts outside")
    assert document["complete"] and document["outside"] == {"tried": 2, "reached": 1}
    assert [row["position"] for row in document["runs"] if row["part"] == "outside"] == ["near"]


def test_a_server_sees_each_lighting_and_has_a_baseline_only_if_one_is_named(measure):
    card, brightness = made_card(duration_s=0.3), []

    def answer(path, body):
        if path == "/card":
            return 200, [card.model_dump_json().encode()]
        observation, _ = read_request(body, card)
        brightness.append(observation.images.mean())
        return 200, [write_reply(np.tile(observation.state, (8, 1)))]

    Path("one.yaml").write_text(
        "robot: so101\nitems: [{name: cube, colour: red, pose: [0.2, 0, 0]}]\nsteps: [pick: cube]\n"
        "success: {items: {cube: {lifted_m: 0.03}}}"
    )
    standing_still("still.onnx")
    with served(answer) as url:
        _, without = measure(
            f"{url} one.yaml --parts random,untrained,grid --layouts 1 --lighting default,dark --jobs 1"
        )
        assert brightness[-1] < 0.6 * brightness[0]
        _, named = measure(f"{url} one.yaml --parts untrained --layouts 1 --jobs 1 --baseline still.onnx")
    assert [*without["policies"][0]["parts"]] == ["random", "grid"]
    assert "not run" in without["policies"][0]["notes"]["untrained"]
    assert named["policies"][0]["against"]["untrained"]["pairs"] == 1


def test_ctrl_c_keeps_what_is_done(measure, monkeypatch):
    def interrupt(_, row):
        if row.seed == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(policy_eval, "_show", interrupt)
    standing_still("still.onnx")
    status, document = measure("still.onnx so101-lift --parts random -o out --jobs 2")
    assert (status, document["complete"], len(document["runs"])) == (130, False, 2)
    assert json.loads(Path("out/evaluation.json").read_text()) == document
