"""The weeder on simulated beds, judged by the truth."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from harness import Measure
from zenrig.tools.scenarios.bed_tally import totals
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import Outcome, run_trial

FIRST_SEED = 5000
SEEDS = range(FIRST_SEED, FIRST_SEED + int(os.environ.get("ZENRIG_SEEDS", 50)))

_scenario = cache(load_scenario)


def run(data: Path) -> Iterator[Measure]:
    _scenario("weeder-bed")  # before the fork, so that the kernels load once
    with ProcessPoolExecutor(2) as pool:
        outcomes, cpu_s = zip(*pool.map(_trial, SEEDS), strict=True)
    total = totals([outcome.weeding for outcome in outcomes if outcome.weeding])
    beds = f"`weeder-bed`, {len(SEEDS)} simulated beds"
    struck = (
        f"{beds}: struck within 10 mm, of {total['reachable']:,} reachable weeds "
        f"({total['share_of_all']:.1%} of all {total['weeds']:,} weeds)"
    )
    yield Measure(struck, 100 * total["share_of_reachable"], "%", 98, True)
    yield Measure(f"{beds}: crops struck, of {total['crops']:,}", total["crops_struck"], "crops", 0)
    yield Measure(f"{beds}: contacts", sum(outcome.contacts for outcome in outcomes), "contacts", 0)
    yield Measure(f"{beds}: runs that succeeded", sum(o.success for o in outcomes), "runs", len(SEEDS), True)
    wasted = (
        f"of {total['strikes']:,} strikes, {total['repeats']} were repeats, "
        f"{total['off_stem']} beside a stem and {total['on_soil']} on bare soil"
    )
    for rank, error_m in total["error_m"].items():
        what = f"From a weed's stem to the nearest strike, {rank}" + (f" ({wasted})" if rank == "p50" else "")
        yield Measure(what, 1000 * error_m, "mm", 10)
    yield Measure(
        "Mean speed over the bed, with 0.3 m/s asked for", total["mean_speed_mps"], "m/s", 0.3, True
    )
    speed = sum(outcome.sim_time_s for outcome in outcomes) / sum(cpu_s)
    yield Measure("Those runs on one core", speed, "× real time", 3, True)


def _trial(seed: int) -> tuple[Outcome, float]:
    began_s = time.process_time()
    outcome = run_trial(_scenario("weeder-bed"), seed)
    if not outcome.success:
        print(f"weeder-bed, seed {seed}: {outcome.reason}", flush=True)
    return outcome, time.process_time() - began_s
