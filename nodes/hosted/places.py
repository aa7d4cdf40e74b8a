"""What the robot makes of a patrol's places."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.agent.lookout import Surroundings
from ...core.agent.rounds import whole_round
from ...core.agent.wording import listing
from ...core.errors import GoalFailed
from ...core.messages import topics
from ...core.messages.agent import Inquiry
from ...core.plans.plan import GO, MAX_STEPS
from ...core.world import Landmarks

if TYPE_CHECKING:
    from .node import HostedAgent


async def whole_site(agent: "HostedAgent", phrase: str) -> list[str]:
    """The places that a phrase such as "the warehouse" stands for. Empty for any other."""
    return whole_round(phrase, await _landmarks(agent))[:MAX_STEPS]


async def check_places(agent: "HostedAgent", places: Sequence[str]) -> None:
    """So that a wrong name is found now, and not at night. While the robot is down, any passes."""
    if not (places and agent.robot_is_up) or (len(places) == 1 and await whole_site(agent, places[0])):
        return
    for place in places:
        if not (await agent.call(topics.INQUIRE, Inquiry(text=GO + place[:200]))).plain:
            known = await _landmarks(agent)
            names = listing([*known.rooms, *known.places]) or "none"
            raise GoalFailed(f"I know no place called {place!r:.80} that I can drive to. I know {names}.")


async def _landmarks(agent: "HostedAgent") -> Landmarks:
    try:
        outlook = agent.robot_is_up and await agent.call(topics.INQUIRE, Inquiry(surroundings=True))
    except GoalFailed:
        return Landmarks()
    return Surroundings.model_validate(outlook.surroundings).landmarks if outlook else Landmarks()
