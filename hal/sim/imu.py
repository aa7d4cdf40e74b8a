"""The simulated inertial sensor: a gyro whose bias wanders, and an accelerometer."""

import math
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from ...core.geometry import Real
from ...core.messages import topics
from ...core.messages.sensors import Imu
from ...core.messages.simulation import SimState
from ...core.runtime.ports import on
from ..imu import InertialSensor

Spread = Annotated[float, Field(ge=0, le=10)]


class SimImu(InertialSensor):
    class Params(Config):
        bias_rps: Real | None = None  # by default drawn at each start: 0.005 to 0.02, either way
        bias_walk_rps: Spread = 1e-4  # how far the bias wanders in one second
        noise_rps: Spread = 0.003
        noise_mps2: Spread = 0.05

    sees_truth = True

    def start(self) -> None:
        self.connected = True
        drawn_rps = float(self.rng.choice((-1, 1))) * self.rng.uniform(0.005, 0.02)
        self.bias_rps = drawn_rps if self.params.bias_rps is None else self.params.bias_rps
        self.sensed_s, self.linear_mps = math.inf, 0.0

    @on(topics.SIM_STATE)
    def sense(self, state: SimState) -> None:
        elapsed_s, params = max(state.stamp_s - self.sensed_s, 0.0), self.params
        forward_mps2 = (state.linear_mps - self.linear_mps) / elapsed_s if elapsed_s else 0.0
        self.sensed_s, self.linear_mps = state.stamp_s, state.linear_mps
        walk, yaw, forward, leftward = self.rng.standard_normal(4).tolist()
        self.bias_rps += params.bias_walk_rps * math.sqrt(elapsed_s) * walk
        self.deliver(
            Imu(
                stamp_s=state.stamp_s,
                yaw_rate_rps=state.angular_rps + self.bias_rps + params.noise_rps * yaw,
                forward_mps2=forward_mps2 + params.noise_mps2 * forward,
                leftward_mps2=state.linear_mps * state.angular_rps + params.noise_mps2 * leftward,
            )
        )
