"""Has the arm follow a learned policy, through its gate. The policy runs off the loop."""

import math
from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from ..core.arm.solids import solids_of
from ..core.errors import ConfigError, GoalFailed, JobError, unknown_name
from ..core.messages import topics
from ..core.messages.arm import TICK_S, JointState
from ..core.messages.message import Array, Origin
from ..core.messages.perception import Look
from ..core.messages.pictures import Glimpse
from ..core.messages.policy import MAX_RUN_S, PolicyRun, RunPolicy
from ..core.policy.actions import check_suits, postures_of
from ..core.policy.card import Card, Observation
from ..core.policy.pilot import Pace, Pilot, Query
from ..core.policy.source import NAME, is_name, located
from ..core.policy.start import acting_time_s, step_to_start
from ..core.runtime.goals import Running
from ..core.runtime.ports import Output, on, serve
from ..core.runtime.setup import Setup
from ..core.runtime.stream_node import ArmStreamNode
from ..hal.policy import Policy, open_policy
from ..hal.policy_remote import TIMEOUT_S

Postures = Annotated[np.ndarray, Array("float64", (None, None))]


class PolicyNode(ArmStreamNode):
    class Params(Pace):
        policies: dict[Annotated[str, Field(pattern=NAME)], str] = Field(default_factory=dict)
        takes_s: Annotated[float, Field(ge=0, le=120)] = 0.02  # a reply, in lock-step

    looks = Output(topics.LOOK)

    @classmethod
    def prepare(cls, setup: Setup) -> None:
        solids_of(setup.arm)

    def start(self) -> None:
        super().start()
        self.pilot: Pilot | None = None

    @on(topics.JOINTS)
    def track(self, state: JointState) -> None:
        super().track(state)
        if self.pilot and self.readings.newest is state:
            self.pilot.note(state)

    @on(topics.GLIMPSES)
    def see(self, glimpse: Glimpse) -> None:
        if self.pilot:
            self.pilot.see(glimpse, self.now_s)

    @serve(topics.RUN_POLICY)
    async def run(self, request: RunPolicy, progress: Running) -> PolicyRun:
        origin: Origin = "model" if request.origin == "model" else "program"  # a person outranks any policy
        return await self.job(lambda: self._run(request, origin, progress), origin)

    async def _run(self, request: RunPolicy, origin: Origin, progress: Running) -> PolicyRun:
        source, opened, job = self._source(request), [], self.endings
        pace = self.params.model_copy(update={"patience_s": request.patience_s or self.params.patience_s})

        def load() -> Card:
            timeout_s = max(pace.patience_s, TIMEOUT_S)  # in lock-step the patience is of virtual time
            whole = located(source, self.folder)
            opened.append(open_policy(whole, timeout_s=timeout_s, wanted=lambda: self.endings is job))
            return opened[0].card

        progress("opening the policy")
        try:
            card = await self.off_loop(load, Card)
            check_suits(card, self.arm_model, list(self.robot.cameras))
            instruction = card.instruction_for(request.instruction)
        except (JobError, ConfigError) as error:
            raise GoalFailed(str(error)) from None
        progress("going to the start")
        await self.await_turn()
        start = None if progress.steps_done else card.start
        follower = await self.take_over(step_to_start(self.arm_model, self.readings.newest, start), origin)
        self.pilot = pilot = Pilot(card, request, pace, follower, self.now_s, [self.readings.newest])
        thinking = self.spawn(self._think(pilot, partial(self._ask, opened, instruction)))
        try:
            return pilot.summary(instruction, await self._fly(pilot, progress))
        finally:
            thinking.cancel()
            self.let_go(follower)
            self.pilot = None if self.pilot is pilot else self.pilot

    def _source(self, request: RunPolicy) -> str:
        named, policy = self.params.policies, request.policy
        if is_name(policy) and policy not in named:
            raise GoalFailed(unknown_name("policy", policy, named))
        if request.origin == "model" and policy not in named:
            raise GoalFailed("a model may run only a policy that the robot file names")
        return named.get(policy, policy)

    async def _fly(self, pilot: Pilot, progress: Running) -> float:
        """Gives the time that it took. `steps_done` keeps the milliseconds that are spent, over a pause."""
        began_s = due_s = self.now_s
        by_clock, spent_s = pilot.request.duration_s, progress.steps_done / 1000
        while True:
            self.heed_the_arm(began_s)
            if command := pilot.tick(self.now_s, self.readings.newest if self.joints.fresh else None):
                self.setpoints.publish(command)
            if pilot.looks(self.now_s, self.readings.still()):
                for camera in dict.fromkeys(pilot.card.cameras):
                    self.looks.publish(Look(camera=camera, size_px=pilot.card.image_px))
            progress(pilot.doing)
            if pilot.cause and not pilot.chunks:
                self.warn_sparingly("hold", pilot.doing)
            took_s = self.now_s - began_s
            used_s = spent_s + (took_s if by_clock else pilot.acted_s)
            progress.steps_done = math.ceil(1000 * used_s)
            if used_s >= (by_clock or acting_time_s(pilot.card)) - 1e-6 or took_s >= MAX_RUN_S:
                break
            due_s = max(due_s + TICK_S, self.now_s + TICK_S / 2)
            await self.sleep(due_s - self.now_s)
        if not (pilot.delays_s or spent_s):
            raise GoalFailed(f"the policy never moved the arm: {pilot.cause or 'no reply came in that time'}")
        return took_s

    async def _think(self, pilot: Pilot, ask: Callable[[Query], np.ndarray]) -> None:
        while await self.until(lambda: pilot.query) and (query := pilot.query):
            try:
                postures = await self.off_loop(partial(ask, query), Postures, self.params.takes_s)
                pilot.take(postures, self.now_s)
            except JobError as error:
                pilot.refuse(str(error), self.now_s)

    def _ask(self, opened: list[Policy], instruction: str, query: Query) -> np.ndarray:
        """Off the loop. A replay opens no policy, and never gets here."""
        actions = opened[0].act(Observation(query.images, query.state, instruction))
        return postures_of(self.arm_model, opened[0].card, actions, query.setpoint)
