"""What the robot knows when it is spoken to, and what an utterance can turn out to mean."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Literal

from pydantic import Field, JsonValue

from ..geometry import Pose2
from ..messages.message import Record
from ..messages.perception import Thing
from ..world import Landmarks


class Call(Record):
    """One skill, with its arguments by name."""

    skill: str
    arguments: dict[str, JsonValue] = Field(default_factory=dict)

    def __init__(self, /, *given: object, **fields: object) -> None:
        super().__init__(**dict(zip(("skill", "arguments"), given, strict=False)) | fields)

    def __str__(self) -> str:
        return f"{self.skill}({', '.join(f'{name}={value!r}' for name, value in self.arguments.items())})"


@dataclass(frozen=True)
class Situation:
    skills: Collection[str] = ()  # the names of those on offer
    own: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # users' skills: their parameters
    landmarks: Landmarks = field(default_factory=Landmarks)
    things: tuple[Thing, ...] = ()
    # "shapes" knows cubes, trays and the like by colour, "other" may know any name, and None names nothing.
    detector: Literal["shapes", "other"] | None = "shapes"
    looked: bool = False  # `things` is the result of a `Look` for this utterance
    held: str | None = None  # words for what the gripper holds, such as "red cube" or "something"
    taught: Collection[str] = ()  # the names of the arm's taught poses
    pose: Pose2 | None = None  # None: it has no base, or is lost
    doing: str = ""  # the running task's words
    moving: bool = False  # a command is in force, perhaps from a goal that is not the agent's
    awaits_answer: bool = False  # a model has just asked the person something
    latch: str = ""  # why the gate holds the robot now, with the way out
    last_failure: str = ""  # why the last task ended early, if it did
    rules: tuple[str, ...] = ()  # the standing rules, as they were said
    habits: tuple[str, ...] = ()  # the requests that have a habit

    @property
    def busy(self) -> bool:
        return bool(self.doing) or self.moving


@dataclass(frozen=True)
class Plan:
    """Run these in order, and end at the first that fails."""

    calls: tuple[Call, ...]


@dataclass(frozen=True)
class Look:
    """A thing is named that is not in the world model. Observe with this prompt, and ask again."""

    prompt: str


@dataclass(frozen=True)
class Reply:
    """The answer to a question."""

    text: str


@dataclass(frozen=True)
class Ask:
    """Ask back. Neither a habit nor a model may act on the utterance."""

    text: str


@dataclass(frozen=True)
class Refuse:
    """Say no. Neither a habit nor a model may act on the utterance."""

    text: str


@dataclass(frozen=True)
class Question:
    """A question or remark that the grammar can't answer. A model may, with no skill that moves."""

    text: str


@dataclass(frozen=True)
class Hint:
    """Advice for the running task, which only a model can use."""

    text: str


@dataclass(frozen=True)
class Rule:
    """A standing rule to keep. `reply` says how much of it is enforced."""

    text: str
    reply: str


@dataclass(frozen=True)
class Forget:
    """Drop these of the situation's rules and habits."""

    reply: str
    rules: tuple[str, ...] = ()
    habits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Interrupt:
    """Run the skill of this name at once."""

    skill: Literal["stop", "pause", "resume"]


Meaning = Plan | Look | Reply | Ask | Refuse | Question | Hint | Rule | Forget | Interrupt
