"""zenrig run"""

import math
from dataclasses import asdict, replace
from itertools import count
from pathlib import Path
from statistics import NormalDist
from tempfile import TemporaryDirectory

from ...core.errors import ConfigError
from ..compile import compile_kernels
from ..scenarios.bed_tally import in_words, totals
from ..scenarios.file import Scenario, load_scenario
from ..scenarios.trial import Outcome, run_trial
from ..terminal import Json, note, report, require_positive
from ..timeline import load_timeline
from ..views.pictures import check_picture_path, save_picture


def run(
    scenario: str,
    *,
    robot: str | None = None,
    seeds: int = 1,
    first_seed: int = 0,
    record: Path | None = None,
    picture: Path | None = None,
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
    """
    require_positive("--seeds", seeds)
    if first_seed < 0:
        raise ConfigError("--first-seed can't be negative")
    if record:
        try:
            record.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(f"{record}: can't be the folder for recordings: {error.strerror}") from None
    if picture:
        check_picture_path(picture)
    chosen = range(first_seed, first_seed + seeds)
    pictures = {seed: _picture_path(picture, seed, seeds) for seed in chosen} if picture else {}
    compile_kernels()
    loaded, outcomes = load_scenario(scenario, robot), list[Outcome]()
    for seed in chosen:
        recording = record and _unused(record / f"{loaded.name}-seed-{seed}")
        outcome = _run_and_draw(loaded, seed, recording, pictures.get(seed))
        outcomes.append(outcome)
        if not json:
            verdict = "ok" if outcome.success else f"FAILED, {outcome.reason}"
            verdict += f"; {in_words(totals([outcome.weeding]))}" if outcome.weeding else ""
            note(
                f"seed {seed}, {outcome.sim_time_s:.1f} s: {verdict}"
                + (f"; see {pictures[seed]}" if picture else "")
            )
    successes = sum(outcome.success for outcome in outcomes)
    low, high = wilson_interval(successes, seeds)
    speed = sum(outcome.sim_time_s for outcome in outcomes) / sum(outcome.wall_time_s for outcome in outcomes)
    document: dict[str, object] = {
        "success_rate": successes / seeds,
        "ci95": [low, high],
        "runs": [asdict(run) | {"picture": picture and str(pictures[run.seed])} for run in outcomes],
    }
    summary = (
        f"{successes} of {seeds} succeeded (95% interval {low:.1%} to {high:.1%}), "
        f"with {sum(outcome.contacts for outcome in outcomes)} contacts, at {speed:.0f} times real time."
    )
    if beds := [outcome.weeding for outcome in outcomes if outcome.weeding]:
        document["weeding"] = total = totals(beds)
        summary += f" In all, {in_words(total)}."
    report(json, document, summary)
    return 0 if successes == seeds else 1


def wilson_interval(successes: int, runs: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest at 0% and 100%."""
    z = NormalDist().inv_cdf(0.975)
    centre = (successes + z**2 / 2) / (runs + z**2)
    half = z * math.sqrt(successes * (runs - successes) / runs + z**2 / 4) / (runs + z**2)
    return (centre - half if successes else 0.0), (centre + half if successes < runs else 1.0)


def _run_and_draw(scenario: Scenario, seed: int, recording: Path | None, picture: Path | None) -> Outcome:
    if not picture:
        return run_trial(scenario, seed, recording)
    with TemporaryDirectory(prefix="zenrig-") as scratch:
        folder = recording or Path(scratch) / "run"
        outcome = run_trial(scenario, seed, folder)
        save_picture(load_timeline(folder), picture)
    return replace(outcome, recording=recording and str(recording))


def _picture_path(picture: Path, seed: int, seeds: int) -> Path:
    path = picture if seeds == 1 else picture.with_stem(f"{picture.stem}-seed-{seed}")
    check_picture_path(path)
    return path


def _unused(path: Path) -> Path:
    """An earlier recording is never overwritten."""
    candidates = (path if number == 1 else path.with_name(f"{path.name}.{number}") for number in count(1))
    return next(candidate for candidate in candidates if not candidate.exists())
