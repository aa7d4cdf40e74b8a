"""The best program of a practice run becomes a skill."""

import ast
import keyword
import re
import textwrap
from contextlib import suppress
from pathlib import Path

from ...core.agent.second_look import TOOL as SECOND_LOOK
from ...core.agent.tools import ENDINGS
from ...core.errors import ConfigError, ZenrigError
from ...core.learned.store import Learned, installed_names, read_learned, save
from ...core.messages.learned import MAX_LEARNED, MAX_SENTENCE, SKILL_NAME, Card
from ...core.runtime.home import running_stacks
from ...core.skills.client import Connection
from ...core.skills.grid_aid import GRID_TOOLS
from ...core.skills.offer import skills_with
from ..mcp.tools import QUERIES, STOPS
from ..scenarios.comparison import wilson_interval
from ..scenarios.file import PROGRAM
from .task import Task
from .wording import purpose_in_words

_OTHER_TOOLS = (PROGRAM, SECOND_LOOK, *ENDINGS, *GRID_TOOLS, *QUERIES, *STOPS)


def check_name(name: str) -> None:
    """Before the practice, so that none is wasted."""
    if not re.fullmatch(SKILL_NAME, name) or keyword.iskeyword(name):
        raise ConfigError(
            f"{name!r:.60} can't name a skill; use up to 40 small letters, digits and _, such as stack_cubes"
        )
    if name in (*skills_with(()), *_OTHER_TOOLS, *dir(Connection)):
        raise ConfigError(f"zenrig already uses the name {name}; give the skill another")
    if len({*installed_names(), name}) > MAX_LEARNED:
        raise ConfigError(f"{MAX_LEARNED} learned skills are the limit; see `zenrig learned --help`")


def check_robot(name: str, task: Task) -> None:
    """As soon as the task is known."""
    robot = task.scenario.stack.setup.robot
    if robot.weeding:
        raise ConfigError(f"{name} can't be installed, since a bed can't be perceived whole for a rehearsal")
    if name in task.offer:
        raise ConfigError(f"{name} can't be installed, since {robot.name} has a skill of that name")


def install(name: str, task: Task, source: str, passed: int, tried: int, run_folder: Path) -> str:
    """Gives what to tell the user. `passed` of `tried` is the final measurement."""
    check_name(name)
    check_robot(name, task)
    if not passed:
        raise ZenrigError(f"{name} was not installed, since it succeeded on none of {tried} unseen layouts")
    scenario = task.scenario
    setup, success = scenario.stack.setup, scenario.settings.success
    card = Card(
        name=name,
        sentence=textwrap.shorten(purpose_in_words(task), MAX_SENTENCE),
        robot=setup.robot.name,
        passed=passed,
        tried=tried,
        ci95=wilson_interval(passed, tried),
    )
    named = {each for key, ending in success.items.items() for each in (key, ending.on, ending.near)}
    items = [item for item in scenario.items if item.name in named]
    tables = {*named, *(item.table for item in items)}
    words = {node.id for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Name)}
    lines = [f"Installed {name}: {card.rate}. Run it with `zenrig skill {name}`."]
    with suppress(ConfigError):
        if (old := read_learned(name)).run != str(run_folder):
            lines.append(f"It replaces the one from {old.run}, which passed {old.card.rate}.")
    save(
        Learned(
            version=1,
            card=card,
            kind=setup.robot.kind,
            calls=tuple(sorted(words & task.offer.keys())),
            source=source,
            success=success.model_dump(mode="json", exclude_defaults=True),
            items=tuple(item.model_copy(update={"pose": None, "above_m": 0.0}) for item in items),
            rooms=(success.in_room,) if success.in_room else (),
            tables=tuple(name for name in setup.world.true_site.landmarks.tables if name in tables),
            timeout_s=scenario.settings.timeout_s,
            run=str(run_folder),
        )
    )
    if running := [stack for stack, status in running_stacks().items() if status["kind"] == setup.robot.kind]:
        lines.append(f"Start {', '.join(running)} anew to use it there.")
    return "\n".join(lines)
