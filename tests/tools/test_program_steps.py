import json
from dataclasses import replace

import pytest
from zenrig import ConfigError, Trial, assert_replays, load_scenario, run_trials
from zenrig.hal import sandbox
from zenrig.tools.cli import run

RECKLESS = (
    "while True:\n    try:\n        move_by([0, 0, -0.03])\n    except BaseException:\n        home()\n"
)
NODE = """\
from zenrig import Operator
from zenrig.core.programs.program import Program
from zenrig.core.skills.offer import offered
from zenrig.hal.sandbox import run_program

class Errand(Operator):
    async def start(self):
        source = "import random\\nturn_by(random.random() / 4)\\nprint(where().state)"
        self.info((await run_program(self, Program(source), offered(self.robot, self.folder))).text())
"""


def scenario_of(folder, source, more=""):
    (folder / "job.py").write_text(source)
    (folder / "job.yaml").write_text(f"steps:\n  - program: job.py\n{more}")
    return load_scenario(folder / "job.yaml")


def test_a_bad_program_is_bad_input_that_names_both_lines(tmp_path):
    with pytest.raises(ConfigError, match=r"job\.yaml:2: .*job\.py:2: Name `pick`"):
        scenario_of(tmp_path, "wait(1)\npick('cube')")


def test_forked_workers_give_the_same_outcomes_after_their_parent_has_run_a_program(tmp_path):
    scenario = scenario_of(tmp_path, "turn_by(0.2)\nprint(where().pose)")
    alone, forked = (
        [
            replace(outcome, wall_time_s=0)
            for outcome in run_trials([Trial(scenario, 1), Trial(scenario, 2)], jobs)
        ]
        for jobs in (1, 2)
    )
    assert alone == forked
    assert all(outcome.success and outcome.program.printed for outcome in alone)


def test_a_run_that_times_out_still_has_the_line(tmp_path):
    (outcome,) = run_trials([Trial(scenario_of(tmp_path, "wait(0.1)\nwait(50)", "timeout_s: 1"))])
    assert "timed out" in outcome.reason
    assert (outcome.program.line, outcome.program.calls[-1].ended_s) == (2, None)


def test_a_program_cannot_try_again_after_the_arms_gate_has_stopped_it(tmp_path):
    scenario = scenario_of(tmp_path, RECKLESS, "robot: so101\nitems: []\nfaults: [{at_s: 0.2, block: arm}]")
    (outcome,) = run_trials([Trial(scenario)])
    assert "job.py:3: the safety gate stopped the arm" in outcome.reason
    assert {call.skill for call in outcome.program.calls} == {"move_by"}


def test_a_node_that_ran_a_program_replays_without_the_sandbox(tmp_path, monkeypatch):
    (tmp_path / "errand.py").write_text(NODE)
    (tmp_path / "own.yaml").write_text("extends: rover\nnodes:\n  errand: {use: 'errand.py:Errand'}")
    scenario = scenario_of(tmp_path, "wait(3)", "robot: own.yaml")
    (outcome,) = run_trials([Trial(scenario, recording=tmp_path / "run")])
    assert abs(outcome.final_pose.yaw_rad - outcome.start.yaw_rad) > 0.1
    monkeypatch.delattr(sandbox, "_take_process")
    assert_replays(tmp_path / "run", "errand", code=tmp_path)


def test_the_command_checks_a_program_as_windows_saves_it_with_no_robot_running(tmp_path, capsys):
    (file := tmp_path / "job.py").write_bytes(
        b"\xef\xbb\xbf# far\r\nFAR = tunable(1, low=0, high=2)\r\ndrive_by(FAR)"
    )
    assert run(["program", str(file), "--check", "--robot", "rover", "--json"]) == 0
    assert [(each["name"], each["line"]) for each in json.loads(capsys.readouterr().out)["tunables"]] == [
        ("FAR", 2)
    ]
    assert run(["program", str(file), "--check", "--robot", "so101"]) == 2
    assert "job.py:3: Name `drive_by`" in capsys.readouterr().err
