"""Seeded faults in lock-step. `python benchmarks/bench_chaos.py SEED...` repeats some, as scenarios.

The seeds of a batch share a mission and its layout. The mission runs once, and forks just before each fault.
"""

import os
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import yaml
from chaos_faults import MISSIONS, TURNS, Result, Survey, figures, mission
from harness import Measure
from threadpoolctl import threadpool_limits
from zenrig.tools.scenarios.faults import Fault
from zenrig.tools.scenarios.trial import Run
from zenrig.tools.workers import Lost, spread

SEEDS = range(int(os.environ.get("ZENRIG_SEEDS", 1000)))
BATCH = 50


def run(data: Path) -> Iterator[Measure]:
    results = []
    for result in trials(SEEDS, os.cpu_count() or 1):
        results.append(result)
        if result.reason:
            print(f"{result}\n  python benchmarks/bench_chaos.py {result.seed}", flush=True)
    yield from figures(results, "in lock-step", 1000)


def trials(seeds: Iterable[int], jobs: int = 1) -> Iterator[Result]:
    batches = [list(batch) for _, batch in groupby(seeds, lambda seed: seed // BATCH)]
    for batch in batches:
        mission(_mission_of(batch[0]))
    for results in spread(_try_batch, batches, jobs):
        if isinstance(results, Lost):
            raise RuntimeError(f"a worker {results.cause}")
        yield from results


def scenario_text(result: Result) -> str:
    faults = [fault.model_dump(exclude_defaults=True) for fault in result.faults]
    text = (MISSIONS / f"{result.mission}.yaml").read_text()
    return text + yaml.safe_dump({"faults": faults}, default_flow_style=None, sort_keys=False)


def _mission_of(seed: int) -> str:
    return TURNS[seed // BATCH % len(TURNS)]


def _try_batch(seeds: list[int]) -> list[Result]:
    name, layout, results = _mission_of(seeds[0]), seeds[0] // BATCH, []

    def branch(draw: tuple[int, list[Fault]]) -> Result:
        for fault in draw[1]:
            trunk.inject(fault)
        outcome = trunk.finish()
        reason = "" if outcome.success else outcome.reason
        return Result(draw[0], name, draw[1], reason, outcome.contacts, outcome.safety, outcome.refusals)

    with threadpool_limits(1):
        survey, trunk = Survey.of(name, layout), Run(mission(name), layout, None)
        draws = {seed: survey.draw(seed) for seed in seeds}
        trunk.begin()
        for start_s, seed in sorted((min(fault.at_s for fault in draws[seed]), seed) for seed in seeds):
            trunk.runner.run(max(0.0, start_s - 1e-6 - trunk.runner.now_s))
            (result,) = spread(branch, [(seed, draws[seed])], jobs=2)  # with one job it would not fork
            results.append(
                Result(seed, name, draws[seed], result.cause) if isinstance(result, Lost) else result
            )
    return sorted(results, key=lambda result: result.seed)


if __name__ == "__main__":
    failed = False
    for each in trials(map(int, sys.argv[1:])):
        print(f"# {each}", *(f"# {refusal}" for refusal in each.refusals), sep="\n")
        print(f"# zenrig run THIS_FILE --first-seed {each.seed // BATCH} --record DIR\n{scenario_text(each)}")
        failed |= bool(each.reason)
    sys.exit(failed)
