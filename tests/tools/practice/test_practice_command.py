"""`zenrig practice`, up to where the simulator would move. tests/acceptance/test_practice.py goes on."""

import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_model import ScriptedModel, prose
from zenrig.tools import cli
from zenrig.tools.learning.folder import run_paths
from zenrig.tools.practice.asking import fenced, split_reply

LIFT, BESIDE = "lift the red cube", "put the red cube next to the blue cube"
ITEMS = "items: [{name: red cube, colour: red}, {name: blue cube, colour: blue}]"


@pytest.fixture
def practice(capsys, tmp_path, monkeypatch):
    def run(*arguments, model=None):
        endpoint = ["--model", "vllm:scripted", "--url", model.url] if model else []
        return cli.run(["practice", *arguments, *endpoint, "--json"]), json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    Path("plain.py").write_text('pick("red cube")\n')
    Path("wrong.py").write_text('home()\ngrab("red cube")\n')
    return run


def proposal(ending):
    return prose(fenced(f"{ITEMS}\nendings: {{red cube: {ending}}}", "yaml"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "say what to practise"),
        ([LIFT], "name a model"),
        (["lift the banana"], "the simulator has no 'banana'"),
        (["lift \x1b[2J it"], "plain text"),
        ([LIFT, "--search"], "needs a --program"),
        ([LIFT, "--search", "--program", "plain.py"], "nothing to search"),
        ([LIFT, "--program", "wrong.py"], "wrong.py:2"),
        ([LIFT, "--layouts", "8,0,50"], "--layouts, recheck"),
        ([LIFT, "--seed=-1"], "--seed"),
        ([LIFT, "--install", "pick"], "already uses the name"),
        (["weed the row", "--install", "hoe_bed"], "can't be installed"),
        ([LIFT, "--resume", "last"], "keeps its task"),
    ],
)
def test_bad_input_is_refused_before_a_run_begins(practice, arguments, cause):
    status, result = practice(*arguments)
    assert status == 2 and cause in result["reason"] and not run_paths()


def test_the_task_can_be_seen_with_no_model_and_no_run(practice):
    status, result = practice(LIFT, "--show-task")
    assert status == 0 and result["task"]["success"]["items"] == {"red cube": {"lifted_m": 0.03}}
    assert not run_paths()


def test_a_model_proposes_a_task_once_and_may_not_make_it_easy(practice):
    with ScriptedModel(
        proposal("{near: blue cube, within_m: 2}"), proposal("{near: blue cube, within_m: 0.06}")
    ) as model:
        task = practice(BESIDE, "--show-task", model=model)[1]["task"]
        assert "can be at most 0.1" in model.prompt(1)
        assert task["author"] == "model" and task["success"]["items"]["red cube"]["within_m"] == 0.06
        assert practice("--resume", "last", "--show-task")[1]["task"] == task and len(model.requests) == 2
    again = practice("--scenario", str(run_paths()[0] / "task.yaml"), "--show-task")[1]["task"]
    assert (again["sentence"], again["success"]) == (BESIDE, task["success"])


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(proposal("{on: moon}"), "no valid task"), (prose(fenced("impossible: no legs")), "no legs")],
)
def test_nothing_is_practised_without_a_valid_task(practice, reply, cause):
    with ScriptedModel(reply) as model:
        status, result = practice("dance", model=model)
    assert status == 1 and cause in result["reason"]


def test_a_program_that_cant_run_goes_back_with_its_line_and_is_never_tried_or_installed(practice):
    replies = prose(fenced(Path("wrong.py").read_text())), prose("```\nhome(", finish_reason="length")
    with ScriptedModel(*replies, prose("Sorry.")) as model:
        status, result = practice(LIFT, "--rounds", "1", "--install", "lift", model=model)
    assert "program.py:2" in model.prompt(1) and "cut off" in model.prompt(2)
    assert [version["verdict"] for version in result["versions"]] == ["invalid", "invalid"]
    assert (status, result["receipt"]["attempts"], result["installed"]) == (1, 0, None)


@pytest.mark.parametrize(
    "reply",
    [
        "Why.\n```python\nhome()\n```",
        "Why.\r\n```Py title=a.py\r\nhome()\r\n```\r\n",
        "Why.\n    ```python\n    home()\n    ```",
        "Why.\n```text\nsomething longer\n```\n```\nx\n```\n```python\nhome()\n",
    ],
)
def test_the_program_is_found_however_it_is_fenced(reply):
    assert split_reply(reply, "python") == ("home()\n", "Why.")


@given(st.text("`\n a"))
def test_no_text_can_end_the_block_that_quotes_it(text):
    assert split_reply(fenced(f"a{text}a"), "python")[1] == ""
