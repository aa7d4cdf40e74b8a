"""The plain Python functions in an agent's `tools/`, as tools. They run off the loop, as recorded inputs."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Any

from ..agent.briefing import TOOL_NAME, Briefing
from ..agent.tools import ENDINGS, Tool
from ..errors import ConfigError, GoalFailed, JobError
from ..runtime.blueprint import import_file
from .registry import Operator, Skill
from .results import result_data
from .toolbox import as_tool


def own_tools(briefing: Briefing, operator: Operator, skills: Mapping[str, Tool]) -> dict[str, Tool]:
    """`skills`, and each public function that the agent's files define. Of `operator` they use `off_loop`."""
    tools = dict(skills)
    for file in briefing.tool_files:
        module = import_file(Path(file))
        for name, function in vars(module).items():
            if name[0] == "_" or not inspect.isfunction(function) or function.__module__ != module.__name__:
                continue
            try:
                if name in tools or name in ENDINGS:
                    raise ConfigError("another tool has that name")
                tools[name] = as_tool(_as_skill(name, function), operator)
            except (ConfigError, NameError) as error:
                raise ConfigError(f"{file}:{function.__code__.co_firstlineno}: {name}: {error}") from None
    return tools


def _as_skill(name: str, function: Callable[..., Any]) -> Skill:
    if inspect.iscoroutinefunction(function) or not function.__doc__ or not TOOL_NAME.fullmatch(name):
        raise ConfigError("a tool is a plain `def` with an ASCII name and a docstring; begin others with `_`")
    parameters = list(inspect.signature(function).parameters.values())
    if any(one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in parameters):
        raise ConfigError("a tool takes its arguments by name, and has no *args or **kwargs")

    @wraps(function)
    async def run(operator: Operator, /, **arguments: Any) -> Any:
        try:
            return await operator.off_loop(lambda: result_data(function(**arguments)))
        except JobError as error:
            raise GoalFailed(str(error)) from None

    first = inspect.Parameter("_operator", inspect.Parameter.POSITIONAL_ONLY)
    vars(run)["__signature__"], run.__name__ = inspect.Signature([first, *parameters]), name
    return Skill(run, moves=False)
