"""One robot's costmap of a site, and routes over it that name a keep-out zone when that is in the way."""

from collections.abc import Generator
from dataclasses import replace

import cv2
import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2, Pose2
from ..robot import Robot
from ..world import Site
from .costmap import Costmap
from .grid import OCCUPIED, Grid
from .keep_out import plan_way_out
from .layers import MAX_BEYOND_M, MAX_OFF_MAP_M, canvas_for, costmap_for, covered_cells, margin_m, surcharges
from .planning import Planning, check_goal, name_at, plan
from .searches import Algorithm
from .zones import Area, Fence


def fenced_costmap(site: Site, robot: Robot) -> Costmap:
    """The shared costmap of a given map, with its zones."""
    zones = site.landmarks.keep_out, site.landmarks.speed_zones
    return costmap_for(site.grid, robot.body, margin_m(robot.safety), *zones, robot.base.max_speed_mps)


def unfenced_costmap(site: Site, robot: Robot) -> Costmap:
    """Likewise, without keep-out zones."""
    return fenced_costmap(replace(site, landmarks=site.landmarks.model_copy(update={"keep_out": ()})), robot)


class Router:
    """For a given map."""

    def __init__(self, site: Site, robot: Robot) -> None:
        self.site, self.robot, self.zones = site, robot, site.landmarks.keep_out
        self.costmap = fenced_costmap(site, robot).copy()

    def unfenced(self) -> Generator[None, None, Costmap]:
        """A costmap with no keep-out zones."""
        yield
        return unfenced_costmap(self.site, self.robot).copy()

    def check_zones(self, goal: Point2 | Pose2) -> None:
        if any(Area(zone.outline).distances_m(np.array([goal[:2]]))[0] == 0 for zone in self.zones):
            raise GoalFailed(f"{name_at('the goal', goal)} lies in a keep-out zone")

    def check_goal(self, goal: Point2 | Pose2) -> Generator[None, None, None]:
        """Call it with no obstacles marked."""
        self.check_zones(goal)
        try:
            check_goal(self.costmap, goal)
        except GoalFailed:
            if not self.zones:
                raise
            check_goal((yield from self.unfenced()), goal)
            raise GoalFailed(
                f"{name_at('the goal', goal)} is too close to a keep-out zone for the body"
            ) from None

    def must_leave(self, pose: Pose2) -> bool:
        return bool(Fence.round(self.zones, self.robot, pose).leaving)

    def plan_way_out(self, start: Pose2, goal: Point2 | Pose2, rng: np.random.Generator) -> Planning:
        fence, unfenced = Fence.round(self.zones, self.robot, start), (yield from self.unfenced())
        return (yield from plan_way_out(self.costmap, unfenced, fence, goal, rng))

    def plan_unobstructed(
        self, start: Pose2, goal: Point2 | Pose2, algorithm: Algorithm, rng: np.random.Generator
    ) -> Planning:
        """The route that there would be without sensed obstacles, or the lasting reason why there is none."""
        marks = self.costmap.marks
        self.costmap.mark(marks[:0])
        try:
            yield from self.check_goal(goal)
            return (yield from self._blaming_zones(start, goal, algorithm, rng))
        finally:
            self.costmap.mark(marks)

    def _blaming_zones(
        self, start: Pose2, goal: Point2 | Pose2, algorithm: Algorithm, rng: np.random.Generator
    ) -> Planning:
        try:
            return (yield from plan(self.costmap, start, goal, algorithm, rng))
        except GoalFailed as failure:
            if not self.zones or str(failure).startswith("RRT*"):
                raise
        unfenced = yield from self.unfenced()
        yield from plan(unfenced, start, goal, "astar", rng)  # raises if the map is the cause
        raise GoalFailed(
            f"{name_at('the goal', goal)} is unreachable: a keep-out zone closes every way there"
        )


class GrowingRouter(Router):
    """For a map that is being made."""

    def __init__(self, site: Site, robot: Robot) -> None:
        self.site, self.robot, self.zones = site, robot, site.landmarks.keep_out
        self.known: Grid | None = None
        self.canvas = Site.unmapped().grid
        self._lay_out()

    def unfenced(self) -> Generator[None, None, Costmap]:
        costmap = Costmap(self.canvas, self.robot.body, margin_m(self.robot.safety), growing=True)
        yield from costmap.refresh()
        return costmap

    def cover(self, known: Grid, pose: Pose2, goal: Point2 | Pose2) -> None:
        """Take the newest map, with room for the robot and its goal. Then refresh the costmap.

        A canvas costs 15 bytes a cell, so a few bytes of a stray map or pose must not set its size.
        """
        if known.resolution_m != (own_m := self.site.grid.resolution_m):
            raise GoalFailed(
                f"the newest map has cells of {known.resolution_m:g} m, but this robot maps in {own_m:g} m"
            )
        ends_m = np.array((pose[:2], goal[:2]))
        if known is self.known and all(self._is_well_inside(point) for point in self.canvas.in_cells(ends_m)):
            return
        ends = known.in_cells(ends_m)
        beyond_m = np.hypot(*(ends - ends.clip(0, known.cells.shape[::-1])).T) * known.resolution_m
        if beyond_m[0] > MAX_OFF_MAP_M and known is not self.site.grid:  # with no mapper, it never grows
            raise _too_far(name_at("the robot", pose), beyond_m[0], MAX_OFF_MAP_M)
        if beyond_m[1] > MAX_BEYOND_M < pose.distance_to(goal[:2]):
            raise _too_far(name_at("the goal", goal), beyond_m[1], MAX_BEYOND_M)
        old, self.canvas = self.canvas, canvas_for(known, ends_m, self.zones, self.canvas)
        self.known = known
        if self.canvas.map_from_grid is old.map_from_grid:
            self.costmap.revise(self._fenced_cells())
        else:
            self._lay_out()

    def _is_well_inside(self, point: np.ndarray) -> bool:
        inset = 2 * self.costmap.roomy_m / self.canvas.resolution_m
        return (
            inset < point[0] < self.canvas.cells.shape[1] - inset
            and inset < point[1] < len(self.canvas.cells) - inset
        )

    def _lay_out(self) -> None:
        canvas, robot = self.canvas, self.robot
        covered = covered_cells(canvas, (Area(zone.outline) for zone in self.zones))
        # A cell wider, since walls get the benefit of the doubt here, and no marks will correct these.
        self.solid = cv2.dilate(covered.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
        slow = surcharges(canvas, robot.body, self.site.landmarks.speed_zones, robot.base.max_speed_mps)
        grid = Grid(self._fenced_cells(), canvas.resolution_m, canvas.map_from_grid)
        self.costmap = Costmap(grid, robot.body, margin_m(robot.safety), slow, growing=True)

    def _fenced_cells(self) -> np.ndarray:
        return np.where(self.solid, np.int8(OCCUPIED), self.canvas.cells) if self.zones else self.canvas.cells


def _too_far(what: str, beyond_m: float, limit_m: float) -> GoalFailed:
    return GoalFailed(f"{what} lies {beyond_m:,.0f} m outside what is mapped, and the limit is {limit_m:g} m")
