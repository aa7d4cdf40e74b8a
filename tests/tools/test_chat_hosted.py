"""The chat with a hosted agent, through the host's API."""

import asyncio
import io
import json
import subprocess
import sys
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest
from chat_screen import chatting
from hosted_rig import agent_folder
from PIL import Image
from scripted_model import ScriptedModel, call
from zenrig.tools import voice
from zenrig.tools.agents.host import AgentHost
from zenrig.tools.api.server import ApiServer
from zenrig.tools.chat.hosted import AgentPartner
from zenrig.tools.cli import run


@pytest.fixture
def site(tmp_path):
    with ScriptedModel(call("finish", summary="All is well.")) as model:
        folder = agent_folder(tmp_path / "agents", "keeper", model.section())
        with ApiServer() as api, AgentHost(folder.parent) as host:
            api.serve(host)
            yield SimpleNamespace(model=model, keeper=host.contact("keeper"))


def play(session):
    async def opened():
        with AgentPartner(None) as partner:
            async with chatting(partner, (100, 40)) as screen:
                await session(screen)

    asyncio.run(opened())


def test_words_show_before_the_reply_is_whole_and_escape_ends_the_turn(site):
    go_on = threading.Event()
    reply = call("finish", summary="One moment, " * 9 + "ready")
    site.model.replies[:] = [replace(reply, pace=lambda number: number == 6 and go_on.wait(30))]

    async def session(screen):
        screen.send("how is the stock?")
        await screen.shows("One moment", without="ready")
        screen.press("escape")
        await screen.shows("[stopped]", "Stopped.", without="One moment")

    try:
        play(session)
    finally:
        go_on.set()


def test_files_go_both_ways_and_a_half_written_message_waits_for_them(site, tmp_path):
    (tmp_path / "stock list.txt").write_text("shelf B holds 7 boxes")
    Image.new("RGB", (8, 4), "red").save(tmp_path / "shelf.png")
    site.model.replies.insert(0, call("attach_file", name="shelf.png"))

    async def session(screen):
        screen.send(f"/attach {tmp_path}/shelf.png")
        await screen.shows("+ shelf.png")
        screen.press(*"sum up", "ctrl+o", *f"{tmp_path}/sto", "tab", "enter")
        await screen.shows("+ stock list.txt", "sum up")
        screen.press("enter")
        await screen.shows("✓ attach_file", "All is well.", "▀" * 8)
        screen.send(f"/attach {tmp_path}/absent.txt")
        await screen.shows("No such file")

    play(session)
    assert "shelf B holds 7 boxes" in site.model.prompt(0)


def test_threads_keep_apart_and_news_in_another_shows_once(site):
    site.keeper.say("an earlier question").end.result(30)
    site.model.replies.insert(0, call("message_owner", text="The door is open."))

    async def session(screen):
        await screen.shows("an earlier question", "All is well.")
        screen.press("ctrl+n")
        await screen.shows("keeper · chat 2", without="an earlier question")
        site.keeper.say("check the door", thread="night")
        await screen.shows("● night")
        screen.send("/thread night")
        await screen.shows("check the door", "The door is open.", without="●")
        assert screen.text().count("The door is open.") == 1

    play(session)


def test_a_pipe_gets_an_answer_to_each_line_also_past_a_limit(site, monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.StringIO(f"{'x' * 4001}\n\nhow are things?\n"))
    assert run(["chat", "--json", "--thread", "piped"]) == 0
    refused, answered = map(json.loads, capsys.readouterr().out.splitlines())
    assert not refused["success"] and "limit of 4,000" in refused["reason"]
    assert (answered["said"], answered["reason"]) == ("how are things?", "All is well.")
    assert [one.name for one in site.keeper.threads().result(30)] == ["piped"]
    assert run(["chat", "--agent", "nobody"]) == run(["chat", "--agent", "keeper", "--name", "rover"]) == 2


def test_what_is_heard_is_answered_aloud(site, tmp_path, monkeypatch):
    monkeypatch.setattr(voice, "Whisper", str)
    monkeypatch.setattr(voice, "utterances", lambda *_: iter(["how are things?"]))
    assert run(["chat", "--audio", "-", "--speak", f"tee {tmp_path}/spoken"]) == 0
    assert (tmp_path / "spoken").read_text().strip() == "All is well."


def test_talking_to_an_agent_loads_none_of_a_robots_code():
    program = (
        "import sys; from zenrig.tools.cli import run;"
        "assert run(['do', '--agent', 'a', 'hello']) == run(['chat', '--agent', 'a']) == 1;"
        "assert not {'zenoh', 'zenrig.core.skills', 'zenrig.core.messages.topics'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-P", "-c", program], capture_output=True).returncode == 0
