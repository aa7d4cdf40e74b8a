"""Where to drive next to see more: frontiers, the edges of the floor at which the body could go on."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import cv2
import numpy as np

from ..geometry import Point2, Pose2
from ..kernels.distance import cells_to_nearest
from ..kernels.wavefront import cells_from
from ..messages.mapping import MAX_UNREACHED, Unreached
from ..robot import Robot
from ..world import KeepOut
from .grid import FREE, OCCUPIED, UNKNOWN, Grid
from .shapes import fill

T = TypeVar("T")
Slices = Generator[None, None, T]  # long work, which yields wherever a node may do something else

SPARE_M = 0.03  # beyond the gate's latch distance, on each side of the body
SPECK_M = 0.25  # unknown ground narrower than this lies between rays, and is taken for floor
SPECK_COST_M, TURN_COST_M = 5.0, 2.0  # what a speck, and a frontier right behind, count as extra way
STAND_OFF_M = 0.3  # between the turning circle and the frontier
PATCH_M = 0.6  # round a target: what must be seen, or is given up with it
FIRST_WINDOW_M = 12.0  # the search looks this far, and further only if it must
MIN_LENGTH_M = 0.3  # of a frontier that is worth reporting

_BLOCK = np.ones((3, 3), np.uint8)


class Target(NamedTuple):
    goal: Point2 | Pose2  # where to stand, facing the frontier if there is room to turn
    unknown_m: np.ndarray  # the patch of the frontier that it is meant to see


class _GivenUp(NamedTuple):
    points_m: np.ndarray
    reason: str
    final: bool


@dataclass(frozen=True)
class _Survey:
    grid: Grid
    room_m: np.ndarray  # to the nearest wall or zone
    wide: np.ndarray  # unknown ground that is more than a speck
    floor: np.ndarray  # where the body fits
    edge: np.ndarray  # floor beside unknown ground on which the body would fit too


class Frontiers:
    """One exploration. It remembers only what was given up, so it follows a map that loop closures move."""

    def __init__(
        self, robot: Robot, zones: tuple[KeepOut, ...], centre: Pose2, within_m: float | None
    ) -> None:
        self._zones, self._centre, self._within_m = zones, centre, within_m or math.inf
        self._fit_m = robot.body.half_span_m + robot.safety.latch_m + SPARE_M
        self._turn_m = robot.body.turning_radius_m + robot.safety.stop_m
        self._given_up: list[_GivenUp] = []

    def choose(self, grid: Grid, pose: Pose2) -> Slices[Target | None]:
        """The frontier that is cheapest to reach. Nearest first finishes a room before it is left."""
        reach_m = FIRST_WINDOW_M
        while True:
            window, whole = _window(grid, pose, reach_m)
            survey = yield from self._survey(window, self._zones)
            way_m = yield from _way_m(survey, pose)
            cells = np.argwhere(survey.edge & (way_m < math.inf) & (self._given_up_at(window) < 0))
            cells = cells[self._is_within(window.centres(cells))]
            if len(cells):
                ahead_m = pose.inverse().apply(window.centres(cells))
                beside_wide = cv2.dilate(survey.wide.view(np.uint8), _BLOCK)[tuple(cells.T)] > 0
                costs_m = way_m[tuple(cells.T)] + np.where(beside_wide, 0, SPECK_COST_M)
                costs_m += TURN_COST_M / math.pi * np.abs(np.arctan2(ahead_m[:, 1], ahead_m[:, 0]))
                if whole or costs_m.min() < reach_m - self._turn_m:
                    best = tuple(cells[costs_m.argmin()])
                    return (yield from self._target(survey, best))
            if whole:
                return None
            reach_m *= 3

    def is_seen(self, grid: Grid, target: Target) -> bool:
        """Whether most of the target's patch is known now, or turned out to lie too near a wall."""
        window = _window(grid, target.unknown_m[0], 2 * PATCH_M + 2 * self._fit_m)[0]
        still_open = (window.cells == UNKNOWN) & (_room_m(window, ()) >= self._fit_m)
        return still_open[tuple(_cells_of(window, target.unknown_m).T)].sum() < 0.5 * len(target.unknown_m)

    def give_up(self, target: Target, reason: str, *, final: bool) -> None:
        self._given_up.append(_GivenUp(target.unknown_m, reason, final))

    def try_again(self) -> bool:
        """Take back what was not given up for good, since people move on. False: there is none."""
        before, self._given_up = len(self._given_up), [one for one in self._given_up if one.final]
        return len(self._given_up) < before

    def unreached(self, grid: Grid, pose: Pose2) -> Slices[tuple[Unreached, ...]]:
        """The longest frontiers that are left, each with the reason."""
        grid = _window(grid, pose, math.inf)[0]
        survey = yield from self._survey(grid, ())
        zoned = yield from self._survey(grid, self._zones)
        zoned_way = (yield from _way_m(zoned, pose)) < math.inf
        fenced = (
            (yield from _fenced(survey, zoned, zoned_way, pose)) if self._zones else np.zeros_like(zoned_way)
        )
        edge = survey.edge & (cv2.dilate(survey.wide.view(np.uint8), _BLOCK) > 0)
        labels = cv2.connectedComponents(cv2.dilate(edge.view(np.uint8), _BLOCK, iterations=3))[1][edge]
        cells, sizes, given_up = np.argwhere(edge), np.bincount(labels), self._given_up_at(grid)
        found = []
        for label in np.argsort(-sizes, kind="stable")[:MAX_UNREACHED].tolist():
            if (length_m := float(sizes[label] * grid.resolution_m)) < MIN_LENGTH_M:
                break
            own = cells[labels == label]
            at, points_m = tuple(own.T), grid.centres(own)
            if (index := given_up[at].max()) >= 0:
                reason = self._given_up[index].reason
            elif (self._is_within(points_m) & zoned_way[at]).any():
                reason = "there was no time left"
            elif zoned_way[at].any() or not self._is_within(points_m).any():
                reason = f"it lies more than {self._within_m:g} m from where exploring began"
            elif fenced[at].any():
                reason = "it lies in or behind a keep-out zone"
            else:
                reason = "every known way there is too narrow for the body"
            x_m, y_m = points_m[len(own) // 2].round(2).tolist()
            found.append(Unreached(at_m=(x_m, y_m), length_m=round(length_m, 2), reason=reason))
        return tuple(found)

    def _survey(self, grid: Grid, zones: tuple[KeepOut, ...]) -> Slices[_Survey]:
        room_m, unknown = _room_m(grid, zones), grid.cells == UNKNOWN
        yield
        side = 2 * round(SPECK_M / grid.resolution_m / 2) + 1
        wide = cv2.morphologyEx(unknown.view(np.uint8), cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > 0
        fits = room_m >= self._fit_m
        beside = cv2.dilate((unknown & fits).view(np.uint8), _BLOCK) > 0
        survey = _Survey(grid, room_m, wide, fits & ~wide, fits & beside & (grid.cells == FREE))
        yield
        return survey

    def _target(self, survey: _Survey, cell: tuple[int, int]) -> Slices[Target]:
        """The robot stands a little short of the frontier, where it has room to turn if there is any."""
        grid, stand_off_m = survey.grid, self._turn_m + STAND_OFF_M
        reach = math.ceil(3 * stand_off_m / grid.resolution_m)
        low = np.maximum(np.subtract(cell, reach), 0)
        near = np.s_[low[0] : cell[0] + reach + 1, low[1] : cell[1] + reach + 1]
        back_m = (yield from cells_from(survey.floor[near], tuple(cell - low))) * grid.resolution_m
        room_m = np.minimum(survey.room_m[near], cells_to_nearest(survey.wide[near]) * grid.resolution_m)
        faults_m = np.abs(back_m - stand_off_m) + 5 * np.maximum(self._turn_m - room_m, 0)
        stand = np.unravel_index(np.where(grid.cells[near] == FREE, faults_m, np.inf).argmin(), room_m.shape)
        (x_m, y_m), edge_m = grid.centres(low + stand).round(3).tolist(), grid.centres(np.array(cell))

        unknown = (grid.cells[near] == UNKNOWN) & (survey.room_m[near] >= self._fit_m)
        unknown &= cv2.dilate((survey.edge[near] & (back_m <= PATCH_M)).view(np.uint8), _BLOCK) > 0
        unknown_m = grid.centres(np.argwhere(unknown) + low)
        facing = Pose2(x_m, y_m, math.atan2(edge_m[1] - y_m, edge_m[0] - x_m))
        return Target(facing if room_m[stand] >= self._turn_m else (x_m, y_m), unknown_m)

    def _given_up_at(self, grid: Grid) -> np.ndarray:
        """For each cell, the index of the newest target near it that was given up, or -1."""
        indices = np.zeros(grid.cells.shape, np.uint16)
        for index, one in enumerate(self._given_up):
            indices[tuple(_cells_of(grid, one.points_m).T)] = index + 1
        side = 2 * math.ceil(PATCH_M / 2 / grid.resolution_m) + 1
        return cv2.dilate(indices, np.ones((side, side), np.uint8)).astype(np.int32) - 1

    def _is_within(self, points_m: np.ndarray) -> np.ndarray:
        return np.hypot(*(points_m - self._centre[:2]).T) <= self._within_m


def _window(grid: Grid, middle: Pose2 | np.ndarray, reach_m: float) -> tuple[Grid, bool]:
    """A part of the map with unknown ground beyond the map's edge, and whether it holds the whole map."""
    rim, shape = math.ceil(2 * SPECK_M / grid.resolution_m), np.array(grid.cells.shape)
    at, reach = grid.in_cells(np.array(middle[:2]))[::-1], reach_m / grid.resolution_m
    low = np.clip(at - reach, 0, shape - 1).astype(int)
    high = np.clip(np.ceil(at + reach), low + 1, shape).astype(int)
    before, after = rim * (low == 0), rim * (high == shape)
    part = grid.cells[low[0] : high[0], low[1] : high[1]]
    cells = np.pad(part, np.column_stack((before, after)), constant_values=UNKNOWN)
    corner = Pose2(*((low - before)[::-1] * grid.resolution_m).tolist())
    return Grid(cells, grid.resolution_m, grid.map_from_grid @ corner), part.size == grid.cells.size


def _room_m(grid: Grid, zones: tuple[KeepOut, ...]) -> np.ndarray:
    solid = (grid.cells == OCCUPIED).view(np.uint8)
    for zone in zones:
        outline = grid.in_cells(np.array(zone.outline))
        fill(solid, outline, 1)
        cv2.polylines(solid, [np.floor(outline).clip(-1e9, 1e9).astype(np.int32)], True, (1,))  # a thin one
    if not solid.any():
        return np.full(solid.shape, np.inf, np.float32)
    return (cells_to_nearest(solid) - np.float32(0.5)) * np.float32(grid.resolution_m)


def _way_m(survey: _Survey, pose: Pose2) -> Slices[np.ndarray]:
    """The length of the way to each cell, from the floor that is nearest to the robot."""
    grid, start = survey.grid, survey.grid.cell_at(pose.x_m, pose.y_m)
    if not survey.floor.any():
        return np.full(grid.cells.shape, np.inf, np.float32)
    if start is None or not survey.floor[start]:
        rim = np.argwhere(
            survey.floor & (cv2.erode(np.pad(survey.floor, 1).view(np.uint8), _BLOCK)[1:-1, 1:-1] == 0)
        )
        start = tuple(rim[np.square(grid.centres(rim) - pose[:2]).sum(axis=1).argmin()])
    return (yield from cells_from(survey.floor, start)) * np.float32(grid.resolution_m)


def _fenced(survey: _Survey, zoned: _Survey, zoned_way: np.ndarray, pose: Pose2) -> Slices[np.ndarray]:
    """What the zones cut off. Beyond one, only slivers and islands of floor may be known.

    So any width counts as a way, and an island goes with the floor that is nearest to it.
    """
    fenced = ((yield from _way_m(survey, pose)) < math.inf) & ~zoned_way
    joined = _joined(survey.room_m > 0, survey, zoned_way)
    yield
    fenced |= joined & ~_joined(zoned.room_m > 0, survey, zoned_way)
    yield
    to_fenced = cells_to_nearest(fenced)
    yield
    return to_fenced < cells_to_nearest(joined & ~fenced)


def _joined(clear: np.ndarray, survey: _Survey, seeds: np.ndarray) -> np.ndarray:
    """The clear cells of seen floor that connect to the seeds."""
    count, regions = cv2.connectedComponents((clear & ~survey.wide).view(np.uint8), connectivity=4)
    return (np.bincount(regions[seeds], minlength=count) > 0).take(np.asarray(regions, np.int32))


def _cells_of(grid: Grid, points_m: np.ndarray) -> np.ndarray:
    """The rows and columns of those points that lie on the grid."""
    cells = np.floor(grid.in_cells(points_m)[:, ::-1]).astype(int)
    return cells[((cells >= 0) & (cells < grid.cells.shape)).all(axis=1)]
