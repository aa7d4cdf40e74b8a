import json
import shlex
import shutil
import subprocess
import sys

import pytest
from made_recordings import make_recording, safety, write_log
from zenrig import ConfigError, assert_replays
from zenrig.core.runtime.checkpoint import schedule
from zenrig.core.runtime.difference import differences
from zenrig.core.runtime.events import Event, note_death, note_events
from zenrig.core.runtime.recording import journals
from zenrig.core.safety import rules
from zenrig.tools.cli import run
from zenrig.tools.scenarios.file import load_scenario
from zenrig.tools.scenarios.trial import run_trial

ROBOT = "extends: rover\nnodes: {camera: {enabled: false}, tags: {enabled: false}, creeper: creeper.py}"
CREEPER = """
from zenrig import *

class Creeper(Node):
    class Params(Config):
        speed_mps: float = 0.1
        gain: float = 1.0
        fuel: int = 1000

    velocity = Output(topics.CMD_VELOCITY)

    def start(self):
        self.turn_rps, self.fuel = 0.25 * self.params.gain, self.params.fuel

    @on(topics.LIDAR)
    def steer(self, scan):
        self.fuel -= 1
        self.velocity.publish(Velocity(linear_mps=self.params.speed_mps, angular_rps=self.turn_rps))
"""
CLOCK = """
from zenrig import Node

class Clock(Node):
    async def start(self):
        while True:
            await self.sleep({})
            self.info("tick")
"""
SCENARIO = """
robot: bot
steps: [{wait: 6}, {estop: smoke}, {wait: 1}, reset, {wait: 2}]
faults: [{at_s: 2, kill: lidar, for_s: 1}]
"""


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    folder = tmp_path_factory.mktemp("incident")
    (folder / "bot").mkdir()
    (folder / "bot" / "base.yaml").write_text(ROBOT)
    (folder / "bot" / "robot.yaml").write_text("extends: base.yaml")
    (folder / "bot" / "creeper.py").write_text(CREEPER)
    (folder / "scenario.yaml").write_text(SCENARIO)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(schedule, "SEGMENT_S", 4.0)
        assert run_trial(load_scenario(str(folder / "scenario.yaml")), 0, folder / "my run").success
    return folder / "my run"


@pytest.fixture
def zenrig(capsys):
    def call(*words):
        status = run(list(map(str, words)))
        out, error = capsys.readouterr()
        return status, json.loads(out) if "--json" in words else out + error

    return call


@pytest.fixture
def excerpt(recording, zenrig, tmp_path):
    options = "--node", "creeper", "drive", "--from", "5.5", "--to", "0:07", "--json"
    status, made = zenrig("replay", recording, "--to-test", tmp_path / "test_stop.py", *options)
    assert status == 0 and made["passes"] and made["bytes"] < 200_000
    return tmp_path / "test_stop_recording"


def edited(folder, old, new):
    folder.mkdir()
    (folder / "creeper.py").write_text(CREEPER.replace(old, new))
    return folder


def without_its_start(recording, folder):
    copy = shutil.copytree(recording, folder / "copy")
    journals(copy)["creeper", 0][0].unlink()
    return copy


def test_why_gives_each_stops_rule_figures_root_cause_and_end(recording, zenrig):
    stops = {each["rule"]: each for each in zenrig("why", recording, "--json")[1]["incidents"]}
    silent, estop = stops["lidar_stale"], stops["estop"]
    assert silent["at_s"] == pytest.approx(2.3, abs=0.1) and silent["measured"] >= silent["limit"] == 0.35
    assert silent["root_cause"] == stops["command_stale"]["root_cause"] == "The lidar node was killed"
    assert silent["cleared"]["at_s"] == pytest.approx(3.1, abs=0.15)
    assert [each["text"] for each in silent["then"]] == ["The lidar node restarted"]
    assert (
        "smoke" in estop["text"] and estop["speed_mps"] > 0 and estop["cleared"]["by"] == "a person reset it"
    )
    assert "after 1.0 s: a person reset it" in zenrig("why", recording)[1]


def test_why_joins_a_latch_across_a_restart_and_passes_over_a_torn_line(zenrig, tmp_path):
    folder, latch = make_recording(tmp_path / "run", []), rules.ESTOP(detail="smoke")
    for life, time_s in enumerate((1.0, 3.0)):
        (folder / f"drive.{life}.0000.events").write_text('\n{"time_s": 0.5, "ki')
        latched = Event(time_s=time_s, kind="latch", text="smoke", node="drive", record=latch)
        note_events(folder / f"drive.{life}.0000.mcap", [latched])
    note_death(folder, "drive", 0, 2.0, "hung for 3 s")
    first, second = zenrig("why", folder, "--json")[1]["incidents"]
    assert (first["at_s"], first["cleared"], second["text"]) == (1.0, None, "The drive node hung for 3 s")


