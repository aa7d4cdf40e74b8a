"""`zenrig program` on a live rover."""

import json
import signal

import psutil
import pytest
from live_stack import LiveStack, background, eventually, is_gone, zenrig_json
from zenrig import connect, topics

ENDLESS = "while True:\n    try:\n        turn_by(1.0)\n    except BaseException:\n        pass\n"


@pytest.fixture
def robot():
    with LiveStack("rover", "--no-console"), connect(origin="person") as connection:
        yield connection


def test_a_live_program_runs_and_ends_at_an_estop_or_with_its_command(robot, tmp_path):
    file = tmp_path / "job.py"

    def turning():
        return abs(robot.read(topics.SAFETY).angular_rps) > 0.05

    file.write_text("turn_by(0.3)\nprint(where().state)")
    done = zenrig_json("program", file)
    assert ([call["line"] for call in done["calls"]], done["printed"]) == ([1, 2], "tracking\n")

    file.write_text(ENDLESS)
    command = background("program", file, "--json")
    eventually(turning)
    robot.estop("a child")
    ended = json.loads(command.communicate(timeout=60)[0])
    assert (command.returncode, ended["line"]) == (1, 3)
    assert "latched" in ended["reason"]
    eventually(lambda: not turning())
    robot.reset()

    for number in (signal.SIGINT, signal.SIGKILL):
        command = background("program", file)
        eventually(turning)
        sandbox = psutil.Process(command.pid).children(recursive=True)
        assert len(sandbox) == 2
        command.send_signal(number)
        command.communicate(timeout=60)
        eventually(lambda sandbox=sandbox: all(map(is_gone, sandbox)))
        eventually(lambda: not turning())
