"""`zenrig practice --search` in the simulator. benchmarks/bench_search.py runs it at full size."""

import json
from pathlib import Path

import pytest
from zenrig.core.programs.tunables import tunables, with_values
from zenrig.tools import cli
from zenrig.tools.practice import climb

LIFT = (Path(__file__).parents[2] / "examples" / "lift" / "lift.py").read_text()
STEP = "start: [2.6, 2.2, 0]\nsuccess: {near: [2.9, 2.2], within_m: 0.08}\ntimeout_s: 10\n"
CREEP = "# A short way on.\nAHEAD_M = tunable(0.12, low=0.02, high=0.4)\ndrive_by(AHEAD_M)\n"


@pytest.fixture
def practice(capsys, tmp_path, monkeypatch):
    def run(*arguments):
        return cli.run(["practice", *arguments, "--jobs", "1", "--json"]), json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(climb, "CLEAN", 4)
    monkeypatch.setattr(climb, "POPULATION", 4)
    Path("step.yaml").write_text(STEP)
    return run


def search(source, scenario, layouts="1,1,2"):
    Path("given.py").write_text(source)
    return "--search", "--program", "given.py", "--scenario", scenario, "--layouts", layouts


def best(result):
    return (Path(result["best_path"]) / "program.py").read_text()


def test_a_search_changes_only_the_values_and_a_resumed_one_repeats_nothing(practice, monkeypatch):
    monkeypatch.setattr("zenrig.tools.practice.search.ROUND", 1)
    arguments = search(CREEP, "step.yaml")
    status, whole = practice(*arguments)
    assert status == 0 and whole["final"]["passed"] == 2
    assert whole["versions"][0]["tallies"][0]["passed"] == 0
    (found,) = tunables(best(whole))
    assert found.value == pytest.approx(0.3, abs=0.09)
    assert best(whole) == with_values(CREEP, {"AHEAD_M": found.value})
    assert Path("given.py").read_text() == CREEP

    status, capped = practice(*arguments, "--rounds", "1")
    assert (status, capped["state"]) == (1, "capped")
    status, resumed = practice("--resume", capped["folder"], "--rounds", "20")
    assert status == 0 and best(resumed) == best(whole)
    assert resumed["receipt"]["attempts"] == whole["receipt"]["attempts"] + capped["final"]["total"]


def test_a_whole_number_stays_whole_while_it_is_searched(practice, monkeypatch):
    monkeypatch.setattr("zenrig.tools.practice.search.ROUND", 1)
    source = "HOPS = tunable(1, low=1, high=4)\nfor _ in range(HOPS):\n    drive_by(0.1)\n"
    status, result = practice(*search(source, "step.yaml"))
    assert status == 0 and best(result) == source.replace("tunable(1,", "tunable(3,")
    assert "TypeError" not in (Path(result["folder"]) / "results.jsonl").read_text()


def test_a_program_that_never_fails_is_left_as_it_is(practice):
    status, result = practice(*search(source := with_values(CREEP, {"AHEAD_M": 0.3}), "step.yaml"))
    assert status == 0 and len(result["versions"]) == 1 and best(result) == source


def test_the_example_is_badly_tuned(practice):
    final = practice(*search(LIFT, "so101-lift", "1,1,8"), "--rounds", "0")[1]["final"]
    assert (final["passed"], final["total"]) == (0, 8)
