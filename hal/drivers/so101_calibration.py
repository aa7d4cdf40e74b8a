"""Finding an SO-101's zeros and ranges while a person moves it. Nothing is stored until all are sound."""

import math
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path

from ...core.errors import ConfigError, DeviceError
from ...core.files import check_writable, write_atomically
from ..examination import Check
from ..person import Person
from .feetech import STS3215, TURN, Bus, Register, Settings, offset_word
from .feetech_ids import ATTEMPTS, find_ids, go_limp
from .so101_file import NAMES, TICK_RAD, TRAVEL_DEG, Calibration, Joint, doubt
from .so101_servos import IDS, difference

MIDDLE = TURN // 2 - 1
AT_STOP = 30  # ticks: the play of the gears, and the give of printed parts
ENDLESS = TURN - 50  # a wrist that turns further has no stops
MANY_TURNS = 0x10  # in the phase register: the position counts on past a turn
MOVES = {
    "shoulder_pan": "Turn the whole arm left and right",
    "shoulder_lift": "Swing the upper arm back and forward, past the table's edge if it must",
    "elbow_flex": "Bend and stretch the elbow",
    "wrist_flex": "Tilt the hand up and down",
    "wrist_roll": "Roll the hand both ways (by at most a turn and a quarter, if it meets no stop)",
    "gripper": "Open and shut the gripper, or a leader's trigger",
}


