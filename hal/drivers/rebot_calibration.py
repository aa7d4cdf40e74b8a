"""Finding a reBot's ids, zeros and ranges while a person moves it. No zero is stored until all are sound."""

import math
from collections.abc import Sequence

import numpy as np

from ...core.errors import DeviceError
from ..examination import Check
from ..person import Person
from . import robstride as rs
from .robstride import Motors, Silent

FACTORY_ID = 127
GOOD_RAD, REPEAT_RAD = 0.02, 0.05
BEYOND_RAD = 0.2  # past a joint's travel, its zero is wrong
LEAST_RAD = 0.5  # of a joint that was moved
REST = "Fold the arm onto its rests, facing forward, with the hand straight and level and the gripper shut."


def name_new_motor(motors: Motors, person: Person) -> None:
    """A spare comes with the factory's id, and can only be the one that is missing."""
    missing = [motor for motor in motors.scales if not motors.has(motor)]
    if len(missing) != 1 or not motors.has(FACTORY_ID):
        return
    if person.agrees(f"Motor {missing[0]} is missing, and a new one answers. Give it that id?"):
        motors.rename(FACTORY_ID, missing[0])


def find_zeros(motors: Motors, travel: Sequence[tuple[float, float]], person: Person) -> list[Check]:
    """The motors are limp. `travel` ends with the gripper's."""
    person.ask(REST)
    rest = low = high = np.array(motors.get(rs.POSITION))
    for _ in person.meanwhile("Carrying its weight, move each joint both ways, and open the gripper fully."):
        try:
            counted = motors.get(rs.POSITION)
        except Silent:
            continue
        low, high = np.minimum(low, counted), np.maximum(high, counted)
        person.show(" ".join(f"{math.degrees(span):4.0f}°" for span in high - low))
    person.ask(REST)
    rows = list(
        zip(motors.scales, low - rest, high - rest, motors.get(rs.POSITION) - rest, travel, strict=True)
    )
    for motor, least, most, back, (lower, upper) in rows:
        if most - least < LEAST_RAD:
            cause = "hardly turned; move every joint"
        elif least < lower - BEYOND_RAD or (most > upper + BEYOND_RAD and motor != len(rows)):
            cause = "went beyond its joint's travel; check the rest pose, its id, and which way it is mounted"
        elif not abs(back) < REPEAT_RAD:
            cause = f"came to rest {math.degrees(abs(back)):.0f}° from where it began; line it up with care"
        else:
            continue
        raise DeviceError(f"motor {motor} {cause}. No zero was changed")
    off = _off_zero(motors)
    listed = ", ".join(f"motor {motor} by {math.degrees(angle):.1f}°" for motor, angle in off.items())
    if off and person.agrees(f"Move the zero of {listed}? The camera must then be calibrated again."):
        motors.tell([rs.order(rs.SET_ZERO, motor, b"\x01".ljust(8, b"\0")) for motor in off])
        motors.save(list(off))
        off = _off_zero(motors)
    checks = []
    for motor, least, most, _, (_, upper) in rows:
        fix = "run this again, and store its zero" if motor in off else ""
        if motor == len(rows) and not 0 < most - upper < 0.3 and not fix:
            fix = f"set `arm.params.open_rad` to {most - 0.1:.2f}, and `gripper.max_width_m` to the gap there"
        checks.append(Check(f"motor {motor}", f"moved from {least:.2f} to {most:.2f} rad", fix))
    return checks


def _off_zero(motors: Motors) -> dict[int, float]:
    angles = (math.remainder(counted, math.tau) for counted in motors.get(rs.POSITION))
    return {motor: angle for motor, angle in zip(motors.scales, angles, strict=True) if abs(angle) > GOOD_RAD}
