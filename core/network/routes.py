"""What a gateway knows of a topic, and whether a message from the network may come in."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from ..errors import SchemaError
from ..messages import topics
from ..messages.message import Record, Sender
from ..messages.topic import Topic
from .clock import INSTANTS, is_moment, shifted

MAX_AGE_S = 1.0  # on a topic that never goes stale
WATCHED_AGE_S = 2.0  # a person may still want to see what no node should act on
NEW_GOAL_S = 0.5  # a goal that took longer is asked for again, if anyone still wants it
MAX_LEAD_S = 0.5  # a stamp further ahead was not read from the robot's clock

TopicName = Annotated[str, Field(pattern=r"^[a-z0-9_]{1,100}/[a-z0-9_]{1,100}$")]

_SENDER: TypeAdapter[Sender] = TypeAdapter(Sender)


def sender_in(data: dict[str, Any]) -> Sender | None:
    try:
        return _SENDER.validate_python(data.get("sender"))
    except ValidationError:
        return None


class Late(Exception):
    """The message is older than its topic allows."""


class Route(Record):
    """A topic without its schema, so that a gateway can carry one whose code it lacks."""

    name: TopicName
    priority: Literal["control", "data", "bulk"]
    latched: bool
    stale_s: float | None
    max_bytes: int

    @classmethod
    def of(cls, topic: Topic[Any]) -> "Route":
        stale_s = None if math.isinf(topic.stale_s) else topic.stale_s
        facts = {name: getattr(topic, name) for name in ("name", "priority", "latched", "max_bytes")}
        return cls(stale_s=stale_s, **facts)

    def parse(self, payload: bytes) -> dict[str, Any]:
        try:
            data = from_json(payload) if len(payload) <= self.max_bytes else None
        except ValueError:
            data = None
        if not isinstance(data, dict):
            raise SchemaError(f"{self.name}: not a JSON object of up to {self.max_bytes} bytes")
        return data

    def convert(self, data: dict[str, Any], by_s: float) -> bytes:
        """Onto another clock. A trace counts from the start of its task."""
        fields = frozenset({"stamp_s"}) if self.name == topics.TRACE.name else INSTANTS
        return to_json(shifted(data, by_s, fields))

    def admit(self, data: dict[str, Any], robot_s: float, *, watching: bool = False) -> None:
        """Raise unless it is known to be fresh. An e-stop counts at any age, as does what is latched."""
        if self.name == topics.ESTOP.requests.name:
            return
        if not is_moment(stamp_s := data.get("stamp_s")) or stamp_s > robot_s + MAX_LEAD_S:
            raise SchemaError(
                f"{self.name}: stamp_s: over the network it must be a time on the robot's clock"
            )
        limit_s = max(self.stale_s or MAX_AGE_S, WATCHED_AGE_S if watching else 0.0)
        if "id" in data and data.get("request") is not None:
            limit_s = NEW_GOAL_S
        if not self.latched and robot_s - stamp_s > limit_s:
            raise Late
