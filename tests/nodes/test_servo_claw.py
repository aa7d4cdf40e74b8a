import sys

import numpy as np
import pytest
from emulated import EmulatedRig
from rig import Rig
from zenrig.core.errors import GoalFailed, GoalInterrupted
from zenrig.core.messages import topics
from zenrig.core.messages.claw import MoveClaw
from zenrig.core.messages.motion import EStop, HaltRequest, Reset
from zenrig.core.skills.offer import offered

CLAW = {"driver": "gpio_servo", "params": {"pin": 18, "open_us": 1130, "closed_us": 2070}}
NODES = ["simulator", "lidar", "drive", "claw"]
CLOSE, OPEN = MoveClaw(opening=0), MoveClaw(opening=1)


@pytest.fixture(autouse=True)
def no_real_pins(monkeypatch):
    monkeypatch.setitem(sys.modules, "gpiozero.pins.lgpio", None)


def clawed(nodes=NODES, **settings):
    rig = EmulatedRig("rover", {"claw": CLAW | settings, "nodes": {"claw": {}}}, nodes=nodes)
    rig.run(0.3)
    return rig


def pulse_us(rig):
    """As gpiozero hands it to lgpio: the duty in whole percents."""
    pin = rig.hosts["claw"].node.claw.pins.pin(18)
    assert 40 <= pin.frequency <= 60
    return int(pin.state * 100) / 100 / pin.frequency * 1e6


def pulses_us(rig, duration_s):
    return np.array([(rig.run(0.02), pulse_us(rig))[1] for _ in range(round(duration_s / 0.02))])


def half_closed(**settings):
    rig = clawed(**settings)
    outcome = rig.begin(topics.MOVE_CLAW, CLOSE)
    assert rig.run(2, until=lambda: pulse_us(rig) > 1600)
    return rig, outcome


def test_starting_sends_no_pulse():
    rig = clawed()
    assert not any(change.state for change in rig.hosts["claw"].node.claw.pins.pin(18).states)


def test_it_closes_no_faster_than_its_travel_time_and_keeps_the_grip():
    rig = clawed()
    outcome = rig.begin(topics.MOVE_CLAW, CLOSE)
    pulses = pulses_us(rig, 2.2)
    pulses = pulses[pulses > 0]
    assert outcome[0].opening == 0 and pulses[[0, -1]] == pytest.approx([1130, 2070])
    assert np.diff(pulses).min() >= 0 and np.diff(pulses).max() <= 940 * 0.02 + 1e-6


def test_an_estop_holds_it_and_a_reset_does_not_move_it():
    rig, outcome = half_closed()
    rig.call(topics.ESTOP, EStop())
    held = pulses_us(rig, 0.2)
    assert held[0] < 1650 and "e-stop" in str(outcome[0])
    with pytest.raises(GoalFailed, match="e-stop"):
        rig.call(topics.MOVE_CLAW, OPEN)
    rig.call(topics.RESET, Reset(origin="person"))
    assert {*held, *pulses_us(rig, 0.2)} == {held[0]}


@pytest.mark.parametrize("action", ["stop", "pause"])
def test_a_halt_holds_it_and_only_a_pause_keeps_the_order(action):
    rig, outcome = half_closed()
    rig.call(topics.HALT, HaltRequest(action=action, origin="person"))
    (held,) = set(pulses_us(rig, 0.2))
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    after = pulses_us(rig, 0.7)
    assert held < 1650 and after.min() >= held
    assert after[-1] == pytest.approx(2070 if action == "pause" else held)
    assert isinstance(outcome[0], GoalInterrupted) == (action == "stop")


def test_it_does_not_move_without_a_safety_gate():
    rig = clawed(["claw"])
    with pytest.raises(GoalFailed, match="safety gate"):
        rig.call(topics.MOVE_CLAW, OPEN)
    assert pulse_us(rig) == 0


def test_after_a_restart_it_is_limp_and_goes_on_from_where_it_was():
    rig = clawed(travel_s=0.4)
    rig.call(topics.MOVE_CLAW, MoveClaw(opening=0.2))
    rig.run(0.1)
    rig.kill("claw")
    rig.launch("claw")
    rig.run(0.3)
    assert pulse_us(rig) == 0
    rig.begin(topics.MOVE_CLAW, CLOSE)
    pulses = pulses_us(rig, 0.4)
    assert pulses[pulses > 0].min() >= 1880 and pulses[-1] == pytest.approx(2070)


def test_it_relaxes_if_asked_to_but_not_during_a_stop():
    rig = clawed(relax_s=0.3)
    rig.call(topics.MOVE_CLAW, OPEN)
    rig.call(topics.HALT, HaltRequest(action="stop", origin="person"))
    assert pulses_us(rig, 0.5).all()
    rig.call(topics.HALT, HaltRequest(action="resume", origin="person"))
    assert pulses_us(rig, 0.1)[-1] == 0


def test_a_real_claw_makes_a_real_robot_and_says_what_it_lacks():
    rig = Rig(nodes=NODES, changes={"claw": CLAW, "nodes": {"claw": {}}})
    assert not rig.setup.robot.simulated
    assert {"open_claw", "close_claw"} <= offered(rig.setup.robot).keys()
    with pytest.raises(GoalFailed, match="pip install lgpio"):
        rig.call(topics.MOVE_CLAW, OPEN)


def test_the_simulated_claw_needs_no_library():
    rig = Rig(nodes=NODES, changes={"claw": {"driver": "sim"}, "nodes": {"claw": {}}})
    states = rig.collect(topics.CLAW)
    assert rig.call(topics.MOVE_CLAW, MoveClaw(opening=0.9)).opening == 0.9
    rig.run(0.1)
    assert states[0].opening is None and states[-1].opening == 0.9
