"""The small recipe, from demonstrations to an arm that moves by its pictures."""

import numpy as np
import torch
from live_stack import zenrig_json
from made_demos import made_demos, made_episode
from zenrig.core.policy.card import Observation, fitted
from zenrig.hal.policy import OnnxPolicy
from zenrig.tools.policy.examples import Examples
from zenrig.tools.policy.small_training import train_small

NARROW_LIFT = """
robot: so101-learner
items:
  - {name: red cube, colour: red, patch: {low: [0.1, 0.11, 0.7], high: [0.18, 0.18, 1.1]}}
steps: [pick: red cube]
success: {items: {red cube: {lifted_m: 0.03}}}
"""


def test_a_policy_learns_to_lift_a_cube_where_it_never_saw_one(tmp_path):
    scenario, demos, model = tmp_path / "narrow.yaml", tmp_path / "demos", tmp_path / "lift.onnx"
    scenario.write_text(NARROW_LIFT)
    zenrig_json(
        "demos", "record", demos, "--scenario", scenario, "--episodes", 20, "--no-depth", timeout_s=600
    )
    zenrig_json("policy", "train", demos, "-o", model, "--steps", 700, "--threads", 1, timeout_s=900)
    told = zenrig_json(
        "policy", "eval", model, scenario, "--parts", "untrained", "--layouts", 6, timeout_s=600
    )
    parts = told["policies"][0]["parts"]
    assert parts["random"]["success_rate"] >= 0.5
    assert parts["untrained"]["success_rate"] == 0


def test_the_file_errs_as_the_trained_network_did_and_a_seed_repeats(tmp_path):
    torch.set_num_threads(1)
    demos = made_demos(tmp_path / "demos", 2)
    demos.add(made_episode(5, demonstrator="bo"))
    demos.set(test_demonstrators=("bo",))
    files = tmp_path / "a.onnx", tmp_path / "b.onnx"
    trained, _ = (train_small(Examples.choose(demos), file, 60, np.inf, 0, print) for file in files)
    assert files[0].read_bytes() == files[1].read_bytes()
    assert trained.error < 0.6 and trained.error < trained.test_error

    policy, episode = OnnxPolicy(files[0]), demos.load(demos.names()[0])
    steps, card = episode.steps(), policy.card
    image = fitted(episode.cameras["camera"].rgb(3), card.image_px)
    chunk = policy.act(Observation(image[None], steps.states[3], "lift the cube"))
    wanted = steps.actions[3 : 3 + len(chunk)]
    assert np.abs(chunk - wanted).mean() < 0.5 * np.abs(steps.states[3] - wanted).mean()


def test_the_clock_and_ctrl_c_end_a_training_with_a_policy(tmp_path):
    torch.set_num_threads(1)
    examples = Examples.choose(made_demos(tmp_path / "demos", 1))

    def interrupt(text):
        if text.startswith("step 20 "):
            raise KeyboardInterrupt

    for ending, until_s, progress in (("minutes", 0.0, print), ("interrupt", np.inf, interrupt)):
        file = tmp_path / f"{ending}.onnx"
        assert train_small(examples, file, 10**6, until_s, 0, progress).ended_by == ending
        assert OnnxPolicy(file).card.demonstrations == 1
