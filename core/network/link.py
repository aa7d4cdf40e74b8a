"""One machine's session on the network, and its reading of the robot's clock."""

import json
import socket
import time
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import zenoh

from ..errors import ZenrigError
from .certificate import Certificate
from .clock import Offset, is_moment

CLOCK_KEY = "net/ask/clock"
RETRY_S = 0.25
MAX_CLOCK_ERROR_S = 0.25


class Link:
    """A lost session is replaced by a new one, so nothing that waited in its queues is ever sent."""

    def __init__(self, certificate: Certificate, keeps_clock: bool) -> None:
        self.certificate, self._keeps_clock = certificate, keeps_clock
        self.session: zenoh.Session | None = None
        self.trouble = "connecting"
        self.offset = Offset(0.0, 0.0, 0.0) if keeps_clock else Offset()
        self.round_trip_s: float | None = None
        self._exchanges: deque[tuple[float, float, float]] = deque(maxlen=64)
        self._worker = ThreadPoolExecutor(2, "link")  # opening and closing can each take seconds
        self._opening: Future[zenoh.Session] = self._worker.submit(self._open)

    @property
    def usable(self) -> bool:
        """Whether the age of a message can be told."""
        return self.session is not None and self.offset.error_s <= MAX_CLOCK_ERROR_S

    def key(self, name: str) -> str:
        return f"{self.certificate.robot}/{name}"

    def tend(self) -> bool:
        """Whether the session has changed."""
        before, certificate = self.session, self.certificate
        if self.session and not (certificate.holder.listens or self.session.info.routers_zid()):
            self._worker.submit(self.session.close)
            self.session, self.trouble = None, f"the link to {certificate.address} broke"
            self._opening = self._worker.submit(self._open)
        elif not self.session and self._opening.done():
            try:
                self.session, self.trouble = self._opening.result(), ""
            except ZenrigError as error:
                self.trouble, self._opening = str(error), self._worker.submit(self._open)
                return False
            if self._keeps_clock:
                self._clock = self.session.declare_queryable(self.key(CLOCK_KEY), self._tell_time)
            else:
                self.offset, self.round_trip_s, self._exchanges = Offset(), None, deque(maxlen=64)
        return self.session is not before

    def ask_time(self) -> None:
        if self.session and not self._keeps_clock:
            heard = partial(self._hear_time, self._exchanges, time.monotonic())
            self.session.get(
                self.key(CLOCK_KEY),
                zenoh.handlers.Callback(heard, indirect=False),
                consolidation=zenoh.ConsolidationMode.NONE,
                congestion_control=zenoh.CongestionControl.DROP,
                priority=zenoh.Priority.REAL_TIME,
                timeout=2.0,
            )

    def read_time(self) -> None:
        while self._exchanges:
            asked_s, robot_s, answered_s = self._exchanges.popleft()
            self.offset.add(asked_s, robot_s, answered_s)
            self.round_trip_s = answered_s - asked_s

    def _tell_time(self, query: zenoh.Query) -> None:
        with query:
            query.reply(self.key(CLOCK_KEY), json.dumps({"version": 1, "stamp_s": time.monotonic()}))

    @staticmethod
    def _hear_time(exchanges: deque[tuple[float, float, float]], asked_s: float, reply: zenoh.Reply) -> None:
        answered_s = time.monotonic()
        with suppress(ValueError, LookupError, TypeError):
            if reply.ok and is_moment(robot_s := json.loads(reply.ok.payload.to_bytes())["stamp_s"]):
                exchanges.append((asked_s, robot_s, answered_s))

    def _open(self) -> zenoh.Session:
        certificate, address = self.certificate, self.certificate.address
        try:
            if certificate.expiry:
                raise ZenrigError(certificate.expiry)
            if not certificate.holder.listens:
                socket.create_connection(address, timeout=1.0).close()  # Zenoh's own error names no cause
            return zenoh.open(certificate.configuration())
        except OSError as error:
            cause = f"{address} can't be reached: {error.strerror or error}"
        except zenoh.ZError:
            cause = (
                f"can't listen on {address}: the port is in use, or that is not this machine's address"
                if certificate.holder.listens
                else f"no TLS session with {address}: the certificates are of different authorities, "
                "one has expired, or the link is too poor"
            )
        except ZenrigError as error:
            cause = str(error)
        time.sleep(RETRY_S)
        raise ZenrigError(cause)
