"""A host beside a live rover: how soon a stop reaches the gate, and what a message and idling cost."""

import os
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from unittest.mock import patch

import psutil
from harness import Measure, require
from hosted_rig import agent_folder
from live_stack import LiveStack, background, eventually
from scripted_model import ScriptedModel, call
from zenrig import connect, topics
from zenrig.tools.api.address import socket_path
from zenrig.tools.api.client import AgentClient, served_agents

TIMES, IDLE_S = 20, 5.0


def run(_data: Path) -> Iterator[Measure]:
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, ZENRIG_HOME=home),
        ScriptedModel(call("finish", summary="Fine.")) as model,
        LiveStack("--no-console"),
    ):
        folder = agent_folder(Path(home, "folders"), settings=model.section(robot="rover"))
        with background("agents", "serve", folder) as host:
            try:
                eventually(lambda: socket_path() and served_agents()[0]["robot_up"])
                yield from _measures(psutil.Process(host.pid))
            finally:
                host.terminate()


def _measures(host: psutil.Process) -> Iterator[Measure]:
    def cpu_s() -> float:
        return sum(host.cpu_times()[:2])

    with AgentClient() as agent, connect() as robot:
        list(agent.say("how are you?"))  # this loads the model's client
        began_s = cpu_s()
        ends = [[*agent.say("how are you?")][-1] for _ in range(TIMES)]
        require(all(end.text == "Fine." for end in ends), "a message was not answered")
        yield Measure(
            "The host's CPU for a message and one reply of a model",
            (cpu_s() - began_s) / TIMES * 1e3,
            "ms",
            100,
        )
        delays_s = []
        for _ in range(TIMES):
            turning = agent.say("turn left 180 degrees")
            eventually(lambda: robot.read(topics.SAFETY).commanded_by)
            said_s = time.monotonic()
            require([*agent.say("stop")][-1].ok and not [*turning][-1].ok, "a stop did not end the turn")
            eventually(lambda: not robot.read(topics.SAFETY).commanded_by)
            delays_s.append(robot.read(topics.SAFETY).halt.stopped_s - said_s)
        yield Measure(f'"Stop" over HTTP to the gate, median of {TIMES}', median(delays_s) * 1e3, "ms", 50)
        began_s = cpu_s()
        time.sleep(IDLE_S)
        yield Measure("An idle host with one agent", (cpu_s() - began_s) / IDLE_S * 100, "% of a core", 5)
        yield Measure("Its resident memory", host.memory_info().rss / 1e6, "MB", 300)
