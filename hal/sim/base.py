"""The simulated base: motor commands go to the simulator, and encoder readings come back."""

import math
from typing import Annotated

from pydantic import Field

from ...core.config import Config
from ...core.messages import topics
from ...core.messages.simulation import SimMotors, SimState
from ...core.runtime.ports import Output, on
from ..base import Base, WheelAngles


class SimBase(Base):
    class Params(Config):
        ticks_per_turn: Annotated[int, Field(ge=4, le=2**24)] = 4096
        noise_ticks: Annotated[float, Field(ge=0, le=100)] = 0.5  # of a turning wheel; it does not add up

    sees_truth = True
    motors = Output(topics.SIM_MOTORS)

    def start(self) -> None:
        self.connected = True
        self.wiring = self.robot.base.wiring  # as it actually is
        self.true_rad, self.read_rad = [math.nan, math.nan], [0.0, 0.0]

    def command(self, left_rps: float, right_rps: float) -> None:
        left_rps, right_rps = self.wiring.wheels_from_motors(left_rps, right_rps)
        self.motors.publish(SimMotors(left_rps=left_rps, right_rps=right_rps))

    @on(topics.SIM_STATE)
    def read_encoders(self, state: SimState) -> None:
        tick_rad = math.tau / self.params.ticks_per_turn
        for side, angle_rad in enumerate(state.wheel_angles_rad):
            if angle_rad != self.true_rad[side]:
                ticks = round(angle_rad / tick_rad + self.params.noise_ticks * self.rng.standard_normal())
                self.true_rad[side], self.read_rad[side] = angle_rad, ticks * tick_rad
        left_rad, right_rad = self.wiring.encoders_from_wheels(*self.read_rad)
        self.deliver(WheelAngles(left_rad=left_rad, right_rad=right_rad))
