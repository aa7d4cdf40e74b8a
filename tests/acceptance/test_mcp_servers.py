"""The link to real MCP servers, in processes of their own."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psutil
import pytest
from zenrig.core.agent.toolbox_settings import McpServerSpec
from zenrig.core.errors import ZenrigError
from zenrig.hal.toolboxes.mcp_server import MAX_STARTS, McpServer
from zenrig.hal.toolboxes.mcp_tools import answer

MAIL = (sys.executable, str(Path(__file__).parents[1] / "support" / "mail_server.py"))
TOKEN = "a-token-for-the-mail-server"


def linked(folder, **settings):
    return closing(McpServer("mail", McpServerSpec(**settings), folder))


def ask(server, how, unwanted=None):
    return answer(server.call("misbehave", {"how": how}, unwanted or Future()))[0]


def noted(folder, line=""):
    for _ in range(3000):
        if line in (text := (folder / "mail.log").read_text()):
            return text.splitlines()
        time.sleep(0.01)
    raise AssertionError(f"the server never noted {line!r}")


def pids(folder):
    return [int(line.split()[1]) for line in noted(folder) if line.startswith("started")]


def test_a_server_that_crashes_dies_or_freezes_is_replaced_and_no_call_is_repeated(tmp_path):
    with linked(tmp_path, command=MAIL, timeout_s=3) as server:
        with pytest.raises(ZenrigError, match="went away during the call, and may have acted"):
            ask(server, "crash")
        with pytest.raises(ZenrigError, match="the mailbox is full"):
            ask(server, "refuse")
        os.kill(pids(tmp_path)[-1], signal.SIGKILL)
        with pytest.raises(ZenrigError, match="no answer in 3 s"):
            ask(server, "freeze")
        assert ask(server, "well") == ""
    assert [line for line in noted(tmp_path) if " " not in line] == ["crash", "refuse", "freeze", "well"]
    assert not any(map(psutil.pid_exists, pids(tmp_path)))


def test_a_server_gets_only_its_own_secrets_and_hears_of_a_cancelled_call(tmp_path, monkeypatch):
    monkeypatch.setenv("MAIL_TOKEN", TOKEN)
    settings = {"command": MAIL, "secrets": {"MAIL_KEY": "MAIL_TOKEN"}, "env": {"MAIL_USER": "robot"}}
    with linked(tmp_path, **settings) as server, ThreadPoolExecutor() as pool:
        assert sorted(ask(server, "well").split()) == ["MAIL_KEY=[secret]", "MAIL_USER=robot"]
        waiting = pool.submit(ask, server, "wait", unwanted := Future())
        noted(tmp_path, "wait")
        assert "MAIL_USER" in ask(server, "well")
        unwanted.set_result(None)
        assert isinstance(waiting.exception(), ZenrigError)
        noted(tmp_path, "cancelled")
    assert len(pids(tmp_path)) == 1


@contextmanager
def over_http(folder, port=0, form="events"):
    command, variables = [*MAIL, "http", str(port), form], os.environ | {"MAIL_TOKEN": TOKEN}
    with subprocess.Popen(command, cwd=folder, env=variables, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()


def test_a_server_on_http_takes_a_token_and_is_found_again_after_an_outage(tmp_path, monkeypatch):
    monkeypatch.setenv("MAIL_TOKEN", "a-token-that-is-wrong")
    with over_http(tmp_path) as port:
        server = McpServer(
            "mail", McpServerSpec(url=f"http://127.0.0.1:{port}/mcp", token="MAIL_TOKEN"), tmp_path
        )
        with pytest.raises(ZenrigError, match="HTTP 401"):
            server.tools()
        monkeypatch.setenv("MAIL_TOKEN", TOKEN)
        assert ask(server, "well") == "MAIL_TOKEN=[secret]"
    with closing(server):
        with pytest.raises(ZenrigError, match=r"mail did not start: .*Connect"):
            ask(server, "well")
        with over_http(tmp_path, port):
            assert ask(server, "well") == "MAIL_TOKEN=[secret]"


@pytest.mark.parametrize("form", ["pipes", "events", "json"])
def test_a_reply_as_large_as_a_photo_arrives_and_one_past_the_limit_is_refused(tmp_path, monkeypatch, form):
    monkeypatch.setenv("MAIL_TOKEN", TOKEN)
    with ExitStack() as stack:
        settings = {"command": ["sh", "-c", 'echo a banner; exec "$@"', "sh", *MAIL]}
        if form != "pipes":
            port = stack.enter_context(over_http(tmp_path, form=form))
            settings = {"url": f"http://127.0.0.1:{port}/mcp", "token": "MAIL_TOKEN"}
        server = stack.enter_context(linked(tmp_path, **settings))
        assert ask(server, "22").startswith("xxx")
        with pytest.raises(ZenrigError, match=r"may have acted.* limit"):
            ask(server, "26")
        assert ask(server, "1") == "xx"


@pytest.mark.parametrize(
    ("command", "start_timeout_s", "cause"),
    [
        (["./no-such-program"], 30, "No such file"),
        (["sh", "-c", "echo 'no account is set' >&2"], 30, "it last wrote: no account is set"),
        (["sh", "-c", "cat >/dev/null"], 0.05, "no answer in 0.05 s"),
    ],
)
def test_a_server_that_never_starts_says_why_and_is_not_tried_without_end(
    tmp_path, command, start_timeout_s, cause
):
    with linked(tmp_path, command=command, start_timeout_s=start_timeout_s) as server:
        for _ in range(MAX_STARTS):
            with pytest.raises(ZenrigError, match=cause):
                server.tools()
        with pytest.raises(ZenrigError, match="the next try is in"):
            server.tools()