@dataclass
class Sweep:
    """The counts of one bare encoder, carried on through its wrap."""

    counts: list[int] = field(default_factory=list)

    def add(self, count: int) -> None:
        last = self.counts[-1] if self.counts else count
        if (step := (count - last + TURN // 2) % TURN - TURN // 2) or not self.counts:
            self.counts.append(last + step)

    @property
    def travel(self) -> int:
        return max(self.counts, default=0) - min(self.counts, default=0)

    def repeats(self) -> bool:
        """A hand ends twice at the same count only where there is a stop."""
        low, high = min(self.counts), max(self.counts)
        ends = (
            count >= high - AT_STOP for count in self.counts if not low + AT_STOP < count < high - AT_STOP
        )
        return len(list(groupby(ends))) >= 4


def calibrate_so101(port: str, file: Path | None, person: Person) -> list[Check]:
    """For a follower or a leader, which is left limp. Emulated servos have no `file`."""
    old = None
    if file:
        file.parent.mkdir(parents=True, exist_ok=True)
        check_writable(file)
        with suppress(ConfigError):
            old = Calibration.read(file)
    names = dict(zip(old.ids if old else IDS, NAMES, strict=True))
    with closing(Bus(port)) as bus:
        find_ids(bus, names, person)
        go_limp(bus, list(names), person)
        before = _prepared(bus, names)
        first, *others = names
        differs = old and not old.doubts() and any(difference(before[it.id], it) for it in old.joints)
        restoring = differs and person.agrees(f"The servos disagree with {file}. Go back to that file?")
        pan = _measure(bus, first, names, before, person)
        if old and restoring and _same_zero(pan, old.joints[0]):
            new = old
        else:
            if restoring:
                person.tell(
                    "That file is not of this arm as it is assembled now, so all joints are measured."
                )
            new = Calibration((pan, *(_measure(bus, id_, names, before, person) for id_ in others)))
        kept = _commit(bus, before, new, None if new is old else file)
    checks = [
        Check(name, f"id {it.id}, travel {math.degrees(it.travel_rad):.0f}°, offset {it.homing_offset}")
        for name, it in zip(NAMES, new.joints, strict=True)
    ]
    if file:
        checks.append(Check("file", f"{file}; the old one is {kept.name}" if kept else str(file)))
    return checks


def _prepared(bus: Bus, names: Mapping[int, str]) -> dict[int, Settings]:
    """With each servo in the mode in which its position is its encoder less its offset."""
    settings = bus.settings(names)
    for id_, name in names.items():
        if id_ not in settings or settings[id_].model != STS3215:
            raise DeviceError(f"servo {id_} ({name}) does not answer as an STS3215 does; check its label")
        if settings[id_].mode or settings[id_].phase & MANY_TURNS:
            bus.store(id_, {Register.MODE: (0,), Register.PHASE: (settings[id_].phase & ~MANY_TURNS,)})
            settings[id_] = settings[id_]._replace(mode=0)
    return settings


def _measure(
    bus: Bus, id_: int, names: Mapping[int, str], before: Mapping[int, Settings], person: Person
) -> Joint:
    name, cause = names[id_], ""
    for _ in range(ATTEMPTS):
        sweeps = {each: Sweep() for each in names}
        own, misses = sweeps[id_], 0
        for _ in person.meanwhile(f"{name}: {MOVES[name]}, gently against each stop, twice."):
            statuses = bus.status(names)
            if (misses := 0 if id_ in statuses else misses + 1) > ATTEMPTS:
                raise DeviceError(
                    f"servo {id_} ({name}) no longer answers; check its cable. Nothing was changed"
                )
            for each, status in statuses.items():
                sweeps[each].add(status.position + before[each].offset)
            person.show(f"{math.degrees(own.travel * TICK_RAD):.0f}° of at least {TRAVEL_DEG[name][0]}°")
        if name == "wrist_roll" and own.travel > ENDLESS:
            person.ask(
                "This wrist has no stops. Roll it until, with the hand level, the moving jaw is on top."
            )
            if status := bus.status([id_]).get(id_):
                offset = _offset(status.position + before[id_].offset)
                return Joint(id=id_, homing_offset=offset, range_min=0, range_max=TURN - 1)
        if not (cause := _fault(id_, names, sweeps)):
            offset = _offset(min(own.counts) + own.travel // 2)
            low = (min(own.counts) - offset) % TURN
            return Joint(id=id_, homing_offset=offset, range_min=low, range_max=low + own.travel)
        person.tell(f"Not good enough: {cause}.")
    raise DeviceError(f"{cause}. Nothing was changed")


def _fault(id_: int, names: Mapping[int, str], sweeps: Mapping[int, Sweep]) -> str:
    own, busiest = sweeps[id_], max(sweeps, key=lambda each: sweeps[each].travel)
    if own.travel < sweeps[busiest].travel / 4 and sweeps[busiest].travel > TURN / 4:
        return (
            f"the servo that moved has the id of {names[busiest]}, not of {names[id_]}; if the right joint "
            "was moved, unplug both servos from the chain and run this again to give them their ids"
        )
    if sweeps[busiest].travel <= AT_STOP:
        return "no servo moved; see that `port` is this arm's, and not a leader's or a follower's beside it"
    if cause := doubt(names[id_], own.travel * TICK_RAD):
        return f"{cause}; see that no cable or table is in its way, and that its horn is tight"
    if own.travel > ENDLESS or not own.repeats():
        return f"{names[id_]} did not reach each of its stops twice"
    return ""


def _same_zero(this: Joint, that: Joint) -> bool:
    zero = (this.range_min + this.range_max) // 2 + this.homing_offset
    return abs(that.angle_rad(zero - that.homing_offset)) <= AT_STOP * TICK_RAD


def _offset(count: int) -> int:
    """It makes this count read as the middle of a turn, so the wrap is as far away as can be."""
    return max((count - MIDDLE + TURN // 2) % TURN - TURN // 2, 1 - TURN // 2)


def _commit(bus: Bus, before: Mapping[int, Settings], new: Calibration, file: Path | None) -> Path | None:
    """Servos and file both change, or neither. Returns where the old file went."""
    content, kept = new.to_bytes(), None
    try:
        for joint in new.joints:
            _store(bus, joint.id, joint.homing_offset, joint.range_min, joint.range_max)
        if file and file.exists():
            copies = (file.with_name(f"{file.name}.{number}.old") for number in range(1, 10**6))
            write_atomically(kept := next(copy for copy in copies if not copy.exists()), file.read_bytes())
        if file:
            write_atomically(file, content)
    except BaseException:
        if not (file and file.is_file() and file.read_bytes() == content):
            for id_, stored in before.items():
                with suppress(DeviceError):  # the driver will name a servo that kept the new numbers
                    _store(bus, id_, stored.offset, stored.low, stored.high)
        raise
    return kept


def _store(bus: Bus, id_: int, offset: int, low: int, high: int) -> None:
    bus.store(id_, {Register.OFFSET: (offset_word(offset),), Register.LIMITS: (low, high)})
    stored = bus.settings([id_]).get(id_)
    if not stored or (stored.offset, stored.low, stored.high) != (offset, low, high):
        raise DeviceError(f"servo {id_} did not store its calibration; check its cable and the arm's power")
