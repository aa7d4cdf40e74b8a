"""`zenrig do --agent`: one message to a hosted agent, and its answer."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import ZenrigError
from ...core.messages.conversation import MAIN, End, Progress, ToolStarted, Words
from ..answers import agent_document
from ..terminal import report, show_progress
from .client import GONE, AgentClient


def one_turn(agent: str, text: str, thread: str | None, attachments: Sequence[Path], json: bool) -> int:
    """To leave, by Ctrl-C or a kill, closes the connection, and so cancels the turn."""
    end, tools = None, []
    with AgentClient(agent) as client:
        try:
            for event in client.say(text, thread or MAIN, attachments):
                if isinstance(event, Words | Progress):
                    show_progress(event.text[-100:])
                elif isinstance(event, ToolStarted):
                    tools.append(event.name)
                    show_progress(event.name)
                elif isinstance(event, End):
                    end = event
        finally:
            show_progress("")
    if end is None:
        raise ZenrigError(GONE)
    lines = [end.text, *(f"file: {file.path}" for file in end.files)]
    report(json, agent_document(end, tools), "\n".join(lines))
    return 0 if end.ok else 1
