"""Programs of rising quality, and their scores."""

from itertools import pairwise

from zenrig.core.programs.program import Program
from zenrig.tools.scenarios.file import load_scenario, with_program
from zenrig.tools.scenarios.trial import run_trial


def trials(scenario, *sources, seed=1, **changes):
    loaded = load_scenario(scenario, changes=changes)
    return [run_trial(with_program(loaded, Program(source), check=False), seed) for source in sources]


def rising(outcomes):
    assert [outcome.success for outcome in outcomes] == [False] * (len(outcomes) - 1) + [True]
    scores = [outcome.progress for outcome in outcomes]
    assert scores[0] > 0 and scores[-2] <= 0.8 and scores[-1] == 1
    return all(worse < better for worse, better in pairwise(scores))
