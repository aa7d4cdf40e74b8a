"""Giving each servo of a chain its id. New ones all have the id 1, so they are connected one at a time."""

from collections.abc import Mapping

from ...core.errors import DeviceError
from ..person import GOING_LIMP, Person
from .feetech import MAX_ID, Bus, Register

ATTEMPTS = 3
USUAL_IDS = 21  # the others are tried only if none of these answers, since that takes 5 s


def find_ids(bus: Bus, names: Mapping[int, str], person: Person) -> None:
    """When it returns, every id of `names` answers."""
    if not (missing := _missing(bus, names)):
        return
    found = _scan(bus)
    person.tell(f"The ids that answer on {bus.port}: {', '.join(map(str, found)) or 'none'}.")
    person.tell(f"Missing: {_listed(missing)}. A loose cable or no power gives this, and so do new servos.")
    if not person.agrees("Give the missing servos their ids, one at a time?"):
        raise DeviceError(f"no answer from {_listed(missing)}; check the cables and the arm's power")
    go_limp(bus, found, person)
    # New servos that happen to say the same pass for one, so the id 1 proves nothing.
    for id_ in sorted({*missing, *names.keys() & {1}}, reverse=True):
        _give(bus, id_, names, person)
    person.ask("Connect all the servos in a chain, from the board to the gripper.")
    if missing := _missing(bus, names):
        raise DeviceError(f"still no answer from {_listed(missing)}; check the cables, and run this again")


def go_limp(bus: Bus, ids: list[int], person: Person) -> None:
    if any(status.powered for status in bus.status(ids).values()):
        person.ask(GOING_LIMP)
        bus.release(ids)


def _give(bus: Bus, id_: int, names: Mapping[int, str], person: Person) -> None:
    for _ in range(ATTEMPTS):
        person.ask(f"Connect the board to the {names[id_]} servo alone, with no cable on to the next.")
        found = _scan(bus)
        if len(found) != 1 or not bus.status(found):  # two with one id garble each other's position
            person.tell("More than one servo is connected." if found else "No servo answers.")
            continue
        old = found[0]
        if (
            old not in (1, id_)
            and old in names
            and not person.agrees(f"This one has the id of {names[old]}. Is it really {names[id_]}?")
        ):
            continue
        bus.store(old, {Register.ID: (id_,)})
        if bus.status([id_]):
            return person.tell(f"{names[id_]} has the id {id_}.")
    raise DeviceError(f"{names[id_]} did not get its id; those given so far are kept, so run this again")


def _scan(bus: Bus) -> list[int]:
    def among(ids: range) -> list[int]:
        return [id_ for id_ in ids if bus.settings([id_], tries=2 if id_ < USUAL_IDS else 1)]

    return among(range(USUAL_IDS)) or among(range(USUAL_IDS, MAX_ID + 1))


def _missing(bus: Bus, names: Mapping[int, str]) -> dict[int, str]:
    answering = bus.status(names)
    return {id_: name for id_, name in names.items() if id_ not in answering}


def _listed(names: Mapping[int, str]) -> str:
    return ", ".join(f"{id_} ({name})" for id_, name in names.items())
