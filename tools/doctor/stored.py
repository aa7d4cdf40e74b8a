"""What a robot has kept from earlier runs: its latch, and its calibrations."""

from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ...core.calibration.ledger import Ledger
from ...core.messages.message import Record
from ...core.robot import Robot
from ...core.runtime.gate_node import StoredLatch
from ..verdicts import Failed, Verdict, judge

Saved = TypeVar("Saved", bound=Record)

_RESET = "when it is safe to move, start the robot and run `zenrig reset`"


def check_stored(robot: Robot, state: Path) -> Iterator[Verdict]:
    yield judge("robot", "latch", _latch, state)
    if robot.has_base and not robot.simulated and robot.base.driver != "sim":
        if robot.base.calibrated:
            yield Verdict("ok", "base", "calibration", "its wheels and its lidar's mount were measured")
        else:
            fix = "start the robot with --mapping, and run `zenrig calibrate base`"
            yield Verdict("warning", "base", "calibration", "its wheels and lidar are only as written", fix)
    if not robot.weeding:
        yield from (_camera(robot, name, state) for name in robot.cameras)


def _latch(state: Path) -> str:
    for file in sorted(state.glob("*.latch.json")):
        if latch := _read(file, StoredLatch, _RESET).latch:
            raise Failed(f"the robot is latched: {latch.cause}", _RESET)
    return "none is stored"


def _camera(robot: Robot, name: str, state: Path) -> Verdict:
    subject, fix = f"{name} camera", "start the robot, and run `zenrig calibrate`"
    try:
        ledgers = [_read(file, Ledger, fix) for file in sorted(state.glob("*.current.json"))]
    except Failed as failed:
        return Verdict("failed", subject, "calibration", *failed.args)
    if any(name in ledger.valid_for(robot.cameras) for ledger in ledgers):
        return Verdict("ok", subject, "calibration", "one is stored")
    if any(name in ledger.entries for ledger in ledgers):
        finding = "it is set aside, since the camera has changed in the robot file"
        return Verdict("warning", subject, "calibration", finding, fix)
    return Verdict("warning", subject, "calibration", "there is none, so its place is only as written", fix)


def _read(file: Path, schema: type[Saved], fix: str) -> Saved:
    try:
        return schema.model_validate_json(file.read_bytes())
    except (OSError, ValidationError):
        raise Failed(f"{file} can't be read", fix) from None
