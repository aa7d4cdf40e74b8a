import json
import os
import socket
import sqlite3
import threading
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import httpx2
import pytest
from hosted_rig import agent_folder
from live_stack import eventually
from scripted_model import ScriptedModel, call
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.core.messages.conversation import End, ToolEnded, ToolStarted, Words
from zenrig.core.runtime.home import agent_store
from zenrig.tools.agents.host import AgentHost
from zenrig.tools.api.access import MAX_MESSAGES_A_MINUTE, MAX_STREAMS
from zenrig.tools.api.address import socket_link
from zenrig.tools.api.client import AgentClient
from zenrig.tools.api.server import ApiServer
from zenrig.tools.cli import run

TOKEN, OTHER_TOKEN = "the-keepers-token-0123", "the-clerks-token-45678"
KEEPER = "/v1/agents/keeper"
TABLES = "SELECT name FROM sqlite_master WHERE type = 'table'"
TOOLS = '''
import os
from zenrig.core.errors import GoalFailed

def count(shelf: str) -> str:
    """Count what is on a shelf."""
    return f"{shelf} has 7; my token is {os.environ['KEEPER_TOKEN']}"

def order() -> str:
    """Order more."""
    raise GoalFailed(f"the shop refused {os.environ['KEEPER_TOKEN']}")
'''


def finish(text):
    return call("finish", summary=text)


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A keeper with a model, a clerk with none, a recluse with no token, and a folder that is broken."""
    monkeypatch.setenv("KEEPER_TOKEN", TOKEN)
    monkeypatch.setenv("CLERK_TOKEN", OTHER_TOKEN)
    monkeypatch.setenv("WEAK_TOKEN", "1234")
    folder = tmp_path / "agents"
    with ScriptedModel(finish("All is well.")) as model:
        settings = model.section(api={"tokens": ["KEEPER_TOKEN"]})
        agent_folder(folder, "keeper", settings, {"tools/stock.py": TOOLS})
        agent_folder(folder, "clerk", {"api": {"tokens": ["WEAK_TOKEN", "UNSET_TOKEN", "CLERK_TOKEN"]}})
        agent_folder(folder, "recluse")
        agent_folder(folder, "broken", {"no_such_key": 1})
        with ApiServer(0) as api, AgentHost(folder) as host, AgentClient("keeper") as client:
            api.serve(host)
            with httpx2.Client(
                base_url=api.url, headers=bearer(TOKEN), trust_env=False, verify=False
            ) as http:
                yield SimpleNamespace(
                    model=model, host=host, client=client, http=http, folder=folder, api=api
                )


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def held(site):
    """The model's reply waits, from its first words on, until what comes back is set."""
    go_on = threading.Event()
    site.model.replies[:] = [replace(finish("One moment, " * 9), pace=lambda n: n == 5 and go_on.wait(30))]
    return go_on


def turns(site):
    return next(one["turns"] for one in site.host.status() if one["name"] == "keeper")


def test_a_turn_streams_its_tools_and_ends_with_the_answer_and_is_kept_in_its_thread(site):
    site.model.replies[:] = [call("count", shelf="B"), finish("Seven.\n\ndata: no event\u2028of its own")]
    events = [one for one in site.client.say("how many?", thread="Läger/2 & co") if one.kind != "words"]
    kinds = [type(one) for one in events if one.kind != "progress"]
    assert kinds == [ToolStarted, ToolEnded, End] and events[-1].ok
    assert events[-1].text == "Seven.\n\ndata: no event\u2028of its own"
    assert [one.name for one in site.client.threads()] == ["Läger/2 & co"]
    assert [one.text for one in site.client.history("Läger/2 & co")] == ["how many?", events[-1].text]
    assert site.client.history("main") == []


def test_words_come_before_the_reply_is_whole_and_a_stop_does_not_wait_for_it(site):
    go_on, events = held(site), iter(site.client.say("think"))
    assert next(one for one in events if isinstance(one, Words) and one.text).text.startswith("One mom")
    assert site.http.post(f"{KEEPER}/stop").json()["outcome"] == "done"
    assert [*events][-1].outcome == "stopped"
    go_on.set()


@pytest.mark.parametrize("accept", ["text/event-stream", "application/json"])
def test_a_caller_that_leaves_cancels_its_turn(site, accept):
    go_on, body = held(site), json.dumps({"text": "think"})
    with socket.socket(socket.AF_UNIX) as caller:
        caller.connect(str(socket_link().resolve()))
        head = f"host: localhost\r\naccept: {accept}\r\ncontent-type: application/json"
        head += f"\r\ncontent-length: {len(body)}"
        caller.sendall(f"POST {KEEPER}/messages HTTP/1.1\r\n{head}\r\n\r\n{body}".encode())
        eventually(lambda: site.model.requests)
    eventually(lambda: [one.text for one in site.client.history()] == ["think", "cancelled"], 20)
    go_on.set()


