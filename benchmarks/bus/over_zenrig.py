"""Two ordinary nodes. They validate and journal as any node does."""

import time

from payloads import BACK, ROUND_TRIPS, THERE, answer, make, save
from zenrig import Message, Node, Output, PoseEstimate, Topic, on

STREAM_S = 3.0
BURST, WINDOW = 200, 2000


class Tally(Message):
    received: int


STREAM = Topic("there/stream", PoseEstimate, depth=2 * WINDOW)
TALLY = Topic("back/tally", Tally)


class Ping(Node):
    pose, scan, frame = (Output(topic) for topic in THERE.values())
    stream = Output(STREAM)

    async def start(self) -> None:
        self.times_s: dict[str, list[float]] = {kind: [] for kind in ROUND_TRIPS}
        self.received = 0
        await self.sleep(0.5)
        for self.kind, count in ROUND_TRIPS.items():
            self.left = count
            self.send()
            await self.until(lambda: not self.left)
        sent, began_s = 0, time.perf_counter()
        while time.perf_counter() < began_s + STREAM_S:
            for _ in range(BURST):
                self.stream.publish(make("pose"))
            sent += BURST
            await self.sleep(0)
            await self.until(lambda sent=sent: sent - self.received <= WINDOW, 0.5)
        await self.until(lambda: self.received == sent, 1.0)
        save(
            self.times_s,
            poses_per_s=self.received / (time.perf_counter() - began_s),
            lost=sent - self.received,
        )

    def send(self) -> None:
        self.sent_s = time.perf_counter()
        getattr(self, self.kind).publish(make(self.kind))

    @on(BACK["pose"])
    @on(BACK["scan"])
    def time_it(self, _: Message) -> None:
        self.times_s[self.kind].append(time.perf_counter() - self.sent_s)
        self.left -= 1
        if self.left:
            self.send()

    @on(TALLY)
    def note(self, tally: Tally) -> None:
        self.received = tally.received


class Pong(Node):
    pose, scan, tally = Output(BACK["pose"]), Output(BACK["scan"]), Output(TALLY)
    received = 0

    @on(THERE["pose"])
    def echo_pose(self, message: Message) -> None:
        self.pose.publish(answer("pose", message))

    @on(THERE["scan"])
    def echo_scan(self, message: Message) -> None:
        self.scan.publish(answer("scan", message))

    @on(THERE["frame"])
    def confirm_frame(self, message: Message) -> None:
        self.pose.publish(answer("frame", message))

    @on(STREAM)
    def count(self, _: Message) -> None:
        self.received += 1
        if self.received % BURST == 0:
            self.tally.publish(Tally(received=self.received))
