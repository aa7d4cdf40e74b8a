"""What a fault does to messages on their way. It needs no particular runner."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import SchemaError
from ...core.messages.message import sender_name
from ...core.messages.topic import Altered, Packet, Parcel

if TYPE_CHECKING:
    from .faults import Fault

TAMPERING = ("silence", "freeze", "delay", "drop", "repeat", "corrupt", "step_clock")


@dataclass(eq=False)
class Tamperer:
    fault: "Fault"
    rng: np.random.Generator
    later: Callable[[float, Callable[[], object]], object]  # runs an action after so many seconds
    reject: Callable[[SchemaError], object]  # for what a receiver would refuse
    _frozen: dict[tuple[str, str], Any] = field(default_factory=dict)

    def __call__(self, parcel: Parcel, now_s: float, onward: Callable[[Parcel], object]) -> None:
        fault, topic, message = self.fault, parcel.topic, parcel.message
        sender = sender_name(message)
        if fault.target not in (sender, topic.name) or (fault.share < 1 and self.rng.random() >= fault.share):
            onward(parcel)
            return
        if fault.repeat:
            onward(parcel)
        if fault.repeat or fault.delay:
            self.later(fault.by_s, lambda: onward(parcel))
        elif fault.freeze:
            first = self._frozen.setdefault((sender, topic.name), message)
            onward(Altered(topic, first.model_copy(update={"stamp_s": now_s, "sender": message.sender})))
        elif fault.step_clock:
            onward(Altered(topic, message.model_copy(update={"stamp_s": message.stamp_s + fault.by_s})))
        elif fault.corrupt:
            packet = self._with_a_bit_flipped(parcel.packet)
            try:
                damaged = topic.decode(packet)
            except SchemaError as error:
                self.reject(error)
            else:
                onward(Altered(topic, damaged, packet))

    def _with_a_bit_flipped(self, packet: Packet) -> Packet:
        """In the JSON or in the arrays, with even odds."""
        parts = [bytearray(part) for part in packet]
        part = parts[self.rng.integers(2 if packet.attachment else 1)]
        part[self.rng.integers(len(part))] ^= 1 << int(self.rng.integers(8))
        return Packet(*map(bytes, parts))
