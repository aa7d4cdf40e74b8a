"""Many runs of scenarios, on one core, on several or on a cluster, with the same outcomes."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from threadpoolctl import threadpool_limits

from ...core.errors import ConfigError
from ..timeline import load_timeline
from ..views.pictures import save_picture
from ..workers import Lost, spread
from .file import Scenario
from .trial import Outcome, Witness, run_trial

MAX_JOBS = 256  # on one computer


@dataclass(frozen=True)
class Trial:
    scenario: Scenario
    seed: int = 0
    recording: Path | None = None  # a folder that does not exist yet
    picture: Path | None = None
    cameras: Path | None = None  # a folder for what the robot saw, if it fails
    witness: Witness | None = None  # not on a cluster


def run_trials(
    trials: Iterable[Trial], jobs: int | None = None, cluster: str | None = None
) -> Generator[Outcome, None, None]:
    """The trials' outcomes in their order, each as soon as it is due. A run whose worker dies has failed.

    `jobs` run at once: by default one, or all that fit on the Ray `cluster`, which is given as HOST:PORT.
    """
    if jobs is not None and (jobs < 1 or (jobs > MAX_JOBS and cluster is None)):
        raise ConfigError(f"the number of jobs must be from 1 to {MAX_JOBS}, not {jobs}")
    trials = list(trials)
    if cluster is None:
        results = spread(perform, trials, jobs or 1)
    else:
        from .cluster import on_cluster

        results = on_cluster(cluster, trials, jobs)
    with closing(results):
        for trial, result in zip(trials, results, strict=True):
            yield _lost(trial, result) if isinstance(result, Lost) else result


def perform(trial: Trial) -> Outcome:
    # Sums depend on the number of threads, and an OpenMP pool hangs after a fork.
    with threadpool_limits(1):
        if not trial.picture:
            return run_trial(trial.scenario, trial.seed, trial.recording, trial.cameras, trial.witness)
        with TemporaryDirectory(prefix="zenrig-") as scratch:
            folder = trial.recording or Path(scratch) / "run"
            outcome = run_trial(trial.scenario, trial.seed, folder, trial.cameras, trial.witness)
            save_picture(load_timeline(folder), trial.picture)
    return replace(outcome, recording=trial.recording and str(trial.recording))


def _lost(trial: Trial, lost: Lost) -> Outcome:
    start, recording = trial.scenario.stack.setup.world.scene.start, trial.recording
    return Outcome(
        seed=trial.seed,
        success=False,
        reason=f"its worker {lost.cause}",
        contacts=0,
        sim_time_s=0.0,
        wall_time_s=0.0,
        path_m=None,
        final_pose=start,
        near_at_s=None,
        start=start,
        goals=[],
        items=[],
        weeding=None,
        stops=[],
        recording=str(recording) if recording and recording.exists() else None,
    )
