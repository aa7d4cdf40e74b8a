import json
import math
import sys
import threading
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from enum import Enum
from functools import cache
from random import Random

import numpy as np
import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from resuming import Bench, restored
from rig import Rig
from zenrig import Node, Velocity
from zenrig.core.geometry import Pose2
from zenrig.core.messages.topic import Packet
from zenrig.core.runtime import checkpoint
from zenrig.core.runtime.blueprint import Blueprint
from zenrig.core.runtime.checkpoint import CheckpointError, saving
from zenrig.core.runtime.host import Host


class Keeper(Node):
    def counter(self, count):
        def bump():
            nonlocal count
            count += 1
            return count

        return bump


class Mode(Enum):
    IDLE, BUSY = 1, 2


@dataclass
class Box:
    content: object


@dataclass(frozen=True, slots=True)
class Key:
    name: str


KEEPER = Blueprint(Keeper)


@cache
def setup_of_a_rover():
    return Rig(nodes=()).setup


def keeping(value):
    host = Host("keeper", KEEPER, setup_of_a_rover(), Bench())
    host.start(0.0)
    host.node.value = value
    return host


def back(value):
    host = keeping(value)
    return restored(host, KEEPER, checkpoint.take(host)).node.value


def spelt(value):
    """All that a node could tell of a value."""
    if isinstance(value, np.ndarray | np.generic):
        return type(value), value.dtype, value.shape, value.tobytes()
    if isinstance(value, dict):
        return type(value), [(spelt(key), spelt(each)) for key, each in value.items()]
    if isinstance(value, list | tuple | deque):
        return type(value), getattr(value, "maxlen", None), [spelt(each) for each in value]
    if isinstance(value, set | frozenset):
        return type(value), sorted(repr(each) for each in value)
    return (Box, spelt(value.content)) if isinstance(value, Box) else (type(value), repr(value))


KEYS = st.integers() | st.text(st.characters()) | st.binary() | st.builds(Key, st.text()) | st.none()
DTYPES = arrays.scalar_dtypes() | arrays.array_dtypes(max_size=2)
LEAVES = st.one_of(
    KEYS,
    st.floats(),
    st.booleans(),
    st.sampled_from(Mode),
    st.builds(Pose2, st.floats(), st.floats(), st.floats()),
    st.builds(Velocity, linear_mps=st.floats(-1, 1)),
    arrays.arrays(DTYPES, arrays.array_shapes(min_dims=0, min_side=0, max_side=3)),
    st.floats(width=32).map(np.float32),
    st.sets(KEYS, max_size=3),
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.builds(deque, st.lists(inner, max_size=3), st.none() | st.integers(0, 4)),
        st.dictionaries(KEYS | st.tuples(KEYS, KEYS), inner, max_size=3),
        st.builds(Box, inner),
    ),
    max_leaves=8,
)


@settings(max_examples=60)
@given(VALUES)
def test_any_value_comes_back_with_its_types_order_and_bits(value):
    assert spelt(back(value)) == spelt(value)


@settings(max_examples=25)
@given(arrays.basic_indices((4, 5, 3), allow_newaxis=True), st.booleans())
def test_a_view_still_writes_through_to_its_array(index, transposed):
    whole = np.arange(60.0).reshape(4, 5, 3)
    view = whole[index].T if transposed else whole[index]
    new_whole, new_view = back((whole, view))
    view += 100
    new_view += 100
    assert spelt((new_whole, new_view)) == spelt((whole, view))


def test_what_was_shared_is_shared_and_cycles_close():
    box, tally = Box([]), defaultdict(list, a=[1])
    box.content += box, tally
    first, second, new_tally, counts = back([box, box, tally, Counter("aab")])
    assert first is second is first.content[0] and first.content[1] is new_tally
    assert new_tally["new"] == [] and counts.most_common(1) == [("a", 2)]


def test_generators_and_closures_go_on_where_they_were():
    host = keeping(Random(3))
    node = host.node
    node.bump = node.counter(5)
    node.rng.random(7), node.value.gauss(), node.bump()
    twin = restored(host, KEEPER, checkpoint.take(host)).node
    drawn = [(each.rng.random(), each.value.gauss(), each.bump()) for each in (node, twin)]
    assert drawn[0] == drawn[1]


def test_the_node_may_run_on_while_its_copy_is_encoded():
    host = keeping({"cells": np.zeros(3), "seen": [1]})
    encode = checkpoint.capture(host, checkpoint.names_of(host))
    host.node.value["cells"] += 1
    host.node.value["seen"].append(2)
    assert spelt(restored(host, KEEPER, encode()).node.value) == spelt({"cells": np.zeros(3), "seen": [1]})


