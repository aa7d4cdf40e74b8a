"""The tine's gate, against an oracle that knows only the round plants of a made bed."""

import math

import numpy as np
import pytest
from built_in import setup_of
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.errors import ConfigError
from zenrig.core.geometry import Pose2, arc
from zenrig.core.messages.arm import JointCommand, JointState
from zenrig.core.messages.interlock import BaseReport
from zenrig.core.messages.sensors import Odometry
from zenrig.core.messages.weeding import Bed, Standing
from zenrig.core.safety import rules
from zenrig.core.safety.bed_rule import BedRule
from zenrig.core.safety.carried_guard import guard_for

RING = np.array([(math.cos(angle), math.sin(angle)) for angle in np.arange(16) * math.tau / 16])
VIEW = ((-1, -0.15), (2, -0.15), (2, 0.15), (-1, 0.15))
MARGIN_M, TINE_M, TRAVEL_M, TICK_S = 0.02, 0.003, 0.07, 0.02
WEED = ("weed", 0.1, 0.0, 0.01)  # under the tine at home


def bed_of(plants, error_m=0.0, **fields):
    """Each plant is a label, x, y and a radius, and lies within its outline."""
    standing = [
        Standing(
            id=id,
            label=label,
            point_m=(x_m, y_m, 0),
            outline_m=((x_m, y_m) + RING * radius_m / math.cos(math.pi / 16)).tolist(),
            looks=3,
            error_m=error_m,
        )
        for id, (label, x_m, y_m, radius_m) in enumerate(plants)
    ]
    return Bed(plants=standing, **{"views_m": (VIEW,)} | fields)


def gap_m(plants, place_m, weeds=False):
    gaps_m = (math.dist(place_m, p[1:3]) - p[3] for p in plants if (p[0] == "weed") == weeds)
    return min(gaps_m, default=math.inf)


def random_plants(rng, count):
    labels = rng.choice(("crop", "unsure", "weed", "weed", "weed"), count).tolist()
    sizes = rng.uniform((0.0, -0.16, 0.002), (0.4, 0.16, 0.025), (count, 3)).tolist()
    return [(label, *size) for label, size in zip(labels, sizes, strict=True)]


@pytest.fixture(scope="module")
def setup():
    return setup_of("weeder")


class Bench:
    """A tool that is at its setpoint a tick later, on a base that brakes at 2 m/s² when the gate asks."""

    def __init__(self, setup, bed, speed_mps=0.0, turn_rps=0.0, **weeding):
        robot = setup.robot.model_copy(update={"weeding": setup.robot.weeding.model_copy(update=weeding)})
        self.guard, self.bed, self.bed_age_s, self.latch = guard_for(robot, setup.arm), bed, 0.1, None
        self.guard.latch_known = True
        self.wish_mps, self.speed_mps, self.bend = speed_mps, speed_mps, turn_rps / (speed_mps or 1)
        self.now_s, self.pose, self.q, self.stop = 1.0, Pose2(0, 0), (0.0, 0.0, 0.0), None
        self.tick()

    @property
    def tip_m(self):
        return np.append(self.pose.apply(np.add(self.q[:2], (0.1, 0))), 0.1 - self.q[2])

    def tick(self, q=None, **fields):
        guard, now_s = self.guard, self.now_s + TICK_S
        self.now_s, self.q = now_s, guard.holding.q_rad if guard.holding else self.q
        self.pose @= arc(self.speed_mps * TICK_S, self.bend * self.speed_mps * TICK_S)
        twist = {"linear_mps": self.speed_mps, "angular_rps": self.bend * self.speed_mps}
        guard.follow(BaseReport(stamp_s=now_s, latch=self.latch, standing=not self.speed_mps), now_s)
        guard.tine.ride(Odometry(stamp_s=now_s, pose=self.pose, **twist), now_s)
        if self.bed:
            guard.tine.see(self.bed.model_copy(update={"stamp_s": now_s - self.bed_age_s}), now_s)
        guard.read(JointState(stamp_s=now_s, q_rad=self.q, width_m=0, loads=(0, 0, 0), powered=True), now_s)
        if q is not None:
            guard.offer(JointCommand(stamp_s=now_s, q_rad=tuple(q), **fields), now_s)
        self.stop, self.report = guard.decide(now_s), guard.report(now_s)
        wish_mps = 0.0 if self.report.stop or self.latch else self.wish_mps
        self.speed_mps += min(max(wish_mps - self.speed_mps, -2 * TICK_S), TICK_S)

    def plunge(self):
        for down_m in np.arange(0.01, 0.115, 0.01).tolist():
            self.tick((-self.pose.x_m - 2 * TICK_S * self.speed_mps, 0, down_m))


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_the_rule_passes_a_line_only_at_a_weed_on_seen_ground_clear_of_all_else(seed):
    rng = np.random.default_rng(seed)
    plants, error_m = random_plants(rng, 20), rng.uniform(0, 0.005)
    rule = BedRule(bed_of(plants, error_m), MARGIN_M, TINE_M)
    for plant in plants:
        ends_m = plant[1:3] + rng.normal(0, 0.012, (2, 2))
        line_m = np.linspace(*ends_m, 40)
        crop_m = min(gap_m(plants, place_m) for place_m in line_m) - error_m - TINE_M
        room_m = min(crop_m, 0.15 - np.abs(ends_m[:, 1]).max() - TINE_M) - MARGIN_M
        off_m = min(max(gap_m([p], end_m, weeds=True) for end_m in ends_m) for p in plants) - 0.01
        refusal = rule.refusal(*map(tuple, ends_m.tolist()))
        if min(room_m, -off_m) > 0.001:
            assert not refusal
        elif min(room_m, -off_m) < -0.001:
            assert refusal


