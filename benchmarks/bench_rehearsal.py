"""How well a rehearsal on the perceived table foretells what a program does on the true one."""

import os
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from harness import Measure, chosen_seeds, require
from zenrig.core.programs.program import Program
from zenrig.tools.practice.install import install
from zenrig.tools.practice.task import task_from_scenario
from zenrig.tools.scenarios.file import load_scenario, with_program
from zenrig.tools.scenarios.trial import run_trial

SEEDS = chosen_seeds(first=200, count=16)
PROGRAMS = {
    "sound": 'pick("red cube")',
    # It never turns the hand, so it works only on some layouts.
    "careless": """
x, y, z = locate("red cube").block.centre_m
open(0.05)
hand = move([x, y, z + 0.05])
move_by([-0.022 * hand.across[0], -0.022 * hand.across[1], 0])
move_by([0, 0, -0.04])
close()
move([x, y, z + 0.06], down=False)
""",
}


def run(data: Path) -> Iterator[Measure]:
    with TemporaryDirectory() as home, patch.dict(os.environ, ZENRIG_HOME=home):
        yield from _measures()


def _measures() -> Iterator[Measure]:
    task, count, began = task_from_scenario("so101-lift"), len(SEEDS), os.times()
    for name, source in PROGRAMS.items():
        bare = with_program(task.scenario, Program(source))
        worked = [run_trial(bare, seed).success for seed in SEEDS]
        install(name, task, source, sum(worked), count, Path())
        asking = load_scenario("so101-lift", changes={"steps": [{name: {"rehearse_only": True}}]})
        reasons = [run_trial(asking, seed).reason for seed in SEEDS]
        require(not any("could not be rehearsed" in reason for reason in reasons), "a rehearsal broke")
        cleared = ["was not run" not in reason for reason in reasons]
        for truth, words in ((True, "that would work, let through"), (False, "that would fail, refused")):
            if agreed := [
                verdict == truth for verdict, real in zip(cleared, worked, strict=True) if real == truth
            ]:
                what = f"A {name} lift: of {len(agreed)} runs {words}"
                yield Measure(what, 100 * sum(agreed) / len(agreed), "%", 80, higher_is_better=True)
    cpu_s = (os.times().children_user - began.children_user) / (len(PROGRAMS) * count)
    yield Measure("CPU time of one rehearsal, with its process's start", cpu_s, "s", 5)
