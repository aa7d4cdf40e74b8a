"""A live host beside a live robot, reached by HTTP and by `zenrig do --agent`."""

import json
import os
import pty
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import httpx2
from hosted_rig import agent_folder
from live_stack import ZENRIG, LiveStack, background, eventually, zenrig
from pykeepass import create_database
from scripted_model import Response, ScriptedModel
from zenrig import connect, topics
from zenrig.tools.api.address import socket_link
from zenrig.tools.api.client import served_agents

TOKEN, PASSWORD = "the-dashboards-token-0123", "correct horse battery"
SETTINGS = {"robot": "rover", "api": {"tokens": ["DASHBOARD_TOKEN"]}}


@contextmanager
def host(folder, **options):
    command = [*ZENRIG, "agents", "serve", str(folder), "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def keeper_of(process):
    url = next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line)))
    headers = {"authorization": f"Bearer {TOKEN}"}
    return httpx2.Client(base_url=f"{url}/v1/agents/keeper", headers=headers, trust_env=False, timeout=60)


def test_every_way_to_end_a_drive_does_and_a_token_clears_no_latch(tmp_path, monkeypatch):
    monkeypatch.setenv("DASHBOARD_TOKEN", TOKEN)
    folder = agent_folder(tmp_path, "keeper", SETTINGS)
    with (
        LiveStack("rover", "--no-console"),
        connect() as robot,
        host(folder) as served,
        keeper_of(served) as http,
    ):

        def drive():
            order = background("do", "--agent", "keeper", "go to the front door", "--json")
            eventually(lambda: robot.read(topics.SAFETY).commanded_by or order.poll() is not None)
            assert order.poll() is None, order.stdout.read()
            return order

        def rests():
            return eventually(lambda: robot.read(topics.SAFETY).commanded_by is None, 10)

        eventually(lambda: served_agents()[0]["robot_up"])
        with drive() as order:
            assert http.post("stop").json()["outcome"] == "done"
            assert json.load(order.stdout)["outcome"] == "stopped" and order.wait() == 1 and rests()
        with drive() as order:
            assert zenrig("do", "--agent", "keeper", "stop").returncode == 0 and order.wait() == 1 and rests()
        with drive() as order:
            order.send_signal(signal.SIGINT)
            assert order.wait() == 130 and rests()

        assert zenrig("estop").returncode == 0
        for text in ("reset", "clear the e-stop", "go to the kitchen"):
            http.post("messages", json={"text": text}).raise_for_status()
        assert robot.read(topics.SAFETY).latch and zenrig("reset").returncode == 0

        with drive() as order:
            served.kill()
            assert "host of the agents ended" in json.load(order.stdout)["reason"] and rests()
        with background("goto", "front door") as order:
            eventually(lambda: robot.read(topics.SAFETY).commanded_by)
            stop = zenrig("do", "--agent", "keeper", "stop right there")
            assert "Stopped rover without the agent" in stop.stderr and order.wait() == 1 and rests()

    left = socket_link().resolve()
    with host(folder) as served, keeper_of(served) as http:
        assert http.get("threads").json()["threads"] and not left.exists()


def test_a_host_that_is_told_to_end_again_and_again_still_ends_its_turns(tmp_path):
    with (
        ScriptedModel(Response(b"", delay_s=60)) as model,
        host(agent_folder(tmp_path, "keeper", model.section())) as served,
    ):
        assert any("watching" in line for line in served.stderr)
        with background("do", "--agent", "keeper", "think hard", "--json") as order:
            eventually(lambda: model.requests)
            for _ in range(20):
                served.terminate()
                time.sleep(0.001)
            assert "was shut down" in json.load(order.stdout)["reason"]
        assert "Traceback" not in served.stderr.read()


def test_the_host_asks_once_for_the_password_of_keepass_and_does_not_show_it(tmp_path, monkeypatch):
    vault = create_database(tmp_path / "robot.kdbx", PASSWORD)
    vault.add_entry(vault.root_group, "DASHBOARD_TOKEN", "", TOKEN)
    vault.save()
    monkeypatch.setenv("ZENRIG_KEEPASS", str(vault.filename))
    keyboard, terminal = pty.openpty()
    with host(agent_folder(tmp_path, "keeper", SETTINGS), stdin=terminal, start_new_session=True) as served:
        question = f"Password of {vault.filename}: "
        assert served.stderr.read(len(question)) == question
        os.write(keyboard, f"{PASSWORD}\n".encode())
        with keeper_of(served) as http:
            assert http.get("threads").is_success
    os.write(terminal, b"end")
    assert os.read(keyboard, 100) == b"end"
    os.close(keyboard)
    os.close(terminal)
