"""Whether the gates' unit tests take every branch, and notice every small fault that is put in.

`python benchmarks/bench_gates.py [MODULE...]` lists what they miss. Each mutant meets the tests that
reach its statement, until one fails.
"""

import argparse
import importlib
import multiprocessing
import os
import random
import signal
import sys
import time
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType

import coverage
import numpy as np
import pytest
from harness import Measure, require
from mutants import Mutant, mutants_of, run_anew

# Modules under core/.
PARTS = {
    "The base's gate": (
        "safety/gate safety/guard safety/commands safety/ramp safety/lidar_health safety/near_miss "
        "safety/odometry safety/wrong_way safety/halting safety/sweep safety/rules"
    ),
    "The base's geometry": "safety/obstacles kernels/body kernels/obstacles",
    "The arm's gate": "safety/arm_gate safety/arm_guard safety/strain safety/carried_guard safety/interlock",
    "The arm's geometry": "arm/collision arm/solids kernels/arm_slack kernels/arm_gaps",
    "The tine's rules": "safety/tine_guard safety/bed_rule arm/gantry",
    "The latch and the status": "runtime/gate_node safety/history safety/troubles",
}
# Kernels, and the modules that size their arrays: compiled, a mutant of those would overwrite memory.
INTERPRETED = [name for part, names in PARTS.items() if part.endswith("geometry") for name in names.split()]
MODULES = tuple(name for names in PARTS.values() for name in names.split())
TESTS = Path(__file__).resolve().parents[1] / "tests" / "core" / "safety"
KERNEL_TESTS = "test_*_kernels.py"  # small enough to be interpreted
EXCUSES = Path(__file__).with_name("equivalent_mutants.toml")
ENDLESS_S = 0.5  # of CPU time, beyond ten times what the test took
# Property tests are left out, so that no verdict rests on what they happen to draw.
OPTIONS = ("-qq", "-m", "not hypothesis", "--noconftest", "--assert=plain", "-s", "-p", "no:logging")


@dataclass
class Findings:
    """Of one module."""

    branches: int
    missed: list[str]  # lines and branches
    tried: int = 0
    same: int = 0
    ties: int = 0
    survivors: list[str] = field(default_factory=list)
    stale: list[str] = field(default_factory=list)  # excused, but gone or killed

    def __str__(self) -> str:
        lines = [f"{self.branches} branches, {self.tried} mutants, {self.same + self.ties} excused"]
        lines += [f"{kind} {one}" for kind in ("missed", "survivors", "stale") for one in vars(self)[kind]]
        return "\n  ".join(lines)


@dataclass
class Trial:
    """A pytest plugin that takes over the running of the tests."""

    names: Sequence[str]
    share: float  # of the mutants
    only: str | None  # a text that names the mutants to try
    findings: dict[str, Findings] = field(default_factory=dict)
    cost_s: dict[pytest.Item, float] = field(default_factory=dict)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        require(not session.testsfailed, "the tests can't be collected")
        modules = [importlib.import_module(f"zenrig.core.{name.replace('/', '.')}") for name in self.names]
        measured, excuses = self._measure(modules, session.items), tomllib.loads(EXCUSES.read_text("utf-8"))
        for name, module in zip(self.names, modules, strict=True):
            kinds = {
                mutant: kind
                for kind, entries in excuses.get(name, {}).items()
                for entry in entries
                for mutant in entry["mutants"]
            }
            self.findings[name] = self._judge(module, measured, kinds)
            print(f"{name}: {self.findings[name]}", flush=True)
        return True

    def _measure(self, modules: list[ModuleType], tests: list[pytest.Item]) -> coverage.Coverage:
        files = [str(module.__file__) for module in modules]
        measured = coverage.Coverage(data_file=None, branch=True, config_file=False, include=files)
        with measured.collect():
            for module in modules:
                with run_anew(module):
                    pass
            for test in tests:
                measured.switch_context(test.nodeid)
                began_s = time.process_time()
                _run(test)
                self.cost_s[test] = time.process_time() - began_s
        return measured

    def _judge(self, module: ModuleType, measured: coverage.Coverage, excused: dict[str, str]) -> Findings:
        file, mutants = str(module.__file__), mutants_of(module)
        exits = measured.branch_stats(file)
        missed = [f"line {line} never runs" for line in measured.analysis2(file)[3]]
        missed += [f"line {line} has an untaken branch" for line, (n, taken) in exits.items() if taken < n]
        found = Findings(sum(ways for ways, _ in exits.values()), missed)
        found.stale = sorted(excused.keys() - {mutant.name for mutant in mutants})
        reaching = measured.get_data().contexts_by_lineno(file)
        tests, killers = sorted(self.cost_s, key=self.cost_s.__getitem__), set()
        for mutant in mutants:
            named = self.only is None or f" {mutant.name}\n" in self.only
            if not named or random.Random(mutant.name).random() >= self.share:
                continue
            ids = set().union(*(reaching.get(line, ()) for line in mutant.lines or reaching))
            found.tried, kind = found.tried + 1, excused.get(mutant.name)
            killed, killer = self._try(mutant, [test for test in tests if test.nodeid in ids])
            if killer:  # it is likely to kill the next one too
                tests.insert(0, tests.pop(tests.index(killer)))
                killers.add(killer)
            if killed and kind:
                found.stale.append(mutant.name)
            elif not (killed or kind):
                found.survivors.append(f"{mutant.node.lineno} {mutant.name}")
            found.same += kind == "same" and not killed
            found.ties += kind == "ties" and not killed
        with run_anew(module):  # or a mutant has left damage behind, and those after it died of that
            for test in killers:
                _run(test)
        return found

    def _try(self, mutant: Mutant, tests: list[pytest.Item]) -> tuple[bool, pytest.Item | None]:
        """Whether a test or the import failed, and which test."""
        test, in_force = None, mutant.in_force()
        try:
            with in_force:
                for test in tests:
                    _run(test, ENDLESS_S + 10 * self.cost_s[test])
        except (Exception, pytest.fail.Exception):
            return True, test
        return False, None


