import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from types import SimpleNamespace

import json_numpy
import numpy as np
import pytest
from made_policies import made_card, write_policy
from policy_servers import serving
from zenrig.core.errors import ZenrigError
from zenrig.core.policy.card import Observation
from zenrig.hal.policy import OnnxPolicy, RemotePolicy
from zenrig.tools import cli
from zenrig.tools.policy import server

IMAGE = np.full((48, 64, 3), 7, np.uint8)
STOCK = json_numpy.dumps({"image": IMAGE, "instruction": "do something"})


def stateless(act=lambda seen: np.full((1, 7), seen.images.mean())):
    return SimpleNamespace(card=made_card(actions="tool_delta"), act=act)


def ask(url, body=STOCK, path="/act", method="POST", **headers):
    connection = HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    with connection.getresponse() as response:
        return response.status, response.read().decode()


@pytest.fixture(scope="module")
def url():
    with serving(stateless()) as url:
        yield url


def test_a_served_onnx_file_acts_as_the_file_does_and_says_what_a_request_lacks(tmp_path):
    write_policy(tmp_path / "p.onnx", np.eye(3), per_state=1.0, per_brightness=0.1, joints=["pan", "lift"])
    policy, seen = OnnxPolicy(tmp_path / "p.onnx"), Observation(IMAGE[None, :12, :16], np.ones(3), "wave")
    with serving(policy) as url:
        remote = RemotePolicy(url)
        assert remote.card == policy.card
        assert (remote.act(seen) == policy.act(seen)).all()
        with pytest.raises(ZenrigError, match=r"400.*pan, lift and the fingers"):
            remote.act(Observation(seen.images, np.zeros(0), "wave"))
        with pytest.raises(ZenrigError, match=r"400.*not trained on"):
            remote.act(Observation(seen.images, seen.state, "dance"))


def test_openvla_s_own_requests_are_answered_in_its_own_forms(url):
    assert json_numpy.loads(ask(url, host="0.0.0.0:8000")[1]).tolist() == [7] * 7
    assert json_numpy.loads(json.loads(ask(url, json.dumps({"encoded": STOCK}))[1])).tolist() == [7] * 7


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"body": "{"}, 400, "not JSON"),
        ({"body": '{"instruction": "go"}'}, 400, "image"),
        ({"body": json_numpy.dumps({"image": IMAGE / 255, "instruction": "go"})}, 400, "uint8"),
        ({"body": json_numpy.dumps({"image": IMAGE, "instruction": "\ud800"})}, 400, "instruction"),
        ({"origin": "https://example.org"}, 403, "web page"),
        ({"host": "example.org"}, 403, "localhost"),
        ({"host": "example.org", "path": "/card", "method": "GET", "body": None}, 403, "localhost"),
        ({"path": "/predict"}, 404, "POST /act"),
        ({"body": None, "transfer_encoding": "chunked"}, 411, "Content-Length"),
        ({"body": None, "content_length": str(2**30)}, 413, "limit of 64 MiB"),
    ],
)
def test_a_bad_request_is_told_why_and_the_server_lives_on(url, request_, status, cause):
    answer = ask(url, **request_)
    assert answer[0] == status
    assert cause in json.loads(answer[1])["error"]
    assert ask(url)[0] == 200


def test_an_upload_that_stalls_is_given_up(url, monkeypatch):
    monkeypatch.setattr(server, "UPLOAD_S", 0.01)
    assert ask(url, None, content_length="10")[0] == 408


def test_beyond_loopback_any_name_will_do_but_no_web_page():
    with serving(stateless(), local=False) as url:
        assert ask(url, host="gpu-box:8000")[0] == 200
        assert ask(url, origin="https://example.org")[0] == 403


def test_a_policy_that_fails_or_gives_no_numbers_fails_only_that_request():
    replies, notes = [np.zeros((1, 7)), np.full((1, 7), np.nan), None], []
    with serving(stateless(lambda _: replies.pop() * 1), note=notes.append) as url:
        assert [ask(url)[0] for _ in range(3)] == [500, 500, 200]
    assert "not finite" in notes[1]


def test_requests_past_the_limit_are_refused_at_once_while_the_model_works(monkeypatch):
    monkeypatch.setattr(server, "MAX_OPEN_REQUESTS", 1)
    working, done = threading.Event(), threading.Event()

    def slowly(_):
        working.set()
        done.wait(60)
        return np.zeros((1, 7))

    with serving(stateless(slowly)) as url, ThreadPoolExecutor() as pool:
        first = pool.submit(ask, url)
        working.wait(60)
        statuses = ask(url)[0], ask(url, None, "/card", "GET")[0]
        done.set()
        assert (*statuses, first.result()[0]) == (429, 200, 200)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("none.onnx --port 0", "No such file"),
        (". --port 0", "no policy.json"),
        (". --host gpu-box", "IP address"),
        (". --port 70000", "between 0 and 65535"),
        (". --port {port}", "in use"),
    ],
)
def test_the_command_refuses_bad_input(url, tmp_path, monkeypatch, capsys, arguments, cause):
    monkeypatch.chdir(tmp_path)
    assert cli.run(["policy", "serve", *arguments.format(port=url.rpartition(":")[2]).split()]) == 2
    assert cause in capsys.readouterr().err
