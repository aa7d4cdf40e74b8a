import json
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig import topics
from zenrig.core.errors import SchemaError
from zenrig.core.messages.motion import Halt, SafetyStatus
from zenrig.core.messages.topic import TABLE, Packet, encode
from zenrig.core.network.clock import DRIFT, INSTANTS, Offset
from zenrig.core.network.routes import Late, Route

delays_s = st.floats(0, 3)
json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.just(10**400) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*sorted(INSTANTS), "x"]), inner)
    ),
    max_leaves=6,
)


@given(st.floats(-1e6, 1e6), st.floats(-DRIFT, DRIFT), st.lists(st.tuples(delays_s, delays_s), min_size=1))
def test_the_stated_error_bounds_the_true_one_whatever_the_delays_and_the_drift(true_s, drift, trips):
    offset, now_s = Offset(), 100.0
    for there_s, back_s in trips:
        asked_s, now_s = now_s + 0.25, now_s + 0.25 + there_s + back_s
        offset.add(asked_s, true_s + (asked_s + there_s) * (1 + drift), now_s)
        assert abs(offset.value_s - (true_s + now_s * drift)) <= offset.error_s + 1e-6


def test_an_answer_that_waited_out_a_partition_does_not_move_the_offset():
    offset = Offset()
    assert offset.error_s == math.inf
    offset.add(10.0, 510.001, 10.002)
    offset.add(10.25, 510.251, 13.0)
    assert offset.value_s == pytest.approx(500) and offset.error_s < 0.003


def test_a_rebooted_robots_clock_is_taken_at_the_next_exchange():
    offset = Offset()
    offset.add(10.0, 510.001, 10.002)
    offset.add(70.0, 20.001, 70.002)
    assert offset.value_s == pytest.approx(-50)


def test_every_moment_of_a_message_changes_clock_and_nothing_else_does():
    halt = Halt(action="stop", origin="person", at_s=7.0, stopped_s=None)
    status = SafetyStatus(version=1, stamp_s=8.0, linear_mps=0.1, angular_rps=1e-17, halt=halt)
    route = Route.of(topics.SAFETY)
    there = topics.SAFETY.decode(Packet(route.convert(route.parse(encode(status).payload), 100.0)))
    assert there == status.model_copy(
        update={"stamp_s": 108.0, "halt": halt.model_copy(update={"at_s": 107.0})}
    )


def test_each_built_in_field_in_seconds_is_a_moment_that_is_converted_or_is_known_to_be_none():
    spans = {"beam_interval_s", "duration_s", "limit_s", "model_s", "rehearsed_s", "wait_s"}
    spans |= {"delay_s", "patience_s"}  # a policy's
    echoed = {"claim_s", "granted_s", "stored_s"}  # between the gates, which share a host
    schemas = [
        t.schema.model_json_schema() for t in TABLE.values() if t.schema.__module__.startswith("zenrig")
    ]
    parts = [part for schema in schemas for part in (schema, *schema.get("$defs", {}).values())]
    seconds = {name for part in parts for name in part.get("properties", ()) if name.endswith("_s")}
    assert seconds - spans - echoed == INSTANTS


@pytest.mark.parametrize(
    "topic", [topics.CMD_VELOCITY, topics.GO_TO.requests, topics.RESET.requests, topics.FINDER]
)
def test_an_order_comes_in_only_if_it_is_known_to_be_fresh(topic):
    route = Route.of(topic)
    route.admit({"stamp_s": 99.9}, 100.0)
    with pytest.raises(Late):
        route.admit({"stamp_s": 98.9}, 100.0)
    for data in ({}, {"stamp_s": 0}, {"stamp_s": 1.8e9}, {"stamp_s": "99.9"}, {"stamp_s": math.nan}):
        with pytest.raises(SchemaError, match="robot's clock"):
            route.admit(data, 100.0)


def test_a_new_goal_must_be_fresher_than_the_renewal_of_a_running_one():
    route = Route.of(topics.GO_TO.requests)
    route.admit({"stamp_s": 99.3, "id": "a", "request": None}, 100.0)
    with pytest.raises(Late):
        route.admit({"stamp_s": 99.3, "id": "a", "request": {}}, 100.0)


def test_an_estop_comes_in_at_any_age():
    for data in ({}, {"stamp_s": 1.0}):
        assert Route.of(topics.ESTOP.requests).admit(data, 100.0) is None


@given(st.binary(max_size=40) | json_values.map(lambda value: json.dumps(value).encode()))
def test_any_payload_is_converted_or_refused(payload):
    route = Route.of(topics.CMD_VELOCITY)
    try:
        data = route.parse(payload)
        converted = route.convert(data, 5.0)
        route.admit(data, 1.0)
    except (SchemaError, Late):
        return
    assert route.parse(converted)["stamp_s"] == data["stamp_s"] + 5.0
