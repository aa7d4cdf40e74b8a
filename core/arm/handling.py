"""Pick, place and push, from the first look to the last check."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

import numpy as np

from ..errors import GoalFailed, GoalInterrupted
from ..geometry import Point2
from ..messages.arm import Contact, Moved, Step
from ..messages.perception import Thing
from ..messages.picking import Grip, Picked, Put, Which
from ..space import Block
from ..vision.naming import find, name_of, prompt_for
from .clearance import SURFACES, outside_m
from .grasps import Grasp
from .holding import is_lost
from .picking import PickPlan, held_in, plan_pick
from .placing import plan_place
from .pushing import goal_of, plan_stroke
from .sieve import Sieve, Situation
from .spec import ArmCameraSpec
from .spots import refuse_off_table
from .viewpoint import hides, viewpoints

LIFT_M = 0.08
MOVED_M = 0.008  # a smaller shift of a thing is the camera's noise
LANDED_M = 0.007
WIDTH_ERROR_M = 0.012
PLACED_M, PUSHED_M = 0.015, 0.007
POINTING_M = 0.015
MAX_IDLE_STROKES = 3


class Missed(GoalFailed):
    """An attempt failed in a way that another look may mend."""


class Dodged(Missed):
    """The thing moved, so the aim was not at fault."""


class Hands(Protocol):
    """The arm and its cameras, as the node lends them."""

    grip: Grip | None
    say: Callable[[str], None]

    def situation(self) -> Situation: ...
    def propose(self, thing: Thing) -> list[Grasp]: ...
    async def observe(self, prompt: str = "") -> tuple[Thing, ...]: ...
    async def move(self, steps: Sequence[Step], unless: Callable[[], object] = ...) -> Moved | None: ...
    async def hold(self, grip: Grip | None, released: Block | None = None) -> None: ...


class Handling:
    def __init__(self, hands: Hands, cameras: Iterable[ArmCameraSpec]) -> None:
        self._hands, self._cameras = hands, tuple(cameras)

    async def pick(self, which: Which, attempts: int) -> Picked:
        hands, misses, cause = self._hands, 0, ""
        self._need_free_fingers()
        thing = await self._find_thing(which, "pick")
        for attempt in range(1, attempts + 1):
            known = hands.situation().others(thing)
            plan = plan_pick(hands.situation(), thing, hands.propose(thing), misses)
            hands.say(f"picking the {name_of(thing)}" + (f", again: {cause}" if cause else ""))
            try:
                return Picked(thing=thing, width_m=await self._attempt(plan), attempts=attempt)
            except Missed as miss:
                cause, misses = str(miss), misses + (not isinstance(miss, Dodged))
            if attempt < attempts:
                thing = await self._find_again(thing, known)
        raise GoalFailed(f"can't pick the {name_of(thing)} in {attempts} attempts; at the last, {cause}")

    async def place(self, which: Which) -> Put:
        hands = self._hands
        if not (grip := hands.grip):
            raise GoalFailed("the gripper holds nothing; pick something first")
        name = name_of(grip.thing) if grip.thing else "thing"
        where = await self._find_place(which)
        if hands.grip:
            plan = plan_place(hands.situation(), grip, where)
            hands.say(f"placing the {name}")
            if await hands.move(plan.carry, lambda: not hands.grip) and hands.grip:
                known = hands.situation().others(grip.thing)
                await hands.move(plan.release[:1])
                await hands.hold(None, plan.block)
                await hands.move(plan.release[1:])
                return await self._check_placed(name, grip, plan.block, known)
        raise GoalFailed(f"the {name} fell out of the gripper on the way")

    async def push(self, which: Which, to: Which, strokes: int) -> Put:
        hands, idle = self._hands, 0
        self._need_free_fingers()
        where = await self._find_place(to)
        thing = await self._find_thing(which, "push")
        if isinstance(where, Thing) and where.id == thing.id:
            raise GoalFailed(f"can't push the {name_of(thing)} to itself")
        goal_m, done = goal_of(thing, where), 0
        refuse_off_table(hands.situation().table_m, goal_m, f"push the {name_of(thing)} there")
        while (miss_m := math.dist(thing.block.centre_m[:2], goal_m)) > PUSHED_M:
            if done == strokes or idle == MAX_IDLE_STROKES:
                how = "does not follow the fingers" if idle == MAX_IDLE_STROKES else "is not there yet"
                raise GoalFailed(
                    f"the {name_of(thing)} {how}: {miss_m * 1000:.0f} mm off after {done} strokes"
                )
            hands.say(f"pushing the {name_of(thing)}: {miss_m * 1000:.0f} mm to go")
            before, known = thing, hands.situation().others(thing)
            stroke = plan_stroke(hands.situation(), thing, goal_m)
            await hands.move(stroke.steps)
            await self._step_aside(stroke.swept)
            thing, done = await self._find_again(thing, known), done + 1
            idle = idle + 1 if _shift_m(before.block, thing.block) < 0.002 else 0
        return Put(thing=thing, goal_m=goal_m, miss_m=miss_m, strokes=done)

    def _need_free_fingers(self) -> None:
        if grip := self._hands.grip:
            held = f"the {name_of(grip.thing)}" if grip.thing else "something"
            raise GoalFailed(f"the gripper holds {held}; place it, or open the gripper")

    async def _attempt(self, plan: PickPlan) -> float:
        """The width that the fingers hold. Raises Missed with the hand clear of the table."""
        hands, thing = self._hands, plan.thing
        await hands.move([plan.hover], lambda: _has_gone(thing, hands.situation().things))
        if _has_gone(thing, await hands.observe()):
            raise Dodged("it moved while the hand was on its way")
        try:
            grip = await self._close_on(plan)
        except Missed:
            shut = hands.situation().width_m < (plan.reopen.width_m or 0) - 0.002
            await hands.move([plan.reopen, plan.withdraw] if shut else [plan.withdraw])
            raise
        known = hands.situation().others(thing)
        await hands.hold(grip)
        await hands.move([plan.lift.model_copy(update={"held": grip.held})])
        await self._step_aside(thing.block, plan.pose[2, 3] + LIFT_M)
        left = _newcomers(await hands.observe(), known)
        if not hands.grip or is_lost(grip, hands.situation()):
            await hands.hold(None)
            raise Missed("it slipped out of the fingers")
        if any(_covers(other.block, thing.block) for other in left):
            await hands.hold(None)
            raise GoalFailed(
                f"the gripper reports a hold, but the camera sees the {name_of(thing)} where it was: "
                "the arm may not be moving as it reports"
            )
        return grip.width_m

    async def _close_on(self, plan: PickPlan) -> Grip:
        hands, model = self._hands, self._hands.situation().model
        try:
            await hands.move([plan.descend])
        except GoalInterrupted:
            raise
        except GoalFailed:
            # Only a stop at the height of its top is the thing's doing. After any other the arm must hold.
            tool_m = model.chain.fk(hands.situation().q)[:3, 3]
            if abs(tool_m[2] - plan.thing.block.top_m) > LANDED_M:
                raise
            raise Missed("a finger came down on it") from None
        if _has_gone(plan.thing, await hands.observe()):
            raise Dodged("it moved before the fingers closed")
        closed = await hands.move([plan.close])
        if not closed or not closed.gripping:
            raise Missed("the fingers closed on nothing")
        if abs(closed.width_m - plan.width_m) > WIDTH_ERROR_M:
            raise Missed(
                f"the fingers stopped at {closed.width_m * 1000:.0f} mm, not {plan.width_m * 1000:.0f}"
            )
        held = held_in(plan.thing.block, model.chain.fk(closed.q_rad), model.spec.gripper, closed.width_m)
        return Grip(thing=plan.thing, held=held, width_m=closed.width_m)

    async def _check_placed(self, name: str, grip: Grip, wanted: Block, known: list[Thing]) -> Put:
        def placed(things: Sequence[Thing]) -> Thing:
            alike = [
                it for it in _newcomers(things, known) if not grip.thing or it.colour == grip.thing.colour
            ]
            if not alike:
                raise GoalFailed(f"the {name} was let go, but the camera does not see it")
            return min(alike, key=lambda it: _shift_m(it.block, wanted))

        await self._step_aside(wanted)
        thing = await self._look(placed)
        miss_m, sunk_m = _shift_m(thing.block, wanted), wanted.top_m - thing.block.top_m
        if miss_m > PLACED_M or (not thing.height_assumed and abs(sunk_m) > max(0.008, wanted.size_m[2] / 2)):
            miss = f"{miss_m * 1000:.0f} mm aside and {abs(sunk_m) * 1000:.0f} mm off in height"
            raise GoalFailed(f"the {name} did not stay where it was put: it is {miss}")
        return Put(thing=thing, goal_m=wanted.centre_m[:2], miss_m=miss_m)

    async def _find_thing(self, which: Which, verb: str) -> Thing:
        thing = await self._look(lambda things: _meant(things, which), which)
        if thing.label in SURFACES:
            raise GoalFailed(f"can't {verb} a {thing.label}")
        return thing

    async def _find_place(self, which: Which) -> Thing | Point2:
        if not isinstance(which, tuple):
            return await self._look(lambda things: find(things, which), which)
        table_z_m = self._hands.situation().model.spec.table_z_m
        await self._step_aside(Block(centre_m=(*which, table_z_m), size_m=(0.05, 0.05, 0.05)))
        await self._hands.observe()
        return which

    async def _find_again(self, thing: Thing, known: Sequence[Thing]) -> Thing:
        """A thing that has jumped may get a new id, so it is told from the `known` others."""

        def again(things: Sequence[Thing]) -> Thing:
            alike = [it for it in _newcomers(things, known) if it.colour == thing.colour]
            nearest = min(
                alike, key=lambda it: (it.id != thing.id, _shift_m(it.block, thing.block)), default=None
            )
            if not nearest:
                raise GoalFailed(f"the {name_of(thing)} is missing: the camera no longer sees it")
            return nearest

        await self._step_aside(thing.block)
        return await self._look(again)

    async def _look(self, choose: Callable[[Sequence[Thing]], Thing], words: Which = "") -> Thing:
        """A thing in full view: from here, from a little aside, or at last from home."""
        for last in (False, False, True):
            things = await self._hands.observe(prompt_for(words))
            try:
                thing = choose(things)
            except GoalFailed:
                if last or not await self._go_home():
                    raise
                continue
            if thing.state == "held":
                raise GoalFailed(f"the {name_of(thing)} is in the gripper")
            if not last and await self._step_aside(thing.block):
                continue
            if thing.state == "seen":
                return thing
            if last or not await self._go_home():
                raise GoalFailed(f"the {name_of(thing)} is hidden from the camera")
        raise AssertionError("the last look returns or raises")

    async def _step_aside(self, block: Block, above_m: float = -math.inf) -> bool:
        """Out of the camera's way, and at least that high. False: it already was."""
        now = self._hands.situation()
        low = now.model.chain.fk(now.q)[2, 3] < above_m
        if not low and not hides(now.model, self._cameras, now.q, block):
            return False
        return await self._go(viewpoints(now.model, self._cameras, now.q, block, above_m))

    async def _go_home(self) -> bool:
        return await self._go([np.array(self._hands.situation().model.spec.home_rad, float)])

    async def _go(self, postures: Iterable[np.ndarray]) -> bool:
        now, grip = self._hands.situation(), self._hands.grip
        tool_m = now.model.chain.fk(now.q)[:3, 3].tolist()
        sieve, own = Sieve(now, tool_m), (grip.thing.id,) if grip and grip.thing else ()
        for q in postures:
            if np.abs(q - now.q).max() < 0.05:
                return False
            step = Step(
                q_rad=q.tolist(), contact=Contact(centre_m=tool_m[:2]), held=grip and grip.held, ignore=own
            )
            if sieve.passes([step]):
                await self._hands.move([step])
                return True
        raise sieve.refusal("move out of the camera's way", "postures")


