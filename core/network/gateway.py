"""The one process of a machine that is on the network. It lets nothing in whose age it can't tell."""

import signal
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import zenoh
from pydantic_core import from_json, to_json

from ..errors import SchemaError
from ..messages import topics
from ..messages.topic import TABLE, Packet
from ..runtime.bus import packet_of
from ..runtime.home import RunFolder
from .certificate import Certificate
from .clock import is_moment, shifted
from .link import MAX_CLOCK_ERROR_S, Link
from .relay import FAR, Relay
from .roster import BEAT_S, LOST_S, QUIET_S, Beat, Roster
from .routes import Late, Route, sender_in

BEAT_KEY, SETUP_KEY = "net/beat", "net/ask/setup"

FETCH_S = 30.0


class Gateway:
    """What a host's and a visitor's have in common."""

    def __init__(self, folder: RunFolder, certificate: Certificate, roster: Roster) -> None:
        self.folder, self.roster, self.role = folder, roster, certificate.holder.role
        self.relay = Relay(folder.scratch, folder.name, certificate.robot)
        self.link = Link(certificate, keeps_clock=roster.own == roster.first)
        self.latched: dict[str, tuple[dict[str, Any], Packet]] = {}  # the last of each from this machine
        self.declared: list[Any] = []
        self.late = self.bad = 0
        self.last_bad = ""
        self._seen: dict[tuple[str, str], tuple[int, int]] = {}  # of latched messages, by topic and node
        self._fetching: set[str] = set()
        self._calls: deque[Callable[[], object]] = deque()
        self._stopping = False
        for topic in tuple(TABLE.values()):
            self.relay.add(Route.of(topic))

    def run(self) -> None:
        """Until SIGTERM, SIGINT or SIGHUP."""
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, self._stop)
        beat_s = 0.0
        try:
            while not self._stopping:
                if self.link.tend():
                    self._rejoin()
                self.link.read_time()
                self.relay.follow_demand()
                for _ in range(len(self._calls)):
                    self._calls.popleft()()
                for _, ring, sample in self.relay.take():
                    self._take(ring, sample)
                if (now_s := time.monotonic()) >= beat_s:
                    beat_s = now_s + BEAT_S
                    self.link.ask_time()
                    self.roster.link_trouble = self._link_trouble()
                    self.beat(now_s)
                self.relay.wait(min(beat_s - time.monotonic(), BEAT_S if self.link.usable else 0.05))
        finally:
            self.relay.close()

    def beat(self, now_s: float) -> None:
        raise NotImplementedError

    def joined(self, session: zenoh.Session) -> None:
        """Declare what else this gateway needs."""

    def _refusal(self, goal: str, now_s: float) -> str:
        """Why a goal that is asked for here can't run, or ''. None can without the robot itself."""
        roster = self.roster
        if now_s - roster.began_s < LOST_S:
            return ""
        if roster.first in roster.others and (cause := roster.cause(roster.first, now_s)):
            return cause
        causes = [roster.cause(host, now_s) for host in roster.hosts_for(f"{goal}_status")]
        return causes[0] if causes and all(causes) and not self.serves(goal) else ""

    def is_isolated(self) -> bool:
        """Whether nothing but an e-stop may leave this machine."""
        return False

    def serves(self, goal: str) -> bool:
        return False

    def report(self, now_s: float) -> dict[str, Any]:
        link, holder = self.link, self.link.certificate.holder
        network = {
            "address": holder.address,
            "trouble": self.roster.link_trouble,
            "offset_s": link.offset.value_s if link.usable else None,
            "offset_error_s": link.offset.error_s if link.usable else None,
            "round_trip_s": link.round_trip_s if link.usable else None,
            "late": self.late,
            "bad": self.bad + sum(ring.oversized for ring in self.relay.rings.values()),
            "last_bad": self.last_bad,
            "drops": self.relay.skipped + sum(ring.overwritten for ring in self.relay.rings.values()),
            "expires": f"{holder.expires:%Y-%m-%d}",
        }
        return self.roster.describe(now_s) | {"network": network}

    def fetch(self, name: str, take: Callable[[Packet], object]) -> None:
        """Ask the network for a key, unless that is under way. `take` runs on the loop."""

        def hear(reply: zenoh.Reply) -> None:
            if reply.ok:
                self._calls.append(partial(take, packet_of(reply.ok)))
                self.relay.wake()

        def end() -> None:
            self._calls.append(partial(self._fetching.discard, name))

        if self.link.session and name not in self._fetching:
            self._fetching.add(name)
            self.link.session.get(
                self.link.key(name),
                zenoh.handlers.Callback(hear, end, indirect=False),
                target=zenoh.QueryTarget.ALL,
                consolidation=zenoh.ConsolidationMode.NONE,
                priority=zenoh.Priority.BACKGROUND,
                allowed_destination=FAR,
                timeout=FETCH_S,
            )

    def outgoing(self, name: str, data: dict[str, Any], packet: Packet) -> Packet:
        return Packet(self.relay.lanes[name].route.convert(data, self.link.offset.value_s), packet.attachment)

    def count_bad(self, cause: str) -> None:
        self.bad, self.last_bad = self.bad + 1, cause[:300]

    def _stop(self, *_: object) -> None:
        self._stopping = True
        self.relay.wake()

    def _rejoin(self) -> None:
        session = self.link.session
        self.declared, self._fetching = [], set()
        self.relay.join(session)
        if session:
            key, collect = self.link.key(f"{BEAT_KEY}/*"), self.relay.collector("beat:")
            self.declared.append(session.declare_subscriber(key, collect, allowed_origin=FAR))
            self.joined(session)

    def _link_trouble(self) -> str:
        if self.link.trouble or self.link.usable:
            return self.link.trouble
        if self.link.round_trip_s:
            return f"the link is too slow: the robot's clock can't be read to within {MAX_CLOCK_ERROR_S:g} s"
        return (
            f"{self.link.certificate.robot}'s first host does not answer at {self.link.certificate.address}"
        )

    def _take(self, ring: str, sample: zenoh.Sample) -> None:
        way, _, name = ring.partition(":")
        if way == "beat":
            self._hear_beat(sample.payload.to_bytes())
        elif not str(sample.key_expr).endswith(f"/{name}") or "*" in str(sample.key_expr):
            self.count_bad(f"{sample.key_expr}: a message must name one topic")
        elif way == "in":
            self._let_in(name, packet_of(sample))
        else:
            with suppress(SchemaError):  # the nodes of this machine count it
                self._let_out(name, packet_of(sample))

    def _let_out(self, name: str, packet: Packet) -> None:
        route, now_s = self.relay.lanes[name].route, time.monotonic()
        data = route.parse(packet.payload)
        if not is_moment(data.get("stamp_s")):
            data["stamp_s"] = now_s
        if route.latched:
            self.latched[name] = data, packet
        if name != topics.ESTOP.name:  # that one tries any link
            if self.relay.is_goal(name) and not self._may_ask(name, data, now_s):
                return
            if not self.link.usable or self.is_isolated():
                return
        if self.relay.wants(name, "out"):
            self.relay.carry(name, "out", self.outgoing(name, data, packet))

    def _may_ask(self, goal: str, request: dict[str, Any], now_s: float) -> bool:
        """A new goal is kept from a quiet host, so that it can't run after it was said to have failed."""
        if refusal := self._refusal(goal, now_s):
            self._fail(goal, request, refusal)
            return False
        servers = self.roster.hosts_for(f"{goal}_status")
        is_quiet = servers and all(self.roster.silent_s(host, now_s) > QUIET_S for host in servers)
        return not is_quiet or request.get("request") is None

    def _fail(self, goal: str, request: dict[str, Any], reason: str) -> None:
        """A server on this machine is told too, or it would go on when the link returns."""
        about = {"version": request.get("version"), "id": request.get("id"), "stamp_s": time.monotonic()}
        self.relay.carry(f"{goal}_status", "in", Packet(to_json(about | {"state": "failed", "text": reason})))
        self.relay.carry(goal, "in", Packet(to_json(about | {"cancel": True})))

    def _let_in(self, name: str, packet: Packet, *, fetched: bool = False) -> None:
        route, offset_s = self.relay.lanes[name].route, self.link.offset.value_s
        if not self.link.usable:
            return
        try:
            data = route.parse(packet.payload)
            route.admit(data, time.monotonic() + offset_s, watching=self.role != "host")
        except SchemaError as error:
            return self.count_bad(str(error))
        except Late:
            self.late += 1
            return
        if route.latched and (sender := sender_in(data)):
            if fetched and not self._lacks(name, *sender):
                return
            self._seen[name, sender[0]] = sender[1:]
        payload = route.convert(data, -offset_s) if offset_s else packet.payload
        self.relay.carry(name, "in", Packet(payload, packet.attachment))

    def _lacks(self, name: str, node: str, incarnation: int, number: int) -> bool:
        return self._seen.get((name, node), (-1, 0)) < (incarnation, number)

    def _hear_beat(self, payload: bytes) -> None:
        """A latched message that was lost, or sent before this machine joined, is fetched."""
        if not self.link.usable:
            return
        try:
            beat = Beat.model_validate(shifted(from_json(payload), -self.link.offset.value_s))
        except ValueError:
            return self.count_bad("a heartbeat that this version of zenrig can't read")
        if beat.host in self.roster.beats and self.roster.beats[beat.host].run != beat.run:
            self._seen.clear()
        self.roster.hear(beat.model_copy(update={"stamp_s": min(beat.stamp_s, time.monotonic())}))
        for route in beat.routes:
            self.relay.add(route)
        for name, sender in beat.latched.items():
            if name in self.relay.lanes and self._lacks(name, *sender):
                self.fetch(name, partial(self._let_in, name, fetched=True))
