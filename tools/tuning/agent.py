"""The agent that a command names: an agent's folder, or a robot with or without one."""

from dataclasses import dataclass
from pathlib import Path

from ...core.agent.folder import PROMPT, RULES, SETTINGS, AgentFolder, is_agent_folder, read_folder
from ...core.agent.settings import AgentSpec
from ...core.builtin import builtin_files, locate
from ...core.errors import ConfigError
from ...core.inputs import namesake
from ...core.robot import agent_folder_of, load_robot


@dataclass(frozen=True)
class NamedAgent:
    name: str  # finds it again from any folder
    folder: AgentFolder
    spec: AgentSpec
    robot: str | None = None
    has_folder: bool = True  # False: a robot that names none, and so begins with no wording


def find_agent(name: str) -> NamedAgent:
    path, built_in = Path(name).expanduser(), name in builtin_files("robot")
    if not built_in:
        if not path.exists():
            raise ConfigError(f"{path}: no such agent's folder, robot file or built-in robot{namesake(path)}")
        if path.name in (PROMPT, RULES, SETTINGS):
            path = path.parent
        if path.is_dir() and not _holds_its_robot(path):
            folder = read_folder(path)
            return NamedAgent(str(folder.path), folder, folder.spec())
    file = locate("robot", name if built_in else path).resolve()
    spec, own = load_robot(file).agent, agent_folder_of(file)
    folder = read_folder(own) if own else AgentFolder(file, dict.fromkeys((PROMPT, RULES, SETTINGS), ""))
    return NamedAgent(str(file), folder, spec, str(file), has_folder=own is not None)


def _holds_its_robot(path: Path) -> bool:
    return (path / "robot.yaml").exists() and (not is_agent_folder(path) or agent_folder_of(path) is not None)
