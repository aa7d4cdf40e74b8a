"""Skills that were learned by practice: what callers know of one, and the goal that runs it."""

from typing import Annotated

from pydantic import Field

from ..geometry import NonNegative
from .message import Count, Origin, Record, Text

MAX_LEARNED = 64
MAX_SENTENCE = 300
SKILL_NAME = r"^[a-z][a-z0-9_]{0,39}$"

SkillName = Annotated[str, Field(pattern=SKILL_NAME)]
Share = Annotated[float, Field(ge=0, le=1)]


class Card(Record):
    """What a skill does, and how often it did so on layouts that it had not practised on."""

    name: SkillName
    sentence: Annotated[str, Field(max_length=MAX_SENTENCE)]
    robot: Annotated[str, Field(max_length=32)]  # the one that was measured
    passed: Count
    tried: Annotated[int, Field(ge=1, lt=2**53)]
    ci95: tuple[Share, Share]

    @property
    def rate(self) -> str:
        low, high = self.ci95
        return (
            f"{self.passed} of {self.tried} unseen layouts on a simulated {self.robot} "
            f"(95%: {low:.0%} to {high:.0%})"
        )


class Perform(Record):
    name: SkillName
    rehearse_only: bool = False
    origin: Origin = "program"


class Performed(Record):
    rehearsed_s: NonNegative  # of simulated time
    assumed: tuple[Text, ...] = ()  # items out of a base's view, which the rehearsal took from the task
    ran: bool = False  # on the robot too
    printed: Text = ""  # the end of what the program printed there
