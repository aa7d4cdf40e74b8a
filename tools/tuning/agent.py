"""The agent that a command names: an agent's folder, or a robot with or without one."""

from dataclasses import dataclass
from pathlib import Path

from ...core.agent.folder import PROMPT, RULES, SETTINGS, AgentFolder, is_agent_folder, read_folder
from ...core.agent.settings import AgentSpec
from ...core.builtin import builtin_files, locate
from ...core.errors import ConfigError, ZenrigError
from ...core.files import write_atomically
from ...core.inputs import namesake
from ...core.robot import agent_folder_of, load_robot
from ..learning.subject import Texts


@dataclass(frozen=True)
class NamedAgent:
    name: str  # finds it again from any folder
    folder: AgentFolder
    spec: AgentSpec
    robot: str | None = None
    has_folder: bool = True  # False: a robot that names none, and so begins with no wording

    @property
    def title(self) -> str:
        path = Path(self.name)
        return path.parent.name if path.name == "robot.yaml" else path.stem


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


def write_back(folder: AgentFolder, first: Texts, best: Texts) -> list[str]:
    """The names of the files that changed. Nothing is written if their owner has edited one meanwhile."""
    changed = [name for name in best if best[name] != first[name]]
    now = read_folder(folder.path).texts
    if edited := [name for name in first if now[name] not in (first[name], best[name])]:
        raise ZenrigError(f"{folder.path / edited[0]} has changed since the run began, so nothing is applied")
    for name in changed:
        file = (folder.path / name).resolve()
        newline = "\r\n" if file.exists() and b"\r\n" in file.read_bytes() else "\n"
        write_atomically(file, best[name].replace("\n", newline).encode())
    return changed
