"""Publishing a recording's messages again, at their own pace, on a bus of their own."""

import math
import os
import time
from collections import Counter
from itertools import count
from pathlib import Path

from ..core.errors import ConfigError
from ..core.messages.message import Message
from ..core.messages.topic import TABLE, Topic
from ..core.runtime.bus import Bus
from ..core.runtime.holes import holes
from ..core.runtime.home import RunFolder
from ..core.runtime.mesh import endpoint
from ..core.runtime.recording import read_messages
from .tap import Selection
from .terminal import note

MAX_PAUSE_S = 1.0  # a longer time with no message at all, in a folder with holes, is skipped


def play(recording: Path, keys: list[str] | None, speed: float, wait: bool) -> tuple[str, Counter[str]]:
    """The playback's name, and how many messages went out on each topic.

    It shares no socket with any stack, so it can't drive a robot, whatever the recording holds.
    """
    held = {stored.topic for stored in read_messages(recording)}
    if not held:
        raise ConfigError(f"{recording}: holds no readable message")
    selection = Selection(keys, held)
    chosen = sorted(topic for topic in held if topic in selection)
    if not chosen:
        raise ConfigError(f"{recording}: holds no such topic, only {', '.join(sorted(held))}")
    pause_s = MAX_PAUSE_S if recording.is_dir() and holes(recording) else math.inf
    topics = [TABLE.get(name) or Topic(name, Message) for name in chosen]
    candidates = (RunFolder("replay" if number == 1 else f"replay-{number}") for number in count(1))
    folder = next(candidate for candidate in candidates if not candidate.is_running())
    lock, played = folder.claim(), Counter[str]()
    try:
        bus = Bus(folder.scratch, folder.name, "player")
        try:
            for topic in topics:
                bus.advertise(topic)
            endpoints = [endpoint(folder.scratch / "player.sock")]
            folder.write_status(
                {"replay": str(recording), "topics": chosen, "endpoints": endpoints, "code": []}
            )
            note(f"Playing as {folder.name}/…; watch it with `zenrig topic-view --name {folder.name}`.")
            while wait and not bus.has_listener():
                time.sleep(0.05)
            time.sleep(0.1 if wait else 0.0)  # the listener's other subscriptions follow its first
            began_s = first_s = last_s = None
            for stored in read_messages(recording):
                if began_s is None or first_s is None or stored.time_s - (last_s or first_s) > pause_s:
                    began_s, first_s = time.monotonic(), stored.time_s
                last_s = stored.time_s
                if stored.topic in selection:
                    time.sleep(max(0.0, began_s + (stored.time_s - first_s) / speed - time.monotonic()))
                    bus.put(stored.topic, stored.packet)
                    played[stored.topic] += 1
        finally:
            bus.close()
    finally:
        folder.clear()
        os.close(lock)
    return folder.name, played
