"""The filters that a way to pick, place or push must pass before anything moves."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2
from ..messages.arm import Step
from ..messages.perception import Thing
from ..space import pose_from
from .collision import Checker
from .grasps import bearing_from, leaning
from .model import ArmModel
from .planning import NoPlan, plan
from .reach import fit, inner_chain, solve

FILTERS = ("jaw width", "IK", "clearance", "gate", "path")
MAX_TWIST_RAD = 0.06  # between the hand as wanted and as a five-joint arm can hold it
EXTRA_TILTS_RAD = (0.0, 0.12, 0.25, 0.45)
MAX_SWING_RAD = 1.2  # of a joint on a short straight line; more is another posture


@dataclass(frozen=True)
class Situation:
    model: ArmModel
    q: np.ndarray
    width_m: float
    things: tuple[Thing, ...]
    rng: np.random.Generator
    table_m: tuple[Point2, ...] = ()  # its outline; none: it has no edge within reach

    def others(self, *excepted: Thing | None) -> list[Thing]:
        """What stands on the table."""
        ids = [thing.id for thing in excepted if thing]
        return [thing for thing in self.things if thing.state in ("seen", "hidden") and thing.id not in ids]


class Sieve:
    """It counts what each filter removes, so that a refusal can say."""

    def __init__(self, situation: Situation, near_m: Sequence[float]) -> None:
        self._situation, model = situation, situation.model
        self._removed: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        # The home posture, swung round to the work, keeps every job in the same posture of elbow and wrist.
        self._seed = np.array(model.spec.home_rad, float)
        turn_rad = bearing_from(model, near_m) - bearing_from(model, model.chain.fk(self._seed)[:3, 3])
        self._seed[0] += math.remainder(turn_rad, math.tau) * model.chain.jacobian(self._seed)[5, 0]
        self.easy_across = model.chain.fk(self._seed)[:3, 0]

    def remove(self, name: str, example: str = "") -> None:
        self._removed[name] += 1
        self._examples.setdefault(name, example)

    def refusal(self, what: str, ways: str) -> GoalFailed:
        counts = [
            f"{name} removed {self._removed[name]}" + (f" ({text})" if (text := self._examples[name]) else "")
            for name in FILTERS
            if self._removed[name]
        ]
        cause = (
            f"of {self._removed.total()} {ways}, {', '.join(counts)}" if counts else f"there are no {ways}"
        )
        return GoalFailed(f"can't {what}: {cause}")

    def reach(self, pose: np.ndarray, beside: np.ndarray | None = None) -> np.ndarray | None:
        """Joint values for the whole pose; with `beside`, only such as are in that posture."""
        model = self._situation.model
        q = _solve(model, pose, self._seed if beside is None else beside)
        if q is None or (model.chain.fk(q) * pose)[:3, :3].sum(axis=0).min() < math.cos(MAX_TWIST_RAD):
            return None
        return None if beside is not None and np.abs(q - beside).max() > MAX_SWING_RAD else q

    def clear_of(
        self, pose: np.ndarray, q: np.ndarray, way: np.ndarray, distances_m: Sequence[float]
    ) -> np.ndarray | None:
        """The pose moved along `way` by the first distance within reach. If need be it tilts on the way."""
        bearing_rad = bearing_from(self._situation.model, pose[:3, 3])
        for tilt_rad in EXTRA_TILTS_RAD:
            tilted = pose.copy()
            if tilt_rad:
                turn = pose_from(rpy_rad=(0, -tilt_rad, bearing_rad)) @ pose_from(
                    rpy_rad=(0, 0, -bearing_rad)
                )
                tilted[:3, :3] = turn[:3, :3] @ pose[:3, :3]
            for distance_m in distances_m:
                if (found := self.reach(shifted(tilted, distance_m * way), q)) is not None:
                    return found
        return None

    def passes(self, steps: Sequence[Step]) -> bool:
        """Whether the mover would take these steps. Each ends at joint values or moves only the fingers."""
        now = self._situation
        try:
            plan(now.model, now.q, now.width_m, steps, now.things, now.rng)
        except NoPlan as failure:
            self.remove(*(self._blame(steps) or ("path", str(failure))))
            return False
        return True

    def _blame(self, steps: Sequence[Step]) -> tuple[str, str] | None:
        now = self._situation
        for name, things in (("gate", []), ("clearance", now.others())):
            width_m = now.width_m
            for step in steps:
                width_m = width_m if step.width_m is None else step.width_m
                blocks = [thing.block for thing in things if thing.id not in step.ignore]
                checker = Checker(now.model, blocks, width_m, step.held, step.contact)
                if step.q_rad and (breach := checker.breach(np.array(step.q_rad))):
                    return name, breach.text
        return None


def shifted(pose: np.ndarray, by_m: np.ndarray) -> np.ndarray:
    moved = pose.copy()
    moved[:3, 3] += by_m
    return moved


def _solve(model: ArmModel, pose: np.ndarray, seed: np.ndarray) -> np.ndarray | None:
    """The roll comes last, since IK that has to turn the hand far is apt to land in another posture."""
    chain, (across, _, approach, xyz_m) = inner_chain(model), pose[:3].T
    # Five joints tilt the hand only in the arm's plane, so they get as near to a tilted pose as they can.
    if loose := len(seed) == 5 and approach[2] > -0.9999:
        approach = np.array(leaning(bearing_from(model, xyz_m), math.acos(max(-1.0, -approach[2])), 0)[0])
    if (q := solve(model, xyz_m, approach, seed=seed)) is None:
        return None
    x, sense = chain.fk(q)[:3, 0], chain.jacobian(q)[3:, -1] @ approach
    q[-1] = math.remainder(q[-1] - sense * math.atan2(x @ pose[:3, 1], x @ across), math.tau)
    if not chain.lower[-1] <= q[-1] <= chain.upper[-1]:
        return None
    if not loose:
        return solve(model, xyz_m, approach, across, q)
    fitted = fit(model, q[None], pose[None])
    return (
        fitted[0]
        if fitted is not None and ((chain.lower <= fitted) & (fitted <= chain.upper)).all()
        else None
    )
