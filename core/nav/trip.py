"""One trip to a goal: its route, and when to change that for another."""

import math
from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2, Pose2
from .costmap import Costmap
from .footprint import STEP_M
from .planning import Planning, mend, name_at, plan
from .route import Route
from .router import Router
from .searches import Algorithm
from .sensed import SensedObstacles

RETRY_S = 0.5  # between searches for a way round, while there is none
REVIEW_S = 1.0  # between searches for a better route, while the costmap changes
ASTRAY_M = 0.7
SPOT_M, MAX_CHANGES, TURN_BACK_CHANGES = 2.0, 40, 10  # of route on one spot, and what turning back counts as
DEARER_M = 0.25  # a rise in the route's cost that calls for a search at once
# A route that keeps this near to the old one for this far goes the same way, and need only be better.
SAME_WAY_M, SAME_WAY_AHEAD_M, POLISH_M = 0.4, 4.0, 0.1
BETTER_SHARE, BETTER_M, BETTER_MOST_M = 0.08, 0.5, 5.0  # what any other must save
TURN_M_PER_RAD, TURN_S_PER_RAD = 0.3, 0.6  # the way that is lost by a turn: at rest, and by the speed
HALT_M, HALT_S = 0.5, 0.7  # how far before an obstacle that has no way round the robot halts, likewise
HELD_M = 1.4  # it sets off again only with more way than this


