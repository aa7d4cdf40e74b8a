"""zenrig agents"""

import json as json_module
import math
import os
import signal
import threading
import time
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

from cyclopts import App

from ...core.errors import ConfigError, ZenrigError
from ..terminal import Json, columns, note, report

FOLDER = Path("agents")
CLOSING_S = 10.0  # for which a second Ctrl-C is passed over
LINGER_S = 2.0  # for work that still runs off the loops at the end

agents = App(name="agents", help="Host agents, list them, or make one.")


@agents.command
def serve(folder: Path = FOLDER, /, *, port: int | None = None) -> None:
    """Keep an agent live for each agent's folder in FOLDER, and stay in the foreground.

    Parameters
    ----------
    port
        Serve the HTTP API on this port of 127.0.0.1 too, to the tokens that each agent.yaml names.
    """
    from ...hal.secrets import unlock_keepass
    from ..agents.host import AgentHost
    from ..api.server import ApiServer

    unlock_keepass()
    _interrupt_once()
    with suppress(KeyboardInterrupt), ApiServer(port) as api, AgentHost(folder, note) as host:
        api.serve(host)
        note(f"watching {host.folder}" + (f"; the API is at {api.url}" if api.url else ""))
        threading.Event().wait()
    _leave_hung_jobs()


@agents.command(name="list")
def list_agents(folder: Path | None = None, /, *, json: Json = False) -> int:
    """Show the running host's agents. With FOLDER, or with no host, check the folders. Exits 1 on a fault."""
    from ..api.client import served_agents

    found = None
    if folder is None:
        with suppress(ZenrigError):
            found = served_agents()
    found = _checked(folder or FOLDER) if found is None else found
    rows = [[one["name"], one["state"], one["model"] or "no model", _robot(one)] for one in found]
    faults = [f"{one['name']}: {text}" for one in found for text in (one["error"], *one["warnings"]) if text]
    text = "\n".join((columns(rows), *faults)) if found else "No agent; `zenrig agents new NAME` makes one."
    report(json, {"agents": found}, text)
    return int(any(one["error"] for one in found))


@agents.command
def new(
    name: str,
    /,
    *,
    folder: Path = FOLDER,
    model: str | None = None,
    robot: str | None = None,
    json: Json = False,
) -> None:
    """Make an agent's folder. A host that watches FOLDER makes it live.

    Parameters
    ----------
    folder
        The folder of agents in which to make it.
    model
        PROFILE[:NAME], such as ollama:qwen3:8b.
    robot
        The name of its robot's stack, such as rover.
    """
    from ...core.agent.hosting import Hosting
    from ...core.agent.settings import AgentSpec
    from ...core.config import Document
    from ...core.runtime.home import agent_state
    from .new import TEMPLATES, create_files

    remembers = agent_state(name).exists()
    Document(Path("--model"), {"model": model}).validate(AgentSpec)
    Document(Path("--robot"), {"robot": robot}).validate(Hosting)
    fields = {
        "name": name,
        "model": f"model: {json_module.dumps(model)}" if model else "# model: ollama:qwen3:8b",
        "robot": f"robot: {json_module.dumps(robot)}" if robot else "# robot: rover",
    }
    home = folder.expanduser() / name
    files = {
        home / each.stem.replace("--", "/"): Template(each.read_text()).substitute(fields)
        for each in sorted(TEMPLATES.glob("agent/*.in"))
    }
    create_files(home, files)
    memory = f" It has the memory of an earlier {name}; see `zenrig memory`." * remembers
    text = f"Made {home}.{memory}\nNext: `zenrig agents serve {folder}`, then `zenrig chat --agent {name}`."
    report(json, {"success": True, "name": name, "files": [*map(str, files)]}, text)


def _checked(folder: Path) -> list[dict[str, Any]]:
    from ...nodes.hosted.residence import read_character
    from ..agents.host import agent_folders, summary

    found = []
    for name, path in agent_folders(folder).items():
        try:
            found.append(summary(name, "not served", read_character(path)))
        except ConfigError as error:
            found.append(summary(name, "broken", None, str(error)))
    return found


def _robot(agent: dict[str, Any]) -> str:
    state = f" ({'up' if agent['robot_up'] else 'down'})" * (agent["state"] == "live")
    return f"{agent['robot']}{state}" if agent["robot"] else "no robot"


def _interrupt_once() -> None:
    """`timeout` signals twice, as do impatient people. The second would cut short the cancelling of turns."""
    last_s = -math.inf

    def interrupt(*_: object) -> None:
        nonlocal last_s
        if (now_s := time.monotonic()) > last_s + CLOSING_S:
            last_s = now_s
            raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, interrupt)


def _leave_hung_jobs() -> None:
    """Python would wait for ever at its exit for an owner's tool that hangs. All else is closed by now."""
    deadline_s = time.monotonic() + LINGER_S
    for job in (one for one in threading.enumerate() if one.name.startswith("job_")):
        job.join(max(0.0, deadline_s - time.monotonic()))
        if job.is_alive():
            os._exit(0)
