"""What keeps a flooded node's memory bounded, and its counts right."""

import itertools
import math
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from zenrig import topics
from zenrig.core.errors import SchemaError
from zenrig.core.messages.log import LogLine
from zenrig.core.messages.sensors import MAX_BEAMS, LaserScan
from zenrig.core.messages.topic import Packet, Parcel, encode
from zenrig.core.runtime.bus import _THREAD, MAX_RING_BYTES, Ring
from zenrig.core.runtime.jobs import Job
from zenrig.core.runtime.lateness import Lateness
from zenrig.core.runtime.live import LONG_QUEUE, MAX_LINES, Live
from zenrig.core.runtime.tasks import Tasks, Wait


def ring_of(topic, depth):
    _THREAD.known = True
    return Ring(SimpleNamespace(arrivals=itertools.count(), wake=lambda: None), depth, topic)


def sample(payload_bytes, attachment_bytes=0):
    return SimpleNamespace(payload=range(payload_bytes), attachment=range(attachment_bytes))


def test_an_oversized_sample_is_counted_and_pushes_no_estop_out_of_its_ring():
    ring = ring_of(topics.ESTOP.requests, 2)
    for each in (estop := sample(100), sample(2**27), sample(100, 2**26), sample(2**17)):
        ring.append(each)
    assert [entry[1] for entry in ring.samples] == [estop]
    assert (ring.oversized, ring.overwritten) == (3, 0) and "safety/estop" in ring.excess


def test_a_deep_ring_of_large_samples_keeps_the_newest_that_fit():
    ring = ring_of(None, 4096)
    for _ in range(100):
        ring.append(sample(0, MAX_RING_BYTES // 3))
    assert [entry[0] for entry in ring.samples] == [97, 98, 99] and ring.overwritten == 97


def test_a_message_may_carry_no_more_bytes_than_its_arrays_can_use():
    with pytest.raises(SchemaError, match="cmd/velocity: the attachment"):
        topics.CMD_VELOCITY.decode(Packet(b'{"version": 1}', b"x"))
    scan = LaserScan(version=1, angle_min_rad=0, angle_step_rad=0, range_max_m=1, ranges_m=np.ones(MAX_BEAMS))
    payload, attachment = encode(scan)
    assert len(topics.LIDAR.decode(Packet(payload, attachment)).ranges_m) == MAX_BEAMS
    with pytest.raises(SchemaError, match="sensor/lidar: the attachment"):
        topics.LIDAR.decode(Packet(payload, attachment + bytes(100)))


@pytest.mark.parametrize("seed", range(5))
def test_lateness_is_never_understated(seed):
    rng, lateness = np.random.default_rng(seed), Lateness()
    late_s = rng.lognormal(-7, 1.5, rng.integers(1, 3000))
    for each in late_s:
        lateness.add(each)
    true_ms, summary = 1e3 * np.percentile(late_s, 99, method="inverted_cdf"), lateness.summary()
    assert true_ms - 0.001 <= summary["p99_ms"] <= 1.05 * true_ms
    assert summary["worst_ms"] == round(1e3 * late_s.max(), 3) and summary["ticks"] == len(late_s)


def test_a_node_that_logs_without_end_says_a_few_lines_and_counts_the_rest():
    said = []
    live = Live(SimpleNamespace(send=lambda _: None), None, lambda _, text: said.append(text))
    for _ in range(2):
        for _ in range(1000):
            live.send(None, Parcel(topics.LOG, LogLine(level="info", text="again")))
        live._count_unsaid()
    assert said == 2 * [*["again"] * MAX_LINES, f"{1000 - MAX_LINES} more lines are only on log/text"]


def test_a_long_queue_of_jobs_sheds_only_those_that_nobody_waits_for():
    live, queue, ran = Live(SimpleNamespace(wake=lambda: None), None, print), [], []
    live._workers = SimpleNamespace(submit=queue.append)
    host = SimpleNamespace(awaits=lambda job: job.id == 7)
    for number in range(1000):
        live.start_job(host, Job(number, partial(ran.append, number), None, 0.0))
    for work in queue:
        work()
    assert ran == [7, *range(1000 - LONG_QUEUE, 1000)]


def test_a_cancelled_sequence_lets_go_of_its_arrays_at_once():
    async def plan(cells):
        await Wait(None, math.inf)

    held = weakref.ref(cells := np.zeros(9))
    task = Tasks().spawn(plan(cells))
    del cells
    task.cancel()
    assert held() is None
