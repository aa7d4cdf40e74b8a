"""What to try next when a trip is stuck, and when to give up."""

import math
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np

from ..errors import GoalFailed
from ..geometry import Pose2
from ..messages.navigation import BLOCKED
from .planning import name_at

Cause = Literal["obstacle", "stuck", "sealed"]
Action = Literal["wait", "back up", "turn", "forget", "shun"]

NEARER_M = 1.0  # so much less way to go than at any earlier halt is progress
ELSEWHERE_M = 3.0  # and so is a halt this far from all the others
PEOPLE_NEAR_M, PEOPLE_RECENT_S = 2.5, 3.0


class Recovery(NamedTuple):
    action: Action
    doing: str  # for the progress report
    wait_s: float = 0.0


def _waiting(wait_s: float) -> Recovery:
    return Recovery("wait", "waiting for the way to clear", wait_s)


_BACK_UP = Recovery("back up", "backing up")
_TURN = Recovery("turn", "turning to look round")
_FORGET = Recovery("forget", "trying the ways that were blocked earlier", 0.1)
_SHUN = Recovery("shun", "giving this passage up")
_FOR_PEOPLE = Recovery("wait", "waiting for people to pass", 1.0)

LADDERS: dict[Cause, tuple[Recovery, ...]] = {
    # Something closes every way. It may move on, the more readily if the robot makes room.
    "obstacle": (_waiting(2), _waiting(4), _FORGET, _BACK_UP._replace(wait_s=4), _TURN, _FORGET, _waiting(6)),
    # The controller can't drive a route that looks open.
    "stuck": (_waiting(0.3), _BACK_UP, _SHUN, _TURN),
    # A growing map has closed the way. It shows someone who stands still as a wall, until they move on.
    "sealed": (_waiting(1.5), _waiting(1.5), _waiting(3), _waiting(4)),
}


@dataclass
class Recoveries:
    """The budget of one goal. Progress renews it."""

    limit: int
    patience_s: float  # of waiting for people, which does not count against the limit
    tried: list[Cause] = field(default_factory=list)
    halts: list[Pose2] = field(default_factory=list)
    least_left_m: float = math.inf
    held_since_s: float = math.inf
    people_s: float = -math.inf

    def notice(self, pose: Pose2, walkers: np.ndarray, now_s: float) -> None:
        if len(walkers) and np.hypot(*(walkers[:, :2] - pose[:2]).T).min() < PEOPLE_NEAR_M:
            self.people_s = now_s

    def gave_way(self, now_s: float) -> None:
        """What was in the way has moved, so it is waited for like a person."""
        self.people_s = now_s

    def next(self, cause: Cause, what: str, pose: Pose2, left_m: float, now_s: float) -> Recovery:
        """Raises GoalFailed, with `what` is in the way, when the recoveries are used up."""
        is_new = all(pose.distance_to(halt) > ELSEWHERE_M for halt in self.halts)
        if is_new or left_m < self.least_left_m - NEARER_M:
            self.halts.append(pose)
            self.tried, self.held_since_s, self.least_left_m = [], now_s, min(left_m, self.least_left_m)
        if now_s - self.people_s < PEOPLE_RECENT_S and now_s - self.held_since_s < self.patience_s:
            return _FOR_PEOPLE
        ladder, rung = LADDERS[cause], self.tried.count(cause)
        if len(self.tried) >= self.limit:
            if cause == "sealed":
                raise GoalFailed(what)
            robot = name_at("the robot", pose)
            raise GoalFailed(f"{BLOCKED}: {what}; {robot} found no way round in {self.limit} recoveries")
        self.tried.append(cause)
        return ladder[rung % len(ladder)]
