import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from zenrig.hal.clock import DeviceClock

YEAR_S = 365 * 86400.0
CAPTURES_S = 100 + 0.1 * np.arange(6000)
LATER = CAPTURES_S > 110
JITTER_S = np.random.default_rng(0).uniform(0, 0.02, len(CAPTURES_S))


def errors_s(stamps_s, arrivals_s):
    clock = DeviceClock()
    return (
        np.array([clock.capture_time_s(*pair) for pair in zip(stamps_s, arrivals_s, strict=True)])
        - CAPTURES_S
    )


@pytest.mark.parametrize("offset_s", [0, YEAR_S, -YEAR_S])
@pytest.mark.parametrize("step_s", [0, -0.001, 0.3, 3600, -3600])
def test_capture_times_stay_right_when_the_clock_is_off_or_steps(offset_s, step_s):
    errors = errors_s(CAPTURES_S + offset_s + step_s * LATER, CAPTURES_S + JITTER_S)
    assert np.abs(errors).max() < 0.021
    assert np.abs(errors[200:]).max() < 0.01


@pytest.mark.parametrize("drift", [-1e-3, 1e-3])
def test_slow_drift_is_followed(drift):
    assert np.abs(errors_s(CAPTURES_S * (1 + drift), CAPTURES_S + JITTER_S)[100:]).max() < 0.01


@pytest.mark.parametrize("step_s", [0, 3600, -3600])
def test_data_that_comes_late_stays_old_even_through_a_step(step_s):
    stamps_s = CAPTURES_S + YEAR_S + step_s * (CAPTURES_S > 300)
    assert np.abs(errors_s(stamps_s, CAPTURES_S + 2 * LATER)).max() < 1e-3


def test_a_backlog_that_builds_up_slowly_is_not_taken_for_drift():
    assert np.abs(errors_s(CAPTURES_S, CAPTURES_S + 0.05 * (CAPTURES_S - 100))).max() < 0.02


def test_a_frozen_stamp_grows_old():
    clock = DeviceClock()
    assert [clock.capture_time_s(7.0, now_s) for now_s in CAPTURES_S][-1] == pytest.approx(100, abs=0.01)


def test_a_device_that_restarts_after_being_late_is_fresh_again():
    clock = DeviceClock()
    readings = [(50.0, 10.0), (50.1, 12.1), (0.5, 20.0), (0.6, 20.1)]
    assert [clock.capture_time_s(*pair) for pair in readings] == pytest.approx([10, 10.1, 20, 20.1])


def test_a_reading_without_a_stamp_counts_from_its_arrival():
    assert DeviceClock().capture_time_s(0.0, 12.5) == 12.5


@given(st.lists(st.floats(-1e12, 1e12), max_size=20))
def test_no_stamp_gives_a_capture_in_the_future(stamps_s):
    clock = DeviceClock()
    assert all(clock.capture_time_s(stamp_s, tick / 10) <= tick / 10 for tick, stamp_s in enumerate(stamps_s))
