"""Plans that a model made and that worked, kept for the same request wherever they can hold again."""

import hashlib
import math
import re
from collections.abc import Sequence
from typing import Literal

from ..geometry import Pose2, wrap_angle
from ..messages.message import Record
from ..vision.naming import name_of, prompt_for
from .grammar_names import Reading
from .situation import Call, Situation
from .wording import request_of, words_of

MAX_HABITS, MAX_CALLS = 200, 40
SAME_SPOT_M, SAME_STAND_M, SAME_HEADING_RAD = 0.01, 0.3, 0.3

_LOOKING = frozenset(("observe", "locate", "wait"))
_OF_THE_MOMENT = frozenset(("where", "safety", "joints", "taught", "estop", "stop", "pause", "resume"))
_READ_OFF_A_VIEW = frozenset(("move", "move_joints"))
_CONDITIONAL = re.compile(r"\b(?:if|whether|again|repeat|undo|previous|last|same|random\w*|surprise)\b")
_RELATIVE = re.compile(
    r"\b(?:nearest|closest|nearer|closer|farthest|furthest|further|next|left\w*|right\w*|ahead|behind"
    r"|front|back"
    r"|beside|between|top|bottom|middle|other|another|else\w*|this|here|all|every\w*|each|rest|remaining|tidy"
    r"|clean|clear|sort|group|unstack)\b"
)


class Habit(Record):
    request: str  # its words, without politeness or punctuation
    calls: tuple[Call, ...]
    setting: str  # a digest of the map's names, the rules and what was held
    things: tuple[tuple[str, float, float], ...] | None = None  # what was in view, if the plan handles things
    anchored: bool = False  # it holds only while the robot and the things stand where they did
    pose: Pose2 | None = None

    def holds_in(self, situation: Situation) -> bool:
        if self.setting != _setting(situation) or any(c.skill not in situation.skills for c in self.calls):
            return False
        if self.things is not None:
            now = _layout(situation)
            if [name for name, _, _ in now] != [name for name, _, _ in self.things]:
                return False
            moved_m = (math.dist(a[1:], b[1:]) for a, b in zip(now, self.things, strict=True))
            if self.anchored and max(moved_m, default=0.0) > SAME_SPOT_M:
                return False
        if not (self.anchored and self.pose and situation.pose):
            return not self.anchored or self.pose == situation.pose
        turned_rad = abs(wrap_angle(self.pose.yaw_rad - situation.pose.yaw_rad))
        return self.pose.distance_to(situation.pose) < SAME_STAND_M and turned_rad < SAME_HEADING_RAD


class Habits(Record):
    version: Literal[1] = 1
    kept: tuple[Habit, ...] = ()  # the oldest first

    @property
    def requests(self) -> tuple[str, ...]:
        return tuple(habit.request for habit in self.kept)

    def find(self, text: str, situation: Situation) -> tuple[Call, ...] | None:
        request = _request(text)
        return next((h.calls for h in self.kept if h.request == request and h.holds_in(situation)), None)

    def learn(
        self, text: str, calls: Sequence[Call], situation: Situation, *, clean: bool = True
    ) -> "Habits":
        """`situation` is from the task's start. `clean`: nothing failed, and no hint or picture counted."""
        request = _request(text)
        skills = {call.skill for call in calls}
        if not (clean and request and skills - _LOOKING and len(calls) <= MAX_CALLS):
            return self
        if _CONDITIONAL.search(request) or not all(_can_recur(call, situation) for call in calls):
            return self
        handles = any(key in call.arguments for call in calls for key in ("thing", "on"))
        habit = Habit(
            request=request,
            calls=tuple(calls),
            setting=_setting(situation),
            things=_layout(situation) if handles else None,
            anchored=_is_anchored(request, calls, situation),
            pose=situation.pose,
        )
        return Habits(kept=(*self.without(text).kept, habit)[-MAX_HABITS:])

    def without(self, *texts: str) -> "Habits":
        requests = {*texts, *map(_request, texts)}
        return Habits(kept=tuple(habit for habit in self.kept if habit.request not in requests))


def _request(text: str) -> str:
    return request_of(words_of(text)).replace(" ,", "")


def _setting(situation: Situation) -> str:
    described = repr((situation.landmarks.model_dump_json(), situation.rules, situation.held))
    return hashlib.sha256(described.encode()).hexdigest()[:16]


def _layout(situation: Situation) -> tuple[tuple[str, float, float], ...]:
    there = (thing for thing in situation.things if thing.state != "missing")
    return tuple(sorted((name_of(thing), *thing.block.centre_m[:2]) for thing in there))


def _can_recur(call: Call, situation: Situation) -> bool:
    """Ids change from run to run, and a point on the table was read off one view of it."""
    if call.skill not in situation.skills or call.skill in _OF_THE_MOMENT | _READ_OFF_A_VIEW:
        return False
    meant = (call.arguments.get(key) for key in ("thing", "on", "at", "to"))
    return all(value is None or prompt_for(value) for value in meant)


def _is_anchored(request: str, calls: Sequence[Call], situation: Situation) -> bool:
    """A point is good from anywhere if it lies by a named place; a short move only if it leads to none."""
    reading = Reading(situation)
    names_a_place = any(map(reading.known_place, reading.joined(request).split()))
    for call in calls:
        waypoints = call.arguments.get("waypoints")
        goals = waypoints if isinstance(waypoints, list) else [call.arguments.get("target")]
        if any(isinstance(goal, list) for goal in goals) and not names_a_place:
            return True
        if call.skill in ("drive_by", "turn_by") and names_a_place:
            return True
    return bool(_RELATIVE.search(request))
