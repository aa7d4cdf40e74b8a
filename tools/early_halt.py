"""A command's "stop" or "pause", sent before the half second that it takes to load the rest.

The command then asks again in the usual way, which is what gets an answer and reports any failure.
"""

import json
import os
import threading
import time
from contextlib import suppress

from ..core.agent.interruption import interruption
from ..core.runtime.home import RunFolder, running_stacks

GATES = ("drive", "arm", "gateway")  # the first of these that is here serves the halt, or passes it on
PATIENCE_S = 0.3  # for a gate that is frozen


def halt_early(arguments: list[str]) -> None:
    command, *words = (word for word in arguments if word != "--json")
    name, agent, _ = (_take(words, option) for option in ("--name", "--agent", "--thread"))
    if any(word.startswith("-") for word in words):
        return
    if agent and " ".join(words).strip(" .!").casefold() != "stop":  # the rest is for its own robot alone
        return
    if not (action := interruption(" ".join(words)) if command == "do" else None if words else command):
        return
    stacks = [stack for stack in running_stacks() if name in (None, stack)]
    if action == "stop" or len(stacks) == 1:
        # The agent repeats it as its owner's. It could not lift the stop of a person at the robot.
        send_halt(stacks, action, "program" if agent else "person")


def send_halt(stacks: list[str], action: str, origin: str) -> None:
    """Nothing tells whether it arrived."""
    halt = {"action": action, "origin": origin}
    senders = [threading.Thread(target=_send, args=(RunFolder(s), halt), daemon=True) for s in stacks]
    for sender in senders:
        sender.start()
    for sender in senders:
        sender.join(PATIENCE_S)


def _take(words: list[str], option: str) -> str | None:
    """The option's value. Both leave the words."""
    if option not in words[:-1]:
        return None
    del words[at := words.index(option)]
    return words.pop(at)


def _send(folder: RunFolder, halt: dict[str, str]) -> None:
    import zenoh

    from ..core.runtime.mesh import configuration

    now_s = time.monotonic()
    request = {"version": 1, "stamp_s": now_s, "id": f"early/{os.getpid()}/{now_s}", "request": halt}
    if gates := [path for gate in GATES if (path := folder.scratch / f"{gate}.sock").exists()]:
        with suppress(zenoh.ZError), zenoh.open(configuration(None, gates[:1])) as session:
            session.put(f"{folder.name}/safety/halt", json.dumps(request), express=True)
