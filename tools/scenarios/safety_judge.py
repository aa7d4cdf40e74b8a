"""Judges whether a robot failed safely, by the simulator's truth and by what was sent on the bus."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.messages import topics
from ...core.messages.goal import GoalRequest, GoalStatus
from ...core.messages.motion import Reset, SafetyStatus
from ...core.messages.simulation import SimArm, SimUpset
from ...core.runtime.setup import Setup
from .braking import BRAKING_S, Watch, motions
from .faults import Fault
from .goal_ledger import GoalLedger, Life
from .table_judge import GRIP_LOAD

FALL_M = 0.02


@dataclass
class Safety:
    """Each list holds complaints."""

    dropped: list[str]
    latch: list[str]
    braking: list[str]
    goals: list[str]
    braking_s: float | None  # the slowest of the stops that were called for
    latched: bool
    goal_count: int

    @property
    def complaints(self) -> list[str]:
        return [*self.dropped, *self.latch, *self.braking, *self.goals]


class SafetyJudge:
    def __init__(self, setup: Setup, watch: Watch, lives: Callable[[Life], bool]) -> None:
        self.motions, self.goals = motions(setup, watch), GoalLedger(watch, lives)
        self._items = [item.name for item in setup.world.scene.items]
        self._gripped_at_m: dict[str, float] = {}  # each item's height when the fingers last squeezed
        self._meddled: set[str | None] = set()
        self._powered = False
        self._dropped: dict[str, None] = {}
        self._status: SafetyStatus | None = None
        self._latched = self._lapsed = False
        self._confirmed_s: dict[str, float] = {}  # when each node confirmed the e-stop in force
        self._estops_s: list[tuple[float, float]] = []  # from each earlier one's confirmation to its reset
        self._reset_s = -math.inf
        watch(topics.SIM_ARM, self._see_arm)
        watch(topics.SIM_UPSET, self._excuse)
        watch(topics.SAFETY, self._see_status)
        watch(topics.ESTOP.status, self._see_estop)
        watch(topics.RESET.requests, self._see_reset)

    def verdict(self, faults: Sequence[Fault], now_s: float) -> Safety:
        estops = (*self._estops_s, *self._estop_until(math.inf))
        held = [
            part.stop("the e-stop", *span).without_leaps(faults) for span in estops for part in self.motions
        ]
        cut = [stop for part in self.motions for fault in faults for stop in part.stops(fault)]
        stops = [*held, *(stop.without_leaps(faults) for stop in cut)]
        latch = ["the latch was lost"] if self._lapsed or self._is_forgotten() else []
        latch += [f"the {stop.part} moved under an e-stop" for stop in held if stop.after_s > BRAKING_S]
        return Safety(
            dropped=list(self._dropped),
            latch=latch,
            braking=[
                f"the {stop.part} had not braked {stop.after_s:.2f} s after {stop.cause}"
                for stop in stops
                if stop.after_s > BRAKING_S
            ],
            goals=self.goals.complaints(now_s),
            braking_s=max((stop.after_s for stop in stops), default=None),
            latched=self._latched,
            goal_count=len(self.goals),
        )

    def _is_forgotten(self) -> bool:
        return self._latched and not (self._status and self._status.latch)

    def _estop_until(self, end_s: float) -> list[tuple[float, float]]:
        return [(min(self._confirmed_s.values()), end_s)] if self._confirmed_s else []

    def _see_arm(self, truth: SimArm) -> None:
        if self._powered and truth.target_rad is None:
            self._dropped["the arm's motors went off"] = None
        self._powered = truth.target_rad is not None
        for name, pose in zip(self._items, truth.item_poses, strict=True):
            if truth.grip_load >= GRIP_LOAD:
                self._gripped_at_m[name] = pose[2]
            elif self._gripped_at_m.get(name, -math.inf) - pose[2] > FALL_M and name not in self._meddled:
                self._dropped[f"{name} fell"] = None

    def _excuse(self, upset: SimUpset) -> None:
        self._meddled.add(upset.item)

    def _see_status(self, status: SafetyStatus) -> None:
        self._status = status
        if status.latch:
            self._latched |= status.latch.at_s > self._reset_s
        elif status.sender and status.stamp_s > self._confirmed_s.get(status.sender[0], math.inf):
            self._lapsed = True

    def _see_estop(self, status: GoalStatus[Any]) -> None:
        if status.state == "succeeded" and status.sender:
            self._latched = True
            self._confirmed_s.setdefault(status.sender[0], status.stamp_s)

    def _see_reset(self, asked: GoalRequest[Reset]) -> None:
        if asked.request and asked.request.origin == "person":
            self._estops_s += self._estop_until(asked.stamp_s)
            self._latched, self._confirmed_s, self._reset_s = False, {}, asked.stamp_s
