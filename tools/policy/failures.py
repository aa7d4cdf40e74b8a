"""The kind of a failed lift or insertion, from the simulator's truth over the run."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.ndimage import binary_closing

from ...core.messages import topics
from ...core.messages.simulation import SimArm
from ...core.space import apply, inverse
from ..scenarios.trial import Outcome, Run
from .task import Task

Kind = Literal["approach", "slip", "early_release", "oscillation", "unfinished", "touched", "gate", "aborted"]
KINDS: dict[Kind, str] = {
    "approach": "never took hold",
    "slip": "the item slid from closed fingers",
    "early_release": "the fingers opened too soon",
    "oscillation": "went to and fro at contact",
    "unfinished": "held the item, but did not finish",
    "touched": "did the task, but touched something else",
    "gate": "stopped by the safety gate",
    "aborted": "the step broke off",
}

GRASP_S = 0.1  # a shorter squeeze is a brush
FLICKER = 2  # moments without a load, as when an item chatters in the fingers, which end no grasp
OPENING_S, OPENING_M = 0.3, 0.001  # a release: so soon after the grip ends, the setpoint is so much wider
SLID_M = 0.01  # in the fingers
CLEAR_M = 0.01  # of the table, of the port, or between the fingertips and the item
SWING_M, REVERSALS, WINDOW_S = 0.002, 6, 3.0


class Course(NamedTuple):
    """One row for each moment. Places are in the arm's frame."""

    at_s: np.ndarray
    held: np.ndarray
    tips_m: np.ndarray
    width_m: np.ndarray
    asked_width_m: np.ndarray
    in_hand_m: np.ndarray  # the item's middle, in the tool's frame
    carried: np.ndarray  # held, and clear of the table and the port
    at_contact: np.ndarray  # the fingertips at the item on the table, or the item at the port


class FailureWitness:
    """Testifies to a run's kind of failure, or to None."""

    def __init__(self, task: Task, run: Run) -> None:
        self._task, self._run = task, run
        self._moments: list[tuple[SimArm, bool]] = []
        run.runner.watch(topics.SIM_ARM, self._note_truth)

    def __call__(self, outcome: Outcome) -> Kind | None:
        if outcome.success:
            return None
        if not self._moments:
            return "aborted"
        cut_short = self._cut_short(outcome)
        if min(self._run.judge.progress().goals) >= 1:
            return cut_short or "touched"
        course = self._course(outcome.sim_time_s)
        if _oscillated(course):
            return "oscillation"
        if (grasp := _last_grasp(course)) is None:
            return cut_short or "approach"
        if not course.held[-1]:
            return "early_release" if _opened(course, grasp) else "slip"
        slid_m = math.dist(course.in_hand_m[grasp][-1], course.in_hand_m[grasp][0])
        return "slip" if slid_m > SLID_M else cut_short or "unfinished"

    def _cut_short(self, outcome: Outcome) -> Kind | None:
        failure = self._run.failure
        if any(stop["cause"] in failure for stop in outcome.stops):
            return "gate"
        return "aborted" if failure and "timed out after" not in failure else None

    def _note_truth(self, truth: SimArm) -> None:
        self._moments.append((truth, self._run.judge.held() == self._task.item))

    def _course(self, end_s: float) -> Course:
        setup, task = self._run.runner.setup, self._task
        truths, loaded = zip(*(each for each in self._moments if each[0].stamp_s <= end_s), strict=True)
        held = np.array(loaded) | binary_closing(loaded, np.ones(FLICKER + 1))
        items = {item.name: item for item in setup.world.scene.items}

        def middles_m(name: str) -> np.ndarray:
            return np.array([truth.item_poses[[*items].index(name)][:3] for truth in truths])

        tools = np.array([setup.arm.chain.fk(truth.q_rad) for truth in truths])
        item_m, size_m, tips_m = middles_m(task.item), items[task.item].size_m, tools[:, :3, 3]
        raised = item_m[:, 2] - item_m[0, 2] > CLEAR_M
        at_item = np.linalg.norm(tips_m - item_m, axis=1) < math.hypot(*size_m) / 2 + CLEAR_M
        at_port = np.zeros_like(raised)
        if task.target:
            apart_m, port_size_m = item_m - middles_m(task.target), items[task.target].size_m
            over = np.hypot(*apart_m[:, :2].T) < math.hypot(*port_size_m[:2]) / 2
            at_port = over & (apart_m[:, 2] < (size_m[2] + port_size_m[2]) / 2 + CLEAR_M)
        return Course(
            at_s=np.array([truth.stamp_s for truth in truths]),
            held=held,
            tips_m=tips_m,
            width_m=np.array([truth.width_m for truth in truths]),
            asked_width_m=np.array([truth.target_width_m or 0.0 for truth in truths]),
            in_hand_m=np.array(
                [apply(inverse(tool), at_m) for tool, at_m in zip(tools, item_m, strict=True)]
            ),
            carried=held & raised & ~at_port,
            at_contact=at_item & (~raised | at_port),
        )


def _last_grasp(course: Course) -> slice | None:
    """From the moment at which it has lasted long enough to count, since closing fingers shift the item."""
    edges = np.flatnonzero(np.diff(course.held, prepend=False, append=False)).reshape(-1, 2)
    firm = (
        (int(np.searchsorted(course.at_s, course.at_s[first] + GRASP_S)), end) for first, end in edges[::-1]
    )
    return next((slice(first, end) for first, end in firm if first < end), None)


def _opened(course: Course, grasp: slice) -> bool:
    soon = slice(grasp.stop, np.searchsorted(course.at_s, course.at_s[grasp.stop] + OPENING_S))
    return bool(course.asked_width_m[soon].max() > np.median(course.width_m[grasp]) + OPENING_M)


def _oscillated(course: Course) -> bool:
    """Dithering that a later carry overcame is not why the run failed."""
    counted = course.at_contact & (course.at_s > course.at_s[course.carried].max(initial=-math.inf))
    for values_m in (*course.tips_m.T, course.width_m):
        turns_s = course.at_s[[index for index in reversals(values_m, SWING_M) if counted[index]]]
        if (turns_s[REVERSALS - 1 :] - turns_s[: 1 - REVERSALS] <= WINDOW_S).any():
            return True
    return False


def reversals(values: np.ndarray, swing: float) -> list[int]:
    """The indices of the peaks and troughs that lie more than `swing` from those on both sides."""
    turns, low, high, way = [], 0, 0, 0
    for index, value in enumerate(values):
        low, high = (index if value < values[low] else low), (index if value > values[high] else high)
        if way <= 0 and value - values[low] > swing:
            turns, way, high = turns + [low] * (way != 0), 1, index
        elif way >= 0 and values[high] - value > swing:
            turns, way, low = turns + [high] * (way != 0), -1, index
    return turns
