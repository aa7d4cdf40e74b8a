import itertools
import json
import time
from contextlib import suppress

import json_numpy
import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from made_policies import made_card, served, write_policy
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.core.policy.act_protocol import read_reply, read_request, write_reply
from zenrig.core.policy.card import Observation
from zenrig.hal.policy import open_policy

CARD = made_card(cameras=["overhead", "wrist"])
IMAGES = np.random.default_rng(0).integers(0, 256, (2, 12, 16, 3), np.uint8)
SEEN = Observation(IMAGES, np.arange(6) / 8, "wave")
ACTIONS = np.random.default_rng(1).normal(size=(8, 7))


def test_a_file_gets_the_pictures_the_state_and_the_instructions_number(tmp_path):
    file = write_policy(
        tmp_path / "p.onnx",
        np.zeros((3, 6)),
        per_state=1,
        per_brightness=0.01,
        per_instruction=10,
        cameras=CARD.cameras,
        instructions=["nod", "wave"],
    )
    expected = np.tile(SEEN.state + 0.01 * IMAGES.mean() + 10, (3, 1))
    assert open_policy(file).act(SEEN) == pytest.approx(expected, abs=1e-4)


def test_a_file_is_opened_once_until_it_changes(tmp_path):
    first = open_policy(file := write_policy(tmp_path / "p.onnx", np.zeros((3, 6))))
    assert open_policy(file) is first
    assert open_policy(write_policy(file, np.zeros((9, 6)), rate_hz=5)).card.rate_hz == 5


@pytest.mark.parametrize(("metadata", "cause"), [({}, "not a policy"), ({"zenrig.policy": "{}"}, "damaged")])
def test_a_file_without_a_sound_card_is_refused(tmp_path, metadata, cause):
    model = onnx.load(file := write_policy(tmp_path / "p.onnx", np.zeros((3, 6))))
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, file)
    with pytest.raises(ConfigError, match=cause):
        open_policy(file)


@pytest.mark.parametrize("reply", [ACTIONS[0], list(ACTIONS), ACTIONS.astype(np.float32), ACTIONS.tolist()])
def test_a_server_on_json_numpy_reads_the_request_and_is_understood(tmp_path, monkeypatch, reply):
    """OpenVLA gives one array, and OpenVLA-OFT a list of them."""
    asked = []

    def answer(path, body):
        asked.append((path, json_numpy.loads(body)))
        return 200, [json_numpy.dumps(reply).encode()]

    with served(answer) as url, served(lambda *_: (502, [])) as proxy:
        for variable in ("http_proxy", "HTTP_PROXY", "ALL_PROXY"):
            monkeypatch.setenv(variable, proxy)
        for variable in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(variable, raising=False)
        server = {"url": f"{url}/act", "unnorm_key": "bridge_orig", "card": CARD.model_dump()}
        (file := tmp_path / "openvla.yaml").write_text(json.dumps(server))
        assert np.array_equal(open_policy(file).act(SEEN), np.atleast_2d(reply))
    [(path, body)] = asked
    assert (path, body["instruction"], body["unnorm_key"]) == ("/act", "wave", "bridge_orig")
    assert np.array_equal([body["image"], body["full_image"], body["wrist_image"]], IMAGES[[0, 0, 1]])
    assert body["image"].dtype == np.uint8 and np.array_equal(body["state"], SEEN.state)


@pytest.mark.parametrize("twice", [False, True])
def test_a_client_on_json_numpy_is_understood_and_reads_the_reply(twice):
    text = json_numpy.dumps({"image": np.full((256, 256, 3), 7, np.uint8), "instruction": "wave"})
    seen, said_twice = read_request((json.dumps({"encoded": text}) if twice else text).encode(), made_card())
    assert said_twice == twice and np.array_equal(seen.images, np.full((1, 12, 16, 3), 7))
    reply = write_reply(ACTIONS[:1], twice)
    assert np.array_equal(json_numpy.loads(json.loads(reply) if twice else reply), ACTIONS[0])


def test_a_server_gives_its_card_or_the_user_is_told_to():
    with served(lambda path, _: (200 if path == "/card" else 404, [CARD.model_dump_json().encode()])) as url:
        assert open_policy(url).card == CARD
        with pytest.raises(ConfigError, match="gives no card"):
            open_policy(f"{url}/stock")


def trickle():
    while True:
        time.sleep(0.01)
        yield b" "


@pytest.mark.parametrize(
    ("answer", "timeout_s", "cause"),
    [
        ((200, [b'"error"']), 30, 'answered "error"'),
        ((200, [b"<html>"]), 30, "not JSON"),
        ((200, [b"[]"]), 30, "from 1 to 500 actions"),
        ((400, [b"too dark"]), 30, "status 400: 'too dark'"),
        ((307, [], ("location", "/elsewhere")), 30, "status 307"),
        ((200, itertools.repeat(b" " * 2**16)), 30, "larger than the limit of 1 MiB"),
        ((200, trickle()), 0.1, r"no reply within 0\.1 s"),
    ],
)
def test_a_bad_answer_is_an_error_that_names_the_cause(answer, timeout_s, cause):
    with served(lambda *_: answer) as url, pytest.raises(ZenrigError, match=cause):
        open_policy(url, CARD, timeout_s=timeout_s).act(SEEN)


def test_a_request_that_is_no_longer_wanted_is_given_up():
    asked = []
    with served(lambda *_: asked.append(1) or (200, trickle())) as url:
        policy = open_policy(url, CARD, wanted=lambda: not asked)
        with pytest.raises(ZenrigError, match="no longer wanted"):
            policy.act(SEEN)


@pytest.mark.parametrize("url", ["ftp://127.0.0.1", "http://", "http://a:b@127.0.0.1", "http://127.0.0.1:x"])
def test_an_odd_url_is_refused_before_anything_is_sent(url):
    with pytest.raises(ConfigError, match="http://HOST:PORT"):
        open_policy(url, CARD)


KEYS = st.sampled_from(["__numpy__", "dtype", "shape", "image", "instruction", "state", "encoded"])
ATOMS = st.sampled_from([None, True, -1, 0, 3, 10**30, 1.5, "", "AAAA", "|u1", "<f8", "O", "i1,(", "V0"])
VALUES = st.recursive(
    ATOMS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=8
)
PACKED = st.fixed_dictionaries({"__numpy__": ATOMS, "dtype": ATOMS, "shape": VALUES})


@given(VALUES | PACKED)
def test_any_json_gives_numbers_or_a_value_error(value):
    with suppress(ValueError):
        assert read_reply(json.dumps(value).encode()).ndim == 2
    with suppress(ValueError):
        seen, _ = read_request(json.dumps({"image": value, "instruction": ""}).encode(), made_card())
        assert seen.images.shape == (1, 12, 16, 3)
