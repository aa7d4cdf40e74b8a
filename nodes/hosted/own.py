"""What the owner put in the agent's folder: the functions in `tools/`, and the Markdown in `skills/`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from ...core.agent.prompt import Part
from ...core.agent.task import Task
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Run, Tool
from ...core.errors import GoalFailed, ZenrigError, unknown_name
from ...core.skills.functions import function_tool
from .faculty import Faculty
from .switch import Switch

if TYPE_CHECKING:
    from .turn import Turn

MAX_RUNNING = 8  # calls. One that hangs keeps its thread, and the agent needs the rest to take any message.


class OwnWork(Faculty):
    def toolboxes(self) -> Sequence[Toolbox]:
        character = self.agent.character
        return [
            Toolbox(
                "tools", ", ".join(character.tools)[:300], [*map(self._counted, character.tools.values())]
            ),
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

    def _counted(self, tool: Tool) -> Tool:
        return replace(tool, bind=lambda arguments: partial(self._call, tool.name, tool.bind(arguments)))

    async def _call(self, name: str, run: Run, task: Task) -> Any:
        """It counts until it returns, though its turn may end sooner."""
        if len(self._running) >= MAX_RUNNING:
            stuck = f"{MAX_RUNNING} calls of {', '.join(sorted({*self._running}))} have not returned"
            self.agent.warn(f"{stuck}; if they never do, restart the host")
            raise GoalFailed(stuck)
        results: list[Any] = []

        async def call() -> None:
            self._running.append(name)
            try:
                results.append(await run(task))
            except ZenrigError as error:
                results.append(error)
            self._running.remove(name)

        self.agent.spawn(call())
        await self.agent.until(lambda: results)
        if isinstance(results[0], ZenrigError):
            raise results[0]
        return results[0]

    @cached_property
    def _running(self) -> list[str]:
        return []

    @cached_property
    def _loader(self) -> Tool:
        return function_tool(self.load_skill, reads=True)
