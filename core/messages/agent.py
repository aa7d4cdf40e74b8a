"""What is said to the agent, what it answers, and the trace that a task leaves."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from ..geometry import NonNegative
from .message import Count, Message, Origin, Record, Text

MAX_DECISIONS = 40
MAX_RULES = 50
MAX_NOTE = 400
MAX_PICTURES = 2
MAX_JPEG_BYTES = 24_000

Tier = Literal["grammar", "habit", "model"]
RobotToolbox = Literal["navigation", "manipulation", "robot_skills"]
Note = Annotated[str, Field(max_length=MAX_NOTE)]
# answered: a question. noted: a hint or a rule. asked: it needs an answer. stopped: by a stop, a latch or
# a person at the controls. refused: nothing was tried.
Outcome = Literal["done", "answered", "noted", "asked", "refused", "failed", "stopped"]
GOOD: tuple[Outcome, ...] = ("done", "answered", "noted")
INTERRUPTED = {"stop": "Stopped.", "pause": "Paused.", "resume": "Going on."}


class Say(Record):
    text: Annotated[Text, Field(min_length=1)]
    origin: Origin = "program"  # the speaker's; it decides only whose stop or pause the order may end


class Enact(Record):
    """One call that a hosted agent's model chose."""

    skill: Note
    arguments: dict[str, JsonValue]


class Inquiry(Record):
    text: Text = ""  # a sentence to judge, and not to carry out
    tools: bool = False  # list them too
    surroundings: bool = False  # give those too


class Declared(Record):
    """A skill as a model's tool."""

    name: Note
    toolbox: RobotToolbox
    description: str
    parameters: dict[str, JsonValue]
    moves: bool
    reads: bool
    strict: bool


class Outlook(Record):
    state: str  # the robot's, as a prompt gives it
    plain: bool  # the grammar reads the sentence as an order, or as a rule that it can enforce
    resumes: bool
    is_rule: bool
    needs: tuple[RobotToolbox, ...]  # the toolboxes whose skills it may call
    tools: tuple[Declared, ...]
    surroundings: JsonValue = None  # its rooms, places and tables, and its arm's mount


class Decision(Record):
    """One proposed call, and what came of it."""

    at_s: NonNegative  # since the task began
    tier: Tier
    skill: Note  # empty: a model's reply that named none
    arguments: Note = ""  # as JSON, cut short if long
    reason: Note = ""  # the model's own words
    state: Literal["running", "done", "refused", "failed"] = "running"
    result: Note = ""


class Picture(Record):
    camera: Note
    jpeg_base64: Annotated[str, Field(max_length=MAX_JPEG_BYTES * 4 // 3, pattern=r"^[A-Za-z0-9+/=]*$")]


Pictures = Annotated[tuple[Picture, ...], Field(max_length=MAX_PICTURES)]


class Trace(Message):
    """A task so far. It is published whenever it changes."""

    task: Count  # it rises with each utterance, and begins anew when the node restarts
    text: Text
    state: Literal["running", "paused"] | Outcome = "running"
    answer: Text = ""
    tier: Tier = "grammar"  # the last that it came to
    model: Note = ""  # PROFILE:NAME, if one was asked
    decisions: Annotated[tuple[Decision, ...], Field(max_length=MAX_DECISIONS)] = ()  # the newest
    earlier_decisions: Count = 0  # how many more there were
    duration_s: NonNegative = 0.0
    model_s: NonNegative = 0.0  # the part of it spent waiting for the model
    tokens_in: Count = 0
    tokens_out: Count = 0
    cost_usd: NonNegative | None = 0.0  # None: the model's price is unknown
    before: Pictures = ()
    after: Pictures = ()


class StandingRules(Message):
    rules: Annotated[tuple[Text, ...], Field(max_length=MAX_RULES)] = ()  # as they were said


class Answer(Record):
    outcome: Outcome
    text: Text
    trace: Trace | None = None  # without its pictures

    @property
    def ok(self) -> bool:
        return self.outcome in GOOD

    def summary(self) -> str:
        return self.text
