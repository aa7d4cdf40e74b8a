"""Episodes from a scenario in lock-step, one for each seed, with the verdict of its judge."""

from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import count

from ...core.demos.episode import Episode
from ...core.demos.folder import Demos
from ...core.errors import ConfigError, ZenrigError
from ...core.messages import topics
from ...core.messages.perception import Look
from ..policy.task import load_with_expert, task_of
from ..scenarios.batch import Trial, run_trials
from ..scenarios.file import Scenario, load_scenario
from ..scenarios.trial import Outcome, Run
from ..terminal import note
from .recorder import Plan, Recorder

FIRST_SEED = 1_000_000  # evaluations count up from 0, so they never meet a layout that was demonstrated


def load_demonstration(
    file: str, robot: str | None, lighting: str | None, own_steps: bool
) -> tuple[Scenario, str]:
    """The scenario to run, and the expert's words for it."""
    changes = {"lighting": lighting} if lighting else {}
    if own_steps:
        return load_scenario(file, robot, changes), ""
    scenario = load_with_expert(file, robot, changes)
    return scenario, task_of(scenario).instruction


def next_seed(demos: Demos) -> int:
    seeds = [FIRST_SEED - 1]
    for name in demos.names():
        with suppress(ConfigError):  # a damaged file is for `check` to name
            seeds.append(demos.facts(name).seed or 0)
    return max(seeds) + 1


def record_scripted(
    scenario: Scenario, plan: Plan, seeds: Iterable[int], jobs: int | None, keep: Callable[[Episode], str]
) -> None:
    """`keep` gets the episodes in the order of their seeds. A run that fails at once gives none."""

    def witness(run: Run) -> Callable[[Outcome], Episode | None]:
        runner, recorder, ticks = run.runner, Recorder(plan, 0.0), count(1)
        runner.watch(topics.JOINTS, recorder.hear_joints)
        runner.watch(topics.CAMERAS, recorder.hear_frame)

        def look() -> None:
            for camera in plan.cameras:
                runner.publish(topics.LOOK, Look(camera=camera))
            runner.at(next(ticks) / plan.facts.rate_hz, look)

        def testify(outcome: Outcome) -> Episode | None:
            with suppress(ZenrigError):
                return recorder.episode(outcome.success, outcome.seed)
            return None

        runner.at(0.0, look)
        return testify

    with closing(run_trials((Trial(scenario, seed, witness=witness) for seed in seeds), jobs)) as outcomes:
        for outcome in outcomes:
            name = keep(outcome.testimony) if outcome.testimony else "no episode"
            verdict = "success" if outcome.success else f"FAILURE, {outcome.reason}"
            note(f"{name}: seed {outcome.seed}, {outcome.sim_time_s:.1f} s, {verdict}")
