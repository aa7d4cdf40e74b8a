import json
import signal
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
import virtual_pad
from live_stack import ZENRIG, LiveStack, zenrig
from made_demos import with_frames
from zenrig import connect, topics
from zenrig.core.demos.check import check_folder
from zenrig.core.demos.folder import Demos
from zenrig.tools.cli import run

SWAY = [{"at_s": 60 * n, "q_rad": [-1.2 + n % 2, -0.5, 0.3, 1.3, 0.0]} for n in range(10)]
ROBOT = f"""
extends: so101
name: pupil
cameras: {{overhead: {{params: {{width_px: 64, height_px: 48}}}}}}
leader: {{driver: sim, params: {{hand: {json.dumps(SWAY)}}}}}
nodes:
  leader:
""" + "".join(f"  {node}: {{enabled: false}}\n" for node in ("perception", "picker", "calibrator", "agent"))
LIFT = ("--scenario", "so101-lift", "--robot", "so101-learner")


def record_lifts(folder, *options):
    assert run(["demos", "record", str(folder), *LIFT, *options]) == 0
    return Demos(folder)


def test_the_experts_episodes_are_clean_and_repeatable_and_a_late_camera_shows_in_them(tmp_path):
    demos = record_lifts(tmp_path / "demos", "--episodes", "2")
    record_lifts(demos.path, "--episodes", "3")
    episodes = [demos.load(name) for name in demos.names()]
    assert [episode.facts.seed - 10**6 for episode in episodes] == [0, 1, 2, 3, 4]
    assert all(episode.facts.success and episode.cameras["wrist"].depth_pngs for episode in episodes)
    assert check_folder(demos).findings == []

    again = zenrig("demos", "record", tmp_path / "again", *LIFT, "--episodes", 2, "--jobs", 2)
    assert again.returncode == 0, again.stderr
    assert Demos(tmp_path / "again").file("2").read_bytes() == demos.file("2").read_bytes()

    late = Demos(tmp_path / "late")
    for episode in episodes:
        frames = np.arange(len(episode.cameras["wrist"].jpegs))
        late.add(with_frames(episode, "wrist", pictures=np.maximum(frames - 2, 0)))
    assert check_folder(late).camera_lags_s["wrist"] == pytest.approx(0.2, abs=0.03)


@contextmanager
def recording(folder, source, *options, command=ZENRIG):
    arguments = ("demos", "record", str(folder), "--source", source, "--instruction", "wave", *options)
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*command, *arguments], text=True, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def press(process, keys, until):
    process.stdin.write(keys)
    process.stdin.flush()
    said = []
    while until not in (line := process.stderr.readline()):
        assert line, "".join(said)
        said.append(line)


@pytest.mark.skipif(sys.platform != "linux", reason="the pad's raw layout is that of Linux")
def test_a_person_records_by_hand_leader_and_gamepad_and_an_interruption_loses_only_the_open_episode(
    tmp_path,
):
    (file := tmp_path / "robot.yaml").write_text(ROBOT)
    demos = Demos(tmp_path / "demos")
    with LiveStack(file, "--no-console", name="pupil"), connect("pupil") as robot:
        with recording(demos.path, "hand", "--duration", "2", "--json") as by_hand:
            assert json.loads(by_hand.communicate(timeout=60)[0])["episodes"][0]["success"]
        assert not robot.read(topics.JOINTS).powered

        with recording(demos.path, "leader", "--duration", "2") as led:
            press(led, "", until="Ready")
            press(led, " ", until="000002")
            press(led, " ", until="Recording")
            led.send_signal(signal.SIGINT)
            assert led.wait(30) == 130
            assert "Added 1 episode" in led.stdout.read()

        with recording(demos.path, "hand") as refused:
            press(refused, "", until="zenrig release")
        assert robot.read(topics.JOINTS).powered

        thumb = (sys.executable, "-P", virtual_pad.__file__)
        with recording(demos.path, "gamepad", "--duration", "3", command=thumb) as piloted:
            press(piloted, "", until="Ready")
            press(piloted, " ", until="000003")
            piloted.communicate("q", timeout=30)
            assert piloted.returncode == 0
    _, led, piloted = episodes = [demos.load(name) for name in demos.names()]
    assert [episode.facts.source for episode in episodes] == ["hand", "leader", "gamepad"]
    assert np.ptp(led.actions.postures[:, 0]) > 0.01
    assert np.ptp(piloted.actions.postures[:, 1:4], axis=0).max() > 0.01