@dataclass
class Trip:
    goal: Point2 | Pose2
    router: Router
    sensed: SensedObstacles
    algorithm: Algorithm  # from a standstill; a moving robot has no time for any but A*
    rng: np.random.Generator
    route: Route | None = None
    leaving: bool = False  # the route only leads out of a keep-out zone
    blocked_at: int | None = None  # where on the route, if no way round is known
    shunned_m: np.ndarray = field(default_factory=lambda: np.empty((0, 2)))  # passages that were given up
    _searched_s: float = -math.inf
    _searched: tuple[Costmap, int] | None = None  # the costmap and its revision at the last search
    _checked: tuple[Costmap, int] | None = None
    _changes: Counter[tuple[int, int]] = field(default_factory=Counter)  # of route, by spot
    _spare_m: float = 0.0  # the route's cost beyond its length, at its lowest since the last search

    @property
    def final_yaw_rad(self) -> float | None:
        return self.goal[2] if len(self.goal) == 3 and not self.leaving else None

    def plan(self, pose: Pose2, now_s: float) -> Planning:
        """Find a route from a standstill. If obstacles close every way, it leads up to one of them.

        Raises GoalFailed if the map and its zones allow none.
        """
        router, old = self.router, None if self.leaving else self.route
        self._mark()
        self.leaving, self.blocked_at = router.must_leave(pose), None
        if self.leaving:
            self.route = yield from router.plan_way_out(pose, self.goal, self.rng)
        elif route := (yield from self._search(pose, self.algorithm)):
            self.route = route
        else:
            route = yield from router.plan_unobstructed(pose, self.goal, self.algorithm, self.rng)
            is_waiting = old and old.advance(pose) < ASTRAY_M and old.blocked_at(router.costmap) is not None
            self.route = old if old and is_waiting else route
            self.blocked_at = self.route.blocked_at(router.costmap)
        self._note_search(self.route, now_s)
        return self.route

    def review(self, pose: Pose2, speed_mps: float, now_s: float) -> Generator[None, None, Route | None]:
        """Check the route against the newest obstacles, and search if need be. Gives a new route, if any."""
        old, costmap = self.route, self.router.costmap
        if old is None or self.leaving:
            return None
        astray, waited_s = old.advance(pose) > ASTRAY_M, now_s - self._searched_s
        self._mark()
        state, was_blocked, urgent = (costmap, costmap.revision), self.blocked_at is not None, False
        if state != self._checked:
            self._checked, self.blocked_at = state, old.blocked_at(costmap)
            spare_m = old.cost_m(costmap) - old.left_m
            self._spare_m = min(self._spare_m, spare_m)
            urgent = not was_blocked and (self.blocked_at is not None or spare_m > self._spare_m + DEARER_M)
        due = (astray or state != self._searched) and waited_s >= (
            RETRY_S if was_blocked or astray else REVIEW_S
        )
        if not (urgent or due):
            return None
        new = yield from self._search(pose, "astar")
        if new and not astray and new.strays_from(old, SAME_WAY_AHEAD_M) > SAME_WAY_M:
            # Another way has to beat the old one at its best, not as the newest obstacles have left it.
            mended = yield from mend(costmap, pose, old)
            if mended and not self._is_better(new, mended, pose, speed_mps):
                new = mended
        if new and (astray or self.blocked_at is not None or self._is_better(new, old, pose, speed_mps)):
            self.route, self.blocked_at = new, None
            turns_back = new.turn_rad(pose) > old.turn_rad(pose) + math.pi / 2
            self._changes[int(pose.x_m // SPOT_M), int(pose.y_m // SPOT_M)] += (
                TURN_BACK_CHANGES if turns_back else 1
            )
        self._note_search(self.route or old, now_s)
        return None if self.route is old else self.route

    def dithers(self) -> bool:
        """Whether the route keeps changing on one spot, so that the controller would never give up."""
        if dithers := max(self._changes.values(), default=0) > MAX_CHANGES:
            self._changes.clear()
        return dithers

    def must_halt(self, speed_mps: float = math.inf) -> bool:
        """Whether the robot is at an obstacle that has no way round. With no speed: whether it stays."""
        if self.route is None or self.blocked_at is None:
            return False
        return (self.blocked_at - self.route.done) * STEP_M < min(HALT_M + HALT_S * abs(speed_mps), HELD_M)

    def obstacle(self) -> str:
        """What blocks the route, and where."""
        if self.route is None or self.blocked_at is None:
            return "nothing"
        at_m = self.route.poses[self.blocked_at, :2]
        points_m = np.vstack((self.sensed.points_m, self.shunned_m))
        distances_m = np.hypot(*(points_m - at_m).T)
        if not len(points_m) or distances_m.min() > self.router.costmap.roomy_m:
            return f"{name_at('a wall', at_m)} crosses the path"
        nearest = int(distances_m.argmin())
        if nearest >= len(points_m) - len(self.shunned_m):
            return f"{name_at('the passage', points_m[nearest])} could not be driven"
        on_goal = math.dist(points_m[nearest], self.goal[:2]) < self.router.costmap.turn_m + STEP_M
        return f"{name_at('an obstacle', points_m[nearest])} stands on the {'goal' if on_goal else 'path'}"

    def shun_passage(self) -> None:
        """Count the route just ahead as an obstacle, although none is seen there."""
        if route := self.route:
            ahead = route.done + math.ceil((self.router.costmap.turn_m + self.router.costmap.fit_m) / STEP_M)
            self.shunned_m = np.vstack((self.shunned_m, route.poses[ahead : ahead + 1, :2]))

    def forget_unseen(self, now_s: float) -> None:
        """What is out of sight may have moved on."""
        self.sensed.forget(now_s - 1.0)
        self.shunned_m = self.shunned_m[:0]

    def _mark(self) -> None:
        costmap = self.router.costmap
        if len(self.sensed.marks) or len(self.shunned_m) or len(costmap.marks):
            costmap.mark(costmap.to_cells(np.vstack((self.sensed.points_m, self.shunned_m))))

    def _search(self, pose: Pose2, algorithm: Algorithm) -> Generator[None, None, Route | None]:
        try:
            return (yield from plan(self.router.costmap, pose, self.goal, algorithm, self.rng))
        except GoalFailed:
            return None

    def _note_search(self, route: Route, now_s: float) -> None:
        costmap = self.router.costmap
        self._searched_s, self._spare_m = now_s, route.cost_m(costmap) - route.left_m
        self._searched = self._checked = (costmap, costmap.revision)

    def _is_better(self, new: Route, old: Route, pose: Pose2, speed_mps: float) -> bool:
        per_rad_m = TURN_M_PER_RAD + TURN_S_PER_RAD * abs(speed_mps)
        new_m, old_m = (
            one.cost_m(self.router.costmap) + per_rad_m * one.turn_rad(pose) for one in (new, old)
        )
        if new.strays_from(old, SAME_WAY_AHEAD_M) < SAME_WAY_M:
            return new_m < old_m - POLISH_M
        return new_m < old_m - min(BETTER_M + BETTER_SHARE * old_m, BETTER_MOST_M)
