"""What the owner put in the agent's folder: the functions in `tools/`, and the Markdown in `skills/`."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from ...core.agent.prompt import Part
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Tool
from ...core.errors import GoalFailed, unknown_name
from ...core.skills.functions import function_tool
from .faculty import Faculty
from .switch import Switch

if TYPE_CHECKING:
    from .turn import Turn


class OwnWork(Faculty):
    def toolboxes(self) -> Sequence[Toolbox]:
        character = self.agent.character
        return [
            Toolbox("tools", ", ".join(character.tools)[:300], [*character.tools.values()]),
            Toolbox(
                "skills", "read the owner's instructions for a job", [self._loader] * bool(character.guides)
            ),
        ]

    async def context(self, turn: "Turn") -> list[Part]:
        lines = [f"- {name}: {guide.summary}" for name, guide in self.agent.character.guides.items()]
        if not (lines and self.agent.faculty(Switch).permits("skills", turn)):
            return []
        return ["\n".join(("Skills. Before a job that one covers, read it with load_skill:", *lines))]

    async def load_skill(self, turn: "Turn", name: str) -> str:
        """Read the whole of one of the listed skills."""
        if name not in (guides := self.agent.character.guides):
            raise GoalFailed(unknown_name("skill", name, guides))
        turn.notes[f"skill {name}"] = [f"The skill {name}:\n{guides[name].text}"]
        return "it now stands above the request"

    @cached_property
    def _loader(self) -> Tool:
        return function_tool(self.load_skill, reads=True)