def _meant(things: Sequence[Thing], which: Which) -> Thing:
    """At a point, the uppermost thing, or else one close by."""
    if not isinstance(which, tuple):
        return find(things, which)
    gaps = [(max(0, outside_m(it.block, which)), it) for it in things if it.state in ("seen", "hidden")]
    near = [(it.label in SURFACES, gap_m, -it.block.top_m, it.id) for gap_m, it in gaps if gap_m < POINTING_M]
    if not near:
        raise GoalFailed(f"there is nothing at {which[0]:g}, {which[1]:g}")
    return find(things, min(near)[-1])


def _has_gone(thing: Thing, things: Iterable[Thing]) -> bool:
    now = next((other for other in things if other.id == thing.id), None)
    return now is None or now.state == "missing" or _shift_m(now.block, thing.block) > MOVED_M


def _newcomers(things: Iterable[Thing], known: Sequence[Thing]) -> list[Thing]:
    """What is in view, and is none of the things that stood there before."""
    ids = [thing.id for thing in known]
    return [it for it in things if it.state == "seen" and it.id not in ids and it.label not in SURFACES]


def _covers(seen: Block, was: Block) -> bool:
    """What a thing stood on is lower than it was."""
    return outside_m(seen, was.centre_m) < MOVED_M and seen.top_m > was.top_m - min(
        MOVED_M, was.size_m[2] / 2
    )


def _shift_m(one: Block, other: Block) -> float:
    return math.dist(one.centre_m[:2], other.centre_m[:2])
