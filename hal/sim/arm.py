"""The simulated arm: setpoints go to the simulator, and encoder readings come back."""

import math
from typing import Annotated

from pydantic import Field

from ...core.arm.encoder import Encoder
from ...core.config import Config
from ...core.messages import topics
from ...core.messages.arm import JointState
from ...core.messages.simulation import SimArm, SimServos, SimUpset
from ...core.runtime.ports import Output, on
from ..arm import Arm

WIDTH_STEP_M = 0.0001


class SimulatedArm(Arm):
    class Params(Config):
        ticks_per_turn: Annotated[int, Field(ge=256, le=2**24)] = 4096  # of encoders on the output shafts

    sees_truth = True
    servos = Output(topics.SIM_SERVOS)

    def start(self) -> None:
        self.connected, self.echoing = True, False
        self.sent: SimServos | None = None
        self.radians = self.arm_model.radians
        self.encoders: list[Encoder] = []

    def command(self, q_rad: tuple[float, ...], width_m: float) -> None:
        self.sent = SimServos(q_rad=q_rad, width_m=width_m)
        if not self.echoing:
            self.servos.publish(self.sent)

    @on(topics.SIM_UPSET)
    def upset(self, upset: SimUpset) -> None:
        if upset.echoing is not None:
            self.echoing = upset.echoing

    @on(topics.SIM_ARM)
    def read_encoders(self, truth: SimArm) -> None:
        turn = self.params.ticks_per_turn
        shown = self.sent if self.echoing and self.sent else truth
        if len(shown.q_rad) != len(self.radians):
            return
        counts = [round(angle_rad / (math.tau / turn)) % turn for angle_rad in shown.q_rad]  # they wrap at 0
        self.encoders = self.encoders or [Encoder(turn, *at) for at in zip(counts, shown.q_rad, strict=True)]
        q = list(map(Encoder.angle_rad, self.encoders, counts))
        for joint, radian in enumerate(self.radians):
            if radian != 1:  # a sliding joint has a linear scale, which never wraps
                tick_m = radian * math.tau / turn
                q[joint] = round(shown.q_rad[joint] / tick_m) * tick_m
        self.deliver(
            JointState(
                stamp_s=truth.stamp_s,
                q_rad=tuple(q),
                width_m=round(shown.width_m / WIDTH_STEP_M) * WIDTH_STEP_M,
                loads=truth.loads,
                grip_load=truth.grip_load,
                powered=truth.target_rad is not None,
                target_rad=truth.target_rad,
                target_width_m=truth.target_width_m,
            )
        )
