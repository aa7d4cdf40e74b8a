"""What a topic is, and how its messages become bytes."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Literal, NamedTuple, TypeVar

from pydantic import ValidationError

from ..config import first_problem
from ..errors import ConfigError, SchemaError
from .message import Attachment, Message, attachment_limit

M = TypeVar("M", bound=Message)

MAX_PAYLOAD_BYTES = 2**18
TABLE: dict[str, "Topic[Any]"] = {}


class Packet(NamedTuple):
    """A message on the wire: JSON, and the raw bytes of its arrays."""

    payload: bytes
    attachment: bytes | memoryview = b""


@dataclass(frozen=True, eq=False)
class Topic(Generic[M]):
    """One row of the topic table. Making a Topic, in any module, adds it to the table."""

    name: str  # GROUP/NAME; the Zenoh key puts the robot's name in front
    schema: type[M]
    version: int = 1
    depth: int = 16  # of each subscriber's ring; the oldest message is overwritten, and counted
    priority: Literal["control", "data", "bulk"] = "data"  # bulk arrays travel in shared memory
    latched: bool = False  # a late subscriber gets the last message
    stale_s: float = float("inf")
    recorded: bool = True
    max_bytes: int = MAX_PAYLOAD_BYTES  # of the JSON; it bounds the time that a bad message can cost

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z0-9_]+/[a-z0-9_]+", self.name):
            raise ConfigError(f"topic {self.name!r} must read GROUP/NAME, in a-z, 0-9 and _")
        if not issubclass(self.schema, Message) or self.depth < 1:
            raise ConfigError(
                f"topic {self.name} needs a schema derived from Message, and a depth of 1 or more"
            )
        if self.latched and self.priority == "bulk":
            raise ConfigError(f"topic {self.name} can't be both bulk and latched")
        known = TABLE.get(self.name)
        if known and (known.schema.__name__, known.version) != (self.schema.__name__, self.version):
            raise ConfigError(f"topic {self.name} already carries {known.schema.__name__} v{known.version}")
        TABLE[self.name] = self

    @cached_property
    def max_attachment_bytes(self) -> float:
        return attachment_limit(self.schema)

    def excess(self, payload_bytes: int, attachment_bytes: int) -> str:
        """Why a packet of these sizes is too large, or ''."""
        if payload_bytes > self.max_bytes:
            return f"{self.name}: the JSON is larger than the limit of {self.max_bytes} bytes"
        if attachment_bytes and attachment_bytes > (limit := self.max_attachment_bytes):
            return f"{self.name}: the attachment is larger than the {limit} bytes that its arrays can take"
        return ""

    def decode(self, packet: Packet) -> M:
        """Validate a packet, or raise a SchemaError that names the topic and the field."""
        if excess := self.excess(len(packet.payload), len(packet.attachment)):
            raise SchemaError(excess)
        try:
            message = self.schema.model_validate_json(packet.payload, strict=True, context=packet.attachment)
        except ValidationError as error:
            raise SchemaError(f"{self.name}: {first_problem(error)[1]}") from None
        if message.version != self.version:
            raise SchemaError(
                f"{self.name}: version: expected {self.version}, got {message.version or 'none'}"
            )
        return message


def encode(message: Message) -> Packet:
    payload, attachment = serialize(message)
    return Packet(payload, attachment.to_bytes())


def serialize(message: Message) -> tuple[bytes, Attachment]:
    """The JSON, and the arrays still where they lie."""
    attachment = Attachment()
    return message.__pydantic_serializer__.to_json(message, context=attachment), attachment


class Parcel:
    """A message on its way, with its bytes made at most once, and only if someone asks."""

    __slots__ = ("_packet", "message", "topic")

    def __init__(self, topic: Topic[Any], message: Message, packet: Packet | None = None) -> None:
        self.topic, self.message, self._packet = topic, message, packet

    @property
    def packet(self) -> Packet:
        if self._packet is None:
            self._packet = encode(self.message)
        return self._packet


class Altered(Parcel):
    """An injected fault has changed it, so it is not what its sender's journal holds."""

    __slots__ = ()
