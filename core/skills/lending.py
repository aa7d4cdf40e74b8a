"""What the robot's agent tells a hosted one: its skills by toolbox, and what it makes of a sentence."""

from collections.abc import Mapping
from typing import get_args

from ..agent import grammar
from ..agent.grammar_names import Reading
from ..agent.lookout import Surroundings
from ..agent.prompt import describe
from ..agent.rules import ban_in
from ..agent.situation import Interrupt, Look, Plan, Rule, Situation
from ..agent.tools import Tool
from ..messages.agent import Declared, Inquiry, Outlook, RobotToolbox
from ..robot import Robot
from .registry import Skill

_OF_THE_ARM = ("claw", "fetching", "motion", "picking", "sight", "teleop")  # modules


def outlook(
    inquiry: Inquiry,
    situation: Situation,
    skills: Mapping[str, Skill],
    tools: Mapping[str, Tool],
    robot: Robot,
) -> Outlook:
    boxes: dict[str, RobotToolbox] = {name: _toolbox(one, "drive" in skills) for name, one in skills.items()}
    meaning = grammar.understand(inquiry.text, situation) if inquiry.text else None
    needs: set[str]
    match meaning:
        case Plan(calls):
            named = [skills[call.skill] for call in calls if call.skill in skills]
            plain = any(one.moves for one in named)  # "save this as a report" is no name for a place
            needs = {boxes[one.name] for one in named}
        case Look() | None:  # what will be called is not yet known
            plain, needs = meaning is not None, {*boxes.values()}
        case _:
            plain, needs = isinstance(meaning, Rule) and bool(ban_in(meaning.text, Reading(situation))), set()
    lent = [tools[name] for name in skills if inquiry.tools and tools[name].for_models]
    return Outlook(
        state=describe(situation),
        plain=plain,
        resumes=meaning == Interrupt("resume"),
        is_rule=isinstance(meaning, Rule),
        needs=tuple(name for name in get_args(RobotToolbox) if name in needs),
        tools=tuple(_declared(tool, boxes[tool.name]) for tool in lent),
        surroundings=Surroundings.of(robot, situation.landmarks).model_dump(mode="json")
        if inquiry.surroundings
        else None,
    )


def _toolbox(skill: Skill, has_base: bool) -> RobotToolbox:
    module = skill.function.__module__.rpartition(".")[2]
    if not skill.built_in or module in ("learned", "weeding", "calibration"):
        return "robot_skills"
    return "navigation" if has_base and module not in _OF_THE_ARM else "manipulation"


def _declared(tool: Tool, toolbox: RobotToolbox) -> Declared:
    fields = {name: getattr(tool, name) for name in Declared.model_fields if name != "toolbox"}
    return Declared(toolbox=toolbox, **fields)
