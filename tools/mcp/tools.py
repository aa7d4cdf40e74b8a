"""The tools that the server adds to the robot's skills. They are declared as skills are."""

from functools import cached_property
from typing import Any

from ...core.errors import GoalFailed
from ...core.messages import topics
from ...core.messages.goal import Done
from ...core.messages.message import Text
from ...core.messages.pictures import Snapshot
from ...core.skills.base import estop
from ...core.skills.registry import Operator, Skill
from ..commands.why import explain
from .link import Link
from .overview import picture_of, setup_of, world_of
from .viewer import Viewer

QUERIES = ("world_state", "camera_snapshot", "live_view_url", "why")
STOPS = ("emergency_stop", "reset_stop")


class Tools:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._own = {name: Skill(getattr(self, name), moves=False) for name in (*QUERIES, *STOPS)}

    def beside(self, offer: dict[str, Skill]) -> dict[str, Skill]:
        """All that a client may call. `emergency_stop` takes the place of `estop`."""
        skills = {name: skill for name, skill in offer.items() if skill.for_models and name != "estop"}
        return skills | self._own

    async def world_state(self, robot: Operator) -> dict[str, object]:
        """The robot's state, its pose, the rooms and places, its hand, and the things on its table.

        Call it first, for the names that the other tools take. Units are metres and radians. Poses, rooms and
        places are on the map; the hand and things are measured from the arm's base: x forward, y left, z up.
        """
        return await world_of(robot, setup_of(self._status), self._status["skills"])

    async def camera_snapshot(self, robot: Operator, camera: Text | None = None) -> Snapshot:
        """A picture of what a camera sees now.

        Parameters
        ----------
        camera
            One of those that `world_state` lists. By default the first.
        """
        return await picture_of(robot, setup_of(self._status), camera)

    async def live_view_url(self, robot: Operator) -> str:
        """The address of a page on this computer where a person can watch the robot. It has no controls."""
        return self._viewer.url

    async def why(self, robot: Operator) -> str:
        """Why the robot is stopped or slow, what stopped it last, and which of its nodes have failed."""
        return (await explain(self._status, robot))[1]

    async def emergency_stop(self, robot: Operator, reason: Text = "") -> str:
        """Stop the robot at once, even during another call. Only a person can let it move again.

        Parameters
        ----------
        reason
            Why, for that person.
        """
        await estop(robot, reason)
        return "The robot is e-stopped, until a person resets it."

    async def reset_stop(self, robot: Operator) -> str:
        """Ask a person to clear an e-stop or a latch. This does not clear it, and no tool can."""
        await robot.call(topics.ASK_RESET, Done())
        return (
            "The robot is still latched. A person has been asked, in its log and its console, to check it "
            "and to reset it. Tell the user, and leave the reset to them. `why` shows when they have done it."
        )

    @cached_property
    def _viewer(self) -> Viewer:
        return Viewer(self._link)

    @property
    def _status(self) -> dict[str, Any]:
        if not (joined := self._link.joined):
            raise GoalFailed("the robot has been shut down")
        return joined.status
