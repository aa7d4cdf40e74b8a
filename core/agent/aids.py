"""The hooks by which more is added to the one loop."""

from ..messages.agent import Picture
from .prompt import Part
from .situation import Situation
from .tools import Tool


class Aid:
    """Each hook adds nothing unless it is overridden."""

    async def pictures(self) -> tuple[Picture, ...]:
        """For the trace, before a task's first motion and after its last. It must be quick, and not fail."""
        return ()

    async def parts(self, situation: Situation) -> list[Part]:
        """More for the prompt of one step. GoalFailed ends the task."""
        return []

    def tools(self, tools: dict[str, Tool]) -> dict[str, Tool]:
        """The model's tools, with some added, replaced or removed."""
        return tools
