"""Standing rules that can be read, and the check of any call against them."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..furniture import within
from ..geometry import Pose2
from ..world import Landmarks
from .grammar_names import Reading, bare, key_of, kind_of, things_called
from .situation import Call, Situation
from .wording import listing, request_of, words_of

NEAR_PLACE_M, NEAR_THING_M = 0.5, 0.03

_FROM_NOW = r"from now on|from here on|in (?:the )?future|going forward(?= ,)|at all times|ever again"
_MUST_NOT = r"(?:you )?(?:(?:must|should|may|are to) (?:never|not(?: ever)?)|are (?:not|never) allowed to)"
STANDING = re.compile(
    r"^(?:(?:you (?:must|should) |remember to |make sure (?:to|you) )?(?:always|never)|do not ever"
    rf"|{_MUST_NOT}"
    r"|whenever|every time|(?:new |standing )?rule ,|remember (?:that|,)"
    r"|(?:stay|keep) (?:out of|away from))(?!\w)"
    rf"|\b(?:{_FROM_NOW})\b|\b(?:is|are) off limits$"
)
_FRAME = re.compile(
    rf"^(?:(?:new |standing )?rule|remember(?: that| to)?)\b|\b(?:{_FROM_NOW}|again|any ?more)\b"
)
_NEVER = re.compile(rf"(?:{_MUST_NOT}|never(?: ever)?|do not(?: ever)?) (?P<act>.+)")
_AVOID = re.compile(
    r"(?:always )?(?:(?:stay|keep) (?:out of|away from|off)|avoid) (.+)|(.+) (?:is|are) off limits"
)
_ENTER = re.compile(r"(?:(?:go|drive|move|head|come) (?:to|into|in|inside|near|through)|enter|visit) (.+)")
_TOUCH = re.compile(r"(touch|pick up|pick|grab|take|move|lift|push|handle|fetch|bring) (.+?)(?: up)?")
_PUT = re.compile(r"(?:put|place|stack|drop|set) (.+?) (?:on top of|onto|into|on|in) (.+)")
_SKILLS = {
    **{name: name for name in ("explore", "dock", "patrol")},
    **{"push": "push", "push anything": "push", "push things": "push", "weed": "weed_row"},
}


class Ban(NamedTuple):
    places: tuple[str, ...] = ()
    things: tuple[str, ...] = ()  # not to be moved; with `onto`, not to be put there
    onto: tuple[str, ...] = ()
    touching: bool = False  # nor may anything be put on the things
    skill: str = ""


def ban_in(rule: str, reading: Reading) -> Ban | None:
    """What a rule forbids, or None if only a model can follow it."""
    said = request_of(_FRAME.sub("", request_of(reading.joined(words_of(rule)))))
    if avoid := _AVOID.fullmatch(said):
        return _off_limits(avoid[1] or avoid[2], reading, touching=True)
    if not (never := _NEVER.fullmatch(said)):
        return None
    act = never["act"]
    if skill := _SKILLS.get(act) or reading.own.get(key_of(act)):
        return Ban(skill=skill)
    if enter := _ENTER.fullmatch(act):
        return _off_limits(enter[1], reading, touching=True)
    if put := _PUT.fullmatch(act):
        ban = Ban(things=_kinds(put[1], reading), onto=_kinds(put[2], reading))
        return ban if ban.things and ban.onto else None
    touch = _TOUCH.fullmatch(act)
    return touch and _off_limits(touch[2], reading, touching=touch[1] == "touch")


def describe(rule: str, reading: Reading) -> str:
    """Tell the person how much of a new rule is enforced."""
    if (ban := ban_in(rule, reading)) is None:
        return (
            "I have kept that rule, but I can't check it myself: it will only guide a model, and "
            "orders that I "
            "understand without one will not heed it. I can enforce 'never go to PLACE' and 'never "
            "touch THING'."
        )
    if ban.places:
        return (
            f"I will refuse every goal in {listing(f'the {name}' for name in ban.places)}. I may still drive "
            "through on the way to another, or while exploring: to prevent that, add a keep-out zone to "
            "the world."
        )
    return "I have kept that rule, and will refuse every step that breaks it."


def forbidden(call: Call, situation: Situation) -> str | None:
    """Why one of the standing rules forbids a call, whichever tier proposed it."""
    reading = Reading(situation) if situation.rules else None
    for number, rule in enumerate(situation.rules, 1):
        if reading and (ban := ban_in(rule, reading)) and _breaks(call, ban, reading):
            return f"That would break the rule {rule!r}. 'Forget rule {number}' lifts it."
    return None


def room_at(point: Sequence[float], landmarks: Landmarks) -> str | None:
    return next(
        (name for name, room in landmarks.rooms.items() if within(np.array(room.outline), point)), None
    )


def _parts(phrase: str) -> list[str]:
    return re.split(r" (?:(?:,|and|or|nor) )+", phrase)


def _off_limits(phrase: str, reading: Reading, *, touching: bool) -> Ban | None:
    places = [reading.known_place(part) for part in _parts(phrase)]
    if all(places):
        return Ban(places=tuple(filter(None, places)))
    return Ban(things=things, touching=touching) if (things := _kinds(phrase, reading)) else None


def _kinds(phrase: str, reading: Reading) -> tuple[str, ...]:
    """Words for each thing; "thing" stands for any."""
    kinds = [re.sub(r"^(?:any|every)thing|^(?:any|all)(?: the)?", "thing", part) for part in _parts(phrase)]
    kinds = [re.sub(r"(?<!s)s$", "", bare(kind)) for kind in kinds]
    readable = reading.offers("pick") and all(map(reading.can_name, kinds))
    return tuple(kinds) if readable else ()


def _breaks(call: Call, ban: Ban, reading: Reading) -> bool:
    given: dict[str, Any] = call.arguments
    situation = reading.situation
    if ban.skill:
        return call.skill == ban.skill
    if ban.places:
        return any(
            _is_at(goal, name, situation.landmarks) for goal in _goals(call, reading) for name in ban.places
        )
    if call.skill in ("locate", "observe"):
        return False
    moved = given.get("thing", given.get("xyz_m"))
    onto = next((given[key] for key in ("on", "at", "to") if given.get(key) is not None), None)
    if ban.onto:
        moved = (situation.held or "something") if moved is None else moved
        return _is_one_of(moved, ban.things, situation) and _is_one_of(onto, ban.onto, situation)
    return _is_one_of(moved, ban.things, situation) or (
        ban.touching and _is_one_of(onto, ban.things, situation)
    )


def _goals(call: Call, reading: Reading) -> list[Any]:
    """The places and points that a call drives to. Any argument that names a place counts."""
    given: dict[str, Any] = call.arguments
    landmarks, pose = reading.situation.landmarks, reading.situation.pose
    if call.skill == "dock":
        return [tag.pose @ Pose2(0.3, 0.0) for tag in landmarks.tags if tag.id == given.get("tag")]
    if call.skill == "name_place":
        return []
    goals = [given.get("target"), *(given["waypoints"] if isinstance(given.get("waypoints"), list) else ())]
    if call.skill in ("fetch", "take") and not given.get("source"):  # it would search every table
        goals += landmarks.tables
    if call.skill == "drive_by" and pose and isinstance(given.get("distance_m"), int | float):
        goals.append(pose @ Pose2(given["distance_m"], 0.0))
    names = [reading.known_place(words_of(v)) for v in (*goals, *given.values()) if isinstance(v, str)]
    return [*filter(None, names), *filter(_is_point, goals)]


def _is_at(goal: Any, name: str, landmarks: Landmarks) -> bool:
    point = landmarks.places.get(goal) if isinstance(goal, str) else goal
    if goal == name or point is None:
        return goal == name
    if name in landmarks.rooms:
        return within(np.array(landmarks.rooms[name].outline), point)
    return math.dist(point[:2], landmarks.places[name][:2]) < NEAR_PLACE_M


def _is_one_of(meant: Any, kinds: tuple[str, ...], situation: Situation) -> bool:
    if meant is None:
        return False
    banned = [thing for kind in kinds for thing in things_called(kind, situation.things)]
    if _is_point(meant):
        return any(
            math.dist(meant[:2], thing.block.centre_m[:2]) < NEAR_THING_M + max(thing.block.size_m[:2]) / 2
            for thing in banned
        )
    if seen := things_called(str(meant).casefold(), situation.things):
        return any(thing in banned for thing in seen)
    # Out of view, "the cube" may turn out to be the red one.
    words = _essence(str(meant))
    return any(words <= _essence(kind) or _essence(kind) <= words for kind in kinds)


def _essence(words: str) -> set[str]:
    return {*kind_of(words_of(words)).replace("block", "cube").split()} - {"thing", "one", "object", "item"}


def _is_point(value: Any) -> bool:
    return (
        isinstance(value, list | tuple) and len(value) > 1 and all(isinstance(v, int | float) for v in value)
    )
