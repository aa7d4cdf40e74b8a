"""Random goals in the warehouse, among ten people who don't look where they walk."""

from collections.abc import Iterator
from pathlib import Path

from harness import Measure
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial

GOALS = 100


def run(data: Path) -> Iterator[Measure]:
    scenario = load_scenario("warehouse-crowd")
    outcomes = [run_trial(scenario, seed) for seed in range(GOALS)]
    arrived = 100 * sum(outcome.success for outcome in outcomes) / GOALS
    yield Measure(f"Warehouse with 10 walking people, {GOALS} goals: arrived", arrived, "%", 98, True)
    yield Measure("The same: contacts", sum(outcome.contacts for outcome in outcomes), "", 0)
