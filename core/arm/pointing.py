"""Picking and putting at points that were read off a picture, on a table where nothing has a name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ..errors import GoalFailed
from ..geometry import Point2
from ..messages.arm import Contact, Step
from ..messages.goal import Done
from ..messages.perception import Thing
from ..messages.picking import Grip
from ..messages.pictures import Aim, Jaws, PutAt, Seized, Sight
from ..space import Block, Point3
from ..vision.naming import UNNAMED
from . import clearance
from .clearance import SURFACES, outside_m
from .grasps import bearing_from
from .handling import Handling, Missed
from .holding import is_lost
from .picking import NUDGES_M, UP, PickPlan, held_in, plan_pick
from .placing import plan_place
from .sieve import Sieve, Situation

CLEARED_M = 0.06  # without depth, hand and load cross the table above this
TRAVEL_M = (0.085, 0.075, 0.065)
SLANTS = (0.0, 0.6, -0.6, 1.2, -1.2)  # outwards, for each metre up
MAX_ASSUMED_M = 0.04
UNSEEN_FLOOR_M = 0.004  # a tray's, where no depth shows the tray
ON_M = 0.003  # a point this near to a box is on it
NEAR_M = 0.04
MAX_TURN_RAD = math.pi / 4 + 0.01  # of a grasp from the angle that was asked for
STILL_RAD = 0.05
ASSUMED_ID, FLOOR_ID = 2**52, 2**52 + 1  # beyond any of the world model's


@dataclass(frozen=True)
class _Aimed:
    plan: PickPlan
    q: np.ndarray  # where the arm waits
    hovers: bool
    measured: bool  # the jaws go where depth shows the thing


class Pointing(Handling):
    """Depth, where there is some, gives nameless boxes: they are grasped as measured, and avoided."""

    _aimed: _Aimed | None = None
    _has_depth = False

    async def aim(self, aim: Aim) -> Jaws:
        hands, before = self._hands, self._aimed if aim.corrects else None
        self._aimed, self._has_depth = None, aim.sight.has_depth
        self._need_free_fingers()
        await hands.observe()
        now = hands.situation()
        thing, now, measured = _target(now, aim, before.plan.thing.id if before else None)
        grasps = [
            grasp
            for grasp in hands.propose(thing)
            if abs(math.remainder(_yaw_rad(grasp.across) - aim.yaw_rad, math.pi)) < MAX_TURN_RAD
        ]
        # A full round of misses opens the jaws wide without a nudge, which forgives a poor reading.
        plan = plan_pick(now, thing, grasps, 0 if measured else len(NUDGES_M))
        if aim.hover:
            await self._cross_to(plan.hover)
        self._aimed = _Aimed(plan, hands.situation().q, aim.hover, measured)
        opening_m = plan.hover.width_m or 0.0
        middle_m = plan.pose[:2, 3] + plan.pose[:2, 0] * sum(now.model.spec.gripper.faces_m(opening_m)) / 2
        centre_m = (*middle_m.tolist(), thing.block.top_m)
        return Jaws(centre_m=centre_m, yaw_rad=_yaw_rad(plan.pose[:2, 0].tolist()), opening_m=opening_m)

    async def seize(self) -> Seized:
        hands, aimed, self._aimed = self._hands, self._aimed, None
        self._need_free_fingers()
        if not aimed or np.abs(hands.situation().q - aimed.q).max() > STILL_RAD:
            raise GoalFailed("the arm is no longer where it took aim")
        plan = aimed.plan
        await hands.observe()
        await (hands.move([plan.hover]) if aimed.hovers else self._cross_to(plan.hover))
        try:
            grip = await (self._close_on(plan) if aimed.measured else self._close_unseen(plan))
        except Missed:
            await hands.move([plan.reopen, plan.withdraw])
            await self.withdraw()
            raise
        await hands.hold(grip)
        await hands.move([plan.lift.model_copy(update={"held": grip.held})])
        await self.withdraw()
        if not hands.grip or is_lost(grip, hands.situation()):
            await hands.hold(None)
            raise GoalFailed("it slipped out of the fingers")
        return Seized(width_m=grip.width_m)

    async def put(self, put: PutAt) -> Done:
        hands, self._aimed, self._has_depth = self._hands, None, put.sight.has_depth
        await hands.observe()
        if not (grip := hands.grip):
            raise GoalFailed("the gripper holds nothing; pick something first")
        now, where = _destination(hands.situation(), put, grip)
        try:
            plan = plan_place(now, grip, where)
        except GoalFailed as refusal:  # its own words give the point in metres
            raise GoalFailed(f"can't put it there: {str(refusal).partition(': ')[2]}") from None
        await self._cross_to(plan.carry[0])
        if not (hands.grip and await hands.move(plan.carry[1:], lambda: not hands.grip)):
            await self.withdraw()
            raise GoalFailed("it fell out of the gripper on the way")
        await hands.move(plan.release[:1])
        await hands.hold(None, plan.block)
        await hands.move(plan.release[1:])
        return await self.withdraw()

    async def withdraw(self) -> Done:
        self._aimed, now, grip = None, self._hands.situation(), self._hands.grip
        if np.abs(now.q - now.model.spec.home_rad).max() > STILL_RAD:
            await self._hands.observe()
            own = (grip.thing.id,) if grip and grip.thing else ()
            contact = Contact(centre_m=now.model.chain.fk(now.q)[:2, 3].tolist())
            home_rad, held = now.model.spec.home_rad, grip and grip.held
            await self._cross_to(Step(q_rad=home_rad, contact=contact, held=held, ignore=own))
        return Done()

    async def _cross_to(self, goal: Step) -> None:
        """The mover goes round what depth shows. Without depth the way is up, across and down."""
        steps = [goal] if self._has_depth else _high_road(self._hands.situation(), goal)
        for step in steps:  # one by one, so that no corner is cut
            await self._hands.move([step])

    async def _close_unseen(self, plan: PickPlan) -> Grip:
        model = self._hands.situation().model
        closed = await self._hands.move([plan.descend, plan.close])
        if not closed or not closed.gripping:
            raise Missed("the fingers closed on nothing")
        held = held_in(plan.thing.block, model.chain.fk(closed.q_rad), model.spec.gripper, closed.width_m)
        return Grip(thing=plan.thing, held=held, width_m=closed.width_m)


def _at_height(at_m: Point2, sight: Sight, z_m: float) -> Point2:
    """Where the line of sight through a point of the grid crosses another level."""
    x_m, y_m, eye_z_m = sight.eye_m
    share = min(max((eye_z_m - z_m) / max(eye_z_m - sight.level_m, 1e-3), 0.0), 4.0)
    return x_m + (at_m[0] - x_m) * share, y_m + (at_m[1] - y_m) * share


def _pointed_at(now: Situation, at_m: Point2, sight: Sight) -> Thing | None:
    """The box that the line of sight meets first."""
    for thing in sorted(now.others(), key=lambda thing: (thing.label in SURFACES, -thing.block.top_m)):
        levels_m = np.linspace(thing.block.top_m, thing.block.bottom_m, 5).tolist()
        if any(outside_m(thing.block, _at_height(at_m, sight, z_m)) < ON_M for z_m in levels_m):
            return thing
    return None


def _made_up(id: int, label: str, at_m: Point2, bottom_m: float, size_m: Point3, yaw_rad: float) -> Thing:
    block = Block(centre_m=(*at_m, bottom_m + size_m[2] / 2), size_m=size_m, yaw_rad=yaw_rad)
    return Thing(id=id, label=label, colour=UNNAMED, block=block, state="seen", seen_s=0.0)


def _target(now: Situation, aim: Aim, before_id: int | None) -> tuple[Thing, Situation, bool]:
    """What to grasp, among what, and whether it is as measured."""
    hit = _pointed_at(now, aim.at_m, aim.sight)
    hit = None if hit and hit.label in SURFACES else hit
    old = next((it for it in now.others() if it.id == before_id), None)
    if old and hit in (old, None):
        at_m = _at_height(aim.at_m, aim.sight, old.block.top_m)
        if outside_m(old.block, at_m) < NEAR_M / 2:  # the close-up outranks the overview on where it is
            block = old.block.model_copy(update={"centre_m": (*at_m, old.block.centre_m[2])})
            moved = old.model_copy(update={"block": block})
            return moved, replace(now, things=(*now.others(old), moved)), False
    return (hit, now, True) if hit else (*_assumed(now, aim), False)


def _assumed(now: Situation, aim: Aim) -> tuple[Thing, Situation]:
    """A box where none was measured. The hand may hover beside what it has missed, to look again."""
    table_z_m = now.model.spec.table_z_m
    near = [it for it in now.others() if it.label not in SURFACES and outside_m(it.block, aim.at_m) < NEAR_M]
    assumed_m = aim.sight.assumed_height_m or min(aim.width_m, MAX_ASSUMED_M)
    height_m = max(max((it.block.top_m - table_z_m for it in near), default=assumed_m), 0.005)
    at_m, size_m = _at_height(aim.at_m, aim.sight, table_z_m + height_m), (aim.width_m, aim.width_m, height_m)
    thing = _made_up(ASSUMED_ID, "thing", at_m, table_z_m, size_m, aim.yaw_rad)
    return thing, replace(now, things=tuple(it for it in now.things if it not in near))


def _destination(now: Situation, put: PutAt, grip: Grip) -> tuple[Situation, Thing | Point2]:
    there, table_z_m = _pointed_at(now, put.at_m, put.sight), now.model.spec.table_z_m
    if there and there.label not in SURFACES:
        if not put.on_top:
            raise GoalFailed("something stands there; choose a free spot, or put it on top")
        return now, there
    if there or put.sight.has_depth:
        return now, put.at_m
    height_m = (put.sight.assumed_height_m or grip.held.size_m[2]) if put.on_top else 0.0
    at_m = _at_height(put.at_m, put.sight, table_z_m + height_m)
    floor = _made_up(FLOOR_ID, "mat", at_m, table_z_m + height_m + UNSEEN_FLOOR_M, (0.05, 0.05, 0.001), 0.0)
    return replace(now, things=(*now.things, floor)), at_m


def _high_road(now: Situation, goal: Step) -> list[Step]:
    """Steps to a goal that cross the table only above CLEARED_M."""
    model, end = now.model, np.array(goal.q_rad)

    def bottom_m(q: np.ndarray) -> float:
        pose = model.chain.fk(q)
        boxes = clearance.fingers(model.spec.gripper, pose, goal.width_m or now.width_m, 0)
        if goal.held:
            boxes.append(clearance.box(pose @ goal.held.placement.matrix(), goal.held.size_m))
        return clearance.lowest_m(boxes) - model.spec.table_z_m

    def raised(q: np.ndarray) -> np.ndarray | None:
        """Straight up. Near the foot and at full stretch the hand can rise only on a slant."""
        if (low_m := bottom_m(q)) >= TRAVEL_M[-1]:
            return q
        pose, rises_m = model.chain.fk(q), [travel_m - low_m for travel_m in TRAVEL_M]
        sieve, bearing_rad = Sieve(now, pose[:3, 3].tolist()), bearing_from(model, pose[:3, 3])
        out = np.array((math.cos(bearing_rad), math.sin(bearing_rad), 0.0))
        found = (sieve.clear_of(pose, q, UP + slant * out, rises_m) for slant in SLANTS)
        return next((up for up in found if up is not None and bottom_m(up) >= CLEARED_M), None)

    def to(q: np.ndarray, straight: bool) -> Step:
        """The fingers keep their width until they are up, and the hand may be low where it starts."""
        step = goal.model_copy(update={"q_rad": tuple(q.tolist()), "straight": straight, "precise": False})
        here = Contact(centre_m=model.chain.fk(now.q)[:2, 3].tolist())
        return step.model_copy(update={"width_m": None, "contact": here}) if straight else step

    first, last, home = raised(now.q), raised(end), np.array(model.spec.home_rad, float)
    for road in () if first is None or last is None else ([first, last], [first, home, last]):
        if all(bottom_m(q) >= CLEARED_M for a, b in pairwise(road) for q in np.linspace(a, b, 25)):
            steps = [to(q, q is first) for q in road if q is not now.q and q is not end]
            return [*steps, goal]
    raise GoalFailed("the hand can't get there high enough to clear what may stand on the way")


def _yaw_rad(direction: Sequence[float]) -> float:
    return math.atan2(direction[1], direction[0])
