"""What outlasts a task: standing rules and habits, which are stored, and the last few exchanges."""

from collections import deque
from typing import Annotated, Literal

from pydantic import Field

from ..errors import JobError
from ..messages.agent import MAX_RULES, Trace
from ..messages.message import Record, Text
from .habits import Habits
from .task import Body, Exhausted, clip

RECENT_S = 120.0  # for which an exchange is still part of the conversation


class Rules(Record):
    version: Literal[1] = 1
    texts: Annotated[tuple[Text, ...], Field(max_length=MAX_RULES)] = ()


class Lore:
    def __init__(self, body: Body) -> None:
        self._body = body
        self.rules: tuple[str, ...] = ()
        self.habits = Habits()
        self.last_failure = ""
        self._loaded = False
        self._exchanges: deque[tuple[float, Trace]] = deque(maxlen=3)

    async def load(self) -> None:
        """Habits can be learnt again, but with its rules unreadable the agent must not act."""
        if self._loaded:
            return
        try:
            rules = await self._body.recall("rules", Rules, durable=True)
        except JobError as error:
            text = f"The standing rules can't be read: {error}. Mend or delete {self._body.name}.rules.json"
            raise Exhausted(f"{text} in the robot's state folder.") from None
        try:
            habits = await self._body.recall("habits", Habits, durable=True)
        except JobError as error:
            habits = self._body.warn(f"the stored habits can't be read, and are dropped: {error}")
        if not self._loaded:
            self.rules, self.habits, self._loaded = (rules or Rules()).texts, habits or Habits(), True
            self._body.show_rules(self.rules)

    async def keep_rules(self, rules: tuple[str, ...]) -> None:
        if len(rules) > MAX_RULES:
            raise Exhausted(f"There are already {MAX_RULES} standing rules, which is the limit.")
        self.rules = rules
        self._body.show_rules(rules)
        try:
            await self._body.keep("rules", Rules(texts=rules))
        except JobError as error:
            raise Exhausted(f"That holds until the next restart, but could not be stored: {error}") from None

    async def keep_habits(self, habits: Habits) -> None:
        if habits != self.habits:
            self.habits = habits
            try:
                await self._body.keep("habits", habits)
            except JobError as error:
                self._body.warn(f"the habits could not be stored: {error}")

    def heard(self, trace: Trace, now_s: float) -> None:
        self._exchanges.append((now_s, trace))

    def hush(self) -> None:
        """After a stop, no word may be taken for the answer that lets an old request go on."""
        self._exchanges.clear()

    def asked_back(self, now_s: float) -> bool:
        """Whether the last word was a question to the person."""
        return any(trace.state == "asked" for trace in self._recent(now_s)[-1:])

    def model_asked(self, now_s: float) -> bool:
        return self.asked_back(now_s) and self._exchanges[-1][1].tier == "model"

    def earlier(self, now_s: float) -> list[str]:
        """Only for a follow-up, so that any other plan rests on its own words and can become a habit."""
        recent = self._recent(now_s) if self.asked_back(now_s) else []
        return [f"person: {clip(one.text)} / robot ({one.state}): {clip(one.answer)}" for one in recent]

    def _recent(self, now_s: float) -> list[Trace]:
        return [trace for at_s, trace in self._exchanges if now_s - at_s <= RECENT_S]
