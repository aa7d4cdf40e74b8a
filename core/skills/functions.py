"""The plain Python functions in an agent's `tools/`, as tools. They run off the loop, as recorded inputs."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import wraps
from pathlib import Path
from typing import Any

from ..agent.briefing import TOOL_NAME, Briefing
from ..agent.tools import ENDINGS, Tool
from ..errors import ConfigError, JobError
from ..runtime.blueprint import import_file
from .registry import Operator, Skill
from .results import result_data
from .toolbox import as_tool

_PLAIN = "a tool is a plain `def` with an ASCII name and a docstring; begin others with `_`"


def own_tools(briefing: Briefing, operator: Operator | None, skills: Mapping[str, Tool]) -> dict[str, Tool]:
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
                if inspect.iscoroutinefunction(function):
                    raise ConfigError(_PLAIN)
                tools[name] = as_tool(_as_skill(name, function), operator)
            except (ConfigError, NameError) as error:
                raise ConfigError(f"{file}:{function.__code__.co_firstlineno}: {name}: {error}") from None
    return tools


def function_tool(function: Callable[..., Any], *, reads: bool = False, name: str | None = None) -> Tool:
    """A plain `def` runs off the loop. An `async def` runs on it, and first takes the body of its task."""
    return replace(
        as_tool(_as_skill(name or function.__name__, function), None), reads=reads, for_models=True
    )


def _as_skill(name: str, function: Callable[..., Any]) -> Skill:
    if not function.__doc__ or not TOOL_NAME.fullmatch(name):
        raise ConfigError(_PLAIN)
    on_the_loop = inspect.iscoroutinefunction(function)
    parameters = list(inspect.signature(function).parameters.values())[on_the_loop:]
    if any(one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY) for one in parameters):
        raise ConfigError("a tool takes its arguments by name, and has no *args or **kwargs")

    @wraps(function)
    async def run(operator: Operator, /, **arguments: Any) -> Any:
        if on_the_loop:
            return await function(operator, **arguments)
        return await operator.off_loop(lambda: _result(function, arguments))

    first = inspect.Parameter("_operator", inspect.Parameter.POSITIONAL_ONLY)
    vars(run)["__signature__"], run.__name__ = inspect.Signature([first, *parameters]), name
    run.__annotations__ = {one.name: one.annotation for one in parameters if one.annotation is not one.empty}
    return Skill(run, moves=False)


def _result(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    try:
        return result_data(function(**arguments))
    except SystemExit as exit:  # it would end the thread, and leave the task waiting
        raise JobError(f"the tool exited ({exit.code})") from None
