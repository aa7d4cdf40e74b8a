"""Gathers the agent's Situation from the bus."""

from collections.abc import Mapping
from contextlib import suppress

from ..agent.situation import Situation
from ..errors import GoalFailed
from ..messages import topics
from ..messages.arm import Teach
from ..robot import NONE, Robot
from ..vision.detector import detector_of
from ..world import Site
from .registry import Operator, Skill

JOIN_S = 0.2  # for the latched topics to reach a new subscriber
PATIENCE_S = 0.5


class Senses:
    """Making one subscribes to what it needs."""

    def __init__(self, node: Operator, offer: Mapping[str, Skill], robot: Robot, site: Site) -> None:
        self._robot, self._site = robot, site
        self._node, self._offer, self._joined_s = node, tuple(offer), node.now_s + JOIN_S
        base, sight = robot.has_base, "observe" in offer
        self._pose = node.listen(topics.POSE) if base else None
        self._map = node.listen(topics.MAP) if base else None
        self._things = node.listen(topics.THINGS) if sight else None
        self._holding = node.listen(topics.HOLDING) if robot.arm else None
        self._safety = node.listen(topics.SAFETY)
        self._taught: tuple[str, ...] = ()
        self._own = {
            name: tuple(key for key, field in skill.arguments.model_fields.items() if field.is_required())
            for name, skill in offer.items()
            if not skill.built_in
        }

    async def refresh(self) -> None:
        """What no topic carries is asked for. A silent node delays an utterance only briefly."""
        node = self._node
        if node.now_s < self._joined_s:
            await node.sleep(self._joined_s - node.now_s)
        if "taught" in self._offer:
            asking = node.spawn(self._ask_for_poses())
            await node.until(lambda: asking.done, PATIENCE_S)

    def situation(self) -> Situation:
        landmarks, status = self._site.landmarks, self._safety.latest
        update, estimate = self._map and self._map.latest, self._pose and self._pose.fresh
        things = self._things.latest.things if self._things and self._things.latest else ()
        grip, held = self._holding and self._holding.latest, None
        if grip and grip.held:
            names = (f"{thing.colour} {thing.label}" for thing in things if thing.id == grip.id)
            held = next(names, "something")
        stop = status and (status.latch or status.intervention)
        detector = detector_of(self._robot)
        return Situation(
            skills=self._offer,
            own=self._own,
            landmarks=update.added_to(landmarks) if update else landmarks,
            things=things,
            detector=None if detector == NONE else "shapes" if detector == "colour" else "other",
            held=held,
            taught=self._taught,
            pose=estimate.pose if estimate and estimate.state == "tracking" else None,
            moving=bool(status and status.commanded_by),
            latch=f"{stop.cause}; {stop.way_out}" if stop and stop.action != "slow" else "",
        )

    async def _ask_for_poses(self) -> None:
        with suppress(GoalFailed):
            self._taught = tuple((await self._node.call(topics.TEACH, Teach())).poses)