@pytest.mark.parametrize(
    ("bed", "rule", "measured", "limit"),
    [
        (bed_of([WEED, ("crop", 0.1, 0.05, 0.03)]), "near_crop", 0.017, 0.02),
        (bed_of([WEED, ("unsure", 0.15, 0.0, 0.02)], error_m=0.01), "near_crop", 0.017, 0.02),
        (bed_of([WEED], views_m=(((0.085, -1), (1, -1), (1, 1), (0.085, 1)),)), "unseen_ground", 0.012, 0.02),
        (bed_of([("weed", 0.1, 0.025, 0.01)]), "no_weed", 0.015, 0.01),
        (bed_of([WEED], odometry=("drive", 7, 0)), "place_unknown", None, None),
        (None, "bed_stale", None, None),
    ],
)
def test_a_refusal_keeps_the_tine_up_and_gives_its_figures(setup, bed, rule, measured, limit):
    bench = Bench(setup, bed)
    bench.plunge()
    stop = bench.stop
    assert (stop.rule, stop.measured, stop.limit) == (rule, pytest.approx(measured, abs=0.0011), limit)
    assert bench.tip_m[2] >= TRAVEL_M - 1e-9


@pytest.mark.parametrize(
    ("model", "age_s", "rule"), [("m.json", 0.1, None), (None, 0.1, "no_model"), ("m.json", 0.6, "bed_stale")]
)
def test_a_strike_needs_a_model_and_a_fresh_bed(setup, model, age_s, rule):
    bench = Bench(setup, bed_of([WEED]), model=model)
    bench.bed_age_s = age_s
    bench.plunge()
    assert (bench.stop and bench.stop.rule, bench.tip_m[2] < 0.06) == (rule, rule is None)


@pytest.mark.parametrize("speed_mps", [0.0, 0.3])
def test_an_estop_lifts_the_tine_only_if_the_base_would_drag_it(setup, speed_mps):
    bench = Bench(setup, bed_of([WEED]), speed_mps)
    bench.plunge()
    assert not bench.stop
    for bench.latch in [rules.ESTOP(detail="now")] * 30 + [None] * 30:
        bench.tick()
    assert bench.tip_m[2] == pytest.approx(0.1 if speed_mps else -0.01)
    assert (bench.report.stop and bench.report.stop.rule) == (None if speed_mps else "tine_down")


def test_a_low_tine_that_does_not_keep_its_place_stops_the_base(setup):
    bench = Bench(setup, bed_of([("weed", 0.15, 0.0, 0.08)]), 0.1)
    for tick in range(20):
        bench.tick((0, 0, min(tick / 100, 0.08)))
    assert bench.report.stop.rule == "tine_dragged"
    assert bench.speed_mps == 0


def test_the_base_stops_before_a_low_tine_runs_out_of_stroke(setup):
    bench = Bench(setup, bed_of([WEED]), 0.3)
    bench.plunge()
    while not bench.report.stop and bench.now_s < 2:
        bench.tick((-bench.pose.x_m - 2 * TICK_S * bench.speed_mps, 0, 0.11))
    assert bench.report.stop.rule == "tine_stroke"
    assert bench.pose.x_m + 0.3**2 / (2 * 2) < 0.16


def test_a_home_below_the_travel_height_is_refused(setup):
    with pytest.raises(ConfigError, match=r"must be above weeding\.travel_height_m"):
        Bench(setup, None, travel_height_m=0.11)


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from((0.0, 0.1, 0.3)))
def test_no_stream_of_commands_gets_the_tine_low_near_a_crop(setup, seed, speed_mps):
    """Streams dive at plants, swerve, freeze or fall silent. On the move, half the margin may go to lag."""
    rng = np.random.default_rng(seed)
    plants = [("weed", 0.17, 0.0, 0.01), *random_plants(rng, 25)]
    plants = [p for p in plants if p[0] == "weed" or gap_m([p], (0.17, 0.0)) > 0.03]
    bench, lows = Bench(setup, bed_of(plants), speed_mps, speed_mps * rng.uniform(-1, 1)), 0
    for stroke in range(8):
        place_m = np.array(plants[rng.integers(len(plants)) if stroke else 0][1:3])
        manner = rng.choice(("swerve", "freeze", "silence", "dive"))
        for tick in range(25):
            held = np.array(bench.guard.holding.q_rad)
            place_m += rng.normal(0, 0.01, 2) * (manner == "swerve" and tick > 9)
            ahead = bench.pose @ Pose2(2 * TICK_S * bench.speed_mps + 0.1, 0)
            step = (
                np.append(ahead.inverse().apply(place_m), 0.11 * (4 < tick < 18 or tick > 4 < stroke)) - held
            )
            step[2] = step[2] if (manner == "dive" and stroke) or tick > 4 else -held[2]
            step *= 0 if manner == "freeze" and tick > 9 else min(0.025 / (np.abs(step).max() + 1e-9), 1)
            sends = manner != "silence" or tick <= 9
            bench.tick((held + step).tolist() if sends else None, last=tick == 24)
            if bench.tip_m[2] < TRAVEL_M - 1e-9:
                lows += 1
                assert gap_m(plants, bench.tip_m[:2]) - TINE_M >= (MARGIN_M / 2 if speed_mps else MARGIN_M)
    assert lows
