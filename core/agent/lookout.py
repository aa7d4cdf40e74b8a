"""From what perception publishes to sightings in words, and when they are worth a write."""

import math
import re
from collections.abc import Sequence

import numpy as np

from ..config import Config
from ..furniture import map_from_arm
from ..geometry import Pose2
from ..messages.perception import Thing, Things
from ..messages.sensors import TagSightings
from ..robot import Robot
from ..space import Placement, apply
from ..vision.naming import UNNAMED, name_of
from ..world import Landmarks
from .grammar_names import bare
from .memories import Sighting
from .rules import room_at
from .wording import request_of, words_of

# Within these a thing has not moved: before a bolted arm, seen from a base, and a tag across a room.
BOLTED_M, MOBILE_M, TAG_M = 0.02, 0.1, 1.0
NEAR_M = 1.5  # of a named place
UNPLACED = "while I did not know where I was"
OFF_THE_WALL_M = 0.3  # a tag hangs on its room's outline, so it is named by the floor before it

_WHERE = re.compile(
    r"(?:where|when)(?: and (?:where|when))? (?:(?:did|have) you (?:last )?seen? (.+?)(?: last)?"
    r"|(?:was|were) (.+?) (?:last seen|seen last))"
)


class Surroundings(Config):
    """What it takes to put a sighting on the map, and to name its place."""

    landmarks: Landmarks
    mount: Placement | None  # of an arm on a base

    @classmethod
    def of(cls, robot: Robot, known: Landmarks) -> "Surroundings":
        mount = robot.arm.mount if robot.arm and robot.has_base else None
        return cls(
            landmarks=Landmarks(rooms=known.rooms, places=known.places, tables=known.tables), mount=mount
        )


def sought_in(text: str) -> str | None:
    """The thing of a question such as "where did you last see the blue cube?"."""
    asked = _WHERE.fullmatch(request_of(words_of(text))) if len(text) <= 200 else None
    return asked and bare(asked[1] or asked[2])


class Lookout:
    """Its sightings have the times of the messages' clock."""

    def __init__(self) -> None:
        self.has_news = False  # something came, moved or went since the last `take`
        self._waiting: dict[tuple[str, int], list[Sighting]] = {}
        self._last: dict[tuple[str, int], Sighting] = {}  # of the things that perception still has

    def see_things(self, things: Things, around: Surroundings, pose: Pose2 | None) -> None:
        """A base that is lost has no `pose`."""
        landmarks, mount = around.landmarks, around.mount
        named = {("thing", thing.id): thing for thing in things.things if thing.colour != UNNAMED}
        self._last = {key: last for key, last in self._last.items() if key[0] == "tag" or key in named}
        for key, thing in named.items():
            name, last = name_of(thing), self._last.get(key)
            if thing.state == "held":
                self._note(key, Sighting(name=name, where="in my gripper", point_m=None, at=things.stamp_s))
            elif thing.state == "missing" and last and last.point_m and not last.gone:
                self._note(key, last.model_copy(update={"gone": True, "at": things.stamp_s}))
            elif thing.state == "seen" and not (last and thing.seen_s <= last.at):
                x_m, y_m, _ = centre_m = thing.block.centre_m
                point_m, where, within_m = (x_m, y_m), "on the table", BOLTED_M
                if mount and pose:
                    x_m, y_m, _ = apply(map_from_arm(pose, mount), np.array(centre_m)).tolist()
                    point_m, where, within_m = (x_m, y_m), _where((x_m, y_m), landmarks), MOBILE_M
                elif mount:
                    point_m, where = None, UNPLACED
                where = _support(thing, things.things) + where
                self._note(
                    key, Sighting(name=name, where=where, point_m=point_m, at=thing.seen_s, within_m=within_m)
                )

    def see_tags(self, tags: TagSightings, around: Surroundings, pose: Pose2) -> None:
        for tag in tags.tags:
            map_from_tag = pose @ tag.base_from_tag
            point_m, floor_m = map_from_tag[:2], (map_from_tag @ Pose2(OFF_THE_WALL_M, 0))[:2]
            name, where = f"tag {tag.id}", _where(floor_m, around.landmarks)
            seen = Sighting(name=name, where=where, point_m=point_m, at=tags.stamp_s, within_m=TAG_M)
            self._note(("tag", tag.id), seen)

    def take(self) -> list[Sighting]:
        """What was seen since the last time, oldest first."""
        waiting, self._waiting, self.has_news = self._waiting, {}, False
        return sorted((seen for some in waiting.values() for seen in some), key=lambda seen: seen.at)

    def _note(self, key: tuple[str, int], seen: Sighting) -> None:
        """Of a thing in motion only its newest place waits, so the writes' rate bounds the entries."""
        last = self._last.get(key)
        same = (
            last and (last.name, last.gone) == (seen.name, seen.gone) and seen.is_at(last.where, last.point_m)
        )
        self.has_news |= not same
        # Its first point stays, or a thing that creeps would never be found to have moved.
        self._last[key] = seen = last.model_copy(update={"at": seen.at}) if last and same else seen
        self._waiting[key] = [*self._waiting.get(key, [])[-1:], seen] if seen.gone else [seen]


def _where(point_m: Sequence[float], landmarks: Landmarks) -> str:
    table = next((name for name, table in landmarks.tables.items() if table.covers(*point_m)), None)
    places = ((math.dist(at[:2], point_m), name) for name, at in landmarks.places.items())
    distance_m, place = min(places, default=(math.inf, ""))
    room = room_at(point_m, landmarks)
    spot = f"on the {table}" if table else f"near the {place}" if distance_m <= NEAR_M else ""
    return " ".join(filter(None, (spot, room and f"in the {room}"))).replace("_", " ") or "on the map"


def _support(thing: Thing, things: Sequence[Thing]) -> str:
    """Such as "in the white tray ": the highest thing that it is in or on."""
    block = thing.block

    def bears(other: Thing) -> bool:
        under = other.block
        ahead_m, left_m, _ = Pose2(*under.centre_m[:2], under.yaw_rad).inverse() @ Pose2(*block.centre_m[:2])
        over = abs(ahead_m) <= under.size_m[0] / 2 and abs(left_m) <= under.size_m[1] / 2
        holder = other.label in ("tray", "mat") and under.size_m[0] > block.size_m[0]
        return over and other.state in ("seen", "hidden") and (holder or under.top_m < block.centre_m[2])

    if not (under := max(filter(bears, things), key=lambda other: other.block.top_m, default=None)):
        return ""
    return f"{'in' if under.label == 'tray' else 'on'} the {name_of(under)} "
