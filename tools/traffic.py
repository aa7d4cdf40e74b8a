"""A topic's rate, size, age, drops and schema errors."""

from collections import deque
from dataclasses import dataclass, field
from typing import Any

from .tap import Heard

RATE_WINDOW_S = 3.0


@dataclass
class Traffic:
    arrivals_s: deque[float] = field(default_factory=lambda: deque(maxlen=10_000))
    messages: int = 0
    size_bytes: int = 0
    stamp_s: float | None = None
    drops: int = 0
    schema_errors: int = 0
    last_error: str = ""
    sequences: dict[tuple[str, int], int] = field(default_factory=dict)

    def add(self, heard: Heard, trust_stamps: bool) -> None:
        if heard.error:
            self.schema_errors, self.last_error = self.schema_errors + 1, heard.error
            return
        self.messages += 1
        self.arrivals_s.append(heard.time_s)
        while self.arrivals_s[0] < heard.time_s - RATE_WINDOW_S:
            self.arrivals_s.popleft()
        self.size_bytes = len(heard.packet.payload) + len(heard.packet.attachment)
        captured_s = heard.message.stamp_s if heard.message and trust_stamps else 0.0
        self.stamp_s = min(captured_s or heard.time_s, heard.time_s)
        if heard.message and heard.message.sender:
            node, incarnation, sequence = heard.message.sender
            self.drops += max(0, sequence - 1 - self.sequences.pop((node, incarnation), sequence))
            self.sequences[node, incarnation] = sequence
            if len(self.sequences) > 100:
                del self.sequences[next(iter(self.sequences))]

    def summary(self, now_s: float) -> dict[str, Any]:
        recent = [time_s for time_s in self.arrivals_s if time_s > now_s - RATE_WINDOW_S]
        span_s = recent[-1] - recent[0] if recent else 0.0
        return {
            "rate_hz": (len(recent) - 1) / span_s if span_s else 0.0,
            "size_bytes": self.size_bytes,
            "age_s": None if self.stamp_s is None else now_s - self.stamp_s,
            "messages": self.messages,
            "drops": self.drops,
            "schema_errors": self.schema_errors,
            "last_error": self.last_error,
        }
