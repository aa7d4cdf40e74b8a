"""Holding calls that the agent does not make itself to the standing rules that it was given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from typing import Any

from ..agent.rules import forbidden
from ..agent.situation import Call
from ..errors import GoalInterrupted
from .registry import Operator, Skill
from .results import result_data
from .senses import Senses


async def broken_rule(call: Call, rules: tuple[str, ...], senses: Senses) -> str | None:
    await senses.refresh()
    return forbidden(call, replace(senses.situation(), rules=rules))


def bound_by(rules: Callable[[], tuple[str, ...]], offer: Mapping[str, Skill]) -> dict[str, Skill]:
    """The same skills, for a node of the robot. A broken rule interrupts, which no program can catch."""

    def bound(skill: Skill) -> Skill:
        @wraps(skill.function)
        async def checked(robot: Operator, /, **arguments: Any) -> Any:
            if standing := rules():
                senses = Senses(robot, offer, robot.robot, robot.site)
                if reason := await broken_rule(Call(skill.name, result_data(arguments)), standing, senses):
                    raise GoalInterrupted(reason)
            return await skill.function(robot, **arguments)

        return replace(skill, function=checked)

    return {name: bound(skill) if skill.moves else skill for name, skill in offer.items()}
