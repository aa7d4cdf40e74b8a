"""An agent's side of the bus, which outlasts its robot's stack."""

import threading
from pathlib import Path
from typing import Any

from ...core.messages import topics
from ...core.messages.topic import Packet, Parcel, Topic
from ...core.runtime.bus import Bus
from ...core.runtime.home import RunFolder
from ...core.skills.client import join_bus


class Link:
    """A Bus to the live runner. While no robot is plugged in, nothing comes and what is sent is dropped."""

    def __init__(self) -> None:
        self._bus: Bus | None = None
        self._heard: list[Topic[Any]] = []
        self._spoken: list[Topic[Any]] = []
        self._woken = threading.Event()

    @property
    def rings(self) -> dict[str, Any]:
        return self._bus.rings if self._bus else {}

    def plug(self, bus: Bus | None) -> None:
        """Only on the agent's loop, or once that has ended. Closing can take a second, so it goes aside."""
        old, self._bus = self._bus, bus
        if old:
            threading.Thread(target=old.close).start()
        if bus:
            bus.wake = self.wake
            for topic in self._heard:
                bus.listen(topic)
            for topic in self._spoken:
                bus.advertise(topic)

    def listen(self, topic: Topic[Any]) -> None:
        self._heard.append(topic)
        if self._bus:
            self._bus.listen(topic)

    def advertise(self, topic: Topic[Any]) -> None:
        self._spoken.append(topic)
        if self._bus:
            self._bus.advertise(topic)

    def send(self, parcel: Parcel) -> None:
        if self._bus and parcel.topic is not topics.LOG:  # an agent's log is no part of a robot's recording
            self._bus.send(parcel)

    def take(self) -> list[Any]:
        return self._bus.take() if self._bus else []

    def unpack(self, topic: str, sample: Any) -> Packet | None:
        return self._bus.unpack(topic, sample) if self._bus else None

    def wait(self, timeout_s: float) -> None:
        self._woken.wait(timeout_s)
        self._woken.clear()

    def wake(self) -> None:
        self._woken.set()


def address_of(robot: str | None) -> Path | None:
    """Where a stack's bus is, if it runs. Each start has another."""
    status = robot and RunFolder(robot).read_status()
    return RunFolder(robot).scratch if robot and status and not status.get("replay") else None


def join(robot: str) -> Bus:
    return join_bus(RunFolder(robot))[0]
