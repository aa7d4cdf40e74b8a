"""What the arm's guard does by itself after a stop, given readings that are made to order."""

import numpy as np
import pytest
from built_in import setup_of
from zenrig.core.arm.model import ArmModel
from zenrig.core.messages.arm import TICK_S, JointCommand, JointState
from zenrig.core.safety import rules
from zenrig.core.safety.arm_gate import FIRST_RAD
from zenrig.core.safety.arm_guard import ArmGuard

PAN, SAG = np.eye(5)[0], 0.02 * np.eye(5)[1]


class Bench:
    """Only the first joint is moved. The second sags."""

    def __init__(self, model: ArmModel):
        self.guard, self.home, self.now_s = ArmGuard(model, latch_known=True), model.spec.home_rad, 1.0
        self.guard.read(self.reading(0.0, target_rad=self.home), self.now_s)

    def reading(self, pan_rad, **fields):
        fields = {"width_m": 0.05, "loads": (0.0,) * 5, "powered": True} | fields
        return JointState(q_rad=(self.home + pan_rad * PAN + SAG).tolist(), **fields)

    def tick(self, asked_rad=None, measured_rad=None, asked_m=None, **fields):
        self.now_s += TICK_S
        if measured_rad is not None:
            self.guard.read(self.reading(measured_rad, **fields), self.now_s)
        if asked_rad is not None:
            q_rad = (self.home + asked_rad * PAN).tolist()
            self.guard.offer(JointCommand(q_rad=q_rad, width_m=asked_m), self.now_s)
        stop = self.guard.decide(self.now_s)
        return stop and stop.rule

    def outrun(self, measured_rad):
        """Setpoints run ahead until the gate stops them. Gives the last that passed."""
        assert "tracking" in [self.tick(0.032 * step, measured_rad) for step in range(1, 9)]
        return 0.032 * 7

    @property
    def held(self):
        return np.subtract(self.guard.holding.q_rad, self.home)


@pytest.fixture(scope="module")
def model():
    return setup_of("so101").arm


@pytest.fixture
def bench(model):
    return Bench(model)


def test_a_tracking_stop_on_an_old_reading_does_not_take_the_arm_back(bench):
    last_rad = bench.outrun(None)
    for measured_rad in (None, None, 0.17, 0.2, 0.21, *[last_rad] * 20):
        bench.tick(None, measured_rad)
        assert bench.held == pytest.approx(last_rad * PAN)


def test_readings_that_were_held_up_on_their_way_are_not_taken_for_a_stall(bench):
    last_rad = bench.outrun(None)
    for measured_rad in (0.0, *[None] * 7, 0.005, *[last_rad] * 20):
        bench.tick(None, measured_rad)
        assert bench.held == pytest.approx(last_rad * PAN)


def test_a_slow_joint_finishes_the_way_that_passed(bench):
    last_rad = bench.outrun(0.0)
    for measured_rad in np.minimum(0.005 * np.arange(70), last_rad):
        bench.tick(None, measured_rad)
        assert bench.held == pytest.approx(last_rad * PAN)


@pytest.mark.parametrize("latch", [None, rules.ESTOP(detail="a hand is caught")])
def test_only_a_blocked_joint_eases_off_and_only_once(bench, latch):
    bench.outrun(0.0)
    if latch:
        bench.guard.set_latch(latch, bench.now_s)
    for measured_rad in (0.0, -0.1):
        for _ in range(10):
            bench.tick(None, measured_rad)
        assert bench.held == pytest.approx(FIRST_RAD * PAN)


def test_an_overloaded_joint_gives_up_all_of_its_lead(bench):
    stops = [bench.tick(0.02, 0.0, loads=PAN.tolist()) for _ in range(30)]
    assert "load" in stops and bench.held == pytest.approx(0 * PAN)


def test_a_new_motion_is_not_eased(bench):
    bench.outrun(0.0)
    bench.guard.offer(JointCommand(q_rad=bench.home, last=True), bench.now_s)
    for _ in range(10):
        bench.tick(0.2, 0.0)
    assert bench.held == pytest.approx(0.2 * PAN)


@pytest.mark.parametrize(("grip_load", "held_m"), [(1.0, 0.0), (0.0, 0.03)])
def test_fingers_stop_by_a_fresh_reading_so_an_old_one_drops_nothing(bench, grip_load, held_m):
    bench.tick(0.0, 0.0, asked_m=0.0)
    for _ in range(8):
        bench.tick()
    bench.guard.set_latch(rules.ESTOP(detail="a cat"), bench.now_s)
    bench.tick()
    assert bench.guard.holding.width_m == 0.0
    bench.tick(None, 0.0, width_m=0.03, grip_load=grip_load)
    assert bench.guard.holding.width_m == held_m


def test_moving_fingers_stop_at_once(bench):
    bench.tick(0.0, 0.0, asked_m=0.0)
    bench.guard.set_latch(rules.ESTOP(detail="a cat"), bench.now_s)
    bench.tick()
    assert bench.guard.holding.width_m == 0.05
