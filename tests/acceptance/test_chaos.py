"""Short forms of `make chaos`."""

import importlib
import subprocess
import sys
from pathlib import Path

import pytest
from zenrig import run_scenario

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
