import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.arm.encoder import Encoder


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.sampled_from([4096, 16384]), st.integers(0, 4095), st.floats(-3, 3))
def test_calibration_works_from_any_count_and_the_wrap_makes_no_jump(turn, first, known_rad):
    encoder, tick_rad = Encoder(turn, first, known_rad), math.tau / turn
    for angle_rad in known_rad + 7 * np.sin(np.linspace(0, math.tau, 60)):
        count = (first + round((angle_rad - known_rad) / tick_rad)) % turn
        assert (read_rad := encoder.angle_rad(count)) == pytest.approx(angle_rad, abs=1.01 * tick_rad)
        assert encoder.count(read_rad) == count