def test_why_says_when_the_whole_stack_ended_without_a_word(recording, zenrig, tmp_path):
    folder = make_recording(tmp_path / "run", [safety(101.0), safety(107.5)], started_s=100.0)
    (segment,) = journals(folder)["drive", 0]
    segment.write_bytes(segment.read_bytes()[:-30])
    assert "breaks off at 0:07.5" in zenrig("why", folder)[1]
    assert zenrig("why", recording, "--json")[1]["breaks_off_s"] is None


def test_why_reads_a_loggers_file_and_counts_a_flickering_stop_once(zenrig, tmp_path):
    stop = rules.OBSTACLE_STOP(0.1, 0.15)
    messages = [safety(10 + n / 2, stop if n in (1, 3, 5, 20) else None) for n in range(22)]
    found = zenrig("why", write_log(tmp_path / "log.mcap", messages), "--json")[1]["incidents"]
    assert [(each["at_s"], each["cleared"]["at_s"]) for each in found] == [(0.5, 3.0), (10.0, 10.5)]


def test_the_command_that_why_gives_makes_a_test_that_runs_anywhere(recording, zenrig, tmp_path, monkeypatch):
    command = zenrig("why", recording, "--json")[1]["incidents"][-1]["test"]
    shutil.copytree(recording.parent / "bot", tmp_path / "old" / "bot")
    monkeypatch.chdir(tmp_path / "old")
    assert zenrig(*shlex.split(command)[1:], "--node", "creeper", "--code", "bot")[0] == 0
    moved = shutil.copytree(tmp_path / "old", tmp_path / "new")
    for path in (*moved.glob("*.py"), *moved.glob("*/manifest.json")):
        assert str(tmp_path.parent) not in path.read_text()
    (moved / "bot" / "creeper.py").write_text(CREEPER.replace("=self.turn_rps", "=-self.turn_rps"))
    done = subprocess.run([sys.executable, "-m", "pytest", "-q", moved], capture_output=True, text=True)
    assert "1 failed, 1 passed" in done.stdout
    assert "cmd/velocity field angular_rps: recorded 0.25, replayed -0.25" in done.stdout


def test_a_change_to_start_shows_through_the_checkpoint_until_it_is_accepted(excerpt, tmp_path, monkeypatch):
    old, new = edited(tmp_path / "old", "", ""), edited(tmp_path / "new", "0.25 *", "0.5 *")
    with pytest.raises(AssertionError, match=r"angular_rps: recorded 0\.25, replayed 0\.5"):
        assert_replays(excerpt, code=new)
    (excerpt / "notes.txt").write_text("mine")
    with monkeypatch.context() as patch:
        patch.setenv("ZENRIG_ACCEPT", "1")
        with pytest.raises(ConfigError, match="ZeroDivisionError"):
            assert_replays(excerpt, "creeper", code=edited(tmp_path / "bad", "-= 1", "/= 0"))
        assert_replays(excerpt, "creeper", code=new)
    assert_replays(excerpt, "creeper", "drive", code=new)
    assert (excerpt / "notes.txt").read_text() == "mine"
    with pytest.raises(AssertionError, match=r"recorded 0\.5, replayed 0\.25"):
        assert_replays(excerpt, code=old)


def test_a_shorter_wait_is_a_difference_although_the_replay_keeps_the_recorded_times(
    zenrig, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    for folder, wait_s in (("old", 0.5), ("new", 0.25)):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "clock.py").write_text(CLOCK.format(wait_s))
    (tmp_path / "old" / "robot.yaml").write_text(ROBOT.replace("creeper", "clock"))
    (tmp_path / "scenario.yaml").write_text("robot: old\nsteps: [wait: 2]")
    run_trial(load_scenario("scenario.yaml"), 0, tmp_path / "run")
    assert zenrig("replay", "run", "--node", "clock", "--to-test", "test_clock.py")[0] == 0
    assert_replays("test_clock_recording", code="old")
    with pytest.raises(AssertionError, match=r"\(timer\): recorded 0\.5, replayed 0\.25"):
        assert_replays("test_clock_recording", code="new")
    monkeypatch.setenv("ZENRIG_ACCEPT", "1")
    assert_replays("test_clock_recording", code="new")
    monkeypatch.delenv("ZENRIG_ACCEPT")
    assert_replays("test_clock_recording", code="new")


def test_a_tolerance_lets_rounding_pass_and_nothing_more(excerpt, tmp_path):
    code = edited(tmp_path / "code", "=self.turn_rps", "=self.turn_rps + 1e-9")
    assert_replays(excerpt, "creeper", code=code, tolerance=1e-6)
    for tolerance in (0.0, 1e-10):
        with pytest.raises(AssertionError, match="angular_rps"):
            assert_replays(excerpt, "creeper", code=code, tolerance=tolerance)


