"""Carrying topics between this machine's bus and the network, each only while the far side wants it."""

from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Literal

import zenoh
import zenoh.ext

from ..messages.topic import TABLE, Packet
from ..runtime.bus import LARGE_BYTES, PRIORITIES, Bus, Ring
from .routes import Route

PEER = "gateway"
DEPTH = 64
FAR = zenoh.Locality.REMOTE  # a gateway never hears itself, so nothing goes round in a circle

Way = Literal["in", "out"]


@dataclass
class Lane:
    route: Route
    publishers: dict[Way, list[Any]] = field(default_factory=lambda: {"in": [], "out": []})
    subscribers: dict[Way, Any] = field(default_factory=dict)
    listeners: dict[Way, list[Any]] = field(default_factory=dict)
    sending: Future[None] | None = None  # a large message


class Relay(Bus):
    """A peer on the local bus whose rings, named WAY:TOPIC, also take what comes from the network."""

    def __init__(self, folder: Path, namespace: str, robot: str) -> None:
        super().__init__(folder, namespace, PEER)
        self._robot = robot
        self._network: zenoh.Session | None = None
        self._large = ThreadPoolExecutor(1, "large")  # on a slow link these wait, and no command may
        self._demand_changed = True
        self.lanes: dict[str, Lane] = {}
        self.skipped = 0

    def add(self, route: Route) -> None:
        if route.name not in self.lanes:
            lane = self.lanes[route.name] = Lane(route)
            self._advertise(lane, "in")
            self._advertise(lane, "out")

    def join(self, network: zenoh.Session | None) -> None:
        self._network = network
        for lane in self.lanes.values():
            lane.subscribers.pop("in", None)
            self._advertise(lane, "out")

    def is_goal(self, name: str) -> bool:
        return name in self.lanes and f"{name}_status" in self.lanes

    def follow_demand(self) -> None:
        if not self._demand_changed:
            return
        self._demand_changed = False
        for name, lane in self.lanes.items():
            # A goal's first answer must not be missed, nor a request that can only be refused.
            standing = {"in": name.endswith("_status") and self.is_goal(name[:-7]), "out": self.is_goal(name)}
            for way in ("in", "out") if self._network else ("out",):
                wanted = lane.route.latched or standing[way] or any(map(_is_heard, lane.publishers[way]))
                if wanted and way not in lane.subscribers:
                    lane.subscribers[way] = self._subscribe(lane.route, way)
                elif not wanted and way in lane.subscribers:
                    lane.subscribers.pop(way).undeclare()

    def collector(self, name: str, depth: int = DEPTH) -> "zenoh.handlers.Callback[zenoh.Sample]":
        if name not in self.rings:
            self.rings[name] = Ring(self, depth, TABLE.get(name.partition(":")[2]))
        return zenoh.handlers.Callback(self.rings[name].append, indirect=False)

    def wants(self, name: str, way: Way) -> bool:
        lane = self.lanes[name]
        return lane.route.latched or any(map(_is_heard, lane.publishers[way]))

    def carry(self, name: str, way: Way, packet: Packet) -> None:
        lane = self.lanes[name]
        put = partial(_put, lane.publishers[way], packet)
        if way == "in" or len(packet.payload) + len(packet.attachment) <= LARGE_BYTES:
            put()
        elif lane.sending is None or lane.sending.done():
            lane.sending = self._large.submit(put)
        else:
            self.skipped += 1

    def _advertise(self, lane: Lane, way: Way) -> None:
        route, session = lane.route, self._session if way == "in" else self._network
        key = f"{self.namespace if way == 'in' else self._robot}/{route.name}"
        options: dict[str, Any] = {
            "encoding": zenoh.Encoding.APPLICATION_JSON,
            "priority": PRIORITIES[route.priority],
            "congestion_control": zenoh.CongestionControl.DROP,
            "allowed_destination": FAR,
        }
        lane.publishers[way], lane.listeners[way], self._demand_changed = [], [], True
        if session and way == "in" and route.latched:
            options |= {"cache": zenoh.ext.CacheConfig(1), "publisher_detection": True}
            lane.publishers[way] = [zenoh.ext.declare_advanced_publisher(session, key, **options)]
        elif session:
            keys = (key, f"{key}/bytes") if way == "in" and route.priority == "bulk" else (key,)
            lane.publishers[way] = [session.declare_publisher(each, **options) for each in keys]
            notice = zenoh.handlers.Callback(self._notice_demand, indirect=False)
            lane.listeners[way] = [each.declare_matching_listener(notice) for each in lane.publishers[way]]

    def _notice_demand(self, _: zenoh.MatchingStatus) -> None:
        self._demand_changed = True
        self.wake()

    def _subscribe(self, route: Route, way: Way) -> Any:
        collect = self.collector(f"{way}:{route.name}", 4 if route.priority == "bulk" else DEPTH)
        if way == "in" and self._network:
            return self._network.declare_subscriber(
                f"{self._robot}/{route.name}", collect, allowed_origin=FAR
            )
        key = f"{self.namespace}/{route.name}"
        if not route.latched:
            return self._session.declare_subscriber(key, collect, allowed_origin=FAR)
        history = zenoh.ext.HistoryConfig(detect_late_publishers=True)
        return zenoh.ext.declare_advanced_subscriber(
            self._session, key, collect, allowed_origin=FAR, history=history
        )


def _is_heard(publisher: Any) -> bool:
    return publisher.matching_status.matching


def _put(publishers: list[Any], packet: Packet) -> None:
    for publisher in publishers:
        with suppress(zenoh.ZError):  # its session has just been closed
            publisher.put(packet.payload, attachment=packet.attachment or None)