def test_closing_a_stream_from_another_thread_ends_it_and_its_turn(site):
    go_on, stream = held(site), site.client.say("think")
    threading.Thread(target=lambda: eventually(lambda: site.model.requests) and stream.close()).start()
    assert not any(isinstance(one, End) for one in stream)
    eventually(lambda: not turns(site), 20)
    go_on.set()


def test_files_go_both_ways_unchanged_and_no_name_leads_out_of_the_folder(site, tmp_path):
    (sent := tmp_path / 'Zählung "1".bin').write_bytes(content := bytes(range(256)) * 400)
    site.model.replies[:] = [finish("Got it.")]
    assert [*site.client.say("keep this", attachments=[sent])][-1].ok
    (kept,) = site.host.contact("keeper").files.iterdir()
    site.model.replies[:] = [call("attach_file", name=kept.name), finish("Here.")]
    (file,) = [*site.client.say("give it back")][-1].files
    assert site.client.fetch(file) == content
    assert (
        site.http.get(f"{KEEPER}/files/{file.name}").headers["content-disposition"].startswith("attachment")
    )
    for name in ("..%2Fagent.sqlite", "%2E%2E", "%00", "missing"):
        assert site.http.get(f"{KEEPER}/files/{name}").status_code == 404


def test_on_the_port_a_token_opens_its_own_agent_and_a_stranger_learns_nothing(site):
    assert site.http.post(f"{KEEPER}/messages", json={"text": "how is it?"}).json()["text"] == "All is well."
    assert [one["name"] for one in site.http.get("/v1/agents").json()["agents"]] == ["keeper"]
    assert site.http.get("/v1/agents/clerk/threads", headers=bearer(OTHER_TOKEN)).is_success
    asked, answers = len(site.model.requests), set()
    for agent, token in [
        *(("keeper", token) for token in (OTHER_TOKEN, TOKEN[:-1], f"{TOKEN}x", "KEEPER_TOKEN", None)),
        *((agent, TOKEN) for agent in ("clerk", "recluse", "broken", "nobody")),
        ("clerk", "1234"),
    ]:
        for request in (
            "POST messages",
            "POST stop",
            "GET threads",
            "GET history",
            "GET outbound",
            "GET files/a",
        ):
            method, what = request.split()
            headers = bearer(token) if token else {"authorization": ""}
            answer = site.http.request(
                method, f"/v1/agents/{agent}/{what}", headers=headers, json={"text": "hi"}
            )
            answers.add((answer.status_code, answer.text))
    assert [status for status, _ in answers] == [401] and len(site.model.requests) == asked
    assert site.http.get("/v1/agents", headers=bearer("x" * 20)).status_code == 401
    assert "WEAK_TOKEN must have 16" in str(site.client.agents())


def test_no_web_page_is_answered_even_with_the_token(site):
    for headers in ({"origin": "https://example.org"}, {"origin": "null"}, {"host": "example.org"}):
        assert site.http.post(f"{KEEPER}/messages", json={"text": "hi"}, headers=headers).status_code == 403
    assert not site.model.requests


def test_the_owners_stream_outlasts_a_restart_and_a_withdrawn_tokens_does_not(site):
    site.model.replies[:] = [call("message_owner", text="The door is open."), finish("Sent.")]
    with site.http.sse(f"{KEEPER}/outbound") as theirs:
        mine = site.client.messages()
        agent_folder(site.folder, "keeper", site.model.section())
        site.host.look(patiently=False)
        assert [*site.client.say("tell me")][-1].ok
        assert next(iter(mine)).text == "The door is open." and [*theirs] == []
    assert site.http.get(f"{KEEPER}/threads").status_code == 401


