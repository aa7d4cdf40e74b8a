"""From the steps of a motion to checked paths, before anything moves."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..errors import GoalFailed
from ..messages.arm import Held, Step
from ..messages.perception import Thing
from .collision import Checker
from .model import ArmModel
from .reach import fit, inner_chain, line, solve
from .rrt import connect
from .solids import MAX_RAD

BERTH_M = 0.012  # that a free path keeps from things, where its ends do: servos lag, and cameras err
LONGEST_S = 600.0
_OTHER_SEEDS = 4
_BACK_OUT_M, _BRUSH_M = (0.05, 0.03), 0.002

Widths = tuple[float, float]  # the narrowest and the widest that the fingers may be


class NoPlan(GoalFailed):
    """A step is out of reach, or breaks a rule."""


class Leg(NamedTuple):
    step: Step
    path: np.ndarray  # rows of q: the corners of a free path, or the close points of a straight one
    checker: Checker
    finger_travel_m: float


def plan(
    model: ArmModel,
    q: ArrayLike,
    width_m: float,
    steps: Sequence[Step],
    things: Sequence[Thing],
    rng: np.random.Generator,
) -> list[Leg]:
    """A leg for each step, which the gate will pass and which touches no thing. Raises NoPlan."""
    return list(legs_of(model, q, width_m, steps, things, rng))


def legs_of(
    model: ArmModel,
    q: ArrayLike,
    width_m: float,
    steps: Sequence[Step],
    things: Sequence[Thing],
    rng: np.random.Generator,
) -> Iterator[Leg]:
    """`plan`, a leg at a time. After a grip, the fingers may be anywhere in a range of widths."""
    start, widths_m, cruise_s = np.array(q, float), (width_m, width_m), 0.0
    for number, step in enumerate(steps, 1):
        if step.held and widths_m[0] != widths_m[1]:
            widths_m = (thick_m := min(_thickness_m(step.held), widths_m[1]), thick_m)
        ends_m = widths_m if step.width_m is None else (step.width_m, step.width_m)
        narrow_m, wide_m = min(widths_m[0], ends_m[0]), max(widths_m[1], ends_m[1])
        checker = checker_among(model, things, step, narrow_m, wide_m)
        try:
            if ends_m[1] > (most_m := model.spec.gripper.max_width_m) and step.width_m is not None:
                raise NoPlan(f"the gripper opens to {most_m:g} m, not {step.width_m:g} m")
            if wide_m > widths_m[1] + 1e-3:
                _check_fingers(model, things, step, start, widths_m, (widths_m[0], wide_m))
            if narrow_m < widths_m[0]:  # they may close on a thing, but not on a keep-out box
                _check_fingers(model, (), step, start, widths_m, (narrow_m, widths_m[1]))
            path = _path(model, checker, start, step, rng)
            if step.grip:
                _check_fingers(model, (), step, path[-1], ends_m, (0.0, ends_m[1]))
            cruise_s += (
                np.abs(np.diff(path, axis=0)).max(axis=1).sum() / step.speed / model.spec.max_speed_rps
            )
            if cruise_s > LONGEST_S:
                raise NoPlan(f"the motion would last over {LONGEST_S:g} s; split it, or go faster")
        except NoPlan as failure:
            raise NoPlan(f"step {number}: {failure}" if len(steps) > 1 else str(failure)) from None
        yield Leg(step, path, checker, 0.0 if step.width_m is None else wide_m - narrow_m)
        start, widths_m = path[-1], (0.0, ends_m[1]) if step.grip else ends_m


def checker_among(
    model: ArmModel, things: Sequence[Thing], step: Step, narrow_m: float, wide_m: float
) -> Checker:
    kept = [thing for thing in things if thing.state in ("seen", "hidden") and thing.id not in step.ignore]
    blocks, names = [thing.block for thing in kept], [f"the {thing.colour} {thing.label}" for thing in kept]
    return Checker(model, blocks, narrow_m, step.held, step.contact, to_width_m=wide_m, names=names)


def _check_fingers(
    model: ArmModel, things: Sequence[Thing], step: Step, q: np.ndarray, old_m: Widths, new_m: Widths
) -> None:
    before = checker_among(model, things, step, *old_m)
    if breach := checker_among(model, things, step, *new_m).breach_along(q, before):
        raise NoPlan(f"as the fingers move, {breach.text}")


def _thickness_m(held: Held) -> float:
    return float(np.abs(held.placement.matrix()[0, :3]) @ held.size_m)


def _path(
    model: ArmModel, checker: Checker, start: np.ndarray, step: Step, rng: np.random.Generator
) -> np.ndarray:
    if not (step.q_rad or step.home or step.xyz_m or step.approach or step.across):
        return start[None]
    problem = ""
    for goal in _goals(model, start, step, rng):
        if breach := checker.worsening(start, goal) if step.straight else checker.breach(goal):
            problem = problem or f"at the goal, {breach.text}"
        elif not step.straight:
            checker.keep_away(BERTH_M, (start, goal))
            if (path := connect(checker, start, goal, rng)) is not None:
                return path
            if (path := _backing_out(model, checker, start, goal, rng)) is not None:
                return path
            direct = checker.breach_along((start, goal))
            raise NoPlan(f"no free path was found; on the direct one, {direct and direct.text}")
        elif (path := line(model, start, goal)) is None:
            problem = problem or "the tool can't follow that line without a joint jumping"
        elif breach := checker.breach_along(path):
            problem = problem or f"on the line, {breach.text}"
        else:
            return path
    place = "({:.3f}, {:.3f}, {:.3f})".format(*step.xyz_m) if step.xyz_m else "this place"
    turned = " with the tool turned that way" if step.approach or step.across else ""
    raise NoPlan(problem or f"{place} is out of reach{turned}")


def _backing_out(
    model: ArmModel, checker: Checker, start: np.ndarray, goal: np.ndarray, rng: np.random.Generator
) -> np.ndarray | None:
    """Fingers that were stopped at the side of a thing leave as they came, which a search hardly finds."""
    if checker.room_m(start) > BERTH_M:
        return None
    pose = model.chain.fk(start)
    for back_m in _BACK_OUT_M:
        out = solve(model, pose[:3, 3] - back_m * pose[:3, 2], pose[:3, 2], pose[:3, 0], start)
        if out is not None and not checker.loosened(start, _BRUSH_M).breach_along((start, out)):
            path = connect(checker, out, goal, rng)
            return None if path is None else np.vstack([start, path])
    return None


def _goals(model: ArmModel, start: np.ndarray, step: Step, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Postures that meet a step, the best first."""
    if q_rad := model.spec.home_rad if step.home else step.q_rad:
        if len(q_rad) != len(start) or max(map(abs, q_rad)) > MAX_RAD:
            raise NoPlan(f"expected a value in radians for each of {', '.join(model.chain.joint_names)}")
        yield np.array(q_rad)
        return
    pose = model.chain.fk(start)
    xyz_m, approach = step.xyz_m or pose[:3, 3], step.approach or pose[:3, 2]
    if (
        step.straight
        and not step.across
        and (q := solve(model, xyz_m, approach, pose[:3, 0], start)) is not None
    ):
        yield q
    if (q := solve(model, xyz_m, approach, step.across, start)) is not None:
        yield q
        for seed in () if step.straight else inner_chain(model).sample(rng, _OTHER_SEEDS):
            if (q := solve(model, xyz_m, approach, step.across, seed)) is not None:
                yield q
    if not step.approach and (q := solve(model, xyz_m, seed=start)) is not None:
        pose[:3, 3] = xyz_m
        for near in (fit(model, start[None], pose[None]), q[None]):
            if near is not None and not step.across:
                yield near[0]
            elif near is not None:
                tilted = model.chain.fk(near[0])[:3, 2]
                if (rolled := solve(model, xyz_m, tilted, step.across, near[0])) is not None:
                    yield rolled
    if step.across and not (step.xyz_m or step.approach):
        # Five joints can't keep a tilted tool in place if it lies off the roll's axis, so only that turns.
        sense, (x, y, _) = model.chain.jacobian(start)[3:, -1] @ pose[:3, 2], step.across @ pose[:3, :3]
        if abs(sense) > 0.9:
            yield np.append(start[:-1], start[-1] + np.arctan2(y, x) * np.sign(sense))
