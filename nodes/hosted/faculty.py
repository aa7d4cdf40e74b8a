"""The hooks by which a part joins a hosted agent."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ...core.agent.prompt import Part
from ...core.agent.toolbox import Toolbox
from ...core.agent.tools import Ending
from ...core.messages.conversation import End, Outbound

if TYPE_CHECKING:
    from .node import HostedAgent
    from .turn import Turn


class Faculty:
    """Each hook runs on the agent's loop, and does nothing unless it is overridden."""

    is_working = False  # on something that is no turn, and may move the robot

    def __init__(self, agent: "HostedAgent") -> None:
        self.agent = agent

    async def start(self) -> None:
        """No turn begins before it returns. A ZenrigError becomes a warning, and the agent goes on."""

    def close(self) -> None:
        """The loop has ended, so this may block."""

    def toolboxes(self) -> Sequence[Toolbox]:
        return ()

    async def understand(self, turn: "Turn") -> Ending | None:
        """Deal with words that need no model. None leaves them to the next part, and at last to the model."""
        return None

    async def context(self, turn: "Turn") -> list[Part]:
        """More for the prompt of one step. A ZenrigError ends the turn."""
        return []

    async def ended(self, turn: "Turn", end: End) -> None:
        pass

    async def deliver(self, outbound: Outbound) -> None:
        """Whoever sent the message waits for this, so what it stores survives a kill."""

    def stopped(self) -> None:
        """Someone said stop, to the agent or to its robot."""

    def paused(self) -> None:
        """The same for a pause."""