def test_a_bad_request_is_refused_with_its_cause_and_reaches_no_model(site):
    as_json = {"content-type": "application/json"}
    for options, status, cause in [
        ({"json": {"txet": "hi"}}, 400, "did you mean 'text'"),
        ({"json": {"text": " "}}, 400, "empty"),
        ({"json": {"text": "a " * 2001}}, 400, "4,000 characters"),
        ({"json": {"text": "hi", "thread": "a\nb"}}, 400, "thread's name"),
        ({"json": ["hi"]}, 400, "send an object"),
        ({"content": b"[" * 60_000, "headers": as_json}, 400, "no JSON"),
        ({"content": b'{"text": "\xff"}', "headers": as_json}, 400, "no JSON"),
        ({"content": b'{"text": "hi", "\\ud800": 1}', "headers": as_json}, 400, ""),
        ({"content": b" " * 70_000, "headers": as_json}, 413, "64 KiB"),
        ({"content": iter([b"{}"]), "headers": as_json}, 411, "Content-Length"),
        ({"content": b"hi"}, 415, "application/json"),
        ({"content": b"hi", "headers": {"content-type": "multipart/form-data; boundary=x"}}, 400, ""),
        ({"data": {"text": "hi"}, "files": [("file", ("a", b"a"))] * 9}, 400, "files"),
    ]:
        answer = site.http.post(f"{KEEPER}/messages", **options)
        assert (answer.status_code, cause in answer.json()["error"]) == (status, True), answer.text
    assert site.http.get(f"{KEEPER}/history?limit=0").status_code == 400
    assert not site.model.requests


def test_past_the_limits_a_message_is_refused_and_a_stop_is_not(site):
    go_on, events = held(site), site.client.say("think")
    streams = [site.client.messages() for _ in range(MAX_STREAMS - 1)]
    assert site.http.post(f"{KEEPER}/messages", json={"text": "hi"}).status_code == 429
    assert site.http.post(f"{KEEPER}/messages", json={"text": "stop that now"}).json()["outcome"] == "done"
    assert [*events][-1].outcome == "stopped"
    go_on.set()
    for stream in streams:
        stream.close()
    empty = {"json": {"text": ""}, "headers": bearer(OTHER_TOKEN)}
    answers = [site.http.post("/v1/agents/clerk/messages", **empty) for _ in range(MAX_MESSAGES_A_MINUTE + 1)]
    assert [one.status_code for one in answers[-2:]] == [400, 429] and int(answers[-1].headers["retry-after"])
    eventually(lambda: site.http.post(f"{KEEPER}/messages", json={"text": "hi"}).is_success, 20)


def test_a_secret_reaches_no_model_event_or_memory(site):
    site.model.replies[:] = [call("count", shelf="B"), call("order"), finish("Done what I could.")]
    events = [*site.client.say(f"my token is {TOKEN}; count and order")]
    with closing(sqlite3.connect(agent_store("keeper"))) as store:
        rows = [store.execute(f'SELECT * FROM "{name}"').fetchall() for (name,) in store.execute(TABLES)]
    assert "refused [secret]" in site.model.prompt() and "my token is [secret]" in str(rows)
    assert TOKEN not in f"{events} {site.model.requests} {rows}"


def test_do_gives_the_answer_and_its_status(site, tmp_path, capsys):
    (note := tmp_path / "note.txt").write_text("the gate code is nine")
    site.model.replies[:] = [call("count", shelf="B"), finish("Seven\x1b[2J.")]
    assert run(["do", "--agent", "keeper", "--thread", "stock", "--attach", str(note), "how", "many"]) == 0
    assert "\x1b" not in (printed := capsys.readouterr().out) and printed.startswith("Seven")
    assert site.client.history("stock")[0].text == "how many\n[file: note.txt]"
    assert run(["do", "--agent", "clerk", "how many", "--json"]) == 1
    assert json.loads(capsys.readouterr().out)["outcome"] == "refused"
    with pytest.raises(ZenrigError, match="not live"), AgentClient("broken") as broken:
        broken.say("stop")
    for words, cause in [
        (["--agent", "keper", "hi"], "did you mean 'keeper'"),
        (["--agent", "", "hi"], "agent"),
        (["--agent", "a/b", "hi"], "agent"),
        (["--agent", "keeper"], "empty"),
        (["--agent", "keeper", "--attach", str(tmp_path), "hi"], "a folder"),
        (["--thread", "stock", "hi"], "need --agent"),
    ]:
        assert run(["do", *words]) == 2 and cause in capsys.readouterr().err


def test_only_this_user_can_reach_the_socket_and_only_one_host_has_it(site):
    assert socket_link().resolve().parent.stat().st_mode & 0o077 == 0
    with pytest.raises(ZenrigError, match="already running"):
        ApiServer()
    with pytest.raises(ConfigError, match="pick one with --agent"):
        AgentClient()


def test_a_host_that_fails_to_start_or_ends_leaves_nothing_behind():
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(ConfigError, match="in use"):
        ApiServer(taken.getsockname()[1])
    with ApiServer():
        path = socket_link().resolve()
    assert not path.parent.exists() and not os.path.lexists(socket_link())
    with pytest.raises(ZenrigError, match="zenrig agents serve"):
        AgentClient("keeper")
