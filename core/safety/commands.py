"""Whose command is in force, and whether it may run."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from ..messages.arm import JointCommand
from ..messages.message import Message, Origin
from ..messages.motion import Intervention, Velocity
from ..messages.topics import CMD_VELOCITY
from ..robot import BaseSpec
from . import rules
from .halting import Halting
from .sweep import STILL, Twist

PERSON_HOLDS_S = 1.0  # so that a program can't cut in between a person's key presses
ROUNDING = 1.01


class Order(NamedTuple):
    twist: Twist = STILL
    origin: Origin | None = None
    fault: Intervention | None = None


@dataclass(kw_only=True)
class Precedence:
    void_before_s: float = -math.inf
    person_until_s: float = -math.inf
    halting: Halting = field(default_factory=Halting)

    def admits(self, command: Velocity | JointCommand, now_s: float) -> bool:
        is_last = (
            not (command.linear_mps or command.angular_rps) if isinstance(command, Velocity) else command.last
        )
        if not self.halting.admits(sender_of(command), command.origin, is_last, now_s):
            return False
        if (command.stamp_s or now_s) < self.void_before_s:
            return False
        if command.origin == "person":
            self.person_until_s = now_s + PERSON_HOLDS_S
        return command.origin == "person" or now_s >= self.person_until_s


def sender_of(command: Message) -> str:
    return command.sender[0] if command.sender else "an outside client"


@dataclass
class Arbiter(Precedence):
    base: BaseSpec
    command: Velocity | None = None
    received_s: float = -math.inf

    def offer(self, command: Velocity, now_s: float) -> None:
        if self.admits(command, now_s):
            self.command, self.received_s = command, now_s

    def void(self, now_s: float) -> None:
        """No command from before this moment will run, even one that is still on its way."""
        self.command, self.void_before_s = None, now_s

    def order(self, now_s: float) -> Order:
        command, base = self.command, self.base
        if command is None:
            return Order(fault=self.halting.reason(now_s))
        twist = Twist(command.linear_mps, command.angular_rps)
        sender = sender_of(command)
        age_s = now_s - min(command.stamp_s or self.received_s, self.received_s)
        if age_s > CMD_VELOCITY.stale_s:
            if twist == STILL:
                return Order(fault=self.halting.reason(now_s))
            late = self.received_s - (now_s - age_s) > CMD_VELOCITY.stale_s / 2
            cause = f"commands from {sender} arrive late" if late else f"{sender} fell silent while driving"
            return Order(fault=rules.COMMAND_STALE(age_s, CMD_VELOCITY.stale_s, cause))
        speed_mps, turn_rps = abs(twist.linear_mps), abs(twist.angular_rps)
        if speed_mps > base.max_speed_mps * ROUNDING:
            return Order(STILL, command.origin, rules.COMMAND_TOO_FAST(speed_mps, base.max_speed_mps, sender))
        if turn_rps > base.max_turn_rps * ROUNDING:
            fault = rules.COMMAND_TURNS_TOO_FAST(turn_rps, base.max_turn_rps, sender)
            return Order(STILL, command.origin, fault)
        excess = max(1.0, speed_mps / base.max_speed_mps, turn_rps / base.max_turn_rps)
        return Order(twist.scaled(1 / excess), command.origin)
