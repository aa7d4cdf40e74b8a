import os
import subprocess
import sys

import pytest
from zenrig.core.messages import topics
from zenrig.core.runtime.bus import Bus, packet_of
from zenrig.core.runtime.home import RunFolder
from zenrig.tools.early_halt import halt_early


@pytest.fixture
def gate(tmp_path, monkeypatch):
    """A running stack's folder, with a bus in the drive node's place."""
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path))
    monkeypatch.setattr("zenrig.tools.early_halt.PATIENCE_S", 30)
    folder = RunFolder("rover")
    with os.fdopen(folder.claim()):
        folder.write_status({})
        bus = Bus(folder.scratch, folder.name, "drive")
        bus.listen(topics.HALT.requests)
        yield bus
        bus.close()
        folder.clear()


def test_only_a_stop_or_pause_for_this_robot_reaches_its_gate_early(gate):
    for words in (
        "do go to the kitchen",
        "stop --help",
        "stop --name other",
        "pause now",
        "do --agent keeper cancel the night round",
        "do please pause --json",
    ):
        halt_early(words.split())
    halt_early(["stop", "--name", "rover"])
    halt_early(["do", "--agent", "keeper", "Stop!", "--thread", "stock"])
    requests = []
    for _ in range(300):
        requests += [topics.HALT.requests.decode(packet_of(sample)).request for *_, sample in gate.take()]
        if len(requests) >= 3:
            break
        gate.wait(0.1)
    assert sorted((one.action, one.origin) for one in requests) == [
        ("pause", "person"),
        ("stop", "person"),
        ("stop", "program"),
    ]


def test_it_waits_for_no_heavy_library():
    code = "import sys, zenrig.tools.early_halt, zenrig.core.runtime.mesh; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, text=True).stdout.split()
    assert "zenoh" in loaded and not {"numpy", "pydantic"} & set(loaded)
