"""Notes what the robot's perception finds as it works, and answers where a thing was last seen."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ...core.agent.lookout import Lookout, Surroundings, sought_in
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending
from ...core.errors import GoalFailed, JobError
from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.agent import Inquiry
from ...core.messages.perception import Things
from ...core.messages.sensors import TagSightings
from ...core.skills.functions import function_tool
from ...hal.memory.wording import whereabouts
from .faculty import Faculty
from .switch import Switch

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn

TOOLBOX = "sightings"
SOON_S = 2.0  # between two writes, at least
LATER_S = 60.0  # a scene that stays as it is wears the disk only this often


class Sightings(Faculty):
    def __init__(self, agent: "HostedAgent") -> None:
        super().__init__(agent)
        self._lookout, self._writing = Lookout(), False
        self._surroundings: Surroundings | None = None
        tools = [function_tool(self.last_seen, reads=True)] if agent.settings.robot else []
        self._boxes = [Toolbox(TOOLBOX, "where and when the robot last saw a thing", tools)]

    async def start(self) -> None:
        agent = self.agent
        if agent.settings.robot and agent.settings.memory.sightings:
            self._pose, self._things = agent.listen(topics.POSE), agent.listen(topics.THINGS)
            self._things.handlers.append(self._see_things)
            agent.listen(topics.TAGS).handlers.append(self._see_tags)
            agent.spawn(self._keep_oriented())
            agent.spawn(self._keep_writing())

    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    async def understand(self, turn: "Turn") -> Ending | None:
        """The plain question needs no model. A model gets those that the sightings don't answer."""
        if not (self.agent.settings.robot and self.agent.faculty(Switch).permits(TOOLBOX, turn)):
            return None
        if not (thing := sought_in(turn.text)):
            return None
        if answer := await self._whereabouts(thing):
            return Ending("answered", answer)
        return None if turn.task.spec.model else Ending("answered", f"I have no sighting of {thing!r}.")

    async def last_seen(self, turn: "Turn", thing: str) -> str:
        """Where and when the robot last saw a thing. It need not be in view now.

        Parameters
        ----------
        thing
            Such as "blue cube" or "tag 3"; "thing" means any.
        """
        return await self._whereabouts(thing) or "It has seen no such thing."

    async def _whereabouts(self, thing: str) -> str:
        agent = self.agent
        await self._write()
        return await agent.off_loop(
            lambda: whereabouts(agent.memory.last_seen(thing), agent.clock(), agent.settings.timezone), str
        )

    def _see_things(self, things: Things) -> None:
        if self._surroundings:
            self._lookout.see_things(things, self._surroundings, self._map_from_base())

    def _see_tags(self, tags: TagSightings) -> None:
        if self._surroundings and (pose := self._map_from_base()):
            self._lookout.see_tags(tags, self._surroundings, pose)

    def _map_from_base(self) -> Pose2 | None:
        estimate = self._pose.fresh
        return estimate.pose if estimate and estimate.state == "tracking" else None

    async def _keep_oriented(self) -> None:
        """Places get named, and the robot may come back in another world."""
        agent = self.agent
        while await agent.until(lambda: agent.robot_is_up):
            with suppress(GoalFailed):
                outlook = await agent.call(topics.INQUIRE, Inquiry(surroundings=True))
                self._surroundings = Surroundings.model_validate(outlook.surroundings)
                if things := self._things.latest:
                    self._see_things(things)
            if await agent.until(lambda: not agent.robot_is_up, LATER_S if self._surroundings else SOON_S):
                self._surroundings = None

    async def _keep_writing(self) -> None:
        while True:
            await self.agent.until(lambda: self._lookout.has_news, LATER_S)
            await self._write()
            await self.agent.sleep(SOON_S)

    async def _write(self) -> None:
        """One at a time, so that a question waits for what is on its way to the disk."""
        agent = self.agent
        await agent.until(lambda: not self._writing)
        if not (sightings := self._lookout.take()):
            return
        now_s, self._writing = agent.now_s, True

        def write() -> None:
            now = agent.clock()
            dated = (one.model_copy(update={"at": now - max(0.0, now_s - one.at)}) for one in sightings)
            agent.memory.add_sightings(dated)

        try:
            await agent.off_loop(write)
        except JobError as error:
            agent.warn(f"what the robot sees is not being kept: {error}")
        finally:
            self._writing = False
