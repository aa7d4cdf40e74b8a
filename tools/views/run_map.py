"""The map of a run: the site, what has happened so far, and one moment."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...core.furniture import map_from_arm
from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.topic import Topic
from ...core.nav.grid import UNKNOWN, Grid
from ...core.nav.shapes import rectangle
from ...core.space import apply
from ...core.table import COLOURS
from ...core.vision.canvas import (
    AMBER,
    BLUE,
    GREEN,
    GREY,
    MINT,
    ORANGE,
    PAPER,
    RED,
    TEAL,
    VIOLET,
    WALL,
    Canvas,
    Points,
)
from ...core.vision.map_view import MapView
from ..timeline import Event, Timeline, decode

MAX_TRAIL_POINTS = 40_000
MAX_PATHS = 200
MAX_MARKS = 200
WHOLE_MAP_M = 30.0  # a map up to this size is never cropped
MIN_WIDTH_PX = 760
STALE_S = 1.0
TABLE = (205, 222, 234)
EVENT_COLOURS = {"stop": AMBER, "lost": ORANGE, "restart": GREY} | dict.fromkeys(
    ("latch", "failure", "contact", "death"), RED
)


class Trail(NamedTuple):
    times_s: np.ndarray
    points_m: np.ndarray
    sure: np.ndarray  # whether the pose was tracked


class RunMap:
    """Call `draw` with rising times, since the trails are only added to."""

    def __init__(self, timeline: Timeline, max_size_px: tuple[int, int]) -> None:
        self._timeline, self._site = timeline, timeline.site_at(timeline.end_s)
        self.truth, self.estimate = _trail(timeline, topics.SIM_STATE), _trail(timeline, topics.POSE)
        self.driven_m = np.vstack((self.truth.points_m, self.estimate.points_m[self.estimate.sure]))
        self.view = MapView(self._site.grid, *self._extent(), max_size_px, MIN_WIDTH_PX)
        self.width_px = self.view.width_px
        self._begin_anew(timeline.end_s)
        self._marks = self._place_marks()

    def draw(self, time_s: float, all_paths: bool) -> np.ndarray:
        timeline, view = self._timeline, self.view
        if timeline.at(topics.MAP.name, time_s) is not self._drawn_map:
            self._begin_anew(time_s)
        self._extend_trails(time_s)
        canvas = self._past.copy()
        self._draw_names(canvas)
        plans = timeline.between(topics.PATH.name, -math.inf, time_s)[-2 * MAX_PATHS if all_paths else -1 :]
        for stored in plans:
            if (path := decode(topics.PATH, stored)) and len(path.points_m):
                points = view.pixels(path.points_m)
                canvas.dots(_spaced(points, 6.0), VIOLET, 1.3)
                canvas.disc(points[-1], 6, VIOLET)
                canvas.disc(points[-1], 3.5, PAPER)
        if len(self.driven_m):
            canvas.disc(view.pixels(self.driven_m[0]), 5, GREEN)
        truth, estimate = (
            timeline.latest(time_s, topics.SIM_STATE, STALE_S),
            timeline.latest(time_s, topics.POSE),
        )
        for x_m, y_m, radius_m in truth.obstacles if truth else ():
            canvas.disc(view.pixels((x_m, y_m)), max(radius_m * view.px_per_m, 2), GREY)
        scan = timeline.latest(time_s, topics.LIDAR, STALE_S)
        if scan and estimate and estimate.state == "tracking":
            then = timeline.latest(min(scan.stamp_s + 0.02, time_s), topics.POSE) or estimate
            canvas.dots(view.pixels(then.pose.apply(scan.points())), RED, 1.5)
        if truth:
            canvas.line(self._body(truth.pose), GREEN, 1.5, closed=True)
        if estimate:
            self._draw_robot(canvas, estimate.pose, tracking=estimate.state == "tracking")
        self._draw_items(canvas, time_s)
        for number, event, at, pin in self._marks:
            if event.time_s <= time_s:
                draw_mark(canvas, at, number, event, pin)
        view.draw_scale(canvas)
        return canvas.finish()

    def _begin_anew(self, time_s: float) -> None:
        """With the map of that time, and no trails."""
        self._drawn_map, self._site = (
            self._timeline.at(topics.MAP.name, time_s),
            self._timeline.site_at(time_s),
        )
        self._past, self._drawn_s = self.view.backdrop(self._site.grid), -math.inf
        self._draw_zones(self._past)

    def _extent(self) -> tuple[np.ndarray, float]:
        """The points to show and the margin: a small map whole, and of a large one the run's surroundings."""
        grid = self._site.grid
        corners_m, run_m = (grid.grid_from_map.apply(each) for each in (_known_corners(grid), self.driven_m))
        if len(run_m) and np.ptp(corners_m, axis=0).max() > WHOLE_MAP_M:
            reach_m = max(5.0, 0.15 * np.ptp(run_m, axis=0).max())
            corners_m = np.clip((run_m.min(axis=0) - reach_m, run_m.max(axis=0) + reach_m), *corners_m)
        return grid.map_from_grid.apply(corners_m), max(0.4, 0.02 * math.dist(*corners_m))

    def _place_marks(self) -> list[tuple[int, Event, np.ndarray, np.ndarray]]:
        """Each event's number, the nearest free spot for its label, and where it happened."""
        turns = 1.1 + np.arange(8) * math.tau / 8
        offsets = np.vstack(
            [radius * np.column_stack((np.cos(turns), -np.sin(turns))) for radius in (30, 52)]
        )
        marks, taken = [], [np.full(2, np.inf)]
        for number, event in list(enumerate(self._timeline.events, 1))[-MAX_MARKS:]:
            if self._timeline.hole_at(event.time_s):
                continue
            if robot := self._timeline.latest(event.time_s, topics.SIM_STATE) or self._timeline.latest(
                event.time_s, topics.POSE
            ):
                pin = self.view.pixels(robot.pose[:2])
                room_px = np.linalg.norm((pin + offsets)[:, None] - taken, axis=2).min(axis=1)
                taken.append(pin + offsets[np.minimum(room_px, 20).argmax()])
                marks.append((number, event, taken[-1], pin))
        return marks

    def _draw_zones(self, canvas: Canvas) -> None:
        view, landmarks = self.view, self._site.landmarks
        for zones, colour in ((landmarks.speed_zones, AMBER), (landmarks.keep_out, RED)):
            for zone in zones:
                canvas.fill(view.pixels(zone.outline), colour, 0.13)
                canvas.line(view.pixels(zone.outline), colour, closed=True)
        for name, table in landmarks.tables.items():
            canvas.fill(view.pixels(rectangle(table.pose, *table.size_m)), TABLE)
            canvas.text(name, view.pixels(table.pose[:2]), WALL, 11, align=0.5)

    def _draw_items(self, canvas: Canvas, time_s: float) -> None:
        """Where the simulator has them. A ring marks where each began."""
        setup, stream = self._timeline.setup, self._timeline.between(topics.SIM_ARM.name, -math.inf, time_s)
        for stored, now in zip((*stream[:1], *stream[-1:]), (False, True), strict=False):
            if (truth := decode(topics.SIM_ARM, stored)) and truth.base_pose:
                foot = map_from_arm(truth.base_pose, setup.arm.spec.mount)
                for item, pose in zip(setup.world.scene.items, truth.item_poses, strict=False):
                    at, (red, green, blue) = (
                        self.view.pixels(apply(foot, np.array(pose[:3]))[:2]),
                        COLOURS[item.colour],
                    )
                    canvas.disc(at, 4.5, (blue, green, red))
                    if not now:
                        canvas.disc(at, 3, PAPER)

    def _draw_names(self, canvas: Canvas) -> None:
        view, landmarks = self.view, self._site.landmarks
        clear_px = 12 + self._timeline.setup.robot.body.turning_radius_m * view.px_per_m  # of a parked robot
        for name, room in landmarks.rooms.items():
            outline = view.pixels(room.outline)
            low, high = outline.min(axis=0), outline.max(axis=0)
            at = view.pixels(room.goal) if room.goal else (low + high) / 2
            if high[0] - low[0] > 30:
                canvas.text(
                    name, (at[0], at[1] + clear_px), GREY, 14, align=0.5, room_px=max(high[0] - low[0], 90)
                )
        for tag in landmarks.tags:
            centre = view.pixels(tag.pose[:2])
            facing = (view.pixels((tag.pose @ Pose2(1, 0))[:2]) - centre) / view.px_per_m
            side = 5 * np.array((-facing[1], facing[0]))
            canvas.fill((centre + side, centre + 8 * facing, centre - side), TEAL)
            canvas.text(str(tag.id), centre + 17 * facing, TEAL, 11, align=0.5)

    def _extend_trails(self, time_s: float) -> None:
        for trail, colour, width_px in ((self.truth, MINT, 7.0), (self.estimate, BLUE, 2.0)):
            first, end = np.searchsorted(trail.times_s, (self._drawn_s, time_s), side="right")
            # The estimate begins further back, where the truth's round end has just covered it.
            overlap = 1 if trail is self.truth else 40
            for points_m, sure in self._strokes(Trail(*(a[max(first - overlap, 0) : end] for a in trail))):
                self._past.line(self.view.pixels(points_m), colour if sure else ORANGE, width_px)
        self._drawn_s = time_s

    def _strokes(self, trail: Trail) -> Iterator[tuple[np.ndarray, bool]]:
        """The trail, broken at holes, at jumps that the robot can't drive, and where tracking changes."""
        reach_m = 0.3 + 2 * self._timeline.setup.robot.base.max_speed_mps * np.diff(trail.times_s)
        jumps = np.linalg.norm(np.diff(trail.points_m, axis=0), axis=1) > reach_m
        for hole in self._timeline.holes:
            jumps |= (
                (np.diff(trail.times_s) > STALE_S)
                & (trail.times_s[:-1] < hole.to_s)
                & (trail.times_s[1:] > hole.from_s)
            )
        breaks = np.flatnonzero(jumps | np.diff(trail.sure)) + 1
        for points_m, sure in zip(
            np.split(trail.points_m, breaks), np.split(trail.sure, breaks), strict=True
        ):
            if len(points_m) > 1:
                yield points_m, sure[0]

    def _body(self, pose: Pose2) -> np.ndarray:
        return self._on_robot(pose, self._timeline.setup.robot.body.corners_m)

    def _on_robot(self, pose: Pose2, points_m: Points) -> np.ndarray:
        """The robot is enlarged where it would be too small to find."""
        enlargement = max(1.0, 10 / (self._timeline.setup.robot.body.length_m * self.view.px_per_m))
        return self.view.pixels(pose.apply(enlargement * np.array(points_m)))

    def _draw_robot(self, canvas: Canvas, pose: Pose2, tracking: bool) -> None:
        body = self._timeline.setup.robot.body
        arrow_m = np.array(((0.35, 0), (-0.2, 0.28), (-0.2, -0.28))) * (body.length_m, body.width_m)
        canvas.fill(self._body(pose), BLUE if tracking else ORANGE)
        canvas.line(self._body(pose), WALL, closed=True)
        canvas.fill(self._on_robot(pose, np.add(arrow_m, (body.centre_ahead_m, 0))), PAPER)


