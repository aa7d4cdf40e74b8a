"""Which checks each kind of device gets, and in what order."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ...core.config import Document
from ...core.errors import ConfigError, unknown_name
from ...core.robot import Robot, read_robot
from ...core.runtime.emulation import emulated, with_emulators
from ...core.runtime.lockstep import NodeCrashed
from ...hal.person import Person
from ...hal.streaming import FILE_ENDED
from ..verdicts import Failed, Skipped, Verdict, judge
from . import connection, joints, readings, wheels
from .bench import Bench, Sample, owners_of
from .commanding import CommandWatch

Check = Callable[[Bench, str], str]

AGAINST_THE_TRUTH: dict[str, Check] = {"lidar": connection.sees_the_room, "arm": joints.reads_the_pose}
MOVING: dict[str, dict[str, Check]] = {
    "base": {
        "forward": wheels.drives_forward,
        "turn": wheels.turns_left,
        "stop": wheels.stops_on_command,
        "watchdog": wheels.stops_by_itself,
    },
    "imu": {"turn": wheels.gyro_follows_a_turn},
    "arm": {
        "torque on": joints.powers_without_a_jump,
        "move": joints.follows_a_move,
        "hold": joints.holds_through_a_restart,
    },
}
# What must run beside a device, for the gate to let it move.
NEEDS = {"base": ("lidar", "arm"), "imu": ("base", "lidar", "arm"), "arm": ("base", "lidar")}


def conformance(
    robot: str | Path | Document, *devices: str, emulate: bool = False, person: Person | None = None
) -> Iterator[Verdict]:
    """Check a robot's devices, by default all. Nothing real moves unless `person` agrees."""
    robot_file = robot if isinstance(robot, Document) else read_robot(robot)
    robot_file = emulated(robot_file) if emulate else robot_file
    known = owners_of(robot_file)
    untried = replaced_drivers(robot_file)
    for device in devices:
        if device not in known:
            raise ConfigError(unknown_name("device", device, known))
        if device in untried:
            raise ConfigError(f"the {device} can't be checked: {untried[device]}")
    for device in devices or known:
        if device in untried:
            yield Verdict("skipped", device, "driver", untried[device])
            continue
        with Bench(robot_file, (device, *NEEDS.get(device, ())), gated=True, person=person) as bench:
            yield from _check_device(bench, device)


def assert_conforms(robot: str | Path | Document, *devices: str, emulate: bool = True) -> list[Verdict]:
    """For pytest. Returns the verdicts, among which some may be skipped."""
    verdicts = list(conformance(robot, *devices, emulate=emulate))
    if failed := [str(verdict) for verdict in verdicts if verdict.state == "failed"]:
        raise AssertionError("\n".join(failed))
    return verdicts


def replaced_drivers(robot_file: Document) -> dict[str, str]:
    """Why not, for each device that emulation gives to the simulator. Its checks would pass unearned."""
    running = with_emulators(robot_file).validate(Robot).devices
    return {
        device: f"{spec.driver} has no emulator; run it on the device or its file, without emulation"
        for device, spec in robot_file.validate(Robot).devices.items()
        if spec.driver != running[device].driver
    }


def _check_device(bench: Bench, device: str) -> Iterator[Verdict]:
    obstacle, consent = "", _Consent(bench, device)

    def attempt(check: Callable[[], str]) -> str:
        nonlocal obstacle
        if obstacle:
            raise Skipped(obstacle)
        try:
            return check()
        except Failed:
            if bench.file_has_ended(device):
                raise Skipped(FILE_ENDED) from None
            raise
        except NodeCrashed as crash:
            obstacle = "the driver has ended its node"
            raise Failed(str(crash), "only `open`, `read` and `write` may raise") from None

    for name, check in _checks(bench, device, consent).items():
        yield (verdict := judge(device, name, attempt, check))
        consent.doubted |= verdict.state == "failed"
        if verdict.state == "failed" and name == "open":
            obstacle = "it gives no readings"


def _checks(bench: Bench, device: str, consent: "_Consent") -> dict[str, Callable[[], str]]:
    watch = CommandWatch(bench, device) if device in ("base", "arm") else None
    window: list[Sample] = []

    def opens() -> str:
        bench.start()
        readings.wait_for_readings(bench, *bench.owners)
        return readings.opens(bench, device)

    def rate() -> str:
        began_s = bench.now_s
        window.extend(bench.record(device, readings.WINDOW_S))
        return readings.rate(device, [sample.at_s for sample in window], began_s, bench.now_s)

    checks: dict[str, Callable[[], str]] = {"open": opens, "rate": rate}
    checks["values"] = lambda: readings.values(window, bench.runner.setup)
    checks["stamps"] = lambda: readings.stamps(window, getattr(bench.driver(device), "on_host_clock", False))
    if device in AGAINST_THE_TRUTH:
        checks["truth"] = partial(AGAINST_THE_TRUTH[device], bench, device)
    if watch:
        checks["still"] = watch.opening_moves_nothing
    checks |= {name: partial(consent.run, check) for name, check in MOVING.get(device, {}).items()}
    if watch:
        checks["loop"] = watch.never_blocks
    checks["pause"] = partial(connection.gives_the_newest, bench, device)
    checks["cable"] = partial(connection.outlasts_a_pulled_cable, bench, device)
    checks["reopen"] = partial(connection.reopens, bench, device)
    return checks


class _Consent:
    """Asked once for each device, just before it first moves."""

    def __init__(self, bench: Bench, device: str) -> None:
        self._bench, self._device = bench, device
        self._mover = "arm" if device == "arm" else "base"
        self._given: bool | None = None
        self.doubted = False  # a check has failed

    def run(self, check: Check) -> str:
        bench = self._bench
        if not bench.samples.get(self._mover):
            raise Skipped(f"the {self._mover} gives no readings")
        if self.doubted and bench.is_real(self._mover):
            raise Skipped("after a failed check nothing real is moved")
        if self._given is None:
            question = f"{joints.PLAN if self._mover == 'arm' else wheels.PLAN} Ctrl-C stops it. May it move?"
            self._given = not bench.is_real(self._mover) or bool(
                bench.person and bench.person.agrees(question)
            )
            bench.run(0.5 if bench.real else 0.0)
        if not self._given:
            raise Skipped("it would move the robot, and no person has agreed to that")
        return check(bench, self._device)
