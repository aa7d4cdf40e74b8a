"""Round trips between two processes, beside dora-rs and bare Zenoh with the same validated messages."""

import json
import os
import statistics
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from harness import OURS, Measure, Race, require
from live_run import ZENRIG, started, wait_for

HERE = Path(__file__).with_name("bus")
ROUNDS = 5
KINDS = ("pose", "scan", "frame")
DORA = {"DORA_ZENOH_MULTICAST": "off", "DORA_NODE_SHM_POOL_SIZE": str(2**26), "RUST_LOG": "error"}


def run(data: Path) -> Iterator[Race | Measure]:
    os.environ.update(DORA)
    rounds = [{name: _measure(name) for name in (OURS, "dora-rs", "Zenoh")} for _ in range(ROUNDS)]
    require(not any(each[OURS]["lost"] for each in rounds), "poses of the stream were lost")

    def medians(figure: str, *names: str) -> dict[str, float]:
        return {name: statistics.median(each[name][figure] for each in rounds) for name in names}

    everyone, checked = (OURS, "dora-rs", "Zenoh"), "all validated; only zenrig journals"
    yield Race("Round trip", "pose", medians("pose", *everyone), 1, checked, aside=("Zenoh",))
    yield Race("Round trip", "1,080 beams", medians("scan", *everyone), 1, checked, aside=("Zenoh",))
    frame, checked = "1280×720 RGB-D, 6.5 MB", "validated; last pixel checked"
    yield Race("Frame, to dora-rs", frame, medians("frame", OURS, "dora-rs"), 1, checked)
    yield Race("Frame, to plain Zenoh", frame, medians("frame", OURS, "Zenoh"), 8, checked)
    rate = medians("poses_per_s", OURS)[OURS]
    yield Measure(
        "Poses from node to node, validated and journalled, none lost", rate, "a second", 50_000, True
    )


def _measure(name: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as running:
        result = Path(scratch, "result.json")
        os.environ["BENCH_RESULT"] = str(result)
        for command in _commands(name, Path(scratch)):
            running.enter_context(started(*command))
        wait_for(result.exists, interval_s=0.1)
        return json.loads(result.read_text())


def _commands(name: str, scratch: Path) -> list[list[object]]:
    if name == OURS:
        return [[ZENRIG, "up", HERE, "--no-console"]]
    if name == "Zenoh":
        return [[sys.executable, HERE / "over_zenoh.py", role, scratch / "bus"] for role in ("pong", "ping")]
    nodes = [
        {
            "id": role,
            "path": sys.executable,
            "args": f'"{HERE / "over_dora.py"}" {role}',
            "outputs": KINDS,
            "inputs": {kind: f"{other}/{kind}" for kind in KINDS},
        }
        for role, other in (("ping", "pong"), ("pong", "ping"))
    ]
    (scratch / "flow.yml").write_text(json.dumps({"nodes": nodes}))
    return [[Path(sys.executable).with_name("dora"), "run", scratch / "flow.yml"]]
