"""Short forms of `make chaos`."""

import importlib
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from live_stack import LiveStack, eventually
from zenrig import run_scenario
from zenrig.core.runtime.child import HUNG_S

BENCHMARKS = Path(__file__).parents[2] / "benchmarks"


@pytest.fixture
def chaos(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module("bench_chaos")


def test_each_robot_fails_safely_and_a_seeds_scenario_gives_the_same_run(chaos, tmp_path):
    results = list(chaos.trials([batch * chaos.BATCH + seed for batch in range(4) for seed in range(3)], 2))
    assert [str(result) for result in results if result.reason] == []
    assert len({result.mission for result in results}) == 4
    braked = next(result for result in results if result.safety.braking_s)
    (tmp_path / "seed.yaml").write_text(chaos.scenario_text(braked))
    assert run_scenario(tmp_path / "seed.yaml", braked.seed // chaos.BATCH).safety == braked.safety


def test_a_live_arm_holds_and_keeps_its_latch_when_the_supervisor_is_killed():
    command = [sys.executable, BENCHMARKS / "bench_live_chaos.py", "11"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "'kill': 'supervisor'" in done.stdout and "latched=True" in done.stdout


def test_no_node_is_taken_for_hung_after_the_whole_computer_was_held_up():
    with LiveStack() as stack:
        supervisor = psutil.Process(stack.process.pid)
        for process in (supervisor, *supervisor.children()):
            process.suspend()
        time.sleep(HUNG_S + 0.2)
        resumed_s = time.monotonic()
        for process in (supervisor, *supervisor.children()):
            process.resume()
            eventually(lambda: stack.folder.read_status()["updated_s"] > resumed_s)
        eventually(lambda: stack.folder.read_status()["ready"])
        assert not any(node["restarts"] for node in stack.folder.read_status()["nodes"])
