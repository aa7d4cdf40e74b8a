"""The fetcher brings a cube from the kitchen to the desk, from random starts and with no model."""

import os
import statistics
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from harness import Measure
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Outcome, run_trial

SEEDS = range(int(os.environ.get("ZENRIG_SEEDS", 50)))

_scenario = cache(load_scenario)


def run(data: Path) -> Iterator[Measure]:
    with ProcessPoolExecutor(2) as pool:
        outcomes, cpu_s = zip(*pool.map(_trial, SEEDS), strict=True)
    times_s = [outcome.sim_time_s for outcome in outcomes]
    succeeded = 100 * sum(outcome.success for outcome in outcomes) / len(outcomes)
    yield Measure(f"`fetcher-fetch`, no model, {len(outcomes)} seeds: succeeded", succeeded, "%", 95, True)
    yield Measure(
        "Those runs: contacts of the body or the arm", sum(each.contacts for each in outcomes), "", 0
    )
    yield Measure(
        "Those runs: from the words to the stowed arm, median", statistics.median(times_s), "s", 120
    )
    yield Measure("Those runs on one core", sum(times_s) / sum(cpu_s), "× real time", 10, True)


def _trial(seed: int) -> tuple[Outcome, float]:
    scenario, began_s = _scenario("fetcher-fetch"), time.process_time()
    outcome = run_trial(scenario, seed)
    if not outcome.success:
        print(f"fetcher-fetch, seed {seed}: {outcome.reason}", flush=True)
    return outcome, time.process_time() - began_s
