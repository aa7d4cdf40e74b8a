import json
import os
import pty
import termios

import numpy as np
import pytest
from made_demos import made_demos, made_episode
from zenrig.tools.cli import run
from zenrig.tools.demos.keys import KeyPresses


@pytest.fixture
def demos(tmp_path):
    return made_demos(tmp_path / "demos", 3, duration_s=1)


@pytest.fixture
def command(demos, capsys):
    def call(name, *arguments, status=0):
        assert run(["demos", name, str(demos.path), *arguments, "--json"]) == status
        return json.loads(capsys.readouterr().out)

    return call


def test_marks_and_removals_show_in_the_list(command):
    command("mark", "1", "000002", "--failure")
    command("mark", "all", "--instruction", "wave")
    command("remove", "2")
    assert "no episode '9'" in command("remove", "1", "9", status=2)["reason"]
    listed = [(it["name"], it["success"], it["instruction"]) for it in command("list")["episodes"]]
    assert listed == [("000001", False, "wave"), ("000003", True, "wave")]


def test_a_damaged_file_fails_the_check_and_can_be_listed_and_removed(demos, command):
    assert command("check")["findings"] == []
    demos.file("2").write_bytes(b"PK")
    assert [finding["episodes"] for finding in command("check", status=1)["findings"]] == [["000002"]]
    assert list(command("list")["damaged"]) == ["000002"]
    command("remove", "2")
    command("check")


def test_a_split_goes_by_demonstrator_and_takes_in_later_episodes(demos, command):
    assert "all the episodes are ann's" in command("split", status=2)["reason"]
    demos.add(made_episode(3, demonstrator="bob"))
    assert "did you mean 'bob'" in command("split", "--test", "bobb", status=2)["reason"]
    assert "nobody" in command("split", "--test", "ann", "bob", status=2)["reason"]
    assert command("split") == {"train": {"ann": 3}, "test": {"bob": 1}}
    demos.add(made_episode(4, demonstrator="bob"))
    assert demos.names("test") == ["000004", "000005"]
    assert len(command("list", "--split", "train")["episodes"]) == 3
    command("split", "--off")
    assert demos.names("train") == demos.names()


def test_smoothing_applies_to_what_is_loaded_and_can_be_undone(demos, command):
    before = demos.load("1").actions.postures
    assert command("smooth", "--seconds", "0.1")["max_shift_rad"] > 0
    assert not np.array_equal(demos.load("1").actions.postures, before)
    command("smooth", "--seconds", "0")
    assert np.array_equal(demos.load("1").actions.postures, before)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either --source"),
        ("--source leader", "--instruction"),
        ("--source hand --jobs 2", "--jobs goes with --scenario"),
        ("--source hand --instruction x --duration nan", "--duration must be"),
        ("--scenario so101-lift --rate 31", "--rate must be"),
        ("--scenario so101-lift --episodes 0", "--episodes must be"),
        ("--scenario so101-stack", "neither a lift nor an insertion"),
        ("--scenario so101-lift --cameras overheat", "did you mean 'overhead'"),
        ("--scenario so101-lift", "so101-learner with camera at 10 Hz, not of the simulated so101 with"),
    ],
)
def test_a_recording_that_makes_no_sense_is_refused_before_it_begins(command, arguments, cause):
    assert cause in command("record", *arguments.split(), status=2)["reason"]


def test_keys_need_no_enter_and_arrows_are_no_letters_and_the_terminal_is_restored():
    keyboard, terminal = pty.openpty()
    before, typed = termios.tcgetattr(terminal), ""
    with KeyPresses(terminal) as keys:
        assert keys.take() == ""
        os.write(keyboard, b" \x1b[D\x1bOFS")
        while "s" not in typed:
            typed += keys.take()
    assert (typed, termios.tcgetattr(terminal)) == (" s", before)
    os.close(keyboard)
    os.close(terminal)
