"""The standing rules that a person gave the agent bind an MCP client too."""

from collections.abc import Awaitable, Callable
from typing import Any

from ...core.agent.situation import Call
from ...core.errors import GoalFailed
from ...core.messages import topics
from ...core.skills.base import PATIENCE_S
from ...core.skills.registry import Operator
from ...core.skills.senses import Senses
from ...core.skills.standing_rules import broken_rule
from .link import Joined
from .overview import setup_of


async def within_rules(
    joined: Joined, call: Call, order: Callable[[Operator], Awaitable[Any]], robot: Operator
) -> Any:
    inbox = robot.listen(topics.RULES)
    if "do" in joined.skills and not await robot.until(lambda: inbox.latest, PATIENCE_S):
        raise GoalFailed("the agent node has not told its standing rules, so nothing may move; see `why`")
    if inbox.latest and (rules := inbox.latest.rules):
        setup = setup_of(joined.status)
        senses = Senses(robot, joined.skills, setup.robot, setup.world.site)
        if reason := await broken_rule(call, rules, senses):
            raise GoalFailed(f"{reason} Only a person can say that.")
    return await order(robot)
