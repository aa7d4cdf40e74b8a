"""The console's orders to the robot, on behalf of the person who looks at it."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from typing import Any

from ...core.errors import ZenrigError
from ...core.messages import topics
from ...core.messages.arm import Jog
from ...core.messages.goal import Goal
from ...core.messages.motion import Velocity
from ...core.messages.topic import M, Topic
from ...core.skills.client import Connection, Order
from ...core.skills.registry import Operator, find_skill
from .source import Running

SILENCE_S = 0.15  # the browser repeats a held control every 0.05 s


def is_fresh(ticket_s: float, within_s: float) -> bool:
    """A ticket is the last time that the browser heard from here.

    A link that comes back delivers what was queued while it was down, and the old tickets give that away.
    """
    return 0 <= time.monotonic() - ticket_s <= within_s


class Pilot:
    def __init__(self, running: Running) -> None:
        self._running = running
        self._connection = Connection(running.folder, "person")
        self._held_s = -math.inf

    async def perform(self, skill: str, *arguments: Any) -> Any:
        return await asyncio.wrap_future(self.begin(find_skill(skill).bind(*arguments)).outcome)

    def begin(
        self, sequence: Callable[[Operator], Awaitable[Any]], progress: Callable[[str], object] | None = None
    ) -> Order:
        if not self._running.alive:
            raise ZenrigError("the stack has stopped, so nothing can be sent to it")
        return self._connection.begin(sequence, progress)

    def send(self, topic: Topic[M], message: M) -> None:
        async def publish(robot: Operator) -> None:
            robot.publish(topic, message)

        self._connection.begin(publish)

    def cancel_goal(self, goal: Goal[Any, Any] = topics.GO_TO) -> None:
        """Whoever gave it."""
        if status := self._running.under_way(goal):
            self.send(goal.requests, goal.requests.schema(id=status.id, cancel=True))

    def cancel_arm_goals(self) -> None:
        for goal in (*topics.ERRANDS, *topics.ARM_MOTIONS):
            self.cancel_goal(goal)

    def hold(self, forward: float, left: float, ticket_s: float) -> None:
        """Drive for a moment, at shares of the top speeds. That ends any goal, so letting go means stop."""
        if not (is_fresh(ticket_s, within_s=0.5) and abs(forward) <= 1 and abs(left) <= 1):
            return
        self.cancel_goal()
        self.cancel_goal(topics.WEED_ROW)
        base = self._running.setup.robot.base
        linear_mps, angular_rps = forward * base.max_speed_mps, left * base.max_turn_rps
        command = Velocity(linear_mps=linear_mps, angular_rps=angular_rps, origin="person")
        self._command_until_silent(topics.CMD_VELOCITY, command, Velocity(origin="person"))

    def jog(self, axis: Any, speed: float, ticket_s: float) -> None:
        """The same for one axis of an arm."""
        if not (is_fresh(ticket_s, within_s=0.5) and abs(speed) <= 1):
            return
        self.cancel_arm_goals()
        self.cancel_goal(topics.WEED_ROW)
        command, stop = (Jog(axis=axis, speed=share, origin="person") for share in (speed, 0))
        self._command_until_silent(topics.CMD_JOG, command, stop)

    def _command_until_silent(self, topic: Topic[M], command: M, stop: M) -> None:
        now_s = time.monotonic()

        async def send(robot: Operator) -> None:
            self._held_s = now_s
            robot.publish(topic, command.model_copy(update={"stamp_s": now_s}))
            await robot.sleep(SILENCE_S)
            if self._held_s == now_s and command != stop:
                robot.publish(topic, stop)

        self._connection.begin(send)

    def close(self) -> None:
        self._connection.close()
