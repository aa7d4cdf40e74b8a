"""The whole rover: how soon it starts, how fast it simulates, and what it costs while it drives."""

import json
import os
import signal
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from harness import Measure, require
from live_run import ZENRIG, ready_status, started, wait_for
from zenrig import connect

START = Path(__file__).resolve().parents[1] / "start.sh"
REPEATS = 5


def run(data: Path) -> Iterator[Measure]:
    for name, world in (("apartment", "apartment"), ("Nav2's warehouse", data / "maps/warehouse.yaml")):
        yield Measure(
            f"Lock-step rover, camera off, {name}", _lock_step_speed(world), "× real time", 50, True
        )
    yield Measure("`zenrig --help`", _seconds(ZENRIG, "--help"), "s", 0.2)
    yield Measure(
        "Warm `./start.sh` to ready", statistics.median(_start_up() for _ in range(REPEATS)), "s", 3
    )
    with started(START, "--no-console") as supervisor:
        wait_for(ready_status)
        processes = [psutil.Process(supervisor.pid), *psutil.Process(supervisor.pid).children()]
        with connect() as robot:
            began_s, cpu_before_s = time.monotonic(), _cpu_s(processes)
            for place in ("kitchen", "study", "living room"):
                robot.go_to(place)
            share = (_cpu_s(processes) - cpu_before_s) / (time.monotonic() - began_s)
        yield Measure("Live rover driving, camera and recording on: CPU", 100 * share, "% of a core", 25)
        memory_mb = sum(process.memory_full_info().pss for process in processes) / 1e6
        yield Measure("The same: proportional set size of all processes", memory_mb, "MB", 400)
        restarts_s = [_restart(index) for index in range(len(wait_for(ready_status)["nodes"]))]
        yield Measure("From SIGKILL to ready, the slowest of the nodes", max(restarts_s), "s", 0.2)


def _lock_step_speed(world: object) -> float:
    changes = {"nodes": {"camera": {"enabled": False}}}
    settings = {"world": str(world), "changes": changes, "start": "random", "steps": [{"go_to": "random"}]}
    with tempfile.TemporaryDirectory() as scratch:
        scenario = Path(scratch, "scenario.yaml")
        scenario.write_text(json.dumps(settings))
        command = [ZENRIG, "run", scenario, "--seeds", "20", "--json"]
        runs = json.loads(subprocess.run(command, capture_output=True).stdout)["runs"]
    require(all(run["success"] for run in runs), "a run failed")
    return sum(run["sim_time_s"] for run in runs) / sum(run["wall_time_s"] for run in runs)


def _seconds(*command: str) -> float:
    times_s = []
    for _ in range(REPEATS):
        began_s = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        times_s.append(time.monotonic() - began_s)
    return statistics.median(times_s)


def _start_up() -> float:
    began_s = time.monotonic()
    with started(START):
        wait_for(ready_status)
        return time.monotonic() - began_s


def _restart(index: int) -> float:
    pid, began_s = wait_for(ready_status)["nodes"][index]["pid"], time.monotonic()
    os.kill(pid, signal.SIGKILL)
    wait_for(lambda: (status := ready_status()) and status["nodes"][index]["pid"] != pid)
    return time.monotonic() - began_s


def _cpu_s(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)
