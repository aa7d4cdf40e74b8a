import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.messages.arm import Jog
from zenrig.core.messages.motion import Velocity
from zenrig.core.messages.teleop import PadState
from zenrig.core.robot import load_robot
from zenrig.core.teleop.pad import Pad, PadSettings

ROVER, FETCHER = load_robot("rover"), load_robot("fetcher")
IDLE = [PadState()] * 5
tilts = st.sampled_from([-1, -0.1, 0, 0, 0.5])
states = st.builds(
    PadState,
    left_stick=st.tuples(tilts, tilts),
    buttons=st.sampled_from([(), ("l1",), ("l1",), ("l1", "east")]),
)


def wishes(robot, readings):
    pad = Pad(robot, PadSettings())
    return [pad.read(state, 0.1 * step) or pad.wish(0.1 * step) for step, state in enumerate(readings)]


def held(button, *forward):
    return [PadState(buttons=(button,), left_stick=(tilt, 0)) for tilt in forward]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(readings=st.lists(states, min_size=10, max_size=20))
def test_every_motion_goes_back_to_a_press_with_the_sticks_at_rest(readings):
    for step, wish in enumerate(wishes(ROVER, readings)):
        if wish:
            released = max(i for i in range(step + 1) if readings[i].buttons != ("l1",))
            assert released < step and not readings[released].buttons
            assert max(map(abs, readings[released + 1].left_stick)) < 0.15


def test_a_button_that_shows_only_after_the_first_report_moves_nothing():
    assert not any(wishes(ROVER, [PadState(), *held("l1", 0, 0, 0, 0, 1)]))


def test_a_pad_that_never_changes_is_taken_for_frozen():
    *_, last = sent = wishes(ROVER, IDLE + held("l1", 0, *[1] * 23, 0.9))
    assert sent[20].linear_mps == 0.5 and last is None


def test_each_part_has_its_own_dead_man():
    assert isinstance(wishes(FETCHER, IDLE + held("l1", 0, 1))[-1], Velocity)
    assert isinstance(wishes(FETCHER, IDLE + held("r1", 0, 1))[-1], Jog)
    both = PadState(buttons=("l1", "r1"), left_stick=(1, 0))
    assert not any(wishes(FETCHER, [*IDLE, *held("l1", 0), both, *held("r1", 1)]))


def test_a_trembling_thumb_does_not_change_a_jog():
    sent = wishes(FETCHER, IDLE + held("r1", 0, 0.8, 0.76, 0.8, 0.74))
    assert {jog.speed for jog in sent[-4:]} == {1.0}


def test_the_estop_needs_a_button_of_its_own():
    with pytest.raises(ValueError, match="three different"):
        PadSettings(estop="l1")
