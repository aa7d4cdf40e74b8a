"""Which skills a robot offers: built-in ones that its parts and nodes allow, its own, and learned ones."""

from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

from ..inputs import named_path
from ..learned.store import learned_by
from ..messages.goal import Goal
from ..robot import Robot
from ..runtime.blueprint import import_file, load_class
from ..runtime.node import Node
from ..runtime.ports import TRIGGERS, Output, members
from .learned import learned_skill
from .registry import DECLARED, SKILLS, Need, Skill

_NODES = f"{__name__.partition('.')[0]}.nodes"


def offered(robot: Robot, folder: Path = Path()) -> dict[str, Skill]:
    """By name, the built-in ones first. `folder` holds the robot's file: on a node, pass `self.folder`."""
    uses = [spec.use or name for name, spec in robot.nodes.items() if spec.enabled]
    means = _parts(robot) + [each for use in uses for each in _services(use, folder)]
    files = [file for use in uses if (file := use.partition(":")[0]).endswith(".py")]
    known = skills_with(import_file(named_path(folder, file)) for file in (*files, *robot.skills))
    offer = {name: skill for name, skill in known.items() if all(need in means for need in skill.needs)}
    usable = (one.card for one in learned_by(robot) if offer.keys() >= {*one.calls})
    return offer | {card.name: learned_skill(card) for card in usable if card.name not in known}


def skills_with(modules: Iterable[ModuleType]) -> dict[str, Skill]:
    """The built-in skills, and those that a robot's modules define or import by name."""
    found = [getattr(value, DECLARED, None) for module in modules for value in vars(module).values()]
    own = {skill.name: skill for skill in found if isinstance(skill, Skill) and not skill.built_in}
    for name, skill in own.items():
        if SKILLS.get(name) is skill:
            del SKILLS[name]  # it is this robot's, so no other robot in the process may find it
    return {name: skill for name, skill in SKILLS.items() if skill.built_in} | own


def _parts(robot: Robot) -> list[Need]:
    """The explorer counts as one, since an estimator serves `explore` too, only to say why it can't."""
    has: dict[Need, object] = {
        "explorer": "explorer" in robot.nodes and robot.nodes["explorer"].enabled,
        "base": robot.has_base,
        "arm": robot.arm,
        "gripper": robot.arm and not robot.arm.tine,
    }
    return [part for part, present in has.items() if present]


def _services(use: str, folder: Path) -> list[Need]:
    """The goals that a node serves, and the topics that it declares as outputs."""
    reference = use if ":" in use or use.endswith(".py") else f"{_NODES}.{use}:"
    declared = members(load_class(reference, Node, folder)).values()
    goals = [each for value in declared for each in getattr(value, TRIGGERS, ()) if isinstance(each, Goal)]
    return [*goals, *(value.topic for value in declared if isinstance(value, Output))]
