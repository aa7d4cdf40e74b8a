"""The console's orders to the robot, on behalf of the person who looks at it."""

import asyncio
import math
import time
from typing import Any

from ...core.messages import topics
from ...core.messages.motion import Velocity
from ...core.robot import BaseSpec
from ...core.runtime.home import RunFolder
from ...core.skills.client import Connection, Order
from ...core.skills.registry import Operator, find_skill

SILENCE_S = 0.15  # the browser repeats a held control every 0.05 s


def is_fresh(ticket_s: float, within_s: float) -> bool:
    """A ticket is the last time that the browser heard from here.

    A link that comes back delivers what was queued while it was down, and the old tickets give that away.
    """
    return 0 <= time.monotonic() - ticket_s <= within_s


class Pilot:
    def __init__(self, folder: RunFolder) -> None:
        self._connection = Connection(folder, "person")
        self._goal: Order | None = None
        self._held_s = -math.inf

    @property
    def has_goal(self) -> bool:
        return self._goal is not None and not self._goal.outcome.done()

    async def perform(self, skill: str, *arguments: Any) -> Any:
        order = self._connection.begin(find_skill(skill).bind(*arguments))
        if skill == "go_to":
            self._goal = order
        return await asyncio.wrap_future(order.outcome)

    def cancel_goal(self) -> None:
        if self._goal:
            self._goal.cancel()

    def hold(self, base: BaseSpec, forward: float, left: float, ticket_s: float) -> None:
        """Drive for a moment, at shares of the top speeds."""
        if not (is_fresh(ticket_s, within_s=0.5) and abs(forward) <= 1 and abs(left) <= 1):
            return
        now_s = time.monotonic()
        linear_mps, angular_rps = forward * base.max_speed_mps, left * base.max_turn_rps
        command = Velocity(stamp_s=now_s, linear_mps=linear_mps, angular_rps=angular_rps, origin="person")

        async def drive_until_silent(robot: Operator) -> None:
            self._held_s = now_s
            robot.publish(topics.CMD_VELOCITY, command)
            await robot.sleep(SILENCE_S)
            if self._held_s == now_s and (forward or left):
                robot.publish(topics.CMD_VELOCITY, Velocity(origin="person"))

        self._connection.begin(drive_until_silent)

    def close(self) -> None:
        self._connection.close()
