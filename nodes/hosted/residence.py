"""All that a hosted agent is given: what its folder holds, and its surroundings."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

from ...core.agent.briefing import Briefing
from ...core.agent.folder import TOOLS, read_folder
from ...core.agent.guides import Guide, read_guides
from ...core.agent.hosting import Hosting
from ...core.agent.settings import AgentSpec
from ...core.agent.tools import Tool
from ...core.builtin import NAME_PATTERN
from ...core.errors import ConfigError
from ...core.skills.functions import own_tools
from ...hal.memory.memory import Memory
from ...hal.store import Store

SKILLS = "skills"


@dataclass(frozen=True)
class Character:
    """An agent's folder, read and checked."""

    name: str
    home: Path
    spec: AgentSpec
    settings: Hosting
    tools: Mapping[str, Tool]
    guides: Mapping[str, Guide]


@dataclass(frozen=True)
class Residence:
    character: Character
    store: Store
    memory: Memory
    clock: Callable[[], float]  # Unix time; only for work off the loop
    post: Callable[[str, Callable[[Any], object]], bool]  # call it on that agent's loop; False: none is live
    tell: Callable[[Any], object]  # gives an Outbound to those who listen
    kind = viewer = None  # as an Operator's parameters: its robot may come back as another kind


def read_character(path: Path) -> Character:
    """It runs the files in `tools/`. Errors name the file and the line."""
    if not re.fullmatch(NAME_PATTERN, path.name):
        raise ConfigError(f"{path}: an agent's name is its folder's: up to 32 letters, digits, - and _")
    folder = read_folder(path)
    spec, tools_folder = folder.spec(), folder.path / TOOLS
    tools = _fresh_tools(spec.briefing, tools_folder)
    spec.briefing.check(tools, spec.briefing.tools)  # a robot's and a server's are not known yet
    return Character(path.name, folder.path, spec, folder.hosting(), tools, read_guides(folder.path / SKILLS))


def _fresh_tools(briefing: Briefing, folder: Path) -> dict[str, Tool]:
    """Python keeps none of these modules, so an edit counts, and two agents' files may share a name."""
    if not briefing.tool_files:
        return {}
    try:
        return own_tools(briefing, None, {})
    finally:
        sys.path[:] = [entry for entry in sys.path if entry != str(folder)]
        for name, module in [*sys.modules.items()]:
            file = getattr(module, "__dict__", {}).get("__file__")
            if isinstance(file, str) and file.startswith(f"{folder}/"):
                del sys.modules[name]
                with suppress(OSError):  # this dates its source only to the second
                    Path(cache_from_source(file)).unlink()
