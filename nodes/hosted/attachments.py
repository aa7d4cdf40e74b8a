"""Shows the model the files that came with a message."""

from typing import TYPE_CHECKING

from ...core.agent.prompt import Part
from .faculty import Faculty

if TYPE_CHECKING:
    from .turn import Turn


class Attachments(Faculty):
    async def context(self, turn: "Turn") -> list[Part]:
        return [f"Attached: {file.name}" for file in turn.attachments]
