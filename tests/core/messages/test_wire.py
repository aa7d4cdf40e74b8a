import json
import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from zenrig import ConfigError, LaserScan, Message, SchemaError, Topic, topics
from zenrig.core.messages.topic import TABLE, Packet, encode
from zenrig.core.runtime.logfile import join, split


def scan(ranges_m, **fields):
    defaults = {"version": 1, "angle_min_rad": -math.pi, "angle_step_rad": math.pi / 2, "range_max_m": 10}
    return LaserScan(ranges_m=ranges_m, **defaults | fields)


@given(arrays(np.float32, st.integers(0, 50)))
def test_an_array_survives_the_wire_and_a_file_bit_for_bit(ranges_m):
    packet = encode(scan(ranges_m))
    assert split(join(packet)) == packet and json.loads(join(packet))["version"] == 1
    decoded = topics.LIDAR.decode(packet)
    assert decoded.ranges_m.tobytes() == ranges_m.tobytes() and encode(decoded) == packet


def test_a_message_is_safe_from_later_edits_to_its_array():
    ranges_m = np.ones(4, np.float32)
    message = scan(ranges_m)
    ranges_m[0] = 5
    assert message.ranges_m[0] == 1 and not message.ranges_m.flags.writeable


def test_a_plain_client_may_send_lists_and_leave_out_the_rest():
    payload = b'{"version":1,"angle_min_rad":0,"angle_step_rad":1,"range_max_m":5,"ranges_m":[1,2.5]}'
    assert topics.LIDAR.decode(Packet(payload)).ranges_m.tolist() == [1, 2.5]


@pytest.mark.parametrize(
    ("payload", "message"),
    [
        (b'{"linear_mps": 1}', "version: expected 1, got none"),
        (b'{"version": 2}', "version: expected 1, got 2"),
        (b'{"version": 1, "linear_mps": "1"}', "linear_mps"),
        (b'{"version": 1, "linear_mps": NaN}', "linear_mps"),
        (b'{"version": 1, "angular_rps": 1e256}', "angular_rps"),
        (b'{"version": 1, "linear": 1}', "linear"),
        (b'{"version": 1, "origin": "root"}', "origin"),
        (b"\xff\xfe", "Invalid JSON"),
        (b"[" * 1000, "Invalid JSON"),
        (b" " * 2**21, "the JSON is larger"),
    ],
    ids=range(10),
)
def test_a_bad_message_names_topic_and_field(payload, message):
    with pytest.raises(SchemaError, match=f"^cmd/velocity: {message}"):
        topics.CMD_VELOCITY.decode(Packet(payload))


@pytest.mark.parametrize(
    "change",
    [{"dtype": "object"}, {"shape": [5]}, {"shape": [2, 2]}, {"shape": [-1]}, {"offset": 1}, {"shape": 4}],
)
def test_an_array_must_match_its_declaration_and_its_bytes(change):
    packet = encode(scan([1, 2, 3, 4]))
    data = json.loads(packet.payload)
    data["ranges_m"] |= change
    with pytest.raises(SchemaError, match="sensor/lidar: ranges_m"):
        topics.LIDAR.decode(Packet(json.dumps(data).encode(), packet.attachment))


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.sampled_from(["", "float32"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["dtype", "shape", "offset"]), inner)
    ),
    max_leaves=6,
)


@given(st.data())
def test_any_json_is_either_valid_or_a_schema_error(data):
    topic = TABLE[
        data.draw(st.sampled_from(sorted(name for name in TABLE if name.startswith(("sensor", "nav")))))
    ]
    fields = {name: data.draw(values) for name in topic.schema.model_fields if name != "version"}
    with suppress(SchemaError):
        assert topic.decode(Packet(json.dumps(fields | {"version": 1}).encode(), b"\0" * 16)).version == 1


def test_only_a_finite_return_within_the_limits_is_an_obstacle():
    message = scan([np.inf, np.nan, 0, 10, 0.05, -1, 2], range_min_m=0.1)
    assert message.valid().tolist() == [True, False, False, True, False, False, True]
    assert message.points() == pytest.approx(np.array([[2, 0]]))


def test_range_at_follows_the_mount_and_is_always_finite():
    message = scan([1, np.inf, 3, np.nan], base_from_lidar=(0, 0, math.pi / 2))
    assert [message.range_at(turn * math.pi / 2) for turn in (-1, 0, 1, 2)] == [1, 10, 3, 0]


def test_a_topic_needs_a_well_formed_and_unused_name():
    with pytest.raises(ConfigError, match="GROUP/NAME"):
        Topic("lidar", LaserScan)
    with pytest.raises(ConfigError, match="already carries LaserScan"):
        Topic("sensor/lidar", Message)
