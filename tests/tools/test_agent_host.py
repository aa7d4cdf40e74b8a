"""The live host, as agents' folders come, change, break and go."""

import json
import shutil
from pathlib import Path

import pytest
from hosted_rig import agent_folder
from live_stack import eventually
from scripted_model import ScriptedModel, call
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.tools.agents import host as hosting
from zenrig.tools.agents.host import AgentHost
from zenrig.tools.cli import run

EXAMPLES = Path(__file__).parents[2] / "examples" / "agents"
TOOL = 'def word() -> str:\n    """Give the word."""\n    return "{}"\n'


@pytest.fixture
def host(tmp_path, monkeypatch):
    monkeypatch.setattr(hosting, "POLL_S", 0.01)
    monkeypatch.setattr(hosting, "RETRY_S", 0.05)
    (tmp_path / "agents").mkdir()
    lines = []
    with AgentHost(tmp_path / "agents", lines.append) as host:
        host.lines = lines
        yield host


def await_state(host, state):
    return eventually(lambda: [one for one in host.status() if one["state"] == state])[0]


def await_line(host, words):
    eventually(lambda: any(words in line for line in host.lines))
    host.lines.clear()


def test_a_folder_is_live_once_dropped_in_follows_edits_outlives_a_fault_and_leaves_its_memory(
    host, tmp_path
):
    def echo(request):
        story = request["messages"][-1]["content"].rpartition("Request:")[2]
        return call("finish", summary=story.rpartition("done: ")[2]) if "done: " in story else call("word")

    def word():
        return host.contact("butler").say("the word?").end.result(60).text

    with ScriptedModel(echo) as model:
        made = agent_folder(tmp_path, settings=model.section(), files={"tools/t.py": TOOL.format("one")})
        folder = made.rename(host.folder / "butler")
        await_state(host, "live")
        assert word() == "one"
        (folder / "tools/t.py").write_text(TOOL.format("two"))
        await_line(host, "read its folder again")
        assert word() == "two"
        good = (folder / "agent.yaml").read_text()
        (folder / "agent.yaml").write_text(f"{good}robbot: rover\n")
        await_line(host, "unknown key 'robbot'")
        assert "agent.yaml:3" in await_state(host, "live")["error"] and word() == "two"
        (folder / "agent.yaml").write_text(f"{good}robot: rover\n")
        await_line(host, "restarted with its new settings")
        status = await_state(host, "live")
        assert (status["error"], status["robot"], status["robot_up"]) == ("", "rover", False)
    contact = host.contact("butler")
    folder.rename(made)
    await_line(host, "is gone")
    assert "not live" in contact.say("hello").end.result(60).text
    with pytest.raises(ConfigError, match="unknown agent"):
        host.contact("butler")
    made.rename(folder)
    await_state(host, "live")
    assert [one.text for one in host.contact("butler").history().result(60)[1::2]] == ["one", "two", "two"]


def test_a_broken_folder_or_a_crash_troubles_no_other_agent_and_a_crashed_one_starts_again(host):
    agent_folder(host.folder, "bad", files={"tools/t.py": "import sys\nsys.exit(1)"})
    agent_folder(host.folder, "good")
    eventually(lambda: "t.py:2" in host.status()[0]["error"] if host.status() else False)
    eventually(lambda: [one["state"] for one in host.status()] == ["broken", "live"])

    async def divide(_):
        return 1 / 0

    with pytest.raises(ZenrigError, match="crashed"):
        host.contact("good").run(divide).result(60)
    await_line(host, "ZeroDivisionError")
    await_state(host, "live")
    assert "no model" in host.contact("good").say("hello").end.result(60).text


def test_a_tool_file_that_never_returns_is_a_fault_and_holds_up_no_other_folder(host, monkeypatch):
    monkeypatch.setattr(hosting, "READ_S", 0.05)
    stuck = agent_folder(
        host.folder.parent, "stuck", files={"tools/stuck.py": "import time\ntime.sleep(1000)"}
    )
    stuck.rename(host.folder / "stuck")
    assert "did not end within" in await_state(host, "broken")["error"]
    monkeypatch.setattr(hosting, "READ_S", 60.0)
    agent_folder(host.folder)
    await_state(host, "live")


def test_a_tool_that_hangs_again_and_again_leaves_the_agent_able_to_answer(host, tmp_path):
    tool = "import os, time\ndef ponder() -> None:\n    'Think.'\n"
    tool += f"    while not os.path.exists({str(tmp_path / 'free')!r}): time.sleep(0.1)\n"
    with ScriptedModel(call("ponder")) as model:
        made = agent_folder(tmp_path, settings=model.section(), files={"tools/t.py": tool})
        made.rename(host.folder / "butler")
        await_state(host, "live")
        butler = host.contact("butler")
        try:
            for _ in range(8):
                next(one for one in butler.say("think") if one.kind == "tool_started")
                butler.stop().result(60)
            assert "8 calls of ponder have not returned" in butler.say("think").end.result(60).text
        finally:
            (tmp_path / "free").touch()


def test_two_hosts_never_run_one_agent(host, tmp_path):
    agent_folder(host.folder)
    await_state(host, "live")
    with AgentHost(agent_folder(tmp_path)) as second:
        assert second.status()[0]["error"] == "another host runs an agent of that name"


def test_new_makes_a_sound_folder_and_overwrites_nothing_and_list_checks_folders(tmp_path, capsys):
    folder = shutil.copytree(EXAMPLES, tmp_path / "agents")
    new = ["agents", "new", "--folder", str(folder)]
    assert run([*new, "porter", "--robot", "rover", "--model", "ollama:qwen3:8b"]) == 0
    assert [run([*new, *bad]) for bad in (["porter"], ["../x"], ["x", "--model", "olama"])] == [2, 2, 2]
    capsys.readouterr()
    assert run(["agents", "list", str(folder), "--json"]) == 0
    listed = json.loads(capsys.readouterr().out)["agents"]
    assert [(one["name"], one["robot"]) for one in listed] == [
        ("butler", "rover"),
        ("porter", "rover"),
        ("storekeeper", None),
    ]
    (folder / "porter").rename(folder / "night porter")
    assert run(["agents", "list", str(folder)]) == 1
    assert "up to 32 letters" in capsys.readouterr().out
