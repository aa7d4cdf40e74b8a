"""`zenrig run` with several jobs, and with --compare."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_rel
from zenrig.tools import cli
from zenrig.tools.scenarios.comparison import paired_means, paired_rates

CRUISE = """
import os
from zenrig import Node, Output, Velocity, every, topics

class Cruise(Node):
    velocity = Output(topics.CMD_VELOCITY)

    @every(0.05)
    def steer(self):
        self.velocity.publish(Velocity(linear_mps=%s))
"""
SCENARIO = """
changes: {nodes: {camera: {enabled: false}, cruise: {use: %s}}}
steps: [{wait: 1.5}]
"""


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, speed in {"slow": "0.1", "fast": "0.2", "fatal": "os._exit(3)"}.items():
        Path(f"{name}.py").write_text(CRUISE % speed)
    Path("scenario.yaml").write_text(SCENARIO % (tmp_path / "slow.py"))
    return lambda *options: (cli.run(["run", "scenario.yaml", *options]), *capsys.readouterr())


def test_two_jobs_give_what_one_gives(run):
    alone, shared = (json.loads(run("--seeds", "3", "--jobs", jobs, "--json")[1])["runs"] for jobs in "12")
    assert [each | {"wall_time_s": 0} for each in alone] == [each | {"wall_time_s": 0} for each in shared]
    assert len({each["path_m"] for each in alone}) == 3


def test_two_nodes_of_ones_own_are_compared_on_the_same_seeds(run):
    status, out, _ = run("--seeds", "2", "--jobs", "2", "--compare", "nodes.cruise.use=slow.py,fast.py")
    rows = {line[:7]: line for line in out.splitlines()}
    assert status == 0 and rows["path, m"].endswith("higher with fast.py")
    assert rows["success"].endswith("no clear difference")


def test_the_two_planners_take_different_routes_from_the_same_starts(capsys):
    planners = "nodes.planner.params.algorithm=astar,rrt_star"
    assert cli.run(["run", "kitchen", "--seeds", "2", "--jobs", "2", "--compare", planners, "--json"]) == 0
    astar, rrt_star = (variant["runs"] for variant in json.loads(capsys.readouterr().out)["variants"])
    assert [run["start"] for run in astar] == [run["start"] for run in rrt_star]
    assert [run["path_m"] for run in astar] != [run["path_m"] for run in rrt_star]


def test_a_run_that_kills_its_worker_fails_alone_and_is_left_out_of_the_means(run):
    status, out, _ = run("--jobs", "2", "--compare", "nodes.cruise.use=slow.py,fatal.py", "--json")
    slow, fatal = json.loads(out)["variants"]
    assert status == 1 and fatal["runs"][0]["reason"] == "its worker exited with status 3"
    assert slow["success_rate"] == 1 and list(fatal["against_first"]) == ["success"]
    assert slow["runs"][0]["path_m"] == pytest.approx(0.1 * slow["runs"][0]["sim_time_s"], rel=0.25)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--jobs 0", "above 0"),
        ("--jobs 999", "from 1 to 256"),
        ("--compare astar,rrt_star", "two or more different values"),
        ("--compare people=1,1", "two or more different values"),
        ("--compare people=1,[", "two or more different values"),
        ("--compare nodes.planner.params.algorithm=astar,rrt", "algorithm=rrt"),
        ("--compare nodes.planner.params.algoritm=astar,rrt_star", "did you mean 'algorithm'"),
        ("--compare robot=rover,fetcher --robot rover", "only one"),
    ],
)
def test_bad_options_are_refused_before_any_run(run, options, message):
    status, out, err = run(*options.split())
    assert status == 2 and message in err and not out and "seed 0" not in err


def test_the_interval_of_a_mean_difference_is_scipys():
    first, second = np.random.default_rng(0).normal(size=(2, 12)).tolist()
    assert paired_means(first, second)["ci95"] == pytest.approx(
        ttest_rel(second, first).confidence_interval()
    )


@pytest.mark.parametrize(("gained", "lost"), [(0.0, 0.0), (0.1, 0.02), (0.2, 0.3)])
def test_the_interval_of_a_difference_in_success_holds_the_truth(gained, lost):
    draws = np.random.default_rng(0).random((400, 50))
    intervals = (
        paired_rates((draw >= gained).tolist(), (draw < 1 - lost).tolist())["ci95"] for draw in draws
    )
    assert np.mean([low <= gained - lost <= high for low, high in intervals]) > 0.92
