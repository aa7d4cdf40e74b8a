"""Each of the conformance suite's checks of a camera catches a mistake."""

import threading
from dataclasses import replace

import cv2
import flawed_drivers
import numpy as np
import pytest
from zenrig.core.errors import ConfigError
from zenrig.core.robot import overlay, read_robot
from zenrig.core.runtime.lockstep import LockStep
from zenrig.tools.conformance import assert_conforms, bench, conformance


@pytest.fixture(autouse=True)
def virtual_time(monkeypatch):
    """A camera has no emulator, and so would run in real time."""

    class VirtualTime(LockStep):
        def let_jobs_end(self):
            pass

    monkeypatch.setattr(bench, "RealTime", VirtualTime)


class CablePuller:
    def __init__(self):
        self.eyes = []  # the drivers that the bench has looked up

    def agrees(self, question):
        return True

    def meanwhile(self, text):
        self.eyes[-1].plugged = text.startswith("Plug")
        yield


def with_camera(driver, **params):
    rover = read_robot("rover")
    return replace(rover, data=overlay(rover.data, {"camera": {"driver": driver, "params": params}}))


def verdicts_of(flaw, monkeypatch):
    person, find = CablePuller(), bench.Bench.driver
    monkeypatch.setattr(bench.Bench, "driver", lambda *it: person.eyes.append(find(*it)) or person.eyes[-1])
    return conformance(with_camera(f"{flawed_drivers.__file__}:Eye", flaw=flaw), "camera", person=person)


def test_a_sound_camera_passes_every_check(monkeypatch):
    assert [verdict.state for verdict in verdicts_of("", monkeypatch)] == ["ok"] * 7


@pytest.mark.parametrize(
    ("flaw", "check", "words"),
    [
        ("stutters", "rate", "gaps of up to 1.3"),
        ("all green", "values", "blank"),
        ("lens of half the size", "values", "not those of a 8 x 8 image"),
        ("millimetres", "values", "median depth of 600 m"),
        ("holes of NaN", "values", "0 where there is none"),
        ("holes of infinity", "values", "0 where there is none"),
        ("no depth", "values", "no pixel has a depth"),
        ("stamps in ms", "stamps", "in seconds"),
        ("calendar time", "stamps", "time.monotonic"),
        ("queues", "pause", "backlog"),
        ("repeats itself", "cable", "without a cable"),
        ("opens once", "reopen", "it is busy"),
    ],
)
def test_each_check_catches_its_mistake(flaw, check, words, monkeypatch):
    verdict = next(verdict for verdict in verdicts_of(flaw, monkeypatch) if verdict.state != "ok")
    assert (verdict.state, verdict.check) == ("failed", check) and words in str(verdict), verdict


def test_the_simulators_camera_never_passes_in_a_real_drivers_name():
    robot = with_camera(f"{flawed_drivers.__file__}:Eye", flaw="millimetres")
    with pytest.raises(ConfigError, match="has no emulator"):
        assert_conforms(robot, "camera")
    only_camera = {"nodes": {name: {"enabled": name == "camera"} for name in robot.data["nodes"]}}
    (verdict,) = conformance(replace(robot, data=overlay(robot.data, only_camera)), emulate=True)
    assert (verdict.state, verdict.subject) == ("skipped", "camera")


def test_a_file_that_ends_is_no_fault_of_its_driver(tmp_path):
    video = cv2.VideoWriter(
        file := str(tmp_path / "short.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 10, (32, 32)
    )
    for _ in range(3):
        video.write(np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8))
    video.release()
    verdicts = conformance(with_camera("video", file=file), "camera", person=CablePuller())
    found = {verdict.check: verdict for verdict in verdicts}
    assert {verdict.state for verdict in found.values()} == {"ok", "skipped"}
    assert "loop: true" in found["rate"].finding and found["cable"].finding == "a file has no cable"


def test_no_read_outlives_a_bench_in_real_time(monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr("zenrig.core.runtime.real_time.LAST_JOBS_S", 30)
    before = {*threading.enumerate()}
    with bench.Bench(with_camera(f"{flawed_drivers.__file__}:Pictures"), ["camera"], gated=False) as running:
        running.start()
        assert running.next_reading("camera", 30)
    assert {*threading.enumerate()} <= before
