"""The systemd unit's text. tests/acceptance/test_service.py runs its command."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.tools import cli
from zenrig.tools.systemd import unit_text

EXAMPLES = Path(__file__).parents[3] / "examples"
AWKWARD = "50% of $HOME ${x} %h; é"


@pytest.fixture
def service(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: (cli.run(["service", *map(str, arguments)]), *capsys.readouterr())


def settings(text):
    return dict(line.split("=", 1) for line in text.splitlines() if "=" in line)


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_reads_awkward_paths_as_they_are(service, tmp_path, monkeypatch):
    folder = tmp_path / AWKWARD
    folder.mkdir()
    (folder / "python").symlink_to(sys.executable)
    (folder / "robot.yaml").write_text("extends: rover")
    monkeypatch.setattr(sys, "executable", str(folder / "python"))
    monkeypatch.setenv("ZENRIG_HOME", str(folder / 'a "home" \\'))
    monkeypatch.chdir(folder)
    assert service(folder, "--start", "-1,2,0", "-o", tmp_path / "robot.service")[0] == 0
    command = ["systemd-analyze", "verify", "--man=no", tmp_path / "robot.service"]
    verdict = subprocess.run(command, capture_output=True, text=True)
    assert verdict.returncode == 0 and "robot.service" not in verdict.stderr, verdict.stderr
    read = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    )
    assert f"WorkingDirectory: {folder}\n" in read.stdout
    assert f"Environment: ZENRIG_HOME={os.environ['ZENRIG_HOME']}\n" in read.stdout


@given(st.text(st.sampled_from("a %$\\\"';#=\n\r\x00\udcff")))
def test_an_argument_comes_back_as_it_was_or_is_refused(argument):
    options = {"user": "pi", "groups": (), "folder": Path("/"), "environment": {}, "needs_network": False}
    if not argument.isprintable():
        with pytest.raises(ConfigError, match="can't hold"):
            unit_text("rover", ["/bin/python", argument], **options)
        return
    line = settings(unit_text("rover", ["/bin/python", argument], **options))["ExecStart"]
    assert "%" not in line.replace("%%", "")
    assert shlex.split(line.replace("%%", "%")) == [":/bin/python", argument]


def test_only_a_robot_with_nodes_of_its_own_starts_latched_unless_it_may_move(service):
    follower = EXAMPLES / "wall_follower"
    for arguments, latched in (((), False), ((follower,), True), ((follower, "--may-move"), False)):
        status, out, _ = service(*arguments, "-o", "unit")
        assert status == 0 and "systemctl enable" in out
        assert ("--latched" in settings(Path("unit").read_text())["ExecStart"]) == latched


def test_a_node_that_cannot_be_loaded_is_found_before_boot(service):
    Path("robot.yaml").write_text("extends: rover\nnodes: {mine: misspelt.py}")
    status, _, err = service(".")
    assert status == 2 and "misspelt.py: no such file" in err


def test_a_real_robot_gets_the_groups_of_its_devices_and_an_emulated_one_none(service):
    Path("robot.yaml").write_text("extends: rover\nlidar: {driver: ld19, params: {port: /dev/ttyUSB0}}")
    for options, needed in (((), True), (("--emulate",), False)):
        assert service(".", *options)[0] == 0
        groups = settings(Path("zenrig-rover.service").read_text())["SupplementaryGroups"].split()
        assert bool({"dialout", "uucp"} & {*groups}) == needed and "video" not in groups


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rovr", "did you mean 'rover'"),
        ("rover --wrld flat", "--wrld"),
        ("--map nowhere", "nowhere"),
        ("--name a/b", "the name 'a/b'"),
        ("--start 1", "is not X,Y"),
        ("-o notes.txt", "won't replace"),
    ],
)
def test_what_would_fail_at_boot_fails_now_and_writes_nothing(service, arguments, message):
    Path("notes.txt").write_text("mine")
    status, _, err = service(*arguments.split())
    assert status == 2 and message in err
    assert [file.read_text() for file in Path().iterdir()] == ["mine"]
