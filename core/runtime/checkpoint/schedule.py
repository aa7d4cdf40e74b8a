"""When a journal begins a new segment, and with which checkpoint."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from ...messages.topic import Packet
from .saving import CheckpointError
from .state import capture, names_of, obstacle

if TYPE_CHECKING:
    from ..host import Host

SEGMENT_S = 30.0  # a segment ends at the first chance of a checkpoint after this, or at twice this without
MIN_SEGMENT_S = 2.0
PATIENCE_S = 900.0  # a sequence that bars checkpoints for longer is no ordinary goal
RETRY_S = 300.0  # after a copy that failed, and may have held the node up in vain

Opening = Callable[[], Packet | str]  # a segment's checkpoint, or why it has none; for any thread to call


class Schedule:
    def __init__(self, host: "Host", say: Callable[[str], object], budget_s: float) -> None:
        """`budget_s` is the longest that a copy may hold the node up."""
        self._host, self._say, self._budget_s, self._names = host, say, budget_s, names_of(host)
        self._tried_s = self._cut_s = math.inf
        self._said = False
        self.hurried = False  # the segment is large, or something before it is lost
        self.withheld = ""  # why the state may not be recorded
        self._failure, self._retry_s = "", -math.inf

    def after_step(self) -> Opening | None:
        """The opening of a new segment, if the next step should begin one."""
        now_s = self._host.now_s
        if self._tried_s > now_s:
            self._tried_s = self._cut_s = now_s
        if now_s < self._tried_s + (MIN_SEGMENT_S if self.hurried else SEGMENT_S):
            return None
        if self.withheld or now_s < self._retry_s:
            opening = partial(str, self.withheld or self._failure)
        elif task := obstacle(self._host):
            if now_s < self._cut_s + 2 * SEGMENT_S:
                return None
            self._cut_s, reason = now_s, f"it waits in {task.title}, where it has no bookmark"
            return partial(self._refuse if now_s >= self._tried_s + PATIENCE_S else str, reason)
        else:
            try:
                opening = partial(self._encode, capture(self._host, self._names, self._budget_s))
            except Exception as error:  # no state, however odd, may end the node
                self._failure, self._retry_s = _reason(error), now_s + RETRY_S
                opening = partial(self._refuse, self._failure)
        self._tried_s = self._cut_s = now_s
        self.hurried = False
        return opening

    def _encode(self, encode: Callable[[], Packet]) -> Packet | str:
        try:
            return encode()
        except Exception as error:
            return self._refuse(_reason(error))

    def _refuse(self, reason: str) -> str:
        if not self._said:
            self._said = True
            self._say(f"no checkpoint: {reason}. It still records, but replays only from an earlier point")
        return reason


def _reason(error: Exception) -> str:
    return (str(error) if isinstance(error, CheckpointError) else f"saving its state raised {error!r}")[:1000]
