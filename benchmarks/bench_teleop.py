"""How closely an emulated SO-101 follows its leader, and what a careless hand does to it. In lock-step."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from harness import Measure
from leader_rig import NEAR_HOME, LeaderRig

START_S, SWAY_S, SWAY_RAD = 3.0, 4.0, 0.3  # at 0.5 Hz, so up to 0.94 rad/s
HANDS, POSTURES = 20, 8


def lags() -> Iterator[Measure]:
    times_s = START_S + np.arange(0, SWAY_S, 0.02)
    pan_rad = NEAR_HOME[0] + SWAY_RAD * (1 - np.cos(np.pi * (times_s - START_S)))
    rig = LeaderRig([(at_s, (pan, *NEAR_HOME[1:]), 0.5) for at_s, pan in zip(times_s, pan_rad, strict=True)])
    rig.follow()
    rig.run(START_S + SWAY_S + 0.5)
    shifts_s = np.arange(0, 0.4, 0.002)
    for what, messages, target_ms in (("setpoint", rig.commands, 40), ("follower's joint", rig.truths, 120)):
        track = [it.stamp_s for it in messages], [it.q_rad[0] for it in messages]
        errors = [np.std(np.interp(times_s + shift_s, *track) - pan_rad) for shift_s in shifts_s]
        yield Measure(
            f"Lag from the leader to the {what}", 1000 * float(shifts_s[np.argmin(errors)]), "ms", target_ms
        )


def careless(seed: int) -> LeaderRig:
    """It flings the leader to random postures, through the bare table too, and then back."""
    rng, home = np.random.default_rng(seed), (NEAR_HOME, 0.5)
    times_s = START_S + np.cumsum(rng.uniform(0.3, 1.5, POSTURES + 1))
    flung = [(at_s, rng.uniform(-1.7, 1.7, 5), rng.uniform()) for at_s in times_s[:-1]]
    rig = LeaderRig([(START_S, *home), *flung, (times_s[-1], *home)])
    rig.follow()
    rig.run(times_s[-1] + 0.1)
    rig.run(10.0, until=lambda: rig.gap_rad < 0.03)
    return rig


def run(data: Path) -> Iterator[Measure]:
    yield from lags()
    ends = np.array(
        [
            (bool(rig.statuses[-1].recent_stops), bool(rig.truths[-1].contacts), rig.gap_rad > 0.03)
            for rig in map(careless, range(HANDS))
        ]
    )
    for what, count in zip(
        ("a gate's stop", "a touch", "the follower left behind"), ends.sum(0), strict=True
    ):
        yield Measure(f"Careless hands on the leader, of {HANDS}, that ended with {what}", int(count), "", 0)
