"""Short forms of the BARN and crowd benchmarks. Each allows for a miss that the full one has no room for."""

import importlib
import statistics
from pathlib import Path

from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial


def test_the_jackal_crosses_barn_worlds_quickly_with_no_map(data, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    bench = importlib.import_module("bench_barn")
    barn = bench.read_barn(data)
    attempts = [bench.attempt(barn, world, seed=1, cell_m=0.03) for world in barn["worlds"][5::12]]
    assert not any(each.outcome.contacts for each in attempts)
    assert sum(not each.outcome.success for each in attempts) <= 1, [each.outcome.reason for each in attempts]
    assert statistics.mean(each.score for each in attempts if each.outcome.success) > 0.46


def test_the_rover_arrives_among_ten_people(tmp_path):
    scenario = tmp_path / "crowd.yaml"
    camera = "changes: {nodes: {camera: {enabled: false}}}"
    scenario.write_text(f"world: warehouse\npeople: 8\nstart: random\nsteps: [go_to: random]\n{camera}")
    outcomes = [run_trial(load_scenario(scenario), seed) for seed in range(20)]
    assert not any(outcome.contacts for outcome in outcomes)
    assert sum(not outcome.success for outcome in outcomes) <= 3, [outcome.reason for outcome in outcomes]