def test_a_test_whose_checkpoint_no_longer_fits_fails_with_the_reason(excerpt, tmp_path):
    with pytest.raises(AssertionError, match=r"does not fit.*Creeper\.(steer|veer)"):
        assert_replays(excerpt, "creeper", code=edited(tmp_path / "code", "def steer", "def veer"))
    with pytest.raises(AssertionError, match="`start` of creeper raises ZeroDivisionError"):
        assert_replays(excerpt, "creeper", code=edited(tmp_path / "bad", "0.25 *", "1 / 0 *"))


def test_code_that_comes_inside_a_recording_is_not_imported(recording, zenrig, tmp_path):
    copy = shutil.copytree(recording, tmp_path / "copy")
    (copy / "creeper.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    manifest = (copy / "manifest.json").read_text()
    (copy / "manifest.json").write_text(manifest.replace(str(recording.parent / "bot"), str(copy)))
    status, out = zenrig("replay", copy, "--verify")
    assert status == 2 and "may not bring code" in out and not (tmp_path / "ran").exists()


def test_a_tolerance_for_times_does_not_grow_with_the_computers_uptime():
    old, new = (safety(time_s).packet for time_s in (2e6, 2e6 + 0.5))
    assert differences(old, new, 1e-6) == [("stamp_s", 2e6, 2e6 + 0.5)]


@pytest.mark.parametrize("whole", [True, False])
@pytest.mark.parametrize(
    ("setting", "field", "value"),
    [("speed_mps=0.2", "linear_mps", 0.2), ("creeper.gain=2", "angular_rps", 0.5)],
)
def test_a_changed_parameter_takes_effect_also_from_a_checkpoint(
    recording, zenrig, tmp_path, whole, setting, field, value
):
    source = recording if whole else without_its_start(recording, tmp_path)
    status, result = zenrig("replay", source, "--node", "creeper", "--from", 5, "--set", setting, "--json")
    (node,) = result["nodes"]
    (change,) = node["changes"]
    assert status == 1 and node["checkpoints"] == (not whole) and change["messages"] == node["steps"] > 30
    assert (change["first"]["field"], change["first"]["replayed"]) == (field, value)


def test_a_parameter_that_cant_take_effect_from_a_checkpoint_is_refused(recording, zenrig, tmp_path):
    status, out = zenrig(
        "replay", without_its_start(recording, tmp_path), "--node", "creeper", "--set", "fuel=5"
    )
    assert status == 1 and "can't take effect" in out and "Creeper.fuel" in out and "Nothing could be" in out


def test_the_debugger_stops_in_the_nodes_own_code_and_where_it_raises(recording, tmp_path):
    code = edited(tmp_path / "code", "-= 1", "-= 1 // (self.now_s < 6)")
    words = "replay", recording, "--node", "creeper", "--code", code, "--break-at", "5", "--pdb"
    done = subprocess.run(
        [sys.executable, "-c", "from zenrig.tools.cli import main; main()", *words],
        input="p 'at', self.now_s, len(scan.ranges_m) > 0\nc\np 'at', self.now_s\nc\n",
        capture_output=True,
        text=True,
    )
    assert "('at', 5.0, True)" in done.stdout and "('at', 6.0)" in done.stdout and "steer()" in done.stdout
    assert done.returncode == 1 and "ZeroDivisionError" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--node creper", "did you mean 'creeper'"),
        ("--node creeper --set gian=2", "did you mean 'gain'"),
        ("--node drive --set safety.stop_m=5", "must rise"),
        ("--node drive --set creeper.gain=2", "not among"),
        ("--node drive --set body.length_m=-1", "length_m: Input should be greater"),
        ("--set gain", "NAME=VALUE"),
        ("--from 1:00", "ends at 0:1"),
        ("--from 3 --to 2", "before --to"),
        ("--to soon", "not a time"),
        ("--incident 9", "lists 3"),
        ("--pdb", "one node"),
        ("--node drive --break-step -1", "0 or more"),
        ("--tolerance nan", "0 or more"),
        ("--code nowhere", "not a folder"),
        ("--to-test test.txt", "end in .py"),
        ("--to-test mine.py", "exists already"),
    ],
)
def test_bad_options_are_named_and_nothing_is_written(
    recording, zenrig, tmp_path, monkeypatch, options, cause
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text("mine")
    status, out = zenrig("replay", recording, *options.split())
    assert status == 2 and cause in out
    assert [path.read_text() for path in tmp_path.glob("*.py")] == ["mine"] and not [
        *tmp_path.glob("*_recording")
    ]
