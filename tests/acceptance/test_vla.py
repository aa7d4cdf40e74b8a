"""The LoRA and QLoRA recipes, on tiny models of the real architectures."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
import transformers
from made_demos import made_episode
from made_vlms import LLAMA, WORDS, write_openvla, write_smolvlm
from policy_servers import serving
from torch.nn.functional import conv2d, gelu, linear
from zenrig.core.demos.episode import Track
from zenrig.core.demos.folder import Demos
from zenrig.core.messages import topics
from zenrig.core.policy.card import Observation
from zenrig.tools import cli
from zenrig.tools.policy import vla_bases
from zenrig.tools.policy.examples import Examples
from zenrig.tools.policy.vla_folder import Recipe, read_manifest
from zenrig.tools.policy.vla_model import ActionModel, VlaPolicy
from zenrig.tools.policy.vla_options import SMALL_MODEL, VlaOptions
from zenrig.tools.policy.vla_tokens import ActionTokens, median_bins
from zenrig.tools.policy.vla_training import train_vla
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Run

LEFT, RIGHT = "swing to the left", "swing right"
STOCK_CLIENT = """
import sys, json_numpy, numpy, requests
json_numpy.patch()
body = {"image": numpy.zeros((256, 256, 3), numpy.uint8), "instruction": "do something"}
print(requests.post(sys.argv[1] + "/act", json=body).json().shape)
"""


@pytest.fixture(scope="module")
def arm():
    return load_scenario("so101-lift").stack.setup.arm


@pytest.fixture(scope="module")
def shelf(tmp_path_factory, arm):
    """Both models, and demonstrations that swing the arm one way or the other, as the instruction says."""
    folder, home = tmp_path_factory.mktemp("vla"), np.array([*arm.spec.home_rad, 0.04])
    write_smolvlm(folder / "smolvlm")
    write_openvla(folder / "openvla")
    for seed in range(10):
        word, way = (RIGHT, 1) if seed % 2 else (LEFT, -1)
        track = Track(np.array([0, 1.0]), np.array([home, home + 0.1 * way * np.eye(6)[0]]))
        episode = made_episode(seed, duration_s=0.7, cameras=["overhead"], depth=False, instruction=word)
        colours = np.random.default_rng(seed).integers(0, 256, (8, 2, 2, 3), np.uint8)  # which tell nothing
        jpegs = tuple(cv2.imencode(".jpg", cv2.resize(each, (64, 48)))[1].tobytes() for each in colours)
        cameras = {"overhead": replace(episode.cameras["overhead"], jpegs=jpegs)}
        Demos(folder / "demos").add(replace(episode, states=track, actions=track, cameras=cameras))
    return folder


def train(capsys, shelf, output, model, *options):
    arguments = [shelf / "demos", "-o", output, "--model", shelf / model, "--threads=1", "--json", *options]
    return cli.run(["policy", "train", *map(str, arguments)]), json.loads(capsys.readouterr().out)


def swing_rad(url, instruction, takes_s, faults=()):
    """Of the first joint, in the simulator's truth, and the run's outcome."""
    step = {"policy": url, "instruction": instruction, "duration_s": 1.0, "patience_s": 60}
    changes = {
        "steps": [{"run_policy": step}],
        "nodes.policy.params.takes_s": takes_s,
        "faults": list(faults),
    }
    run, seen = Run(load_scenario("so101-lift", "so101-learner", changes), 0, None), []
    run.runner.watch(topics.SIM_ARM, seen.append)
    outcome = run.finish()
    return seen[-1].q_rad[0] - seen[0].q_rad[0], outcome


def test_lora_trains_saves_serves_and_drives_the_arm_through_the_gate(shelf, tmp_path, capsys):
    options = ["--recipe=lora", "--steps=120", "--learning-rate=0.005", "--batch=8"]
    status, result = train(capsys, shelf, tmp_path / "out", "smolvlm", *options)
    scores = result["held_out"]
    assert (status, result["demonstrations"]) == (0, 9)
    assert scores["loss"] < scores["frequency_loss"]
    assert scores["l1"] < scores["median_l1"] / 4

    with serving(VlaPolicy(tmp_path / "out")) as url:
        client = subprocess.run([sys.executable, "-c", STOCK_CLIENT, url], capture_output=True, check=True)
        assert client.stdout == b"(7,)\n"
        assert swing_rad(url, RIGHT, 0.02)[0] == pytest.approx(0.1, abs=0.03)
        assert swing_rad(url, LEFT, 0.02)[0] == pytest.approx(-0.1, abs=0.03)
        assert swing_rad(url, LEFT, 0.7)[0] == pytest.approx(-0.02, abs=0.01)  # one slow reply fits the time
        swung_rad, outcome = swing_rad(url, RIGHT, 0.02, [{"at_s": 0.0, "estop": "a test"}])
    assert abs(swung_rad) < 0.01
    assert "e-stop" in outcome.reason


@pytest.mark.parametrize(
    ("model", "recipe"), [("openvla", "lora"), ("openvla", "qlora"), ("smolvlm", "qlora")]
)
def test_each_model_and_recipe_adapts_both_towers_and_goes_on_where_it_ended(
    shelf, tmp_path, capsys, model, recipe
):
    options = [f"--recipe={recipe}", "--tune-vision", "--chunk=2", "--batch=2", "--episodes=2", "--steps=2"]
    assert train(capsys, shelf, tmp_path / "out", model, *options)[0] == 0
    assert train(capsys, shelf, tmp_path / "out", model, *options, "--resume")[1]["steps"] == 4
    policy = VlaPolicy(tmp_path / "out")
    images = np.zeros((1, *policy.card.image_px, 3), np.uint8)
    assert policy.act(Observation(images, np.zeros(0), RIGHT)).shape == (2, 7)
    network = policy._model
    assert all(weights.any() for weights in network.adapter().values())  # half of them begin as zeros
    assert any(name.startswith("vision.") for name in network.adapter())
    assert (network.language.layers[0].mlp.up_proj.base_layer.weight.dtype == torch.uint8) == (
        recipe == "qlora"
    )


def test_ctrl_c_and_the_time_limit_each_leave_a_policy(shelf, tmp_path):
    def interrupt(text):
        if text.startswith("step 3"):
            raise KeyboardInterrupt

    examples, options = Examples.choose(Demos(shelf / "demos"), 2), VlaOptions(model=str(shelf / "smolvlm"))
    for until_s, ending in [(time.monotonic() + 600, ("interrupt", 3)), (0.0, ("minutes", 1))]:
        tuned = train_vla(examples, tmp_path / "out", options, False, 100, until_s, 0, interrupt)
        assert (tuned.ended_by, read_manifest(tmp_path / "out").steps) == ending


@pytest.mark.parametrize(
    ("config", "option", "cause"),
    [
        ({"model_type": "bert"}, "--seed=0", "its type is 'bert'"),
        ({"llm_backbone_id": "vicuna-v15-7b"}, "--seed=0", "vicuna"),
        ({"text_config": LLAMA | {"num_hidden_layers": 3}}, "--seed=0", "lacks 'model.layers.2"),
        ({}, "--image-size=100", "takes 224"),
        ({}, "--resume", "no policy.json"),
    ],
)
def test_a_model_that_does_not_suit_is_refused(shelf, tmp_path, capsys, config, option, cause):
    file = shutil.copytree(shelf / "openvla", tmp_path / "model") / "config.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | config))
    status, result = train(capsys, shelf, tmp_path / "out", file.parent, "--recipe=lora", option)
    assert (status, (tmp_path / "out").exists()) == (2, False)
    assert cause in result["reason"]


@pytest.fixture
def exact(monkeypatch):
    monkeypatch.setattr(
        vla_bases.Hardware, "best", lambda: vla_bases.Hardware(torch.device("cpu"), torch.float32)
    )
    with torch.no_grad():
        yield


def test_decoding_says_what_training_would_score_best_whatever_shares_the_batch(shelf, exact):
    model, texts = ActionModel(Recipe(model=str(shelf / "smolvlm"), chunk=2)), [RIGHT, LEFT]
    model.tokens.said.normal_(0, 0.1, generator=torch.Generator().manual_seed(0))
    seen = model.see(np.random.default_rng(0).integers(0, 256, (2, 64, 64, 3), np.uint8))
    said = torch.tensor(model.decode(seen, texts)).flatten(1)
    logits = model(seen, texts, said)
    assert torch.equal(median_bins(logits), said)
    torch.testing.assert_close(logits[:1], model(seen[:1], texts[:1], said[:1]), atol=1e-4, rtol=0)


def test_before_training_the_real_smolvlm_gives_the_state_of_its_own_processor_and_forward(exact):
    model, image = (
        ActionModel(Recipe(model=SMALL_MODEL)),
        np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8),
    )
    size = {"longest_edge": 128}
    processor = transformers.AutoProcessor.from_pretrained(
        SMALL_MODEL, do_image_splitting=False, size=size, max_image_size=size
    )
    processor.image_seq_len = 4
    own = transformers.AutoModelForImageTextToText.from_pretrained(SMALL_MODEL, dtype=torch.float32)
    wanted = own.model(**processor(text="<|im_start|>lift it<image>", images=[image], return_tensors="pt"))
    model.tokens.logits = lambda states: states
    states = model(model.see(image[None]), ["Lift it"], torch.zeros((1, 1), dtype=torch.long))
    torch.testing.assert_close(states, wanted.last_hidden_state[:, -1:], atol=2e-3, rtol=0)


def test_one_bin_of_standing_still_does_not_outvote_moves_that_spread_over_many():
    chances = torch.zeros(256)
    chances[128], chances[180:250] = 0.3, 0.01
    assert 180 <= median_bins(chances.log()) < 215


def test_tokens_begin_as_a_blind_guess_and_an_example_teaches_the_bins_beside_its_own():
    tokens, states = ActionTokens(torch.randn(256, 8), torch.randn(256, 8), False), torch.ones(1, 7, 8)
    chances = torch.rand(7, 256).softmax(1)
    tokens.expect(chances)
    before = tokens.logits(states)[0].log_softmax(1)
    torch.testing.assert_close(before.exp(), chances)
    (-before[2, 100]).backward()
    torch.optim.SGD([tokens.said], 0.01).step()
    gain = tokens.logits(states)[0].log_softmax(1) - before
    assert gain[2, 98:103].min() > 5 * gain[2, 150:].abs().max()
    assert not gain[3].any()


def test_before_training_openvla_gives_the_logits_of_its_parts_as_libraries_compute_them(tmp_path, exact):
    weights, image = (
        write_openvla(tmp_path / "m"),
        np.random.default_rng(0).integers(0, 256, (1, 224, 224, 3), np.uint8),
    )
    rgb = torch.tensor(image).permute(0, 3, 1, 2) / 255
    mean, deviation = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).bfloat16()[..., None, None]
    towers = [
        patches_of(weights, "featurizer", (rgb - mean) / deviation),
        patches_of(weights, "fused_featurizer", 2 * rgb - 1),
    ]
    patches = torch.cat(towers, 2)
    for number, after in enumerate([gelu, gelu, lambda same: same], 1):
        patches = after(
            linear(patches, *(weights[f"projector.fc{number}.{part}"] for part in ("weight", "bias")))
        )
    llama = transformers.LlamaForCausalLM(transformers.LlamaConfig(**LLAMA))
    llama.load_state_dict(under(weights, "language_model."))

    model = ActionModel(Recipe(model=str(tmp_path / "m")))
    begin, question = model.prompt_tokens("lift the cube")
    assert (begin, question[-1]) == ([1], 2)  # <s>, and the lone space
    words = llama.model.embed_tokens(torch.tensor([[*begin, *question, WORDS - 1 - 9]]))
    wanted = llama(inputs_embeds=torch.cat([words[:, :1], patches, words[:, 1:]], 1)).logits
    logits = model(model.see(image), ["lift the cube"], torch.tensor([[9, 0]]))
    torch.testing.assert_close(logits, wanted[:, -2:, WORDS - 256 : WORDS].flip(2), atol=1e-3, rtol=0)


def under(weights, prefix):
    return {name.removeprefix(prefix): each for name, each in weights.items() if name.startswith(prefix)}


def patches_of(weights, tower, pixels):
    """By PyTorch's own encoder layer, with each LayerScale folded into the layer before it."""
    own = under(weights, f"vision_backbone.{tower}.")
    tokens = conv2d(pixels, own["patch_embed.proj.weight"], own["patch_embed.proj.bias"], 14).flatten(2).mT
    tokens = torch.cat(
        [*(own[name] for name in ("cls_token", "reg_token") if name in own), tokens + own["pos_embed"]], 1
    )
    names = {
        "attn.qkv.": "self_attn.in_proj_",
        "attn.proj.": "self_attn.out_proj.",
        "mlp.fc1.": "linear1.",
        "mlp.fc2.": "linear2.",
        "norm1.": "norm1.",
        "norm2.": "norm2.",
    }
    for block in (under(own, f"blocks.{number}.") for number in range(2)):
        scales = {
            "attn.proj.": block.get("ls1.scale_factor", 1),
            "mlp.fc2.": block.get("ls2.scale_factor", 1),
        }
        layer = torch.nn.TransformerEncoderLayer(
            tokens.shape[2], 16, 64, 0.0, "gelu", 1e-6, batch_first=True, norm_first=True
        )
        layer.load_state_dict(
            {
                new + part: (block[old + part].t() * scales.get(old, 1)).t()
                for old, new in names.items()
                for part in ("weight", "bias")
            }
        )
        tokens = layer(tokens)
    return tokens[:, -256:]
