"""The conformance suite passes every built-in driver, and each of its checks catches a mistake."""

import flawed_drivers
import pytest
from rig import changed_robot
from zenrig.core.builtin import builtin_files
from zenrig.core.devices import DRIVERS
from zenrig.core.robot import load_robot
from zenrig.core.runtime.emulation import EMULATORS
from zenrig.tools.conformance import assert_conforms, conformance

EMULATED = [(section, name) for section in EMULATORS for name in DRIVERS[section]]
CLASSES = {"lidar": "Scanner", "imu": "Gyro", "base": "Wheels", "arm": "Joints"}


@pytest.fixture(scope="module")
def kits():
    robots = {name: load_robot(name) for name in sorted(builtin_files("robot"), reverse=True)}
    return {(device, spec.driver): name for name, it in robots.items() for device, spec in it.devices.items()}


@pytest.mark.parametrize(("section", "driver"), EMULATED)
def test_every_driver_conforms_on_its_emulator(kits, section, driver):
    robot = kits.get((section, driver)) or changed_robot(
        "rover", {section: {"driver": driver, "params": {"port": "-"}}}
    )
    skipped = {it.check for it in assert_conforms(robot, section) if it.state == "skipped"}
    assert skipped <= ({"pause"} if (section, driver) == ("imu", "waveshare") else set())


@pytest.mark.parametrize(
    ("robot", "changes"),
    [
        ("rover", {"claw": {"driver": "sim"}, "nodes": {"claw": None}}),
        ("so101", {"leader": {"driver": "sim"}, "nodes": {"leader": None}}),
    ],
)
def test_every_simulated_driver_conforms(robot, changes):
    verdicts = assert_conforms(changed_robot(robot, changes))
    assert {verdict.check for verdict in verdicts if verdict.state != "ok"} == {"pause", "cable"}
    assert changes.keys() - {"nodes"} < {verdict.subject for verdict in verdicts}


def flawed(section, flaw):
    code = flawed_drivers.__file__
    spec = {"driver": f"{code}:{CLASSES[section]}", "params": {"flaw": flaw}, "emulator": {"use": code}}
    return conformance(
        changed_robot("so101" if section == "arm" else "rover", {section: spec}), section, emulate=True
    )


@pytest.mark.parametrize("section", CLASSES)
def test_a_sound_driver_of_a_users_passes_every_check(section):
    assert [str(verdict) for verdict in flawed(section, "") if verdict.state != "ok"] == []


@pytest.mark.parametrize(
    ("section", "flaw", "check", "words"),
    [
        ("lidar", "stutters", "rate", "gaps of up to 0.6"),
        ("lidar", "millimetres", "values", "ranges in metres"),
        ("lidar", "degrees", "values", "radians"),
        ("lidar", "stamps in ms", "stamps", "in seconds"),
        ("lidar", "mirrored", "truth", "clockwise"),
        ("lidar", "queues", "pause", "backlog"),
        ("lidar", "keeps the oldest", "pause", "from before it"),
        ("lidar", "repeats itself", "cable", "without a cable"),
        ("lidar", "names no fix", "cable", "Input/output error"),
        ("lidar", "opens once", "reopen", "it is locked"),
        ("imu", "on its side", "values", "level"),
        ("imu", "clockwise", "turn", "reads -0."),
        ("base", "lurches", "still", "with no command"),
        ("base", "slow", "forward", "encoders report 0.09 m/s"),
        ("base", "swapped", "turn", "truly makes 0.00 m/s and -0."),
        ("base", "never stops", "stop", "after a stop"),
        ("base", "no watchdog", "watchdog", "still turns"),
        ("base", "writes on the loop", "loop", "calls `write`"),
        ("arm", "degrees", "values", "radians"),
        ("arm", "wrong zero", "truth", "shoulder_lift"),
        ("arm", "powers at open", "still", "with no command"),
        ("arm", "jumps", "torque on", "wrist_roll jumped"),
        ("arm", "lame", "move", "wrist_roll ended"),
        ("arm", "drops", "hold", "went off"),
    ],
)
def test_each_check_catches_its_mistake(section, flaw, check, words):
    verdict = next(verdict for verdict in flawed(section, flaw) if verdict.check == check)
    assert verdict.state == "failed" and words in str(verdict), verdict


def test_what_could_not_be_checked_is_skipped_and_not_passed():
    first, *rest = flawed("base", "never opens")
    assert (first.state, first.fix) == ("failed", "unlock it")
    assert {verdict.state for verdict in rest} == {"skipped"}
