import numpy as np
import pytest
from base_kit_rig import BaseKitRig, without_one_byte
from emulated import emulated_stack, on_a_terminal
from hypothesis import given, settings
from hypothesis import strategies as st
from live_stack import eventually
from zenrig.core.runtime.lockstep import LockStep
from zenrig.hal.base import WheelAngles
from zenrig.hal.drivers.arduino_bridge import WholeCounts, confirmed, counts_in, speed_command
from zenrig.hal.drivers.lines import Lines
from zenrig.hal.emulators.arduino_bridge import ArduinoBridge

QUICK = settings(derandomize=True, deadline=None, max_examples=40)


def new_board():
    return ArduinoBridge(None, ArduinoBridge.Params(counts_per_turn=1000))


def test_the_emulator_answers_as_the_firmware_does():
    board = new_board()
    board.sense(WheelAngles(left_rad=0, right_rad=0))
    board.sense(WheelAngles(left_rad=np.pi, right_rad=-np.pi / 2))
    answers = b"57600\r\n500 -250\r\nOK\r\n0 0\r\nInvalid Command\r\nOK\r\n"
    assert board.receive(b"b\re\rr\re\r?\rm 20 -10\r") == answers
    assert board.motors() == pytest.approx((20 * 30 * np.pi / 500, -10 * 30 * np.pi / 500), rel=0.02)


def test_opening_a_terminal_resets_the_board_which_is_deaf_while_it_boots(tmp_path):
    board = new_board()
    with on_a_terminal(board, tmp_path) as cable:
        board.receive(b"m 5 5\r")
        lines = Lines(cable.port, 57600, 0.05)
        eventually(lambda: board.motors() == (0, 0))
        assert board.receive(b"b\r") == b""
        cable.step(2.0)
        lines.write(b"b\r")
        assert eventually(lines.read) == [b"57600\r"]
        lines.close()


@QUICK
@given(st.integers(-300, 300), st.integers(-300, 300))
def test_a_command_that_loses_a_byte_is_never_faster(left, right):
    for damaged in without_one_byte(speed_command(left, right)):
        for following in (b"e\r", speed_command(0, 0)):
            board = new_board()
            board.receive(damaged + following)
            assert all(np.abs(board.targets) <= np.abs((left, right)))


@QUICK
@given(st.tuples(*2 * [st.integers(-(2**31), 2**31 - 1)]), st.binary(max_size=40))
def test_an_answer_that_loses_a_byte_or_follows_noise_gives_no_other_count(counts, noise):
    sound = b"%d %d\r\nOK\r\n%d %d\r\n" % (*counts, *counts)
    assert confirmed(counts_in((noise + b"\n" + sound).split(b"\n")), 20) == counts
    for damaged in (noise + sound, *without_one_byte(sound)):
        found = confirmed(counts_in(damaged.split(b"\n")[:-1]), 20)
        assert found is None or max(np.abs(np.subtract(found, counts))) <= 20


def test_speeds_between_whole_counts_are_right_on_average_and_never_clear_the_speed_loop():
    speeds = WholeCounts()
    assert np.mean([speeds.round(2.3, -0.4) for _ in range(100)], axis=0) == pytest.approx(
        (2.3, -0.4), abs=0.01
    )
    assert (0, 0) not in [speeds.round(0.4, -0.3) for _ in range(20)]
    assert speeds.round(0, 0) == (0, 0)


def test_counters_wrap_at_32_bits_unnoticed():
    rig = BaseKitRig("diffbot", {"first_count": 2**31 - 300, "resets_on_open": False})
    rig.drive(0.2, 0.0, 1.0)
    assert rig.odometry[-1].pose.x_m > 0.1 and rig.largest_jump_m < 0.01


def test_encoders_too_coarse_to_crawl_are_refused():
    stack = emulated_stack("diffbot", {"base": {"params": {"counts_per_turn": 20}}}, nodes=("drive",))
    rig = LockStep(stack.setup, stack.blueprints)
    rig.run(0.1)
    assert "too coarse" in rig.hosts["drive"].node.base.trouble