def _run(test: pytest.Item, limit_s: float = 0.0) -> None:
    """Without a report, which takes far longer to write than a test to run."""
    try:
        test._initrequest()  # or it would get the last run's fixtures
        test.ihook.pytest_runtest_setup(item=test)
        signal.setitimer(signal.ITIMER_VIRTUAL, limit_s)
        test.runtest()
    except BaseException as error:
        error.add_note(f"in {test.nodeid}")
        raise
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        test.ihook.pytest_runtest_teardown(item=test, nextitem=None)


def _endless(*_: object) -> None:
    raise TimeoutError


def _examine(names: list[str], interpreted: bool, share: float, only: str | None) -> dict[str, Findings]:
    """It needs a process that has not loaded numba."""
    os.environ |= {"NUMBA_DISABLE_JIT": str(int(interpreted)), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    signal.signal(signal.SIGVTALRM, _endless)
    if interpreted:  # it exists only as machine code
        importlib.import_module("zenrig.core.kernels.arm_algebra").scratch = lambda *size: np.full(
            size, np.nan
        )
    files = [str(file) for file in sorted(TESTS.glob("test_*.py")) if file.match(KERNEL_TESTS) == interpreted]
    trial = Trial(names, share, only)
    pytest.main([*files, *OPTIONS, "-p", "hypothesis.extra.pytestplugin", "-W", "ignore"], plugins=[trial])
    require(len(trial.findings) == len(names), f"the tests in {TESTS} fail without any mutant")
    return trial.findings


def examine(names: Sequence[str], share: float = 1.0, only: str | None = None) -> dict[str, Findings]:
    findings = {}
    for interpreted in (False, True):
        if some := [name for name in names if (name in INTERPRETED) == interpreted]:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                findings |= pool.submit(_examine, some, interpreted, share, only).result()
    return findings


def run(_data: Path) -> Iterator[Measure]:
    findings = examine(MODULES)
    for part, names in PARTS.items():
        own = [findings[name] for name in names.split()]
        branches, tried, same, ties = (
            sum(getattr(found, count) for found in own) for count in ("branches", "tried", "same", "ties")
        )
        missed, survivors = sum(len(f.missed) for f in own), sum(len(f.survivors) for f in own)
        yield Measure(f"{part}: lines and branches missed, of {branches} branches", missed, "", 0)
        what = f"{part}: survivors of {tried:,} mutants, besides {same} equivalents and {ties} ties"
        yield Measure(what, survivors, "", 0)
    yield Measure("Stale entries among those", sum(len(f.stale) for f in findings.values()), "", 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="*", default=MODULES, help="under core/, such as safety/gate")
    parser.add_argument("--share", type=float, default=1.0, help="of the mutants, drawn by their names")
    parser.add_argument("--again", type=Path, help="an earlier output, whose survivors alone are tried")
    given = parser.parse_args()
    findings = examine(given.modules, given.share, given.again and given.again.read_text("utf-8")).values()
    sys.exit(any(found.missed or found.survivors or found.stale for found in findings))


if __name__ == "__main__":
    main()
