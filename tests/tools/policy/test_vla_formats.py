"""The parts of the LoRA recipe that need no PyTorch: bins, examples, scores, the folder and the options."""

import json
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_demos import made_demos, made_episode
from made_policies import made_card
from zenrig.core.demos.episode import Track
from zenrig.core.errors import ConfigError
from zenrig.core.policy.actions import postures_of
from zenrig.tools import cli
from zenrig.tools.policy import vla_folder
from zenrig.tools.policy.bins import Bins, action_tokens
from zenrig.tools.policy.examples import Examples
from zenrig.tools.policy.vla_examples import chain_of, moves_of, with_some_held_out
from zenrig.tools.policy.vla_folder import Manifest, Recipe, read_adapter, read_manifest, write_policy
from zenrig.tools.policy.vla_options import LARGE_MODEL, SMALL_MODEL, usual_model
from zenrig.tools.policy.vla_scores import scores_of
from zenrig.tools.scenarios.file import load_scenario

UNIT = Bins(low=[-1] * 7, high=[1] * 7)
CARD = made_card(cameras=["camera"], actions="tool_delta", rate_hz=5)
MANIFEST = Manifest(recipe=Recipe(model="maker/model"), card=CARD, bins=UNIT)


@given(st.lists(st.floats(-1e6, 1e6), min_size=7, max_size=7))
def test_an_action_comes_back_within_half_a_bin_or_at_the_edge_of_the_range(action):
    assert (
        np.abs(UNIT.decode(UNIT.encode(np.array(action))) - np.clip(action, -1, 1)).max() <= 1 / 255 + 1e-12
    )


def test_bins_and_tokens_are_those_that_openvla_was_trained_on():
    actions = np.random.default_rng(0).uniform(-1.1, 1.1, (500, 7))
    its_tokens = 32000 - np.digitize(actions.clip(-1, 1), np.linspace(-1, 1, 256))
    assert (action_tokens(32000)[UNIT.encode(actions)] == its_tokens).all()


def test_a_jerk_costs_no_resolution_and_a_dimension_that_never_moves_stays_put():
    actions = np.column_stack([np.linspace(-0.01, 0.01, 1000), np.zeros(1000)])
    actions[0, 0] = -5
    bins = Bins.over(actions)
    assert bins.low[0] > -0.01
    assert bins.decode(bins.encode(actions))[:, 1] == pytest.approx(0, abs=1e-9)


def test_the_node_plays_an_example_s_tokens_as_the_demonstration_went():
    episode, arm = made_episode(1), load_scenario("so101-lift").stack.setup.arm
    episode = replace(
        episode, facts=episode.facts.model_copy(update={"max_width_m": arm.spec.gripper.max_width_m})
    )
    moves = moves_of([episode], chain_of(episode.facts, None), CARD, 3)
    bins = Bins.over(np.array([move.actions for move in moves]))
    first, *wanted = episode.actions.at(0.8 + np.arange(4) / 5)
    played = postures_of(arm, CARD, bins.decode(bins.encode(moves[8].actions)), first)
    assert moves[8].frame == 8
    assert played[:, :-1] == pytest.approx(np.array(wanted)[:, :-1], abs=0.03)
    assert played[:, -1] == pytest.approx(np.array(wanted)[:, -1], abs=0.001)


def test_pauses_are_left_out_and_the_rest_at_the_end_is_kept():
    postures = np.array([[pan, 0, 0, 0, 0, 0.06] for pan in (0, 0, 0.5, 0.5)])
    episode = replace(made_episode(), actions=Track(np.array([0, 1.0, 1.5, 2.0]), postures))
    moves = moves_of([episode], chain_of(episode.facts, None), CARD, 1)
    assert [move.frame for move in moves] == list(range(9, 21))


def test_an_arm_that_is_not_known_or_not_the_recorded_one_is_refused():
    facts = made_episode(robot="my-own", duration_s=0.2).facts
    with pytest.raises(ConfigError, match="--robot"):
        chain_of(facts, None)
    with pytest.raises(ConfigError, match="no arm with the recorded joints"):
        chain_of(facts, "rover")
    assert tuple(chain_of(facts, "so101").joint_names) == facts.joints


