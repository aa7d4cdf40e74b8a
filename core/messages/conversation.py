"""What passes between a hosted agent and the ways in."""

from typing import Annotated, Literal

from pydantic import Field

from .agent import GOOD, Outcome
from .message import Count, Record

MAIN = "main"  # the thread of a message that names none
MAX_TEXT, MAX_THREAD = 4000, 100  # characters
MAX_FILES, MAX_FILE_BYTES = 8, 20 * 2**20  # of one message to the agent

Speaker = Literal["owner", "schedule", "plan", "agent"]  # agent: another one, which delegates


class File(Record):
    """One of the agent's own files."""

    name: str
    media_type: str
    path: str
    size_bytes: Count


class Words(Record):
    """The answer so far. It replaces the last, and the end's text replaces it for good."""

    kind: Literal["words"] = "words"
    text: str


class Progress(Record):
    kind: Literal["progress"] = "progress"
    text: str


class ToolStarted(Record):
    kind: Literal["tool_started"] = "tool_started"
    id: Count
    name: str
    arguments: str = ""  # as JSON, cut short if long


class ToolEnded(Record):
    kind: Literal["tool_ended"] = "tool_ended"
    id: Count
    name: str
    state: Literal["done", "refused", "failed"]
    result: str = ""


class End(Record):
    """The last event of every exchange."""

    kind: Literal["end"] = "end"
    outcome: Outcome
    text: str
    files: tuple[File, ...] = ()

    @property
    def ok(self) -> bool:
        return self.outcome in GOOD


Event = Annotated[Words | Progress | ToolStarted | ToolEnded | End, Field(discriminator="kind")]


class Outbound(Record):
    """A message to the owner that answers nothing."""

    agent: str
    thread: str
    text: str
    files: tuple[File, ...] = ()
    at_s: float  # Unix time


class ThreadInfo(Record):
    name: str
    updated_s: float
    title: str = ""
    toolboxes: tuple[str, ...] = ()  # the open ones


class Said(Record):
    role: str  # "agent" for the agent itself, else who spoke to it: "owner", "schedule", ...
    text: str
    at_s: float
