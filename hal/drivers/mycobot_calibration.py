"""Setting a myCobot's zeros by the marks on its joints. Its ids and ranges are the firmware's."""

import math

from ...core.errors import DeviceError
from ..examination import Check
from ..person import GOING_LIMP, Person
from . import mycobot_frames as wire
from .mycobot_line import Line

GOOD_DEG = 1.0  # about what an eye can line up
REPEAT_DEG = 2.0


def go_limp(line: Line) -> None:
    """Not every firmware acknowledges, but each answers in order."""
    for _ in range(2):
        line.insist(wire.IS_POWERED)
        line.tell(wire.RELEASE)
    line.insist(wire.IS_POWERED)


def calibrate_mycobot(line: Line, person: Person) -> list[Check]:
    line.insist(wire.ANGLES)
    person.ask(GOING_LIMP)
    go_limp(line)
    person.ask("Stand it straight up, with the two marks of each joint in line, and keep it there.")
    first = _angles_deg(line)
    if off := [joint for joint, angle in enumerate(first, 1) if abs(angle) > GOOD_DEG]:
        person.ask("Some zeros differ. Bend every joint, line the marks up again, and keep it there.")
        for joint, (before, now) in enumerate(zip(first, _angles_deg(line), strict=True), 1):
            if abs(now - before) > REPEAT_DEG:
                cause = f"joint {joint} was lined up {abs(now - before):.0f}° apart the second time"
                raise DeviceError(f"{cause}; look at its marks from the front. Nothing was changed")
        listed = ", ".join(f"joint {joint} by {first[joint - 1]:.1f}°" for joint in off)
        if person.agrees(f"Move the zero of {listed}? The camera must then be calibrated again."):
            for joint in off:
                line.tell(wire.SET_ZERO, joint)
                line.insist(wire.IS_POWERED)
    checks = []
    for joint, (angle, (low, high)) in enumerate(zip(_angles_deg(line), wire.LIMITS_DEG, strict=True), 1):
        fix = "run this again, and store its zero" if joint in off and abs(angle) > GOOD_DEG else ""
        checks.append(Check(f"joint {joint}", f"{angle:.1f}° at its marks, travel {low}° to {high}°", fix))
    return checks


def _angles_deg(line: Line) -> list[float]:
    """The middle of three readings, since one may be damaged."""
    poses = [wire.unpack_angles(line.insist(wire.ANGLES)) for _ in range(3)]
    return [math.degrees(sorted(angles)[1]) for angles in zip(*poses, strict=True)]