def nested(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ({"door": Box(threading.Lock())}, r"Keeper.value.door.content is a _thread.lock"),
        ([iter(())], r"Keeper.value\[...\] is a tuple_iterator"),
        (np.array([None]), "numpy.ndarray"),
        (math.sin, "builtin_function"),
        (nested(200), "nested more than 100 deep"),
        (np.zeros(saving.MAX_BYTES + 1, np.uint8), "more than 96 MB; the largest is Keeper.value"),
        ([()] * (saving.MAX_OBJECTS + 1), "Keeper.value has more than"),
    ],
)
def test_what_cannot_be_saved_is_named(value, cause):
    with pytest.raises(CheckpointError, match=cause):
        checkpoint.take(keeping(value))


def test_a_copy_gives_up_when_its_time_is_spent():
    host = keeping([])
    with pytest.raises(CheckpointError, match="would hold it up"):
        checkpoint.capture(host, checkpoint.names_of(host), budget_s=-1.0)


def test_a_key_from_the_environment_is_never_saved(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "made-up-0123456789")
    with pytest.raises(CheckpointError, match=r"\$SOME_API_KEY") as refusal:
        checkpoint.take(keeping({"header": "Bearer made-up-0123456789"}))
    assert "0123" not in str(refusal.value)


@cache
def sample():
    host = keeping([Box(np.arange(4.0)), {Key("a"): Mode.BUSY}, b"raw", Pose2(1, 2, 3), Velocity()])
    host.node.bump = host.node.counter(0)
    return host, checkpoint.take(host)


def restore_edited(edit):
    host, packet = sample()
    head, body = json.loads(packet.payload), zstandard.decompress(packet.attachment)
    table = json.loads(body[: head["table_bytes"]])
    edit(table)
    text = json.dumps(table).encode()
    payload = json.dumps(head | {"table_bytes": len(text)}).encode()
    return restored(host, KEEPER, Packet(payload, zstandard.compress(text + body[head["table_bytes"] :])))


@pytest.mark.parametrize(
    "entry",
    [
        ["named", [["class", "this", "Poem"]], []],  # a module that is not loaded, and prints if it is
        ["named", [["class", "pathlib", "Path"]], []],
        ["named", [["class", "zenrig.core.runtime.storage", "FileStorage"]], []],
        ["named", [["constant", "sys", "modules"]], []],
        ["named", [["setup", "folder", "parent"]], []],
        ["function", [["json", "dumps", 0], []], [None, None]],
        ["method", ["__reduce__"], ["text"]],
        ["array", ["|O", [1], [8], 0, True], []],
        ["array", ["<f8", [2], [-8], 0, True], []],
        ["array", ["<f8", [2**40], [0], 0, True], []],
    ],
)
def test_a_checkpoint_reaches_nothing_but_the_nodes_own_kinds_and_its_own_memory(entry):
    def edit(table):
        table[next(place for place, row in enumerate(table) if row[0] == "array")] = entry

    with pytest.raises(CheckpointError):
        restore_edited(edit)
    assert "this" not in sys.modules


JUNK = st.recursive(
    st.none() | st.integers(-2, 60) | st.floats() | st.text(max_size=3), st.lists, max_leaves=4
)


@settings(max_examples=50)
@given(st.integers(0, 1000), st.integers(0, 2), JUNK)
def test_a_malformed_table_loads_or_is_refused_by_name(row, column, junk):
    def edit(table):
        table[row % len(table)][column] = junk

    try:
        restore_edited(edit)
    except CheckpointError as error:
        assert "checkpoint" in str(error)


def test_a_damaged_foreign_or_newer_checkpoint_is_refused():
    host, (payload, body) = sample()
    flipped = body[:50] + bytes([body[50] ^ 1]) + body[51:]
    for packet, cause in (
        (Packet(payload, flipped), "damaged"),
        (Packet(payload, body[:-5]), "damaged"),
        (Packet(payload.replace(b'"format": 1', b'"format": 2'), body), "has format 2"),
        (Packet(payload.replace(b'"keeper"', b'"drive"'), body), "not of keeper"),
        (Packet(payload.replace(b'"Keeper"', b'"Finder"'), body), "Finder is new or gone"),
    ):
        with pytest.raises(CheckpointError, match=cause):
            restored(host, KEEPER, packet)
