"""Skills as the agent's tools."""

from typing import Any

from ..agent.tools import Run, Tool
from ..errors import ConfigError, GoalFailed, JobError
from .registry import Operator, Skill

HALTING = ("stop", "pause", "resume")  # a model ends its task with give_up, and never ends a pause


def as_tool(skill: Skill, operator: Operator | None) -> Tool:
    """With no operator, the skill gets the body of the task that calls it."""

    def bind(arguments: dict[str, Any]) -> Run:
        sequence = skill.bind_json(arguments)

        async def run(task: Any) -> Any:
            try:
                return await sequence(operator or task.body)
            except GoalFailed:
                raise
            except (ConfigError, JobError) as error:
                raise GoalFailed(str(error)) from None
            except Exception as error:  # a fault in someone's skill ends the step, and not the agent
                raise GoalFailed(f"the skill {skill.name} raised {error!r:.300}") from None

        return run

    declared = skill.tool()
    return Tool(
        skill.name,
        declared["description"],
        declared["parameters"],
        skill.moves,
        bind,
        reads=skill.built_in and skill.for_models and not skill.moves and skill.name != "estop",
        for_models=skill.for_models and skill.name not in HALTING,
        strict=declared["strict"],
    )
