import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from so101_bench import Assembled
from zenrig.hal.drivers.feetech import Bus, Settings, Status, packet, replies

QUICK = settings(derandomize=True, deadline=None, max_examples=40)
NOISE = st.lists(st.sampled_from([b"\xff", b"\xff\xff\x01\x1c", b"\0"]) | st.binary(max_size=9)).map(b"".join)


def test_requests_are_the_documented_bytes():
    assert packet(1, 1, b"").hex(" ") == "ff ff 01 02 01 fb"
    assert packet(1, 2, b"\x38\x02").hex(" ") == "ff ff 01 04 02 38 02 be"
    assert packet(1, 3, b"\x28\x01").hex(" ") == "ff ff 01 04 03 28 01 ce"


@QUICK
@given(NOISE, st.binary(min_size=26, max_size=26), st.integers(0, 31))
def test_a_reply_is_found_behind_noise_and_a_cut_one(noise, registers, cut):
    first, second = packet(7, 0, bytes(range(26))), packet(9, 0, registers)
    assert replies(noise + first[:cut] + first[cut + 1 :] + second, 26).get(9) == registers


@QUICK
@given(NOISE, st.binary(min_size=40, max_size=40))
def test_no_bytes_upset_either_end(noise, registers):
    assert 0 <= Status.parse(registers[:26]).position < 4096
    assert abs(Settings.parse(registers).offset) < 2048
    arm = Assembled()
    arm.receive(noise + packet(254, (2, 3, 0x82, 0x83)[registers[0] % 4], registers[1:]))
    arm.line.advance(0.02)
    assert arm.receive(packet(254, 1, b""))[:2] == b"\xff\xff"


def test_a_flipped_bit_never_gives_other_registers():
    whole = packet(3, 0, bytes(range(26)))
    for bit in range(8 * len(whole)):
        assert not replies((int.from_bytes(whole) ^ 1 << bit).to_bytes(len(whole)), 26)


@pytest.mark.parametrize(("lost", "answering"), [(1, 6), (7, 6), (8, 5), (1000, 0)])
def test_a_lost_reply_gets_a_bounded_retry(lost, answering):
    arm = Assembled()
    arm.line.lose = lost
    assert len(Bus(arm.wire.port).status(range(1, 7))) == answering
    assert lost - arm.line.lose <= 18


def test_an_adapter_that_echoes_changes_nothing():
    arm = Assembled()
    arm.receive = lambda data: data + arm.line.receive(data)
    positions = [status.position for status in Bus(arm.wire.port).status(range(1, 7)).values()]
    assert positions == [servo.shaft % 4096 for servo in arm.servos]


def test_a_reply_that_lost_a_byte_does_not_borrow_one_from_the_next():
    first, second = packet(1, 0, b"\xff" + bytes(range(25))), packet(2, 0, bytes(26))
    assert replies(first[:5] + first[6:] + second, 26) == {2: bytes(26)}
