"""A simulated leader, which a scripted hand moves."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from ...core.config import Config
from ...core.geometry import NonNegative
from ...core.messages.arm import Joints
from ...core.messages.teleop import LeaderState, Travel
from ...core.runtime.ports import every
from ..leader import Leader


class Waypoint(Config):
    at_s: NonNegative  # since the start
    q_rad: Joints
    opening: Travel = 0.5


class SimulatedLeader(Leader):
    class Params(Config):
        hand: Annotated[tuple[Waypoint, ...], Field(max_length=10_000)] = ()  # by default it rests at home

        @model_validator(mode="after")
        def _is_one_motion(self) -> Self:
            for before, after in zip(self.hand, self.hand[1:], strict=False):
                if after.at_s <= before.at_s or len(after.q_rad) != len(before.q_rad):
                    raise ValueError("the waypoints of `hand` need rising `at_s` and equally many joints")
            return self

    def start(self) -> None:
        hand = self.params.hand or (Waypoint(at_s=0, q_rad=self.arm_model.spec.home_rad),)
        self.connected, self.began_s = True, self.now_s
        self.times_s, *self.tracks = np.array([(at.at_s, *at.q_rad, at.opening) for at in hand]).T.copy()

    @every(Leader.period_s)
    def move(self) -> None:
        *q, opening = (float(np.interp(self.now_s - self.began_s, self.times_s, row)) for row in self.tracks)
        self.deliver(LeaderState(q_rad=tuple(q), opening=opening))
