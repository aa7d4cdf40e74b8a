"""What a node declares: its inputs, outputs, handlers and device."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

from ..errors import SchemaError
from ..messages.goal import Goal, GoalRequest
from ..messages.message import Message
from ..messages.topic import M, Parcel, Topic

if TYPE_CHECKING:
    from .host import Host

Function = TypeVar("Function", bound=Callable[..., Any])
DriverType = TypeVar("DriverType")
Trigger = Topic[Any] | Goal[Any, Any] | float

TRIGGERS = "__zenrig_triggers__"


class Input(Generic[M]):
    """The newest message of a topic. Declare it in a node's class: `scan = Input(topics.LIDAR)`."""

    host: "Host"

    def __init__(self, topic: Topic[M]) -> None:
        self.topic = _checked(topic)
        self.latest: M | None = None
        self.received_s = -math.inf
        self.handlers: list[Callable[[M], Any]] = []

    @property
    def age_s(self) -> float:
        """Time since the capture; inf before any message. A stamp in the future counts as its arrival."""
        return self.host.now_s - min(self.latest.stamp_s, self.received_s) if self.latest else math.inf

    @property
    def fresh(self) -> M | None:
        """The newest message, unless it is older than the topic allows."""
        return self.latest if self.age_s <= self.topic.stale_s else None

    def supersedes(self, message: Message) -> bool:
        """Whether that is a repeat of the newest message, or an older one from the same sender.

        Number and stamp must agree, so that one damaged field can't shut a sender out. A request that never
        goes stale, as an e-stop's, always counts.
        """
        latest, sender = self.latest, message.sender
        if not (latest and latest.sender and sender) or sender > latest.sender:
            return False
        if isinstance(message, GoalRequest) and self.topic.stale_s == math.inf:
            return False
        return sender[0] == latest.sender[0] and message.stamp_s <= latest.stamp_s


class Output(Generic[M]):
    """Publishes on a topic. Declare it in a node's class: `velocity = Output(topics.CMD_VELOCITY)`."""

    host: "Host"

    def __init__(self, topic: Topic[M]) -> None:
        self.topic = _checked(topic)
        self._sequence = 0

    def publish(self, message: M) -> None:
        topic, host = self.topic, self.host
        if type(message) is not topic.schema:
            raise SchemaError(f"{topic.name}: expected {topic.schema.__name__}, got {type(message).__name__}")
        self._sequence += 1
        sent: Any = message.__copy__()
        sent.__dict__.update(
            version=topic.version,
            stamp_s=message.stamp_s or host.now_s,
            sender=(host.name, host.incarnation, self._sequence),
        )
        host.send(Parcel(topic, sent))


class Device(Generic[DriverType]):
    """The driver that the robot file names for an interface: `lidar = Device(Lidar)`."""

    def __init__(self, interface: type[DriverType]) -> None:
        self.interface = interface

    def __get__(self, node: Any, owner: type | None = None) -> DriverType:
        return cast(DriverType, self)  # on a running node the driver itself shadows this declaration


def on(topic: Topic[Any]) -> Callable[[Function], Function]:
    """Call the method with each valid message of `topic`."""
    return _triggered_by(_checked(topic))


def every(period_s: float) -> Callable[[Function], Function]:
    """Call the method once per period. Ticks that a busy node missed are skipped."""
    if not period_s >= 0.001:
        raise ValueError(f"a period must be 0.001 s or more, not {period_s}")
    return _triggered_by(float(period_s))


def serve(goal: Goal[Any, Any]) -> Callable[[Function], Function]:
    """Run `async def method(self, request, progress)` for each goal.

    It returns the result or raises GoalFailed, and may call `progress(text)` on the way.
    """
    return _triggered_by(goal)


def _checked(topic: Topic[M]) -> Topic[M]:
    if not isinstance(cast(object, topic), Topic):
        raise TypeError(f"expected a topic, such as topics.LIDAR, not {topic!r:.60}")
    return topic


def _triggered_by(trigger: Trigger) -> Callable[[Function], Function]:
    def mark(method: Function) -> Function:
        setattr(method, TRIGGERS, (*getattr(method, TRIGGERS, ()), trigger))
        return method

    return mark


def members(part_class: type) -> dict[str, Any]:
    """A class's attributes with those that it inherits, in the order of their definition."""
    return {name: value for owner in reversed(part_class.__mro__) for name, value in vars(owner).items()}
