"""A plain Zenoh client that floods a live stack, and what each node made of it."""

import itertools
import json
import random
import subprocess
import time
from collections import Counter
from contextlib import closing, contextmanager, suppress

import psutil
import zenoh
from live_stack import LiveStack, eventually
from long_patrol import own_memory_mb
from wild_messages import malformed, wild
from zenrig import connect
from zenrig.core.messages.topic import TABLE, Packet
from zenrig.core.skills.registry import find_skill

BURST = 16  # malformed messages at a time, which is more than most rings hold
HUGE_BYTES = 2**25
COUNT_PATIENCE_S = 5.0
WORK = {
    "rover": ("go_to", [4.5, 3.5]),
    "so101": ("pick", "red cube"),
    "fetcher": ("go_to", "kitchen"),
    "weeder": ("weed_row",),
}


@contextmanager
def flooded(robot, *options, seed=0):
    with (
        LiveStack(robot, *options, name=robot, stderr=subprocess.DEVNULL) as stack,
        connect(robot) as program,
        closing(Flood(stack, seed)) as flood,
    ):
        skill, *arguments = WORK[robot]
        program.begin(find_skill(skill).bind(*arguments))
        yield flood


class Flood:
    def __init__(self, stack, seed):
        self._stack, self._rng = stack, random.Random(seed)
        self._first = status = stack.folder.read_status()
        config = {
            "mode": "peer",
            "listen": {"endpoints": []},
            "connect": {"endpoints": status["endpoints"]},
            "scouting": {"multicast": {"enabled": False}, "gossip": {"enabled": False}},
            "transport": {"shared_memory": {"enabled": False}},
        }
        self._session = zenoh.open(zenoh.Config.from_json5(json.dumps(config)))
        eventually(lambda: len(self._session.info.peers_zid()) == len(status["nodes"]))
        self._hears = {node["name"]: node["inputs"] for node in status["nodes"]}
        self.heard = [TABLE[name] for name in sorted({*itertools.chain(*self._hears.values())})]
        self._processes = {node["name"]: psutil.Process(node["pid"]) for node in status["nodes"]}
        self._before_mb = {name: own_memory_mb(process) for name, process in self._processes.items()}
        self.growth_mb = Counter()  # the most, by node
        self.sent = Counter()  # bad ones, by topic
        self._sampled_s = 0.0
        time.sleep(0.3)  # for the nodes' subscriptions to arrive

    def close(self):
        with suppress(zenoh.ZError):
            self._session.close()

    def put(self, topic, packet):
        """It waits for room, so all that it sends does arrive."""
        key = f"{self._first['name']}/{topic.name}" + "/bytes" * (topic.priority == "bulk")
        block = zenoh.CongestionControl.BLOCK
        self._session.put(key, packet.payload, attachment=packet.attachment or None, congestion_control=block)
        if time.monotonic() > self._sampled_s + 0.1:
            self._sample_memory()

    def send_malformed(self, count):
        """Over every topic there is, and three in four on those that this robot hears."""
        valid = {name: self._valid(topic) for name, topic in TABLE.items()}
        every, heard = itertools.cycle(TABLE.values()), itertools.cycle(self.heard)
        for burst, first in enumerate(range(0, count, BURST)):
            topic = next(heard if burst % 4 and burst >= len(TABLE) else every)
            for _ in range(min(BURST, count - first)):
                self._put_bad(topic, malformed(topic, valid[topic.name], self._rng))
            time.sleep(0.001)

    def send_oversized(self, huge):
        """On each topic one byte too many, and then `huge` messages of 32 MiB."""
        for topic in self.heard:
            payload, attachment = self._valid(topic)
            self._put_bad(topic, Packet(payload.ljust(topic.max_bytes + 1), attachment))
        without_arrays = [topic for topic in self.heard if not topic.max_attachment_bytes]
        for number, topic in enumerate(self._rng.choices(without_arrays, k=huge)):
            payload = self._valid(topic).payload
            self._put_bad(
                topic, Packet(payload, bytes(HUGE_BYTES)) if number % 2 else Packet(bytes(HUGE_BYTES))
            )

    def send_valid(self, duration_s):
        """Wild values and new goals, as fast as it can. How many, and how long an e-stop took meanwhile."""
        choices = [
            topic for topic in self.heard if not topic.name.startswith(("safety/reset", "safety/estop"))
        ]
        pool = [(topic, self._valid(topic)) for topic in choices for _ in range(5)]
        sent, took_s = 0, []

        async def stop(person):
            began_s = person.now_s
            await find_skill("estop").bind("a drill")(person)
            took_s.append(person.now_s - began_s)

        with connect(self._first["name"], origin="person") as person:
            end_s, order = time.monotonic() + duration_s, None
            while time.monotonic() < end_s or not order.outcome.done():
                topic, (payload, attachment) = self._rng.choice(pool)
                if "request" in topic.schema.model_fields:
                    payload = json.dumps(json.loads(payload) | {"id": f"flood/{sent}"}).encode()
                self.put(topic, Packet(payload, attachment))
                sent += 1
                if not order and time.monotonic() > end_s - duration_s / 2:
                    order = person.begin(stop)
            order.outcome.result()
        return sent, took_s[0]

    def uncounted(self):
        """Deliveries of bad messages that `zenrig status` shows neither as bad nor as dropped."""

        def missing():
            now, then = ({n["name"]: n for n in s["nodes"]} for s in (self._status(), self._first))
            return sum(
                max(
                    0,
                    sum(self.sent[topic] for topic in inputs)
                    - sum(now[node][key] - then[node][key] for key in ("schema_errors", "drops")),
                )
                for node, inputs in self._hears.items()
            )

        with suppress(AssertionError):
            eventually(lambda: not missing(), COUNT_PATIENCE_S)
        return missing()

    def deaths(self):
        """Once each node has had the time to read what came, or to be found hung."""
        cpu_s = {node["name"]: node["cpu_s"] for node in self._status()["nodes"]}
        for _ in range(2):
            eventually(lambda old=cpu_s: all(n["cpu_s"] != old[n["name"]] for n in self._status()["nodes"]))
            cpu_s |= {node["name"]: node["cpu_s"] for node in self._status()["nodes"]}
        self._sample_memory()
        status = self._status()
        return [
            *(
                f"{n['name']} {n['last_exit']['reason']}"
                for n in status["nodes"]
                for _ in range(n["restarts"])
            ),
            *(name for name, pid in status["companions"].items() if pid != self._first["companions"][name]),
        ]

    def _status(self):
        return self._stack.folder.read_status()

    def _valid(self, topic):
        return next(filter(None, (wild(topic, self._rng) for _ in itertools.count())))

    def _put_bad(self, topic, packet):
        self.put(topic, packet)
        self.sent[topic.name] += 1

    def _sample_memory(self):
        self._sampled_s = time.monotonic()
        for name, process in self._processes.items():
            with suppress(psutil.NoSuchProcess):
                self.growth_mb[name] = max(
                    self.growth_mb[name], own_memory_mb(process) - self._before_mb[name]
                )