def test_each_tenth_episode_is_held_out_unless_there_is_a_test_split():
    examples = Examples(None, tuple(map(str, range(1, 21))), (), (), None)
    parted = with_some_held_out(examples)
    assert (parted.test, len(parted.train)) == (("10", "20"), 18)
    assert with_some_held_out(split := replace(examples, test=("21",))) == split


def test_a_model_that_always_says_the_commonest_bins_scores_as_the_blind_guess():
    taught = np.array([10, 10, 10, 200])[:, None, None].repeat(7, 2)
    scores = scores_of(UNIT, 0.0, np.full_like(taught, 10), taught, taught)
    assert scores.accuracy == scores.majority_accuracy == 0.75
    assert scores.l1 == scores.median_l1 == pytest.approx(190 * 2 / 255 / 4)


@pytest.mark.parametrize("writes", [0, 1])
def test_a_save_that_is_cut_short_leaves_the_old_policy(tmp_path, monkeypatch, writes):
    write_policy(tmp_path, MANIFEST, b"old")
    write, left = vla_folder.write_atomically, iter(range(writes))
    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(vla_folder, "write_atomically", lambda *arguments: (next(left), write(*arguments)))
        write_policy(tmp_path, MANIFEST, b"new")
    assert read_adapter(tmp_path, read_manifest(tmp_path)) == b"old"
    write_policy(tmp_path, MANIFEST, b"new")
    assert read_adapter(tmp_path, read_manifest(tmp_path)) == b"new"
    assert len(list(tmp_path.iterdir())) == 2


def test_a_damaged_adapter_and_a_later_version_are_named(tmp_path):
    write_policy(tmp_path, MANIFEST, b"weights")
    manifest = read_manifest(tmp_path)
    (tmp_path / manifest.adapter_name).write_bytes(b"weigh")
    with pytest.raises(ConfigError, match="damaged"):
        read_adapter(tmp_path, manifest)
    (tmp_path / "policy.json").write_text(json.dumps(manifest.model_dump() | {"version": 2}))
    with pytest.raises(ConfigError, match="version"):
        read_manifest(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o out.onnx --recipe lora", "writes a folder"),
        ("-o demos --recipe lora", "holds other files"),
        ("-o no/out --recipe qlora", "does not exist"),
        ("-o out --recipe lora --rank 0", "--rank must be above 0"),
        ("-o out --recipe lora --chunk 17", "--chunk must be at most 16"),
        ("-o out --recipe lora --camera a --camera b", "sees through one"),
        ("-o out.onnx --model maker/model", "--recipe lora"),
        ("-o old.onnx", "add --overwrite"),
        ("-o old --recipe lora", "go on with --resume"),
        ("-o old.onnx --overwrite", "needs an extra; run: "),
        ("-o old --recipe lora --resume", "needs an extra; run: "),
    ],
)
def test_bad_arguments_are_refused_before_any_model_is_loaded(
    tmp_path, monkeypatch, capsys, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    made_demos("demos", 1, duration_s=0.2)
    (tmp_path / "old.onnx").write_bytes(b"good")
    write_policy(tmp_path / "old", MANIFEST, b"weights")
    monkeypatch.setitem(sys.modules, "torch", None)
    assert cli.run(["policy", "train", "demos", *arguments.split()]) == 2
    assert cause in capsys.readouterr().err
    assert (tmp_path / "old.onnx").read_bytes() == b"good"


def test_the_usual_model_suits_the_computer_or_is_refused_with_what_would():
    assert usual_model(None, False) == SMALL_MODEL
    assert usual_model(48 * 2**30, False) == usual_model(24 * 2**30, True) == LARGE_MODEL
    with pytest.raises(ConfigError, match="try --recipe qlora or --model"):
        usual_model(24 * 2**30, False)
    with pytest.raises(ConfigError, match="try --model"):
        usual_model(8 * 2**30, False)
