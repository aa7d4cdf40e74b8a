"""When a gamepad may move the robot, and what its sticks ask for."""

import math
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ..config import Config
from ..messages.arm import Axis, Jog
from ..messages.motion import Velocity
from ..messages.teleop import Button, PadState
from ..robot import Robot

SILENCE_S = 0.15  # without a reading, or without news from a pad that has an accelerometer
SETTLE_S = 0.3  # a pad that was just opened shows nothing as held until its first report
SLOW_JOG, FAST_FROM, SLOW_FROM = 0.3, 0.75, 0.6
KEEPS_AXIS = 0.7  # of the strongest tilt

Part = Literal["base", "arm"]


class PadSettings(Config):
    dead_man: Button = "l1"
    arm_dead_man: Button = "r1"  # on a robot that has a base too
    estop: Button = "east"
    dead_zone: Annotated[float, Field(ge=0.05, le=0.5)] = 0.15
    speed: Annotated[float, Field(gt=0, le=1)] = 0.5  # a share of the base's top speeds
    steady_s: Annotated[float, Field(ge=0.2, le=60)] = 2.0  # a pad that is unchanged this long has frozen

    @model_validator(mode="after")
    def _has_three_buttons(self) -> Self:
        if len({self.dead_man, self.arm_dead_man, self.estop}) < 3:
            raise ValueError("dead_man, arm_dead_man and estop must be three different buttons")
        return self


@dataclass
class Pad:
    """Only a press of a dead-man button with the sticks at rest takes hold, and any doubt lets go."""

    robot: Robot
    settings: PadSettings
    holds: Part | None = None
    note: str = ""  # why it let go, or did not take hold
    state: PadState | None = None
    read_s: float = -math.inf
    changed_s: float = -math.inf
    linked_s: float = math.inf
    jog: Jog | None = None

    @property
    def dead_men(self) -> dict[Button, Part]:
        settings, robot = self.settings, self.robot
        if robot.has_base and robot.arm:
            return {settings.dead_man: "base", settings.arm_dead_man: "arm"}
        return {settings.dead_man: "arm" if robot.arm else "base"}

    def read(self, state: PadState, now_s: float) -> None:
        self._check_link(now_s)
        before, self.state, self.read_s = self.state, state, now_s
        self.linked_s = min(self.linked_s, now_s)
        if state != before:
            self.changed_s = now_s
        down: list[Button] = [button for button in self.dead_men if button in state.buttons]
        if len(down) != 1 or self.settings.estop in state.buttons:
            self.holds = None
        elif before and down[0] not in before.buttons:
            self.holds = None
            if any(self._tilts(state).values()):
                self.note = f"let go of the sticks and triggers, then press {down[0]} again"
            elif now_s - self.linked_s >= SETTLE_S:
                self.holds = self.dead_men[down[0]]

    def let_go(self, cause: str) -> None:
        if self.holds:
            self.holds, self.note = None, f"{cause}; press the dead-man button again to go on"

    def wish(self, now_s: float) -> Velocity | Jog | None:
        """None: nothing is to move, so the pad stays out of everyone's way."""
        self._check_link(now_s)
        tilts = self._tilts(self.state) if self.state and self.holds else {}
        self.jog = self._jog(tilts) if self.holds == "arm" else None
        if self.holds != "base" or not (tilts["x"] or tilts["y"]):
            return self.jog
        base, share = self.robot.base, self.settings.speed
        return Velocity(
            linear_mps=tilts["x"] * share * base.max_speed_mps,
            angular_rps=tilts["y"] * share * base.max_turn_rps,
            origin="person",
        )

    def _check_link(self, now_s: float) -> None:
        if not (state := self.state):
            return
        steady_s = now_s - self.changed_s
        if now_s - self.read_s > SILENCE_S:
            self.let_go("the gamepad gives no readings")
            self.linked_s = math.inf
        elif state.accel_mps2 and steady_s > SILENCE_S:
            self.let_go("the gamepad's link froze")
            self.linked_s = math.inf
        elif steady_s > self.settings.steady_s and any(self._tilts(state).values()):
            self.let_go(f"nothing changed on the gamepad for {self.settings.steady_s:g} s, as on a lost link")

    def _tilts(self, state: PadState) -> dict[Axis, float]:
        """Each rises from 0 at the edge of the dead zone."""
        zone, (opening, closing) = self.settings.dead_zone, state.triggers
        values = (*state.left_stick, state.right_stick[0], -state.right_stick[1], opening - closing)
        axes: tuple[Axis, ...] = ("x", "y", "z", "roll", "grip")
        return {
            axis: math.copysign((abs(value) - zone) / (1 - zone), value) if abs(value) > zone else 0.0
            for axis, value in zip(axes, values, strict=True)
        }

    def _jog(self, tilts: dict[Axis, float]) -> Jog | None:
        """One axis and two speeds, each with hysteresis: the arm stops and plans anew at every change."""
        if self.robot.arm and self.robot.arm.tine:
            tilts["roll"] = tilts["grip"] = 0.0
        axis, last = max(tilts, key=lambda axis: abs(tilts[axis])), self.jog
        if last and abs(tilts[last.axis]) >= KEEPS_AXIS * abs(tilts[axis]):
            axis = last.axis
        if not (tilt := tilts[axis]):
            return None
        was_fast = last and last.axis == axis and abs(last.speed) == 1
        speed = 1.0 if abs(tilt) > (SLOW_FROM if was_fast else FAST_FROM) else SLOW_JOG
        return Jog(axis=axis, speed=math.copysign(speed, tilt), origin="person")
