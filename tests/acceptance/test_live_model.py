"""A live robot and a scripted endpoint."""

from pathlib import Path

import pytest
from live_stack import LiveStack, zenrig, zenrig_json
from scripted_model import ScriptedModel, call, error, prose
from zenrig import connect
from zenrig.core.runtime.logfile import read_log_file

KEY = "sk-test-Zq81LmPw44xTT0"


def test_a_model_drives_a_live_robot_and_the_run_replays_without_it_or_its_key(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    replies = (error(429, KEY, Retry_After=0), prose(KEY), call("turn_by", angle_rad=0.3))
    with ScriptedModel(*replies, call("finish", summary="Turned.")) as model:
        robot = tmp_path / "robot.yaml"
        robot.write_text(f"extends: rover\nagent: {{url: '{model.url}', key_env: MY_KEY}}\n")
        with LiveStack(robot, "--model", "vllm:scripted", "--no-console") as stack, connect() as client:
            answer = client.do("do the rounds")
    assert (answer.text, answer.trace.model) == ("Turned.", "vllm:scripted")
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    monkeypatch.delenv("MY_KEY")
    assert zenrig_json("replay", stack.recording, "--verify")["identical"]
    journals = Path(stack.recording).glob("agent.*.mcap")
    recorded = b"".join(bytes(one.packet.payload) for path in journals for one in read_log_file(path))
    assert b"Turned." in recorded and KEY.encode() not in recorded


@pytest.mark.parametrize(
    ("model", "words"), [("opnai", "did you mean 'openai'"), ("openai", "OPENAI_API_KEY")]
)
def test_a_bad_model_or_a_missing_key_is_found_before_the_robot_starts(model, words, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    result = zenrig("up", "--model", model)
    assert result.returncode == 2 and words in result.stderr
