"""A named set of tools, which the owner allows and a conversation opens or closes."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from .tools import ENDINGS, Tool


@dataclass(frozen=True)
class Toolbox:
    name: str
    summary: str  # for the model, which chooses by it
    tools: Sequence[Tool] = ()
    open: bool = True  # in a new conversation
    for_delegates: bool = True  # False where its work outlasts the turn, and so the asker's rights
    load: Callable[[], Awaitable[Sequence[Tool]]] | None = None  # more tools; awaited each step while open


def gather(boxes: Iterable[tuple[str, Sequence[Tool]]]) -> dict[str, Tool]:
    """By name. No tool takes an earlier one's place: its toolbox's name goes before its own."""
    tools: dict[str, Tool] = {}
    for box, members in boxes:
        for tool in members:
            name = f"{box}_{tool.name}"[:64] if tool.name in tools or tool.name in ENDINGS else tool.name
            tools.setdefault(name, replace(tool, name=name))
    return tools