def draw_mark(
    canvas: Canvas, at: np.ndarray, number: int, event: Event, pin: np.ndarray | None = None
) -> None:
    colour = EVENT_COLOURS[event.kind]
    if pin is not None:
        canvas.line((at, pin), colour, 1.5)
        canvas.disc(pin, 3, colour)
        canvas.disc(at, 10.5, PAPER)
    canvas.disc(at, 9, colour)
    canvas.text(str(number), at, PAPER, 12 if number < 100 else 8, align=0.5, bold=True)


def _trail(timeline: Timeline, topic: Topic[Any]) -> Trail:
    stream = timeline.between(topic.name, -math.inf, math.inf)
    rows = [
        (stored.time_s, *message.pose[:2], getattr(message, "state", "tracking") == "tracking")
        for stored in (*stream[:: len(stream) // MAX_TRAIL_POINTS + 1], *stream[-1:])
        if (message := decode(topic, stored))
    ]
    table = np.array(rows, float).reshape(-1, 4)
    return Trail(table[:, 0], table[:, 1:3], table[:, 3] > 0)


def _known_corners(grid: Grid) -> np.ndarray:
    """Two opposite corners of what is mapped."""
    known = grid.cells != UNKNOWN
    spans = [np.flatnonzero(known.any(axis=axis) | ~known.any())[[0, -1]] for axis in (1, 0)]
    return grid.centres(np.transpose(spans))


def _spaced(points: np.ndarray, gap: float) -> np.ndarray:
    """Points at even gaps along a line."""
    along = np.concatenate(([0], np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum()))
    stations = np.arange(0, along[-1], max(gap, along[-1] / 5000))
    return np.column_stack([np.interp(stations, along, axis) for axis in points.T])
