"""zenrig run"""

import json as json_module
import os
import re
import sys
from contextlib import closing, redirect_stdout, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

from ...core.config import Document
from ...core.errors import ConfigError
from ...core.files import make_folder
from ..compile import compile_kernels
from ..scenarios import comparison
from ..scenarios.batch import Trial, run_trials
from ..scenarios.bed_tally import in_words, totals
from ..scenarios.file import Scenario, load_scenario
from ..scenarios.trial import Outcome
from ..terminal import Json, note, report, require_positive
from ..views.pictures import check_picture_path

MAX_SEEDS = 100_000

Runs = list[tuple[Trial, Outcome]]


def run(
    scenario: str,
    *,
    robot: str | None = None,
    seeds: int = 1,
    first_seed: int = 0,
    record: Path | None = None,
    picture: Path | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    compare: str | None = None,
    json: Json = False,
) -> int:
    """Run a scenario in the simulator, as fast as possible. Exits 1 if any run fails.

    Parameters
    ----------
    scenario
        A scenario file, or a built-in name.
    robot
        A built-in name or a robot file, in place of the scenario's own robot.
    seeds
        How many runs, each with the next seed.
    first_seed
        The seed of the first run.
    record
        A folder that gets one recording per run.
    picture
        A .png or .jpg file to draw the run in, or a .gif or .mp4 to animate it. With several seeds, each
        gets a file of its own: NAME-seed-N.
    jobs
        How many runs at once, each on a core. The results are the same. By default 1, or all that a
        cluster has room for.
    cluster
        HOST:PORT of a running Ray cluster's client server, as a rule on port 10001, to do the runs there.
    compare
        KEY=A,B: run the same seeds with each value of a key of the scenario or of its robot, and show the
        differences. For example nodes.planner.params.algorithm=astar,rrt_star.
    """
    require_positive("--seeds", seeds)
    require_positive("--jobs", jobs)
    if seeds > MAX_SEEDS:
        raise ConfigError(f"--seeds can be at most {MAX_SEEDS:,}; go on from there with --first-seed")
    if first_seed < 0:
        raise ConfigError("--first-seed can't be negative")
    if record:
        make_folder(record, "for recordings")
    if picture:
        check_picture_path(picture)
    key, values = _parse_comparison(compare) if compare is not None else ("", {"": None})
    if key == "robot" and robot:
        raise ConfigError("--robot and --compare both choose the robot; give only one of them")
    compile_kernels()
    with redirect_stdout(sys.stderr):  # what nodes print is no part of the result
        variants = {name: _load(scenario, robot, key, name, value) for name, value in values.items()}
    names, trials = [*variants] * seeds, []
    for seed in range(first_seed, first_seed + seeds):
        for number, (name, loaded) in enumerate(variants.items(), 1):
            tag = f"-{number}-{re.sub(r'[^A-Za-z0-9_.]+', '_', name):.40}" if key else ""
            recording = record and _unused(record / f"{loaded.name}{tag}-seed-{seed}")
            ending = tag + (f"-seed-{seed}" if seeds > 1 else "")
            trials.append(Trial(loaded, seed, recording, picture and _picture_path(picture, ending)))
    runs: dict[str, Runs] = {name: [] for name in variants}
    with redirect_stdout(sys.stderr), closing(run_trials(trials, jobs, cluster)) as outcomes:
        for name, trial, outcome in zip(names, trials, outcomes, strict=True):
            runs[name].append((trial, outcome))
            if not json:
                note(_progress(name, trial, outcome))
    report(json, *(_compared(key, values, runs) if key else _summed_up(runs[""])))
    return 0 if all(outcome.success for each in runs.values() for _, outcome in each) else 1


def _parse_comparison(text: str) -> tuple[str, dict[str, Any]]:
    """The key, and its values by the names that they are shown under."""
    key, _, listed = (part.strip() for part in text.partition("="))
    values = []
    with suppress(ConfigError):  # values mean what they would in a file
        content = f"values: [{listed.replace(',', ', ')}]".encode(errors="replace")
        values = Document.parse(Path("--compare"), content).data["values"]
    named = {value if isinstance(value, str) else json_module.dumps(value): value for value in values}
    if not re.fullmatch(r"[\w-]+(\.[\w-]+){0,15}", key) or not 2 <= len(named) == len(values):
        example = "nodes.planner.params.algorithm=astar,rrt_star"
        raise ConfigError(f"--compare takes a key and two or more different values, such as {example}")
    return key, named


