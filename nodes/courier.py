"""The courier: takes things from one table and puts them on another, through the planner and the picker."""

from collections.abc import Callable, Coroutine
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from ..core.arm.spots import free_spots, reaches_from_above
from ..core.errors import ConfigError, GoalFailed, GoalInterrupted
from ..core.furniture import map_from_arm, table_named, tables_named
from ..core.messages import topics
from ..core.messages.fetching import Fetch, Handled, Park, Parked, PutDown, Take
from ..core.messages.message import Origin
from ..core.messages.perception import Observe, Observed, Thing
from ..core.messages.picking import Pick, Place
from ..core.nav.parking import stands_m
from ..core.runtime.goals import Progress
from ..core.runtime.parking_node import SAME_STAND_M, START_S, ParkingNode
from ..core.runtime.ports import Input, serve
from ..core.runtime.setup import Setup
from ..core.space import apply
from ..core.vision.naming import find, matching, name_of, prompt_for

T = TypeVar("T")

LEVEL_M = 0.005  # between a table's top and the plane that the arm works on
REPARKS = 2
SPOTS = 3  # that are tried from one stand
REACH_M = 0.25  # of a table's front, which the arm covers from one stand


class Courier(ParkingNode):
    holding = Input(topics.HOLDING)
    things = Input(topics.THINGS)
    arm_safety = Input(topics.ARM_SAFETY)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        if setup.robot.kind != "both":
            raise ConfigError("the courier node needs a `base`, and an `arm` with a gripper on it")

    @serve(topics.PARK)
    async def serve_park(self, request: Park, progress: Progress) -> Parked:
        name = table_named(self.site.landmarks, request.table)
        return await self._errand(lambda: self.park(name), request.origin, progress)

    @serve(topics.TAKE)
    async def serve_take(self, request: Take, progress: Progress) -> Handled:
        sources = self._sources(request)
        return await self._errand(lambda: self._take(request.thing, sources), request.origin, progress)

    @serve(topics.PUT)
    async def serve_put(self, request: PutDown, progress: Progress) -> Handled:
        named = None if request.to is None else self._workable(table_named(self.site.landmarks, request.to))

        async def put() -> Handled:
            if not self._held():
                raise GoalFailed("the gripper holds nothing; take something first")
            if not (name := named or self.table_ahead()):
                raise GoalFailed("the robot is at no table; say which one")
            return await self._put(self._workable(name))

        return await self._errand(put, request.origin, progress)

    @serve(topics.FETCH)
    async def serve_fetch(self, request: Fetch, progress: Progress) -> Handled:
        to, sources = self._workable(table_named(self.site.landmarks, request.to)), self._sources(request)
        if request.source is not None and sources == [to]:
            raise GoalFailed(f"the {to} is both where it is and where it should go")

        async def fetch() -> Handled:
            taken = await self._take(request.thing, sources, to)
            return taken if taken.table == to else await self._put(to)

        return await self._errand(fetch, request.origin, progress)

    async def _errand(
        self, work: Callable[[], Coroutine[Any, Any, T]], origin: Origin, progress: Progress
    ) -> T:
        async def run() -> T:
            self.say = progress
            await self.sleep(0)  # the errand before this one winds up
            await self.until(lambda: self.pose.fresh and self.pose.fresh.state == "tracking", START_S)
            if not await self.until(lambda: self.holding.latest, START_S):
                raise GoalFailed("nothing comes from the picker; see `zenrig status`")
            try:
                return await work()
            except GoalInterrupted:
                raise
            except GoalFailed:
                await self._stow_if_safe()
                raise

        return await self.job(run, origin)

    async def _stow_if_safe(self) -> None:
        """An arm that its gate has just stopped must hold."""
        status = self.arm_safety.fresh
        if (
            status
            and not status.latch
            and all(self.now_s - stop.at_s > START_S for stop in status.recent_stops)
        ):
            try:
                await self.stow()
            except GoalFailed as failure:
                self.warn(f"the arm stays out: {failure}")

    def _sources(self, request: Take) -> list[str]:
        if not request.thing.strip() or not prompt_for(request.thing):
            raise GoalFailed(
                'name the thing in words, such as "red cube"; ids last only until the base moves'
            )
        landmarks = self.site.landmarks
        if request.source is not None:
            return [self._workable(name) for name in tables_named(landmarks, request.source)]
        if names := [name for name in landmarks.tables if abs(self._step_m(name)) <= LEVEL_M]:
            return names
        raise GoalFailed("the map has no `tables` at the arm's height")

    def _step_m(self, name: str) -> float:
        arm = self.arm_model.spec
        return self.site.landmarks.tables[name].height_m - arm.mount.xyz_m[2] - arm.table_z_m

    def _workable(self, name: str) -> str:
        if abs(step_m := self._step_m(name)) > LEVEL_M:
            how = "high" if step_m > 0 else "low"
            raise GoalFailed(f"the {name} is {abs(step_m):.3f} m too {how} for the arm; see `arm.mount`")
        return name

    def _held(self) -> str | None:
        """What is in the gripper, in words."""
        if not ((holding := self.holding.latest) and holding.held):
            return None
        things = self.things.latest.things if self.things.latest else ()
        return next((name_of(thing) for thing in things if thing.id == holding.id), "thing")

    async def _look(self, name: str, left_m: float, words: str = "") -> Observed:
        await self.park(name, left_m)
        await self.stow()
        return await self.call(topics.OBSERVE, Observe(prompt=prompt_for(words)))

    def _stands_m(self, name: str, stands: list[float]) -> list[float]:
        """Where the robot is parked comes first."""
        if self.table_ahead() != name:
            return stands
        here_m = self.left_m(name)
        return [here_m, *(left_m for left_m in stands if abs(left_m - here_m) > SAME_STAND_M)]

    async def _take(self, words: str, sources: list[str], to: str | None = None) -> Handled:
        """The table that it should go to is searched last, and what is found there is left there."""
        if held := self._held():
            raise GoalFailed(f"the gripper holds the {held}; put it down first")
        tables, seen = self.site.landmarks.tables, {}
        here = self.pose.latest.pose if self.pose.latest else tables[sources[0]].pose
        for name in sorted(
            sources, key=lambda name: (name == to, here.distance_to(tables[name].map_from_edge))
        ):
            for left_m in self._stands_m(name, stands_m(tables[name])):
                things = _standing(await self._look(name, left_m, words))
                if matching(things, words):
                    thing = _only(things, words, name)
                    return Handled(
                        thing=thing if name == to else await self._pick(name, thing, words), table=name
                    )
                seen |= dict.fromkeys(map(name_of, things))
        there = f"it saw: {', '.join(seen)}" if seen else "it saw nothing"
        raise GoalFailed(f"there is no {words} on the {' or the '.join(sources)}; {there}")

    async def _pick(self, name: str, thing: Thing, words: str) -> Thing:
        for _ in range(REPARKS):
            x_m, y_m, _ = thing.block.centre_m
            if abs(y_m) <= SAME_STAND_M or reaches_from_above(self.arm_model, x_m, y_m):
                break
            mount, table = self.arm_model.spec.mount, self.site.landmarks.tables[name]
            on_map_m = apply(map_from_arm(self.map_from_base(), mount), np.array(thing.block.centre_m))
            left_m = float(table.map_from_edge.inverse().apply(on_map_m[:2])[1]) - mount.xyz_m[1]
            thing = _only(_standing(await self._look(name, left_m, words)), words, name)
        picked = await self.hand_over(topics.PICK, Pick(thing=thing.id, origin=self.origin))
        await self.stow()
        self._check_held(name_of(thing))
        return picked.thing

    async def _put(self, name: str) -> Handled:
        held, table, refusal = self._held() or "thing", self.site.landmarks.tables[name], ""
        for left_m in self._stands_m(name, stands_m(table, REACH_M)):
            observed = await self._carrying(held, self._look(name, left_m))
            for spot_m in islice(free_spots(self.arm_model, observed.table_m, _standing(observed)), SPOTS):
                try:
                    put = await self.hand_over(topics.PLACE, Place(to=spot_m, origin=self.origin))
                except GoalFailed as failure:
                    if not str(failure).startswith("can't place"):  # that one comes before any motion
                        raise
                    refusal = f": {failure}"
                else:
                    await self.stow()
                    return Handled(thing=put.thing, table=name)
        raise GoalFailed(f"there is no room for the {held} on the {name}, so it is still held{refusal}")

    async def _carrying(self, held: str, work: Coroutine[Any, Any, T]) -> T:
        result = await self.unless(work, lambda: not self._held())
        self._check_held(held)
        assert result is not None
        return result

    def _check_held(self, held: str) -> None:
        if not self._held():
            at = " near {:.1f}, {:.1f}".format(*self.pose.latest.pose[:2]) if self.pose.latest else ""
            raise GoalFailed(f"the {held} fell out of the gripper on the way{at}")


def _standing(observed: Observed) -> list[Thing]:
    return [thing for thing in observed.things if thing.state in ("seen", "hidden")]


def _only(things: list[Thing], words: str, table: str) -> Thing:
    if len(alike := matching(things, words)) > 1:
        names = ", ".join(map(name_of, alike))
        raise GoalFailed(f"{words!r} could be any of these on the {table}: {names}; say which, or use `pick`")
    return find(things, words)
