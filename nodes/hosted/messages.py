"""The tools by which an agent reaches its owner, with pictures and files."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from ...core.agent.prompt import Image
from ...core.agent.toolbox import Toolbox
from ...core.errors import GoalFailed
from ...core.messages.conversation import MAIN
from ...core.skills.functions import function_tool
from .faculty import Faculty
from .robot import RobotLink

if TYPE_CHECKING:
    from .turn import Turn

MAX_SENT = 5  # messages in one turn


class Messages(Faculty):
    def toolboxes(self) -> Sequence[Toolbox]:
        return self._boxes

    @cached_property
    def _boxes(self) -> list[Toolbox]:
        tools = [function_tool(self.message_owner), function_tool(self.attach_file)]
        camera = [function_tool(self.take_picture, reads=True)] if self.agent.settings.robot else []
        return [
            Toolbox("messages", "message the owner, and send files", tools),
            Toolbox("camera", "take a picture with the robot's camera", camera),
        ]

    async def message_owner(
        self,
        turn: "Turn",
        text: Annotated[str, Field(min_length=1)],
        files: Annotated[tuple[str, ...], Field(max_length=10)] = (),
    ) -> str:
        """Send the owner a message on their chat apps. The answer to a request needs none: use finish.

        Parameters
        ----------
        files
            Names that your tools gave to pictures or reports.
        """
        if turn.sent >= MAX_SENT:
            raise GoalFailed(f"one request may send at most {MAX_SENT} messages")
        found = [await self.agent.find_file(name) for name in files]
        turn.sent += 1
        await self.agent.notify(text, found, turn.thread if turn.by == "owner" else MAIN)
        return "sent"

    async def attach_file(self, turn: "Turn", name: str) -> str:
        """Have one of your files, such as a report, go with your answer."""
        turn.give(await self.agent.find_file(name))
        return "attached"

    async def take_picture(self, turn: "Turn") -> str:
        """Keep what the robot's camera sees now as a file, and give its name. It goes with your answer."""
        jpeg = await self.agent.faculty(RobotLink).jpeg()
        turn.give(file := await self.agent.save_file("picture.jpg", jpeg))
        if turn.task.spec.sees:
            turn.notes["picture"] = [f"Your last picture, {file.name}:", Image(jpeg)]
        return file.name