def _load(scenario: str, robot: str | None, key: str, name: str, value: Any) -> Scenario:
    if not key:
        return load_scenario(scenario, robot)
    try:
        if key == "robot":
            return load_scenario(scenario, name)
        file = Path(name.partition(":")[0])
        if file.suffix and os.path.isfile(file):  # noqa: PTH113, since that raises for a long name
            value = str(Path.cwd() / name)  # a path begins where the command is typed
        return load_scenario(scenario, robot, {key: value})
    except ConfigError as error:
        raise ConfigError(f"with {key}={name}: {error}") from error


def _progress(name: str, trial: Trial, outcome: Outcome) -> str:
    verdict = "ok" if outcome.success else f"FAILED, {outcome.reason}"
    verdict += f"; {in_words(totals([outcome.weeding]))}" if outcome.weeding else ""
    if outcome.success and outcome.stops:  # a run that only waits succeeds even if the robot may never move
        verdict += "; the gate last stopped it at {at_s:.1f} s: {cause}".format(**outcome.stops[-1])
    for node, fault in outcome.bad_messages.items():
        verdict += f"; warning: the {node} node made a bad message, which was not sent: {fault}"
    verdict += f"; see {drawn}" if (drawn := _drawn(trial, outcome)) else ""
    return f"seed {outcome.seed}, {name and f'{name}, '}{outcome.sim_time_s:.1f} s: {verdict}"


def _drawn(trial: Trial, outcome: Outcome) -> str | None:
    """A run whose worker died took no time, and has no picture."""
    return str(trial.picture) if trial.picture and outcome.wall_time_s else None


def _summed_up(runs: Runs) -> tuple[dict[str, Any], str]:
    outcomes = [outcome for _, outcome in runs]
    successes = sum(outcome.success for outcome in outcomes)
    low, high = comparison.wilson_interval(successes, len(runs))
    wall_time_s = sum(outcome.wall_time_s for outcome in outcomes)
    speed = wall_time_s and sum(outcome.sim_time_s for outcome in outcomes) / wall_time_s
    document: dict[str, Any] = {
        "success_rate": successes / len(runs),
        "ci95": [low, high],
        "runs": [asdict(outcome) | {"picture": _drawn(trial, outcome)} for trial, outcome in runs],
    }
    summary = (
        f"{successes} of {len(runs)} succeeded (95% interval {low:.1%} to {high:.1%}), "
        f"with {sum(outcome.contacts for outcome in outcomes)} contacts, at {speed:.0f} times real time."
    )
    if beds := [outcome.weeding for outcome in outcomes if outcome.weeding]:
        document["weeding"] = total = totals(beds)
        summary += f" In all, {in_words(total)}."
    return document, summary


def _compared(key: str, values: dict[str, Any], runs: dict[str, Runs]) -> tuple[dict[str, Any], str]:
    """Each value is set against the first."""
    variants, summaries, tables, first = [], [], [], next(iter(runs))
    for name, own in runs.items():
        document, summary = _summed_up(own)
        if name != first:
            paired = comparison.compare(*([outcome for _, outcome in each] for each in (runs[first], own)))
            document["against_first"] = paired
            tables.append(comparison.as_table((first, name), paired))
        variants.append({"value": values[name], **document})
        summaries.append(f"{name}: {summary}")
    return {"key": key, "variants": variants}, "\n\n".join(("\n".join(summaries), *tables))


def _picture_path(picture: Path, ending: str) -> Path:
    path = picture.with_stem(picture.stem + ending)
    check_picture_path(path)
    return path


def _unused(path: Path) -> Path:
    """An earlier recording is never overwritten."""
    candidates = (path if number == 1 else path.with_name(f"{path.name}.{number}") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())
