"""What is asked of a base, and of a gyro on it. Every command passes the gate."""

import math
from collections.abc import Callable

import numpy as np

from ...core.messages import topics
from ...core.messages.motion import Velocity
from ...core.safety import rules
from ..verdicts import Failed, Skipped, require
from .bench import Bench

SPEED_MPS, TURN_RPS = 0.15, 0.6
COMMAND_S = 0.05
SPIN_UP_S, STEADY_S = 0.7, 0.8
STOP_S = 1.0
WATCHDOG_S = 3.5
STILL_MPS = 0.02  # of a wheel's rim
TOLERANCE = 0.2
PLAN = "The robot will drive 25 cm forward, and turn on the spot by up to a whole turn."
_WIRING = "run `zenrig calibrate base`; a driver's wheels turn forwards for positive values"
_ITS_OWN_FAULT = (rules.WHEELS_STALE.name, rules.BASE_REFUSES.name, "wrong_way")


def drives_forward(bench: Bench, device: str) -> str:
    return _follows(bench, min(SPEED_MPS, bench.robot.base.max_speed_mps), 0.0, "drive straight forward")


def turns_left(bench: Bench, device: str) -> str:
    return _follows(bench, 0.0, _turn_rps(bench), "turn left, anticlockwise as seen from above")


def stops_on_command(bench: Bench, device: str) -> str:
    _spin_up(bench)
    began_s = bench.now_s
    stood = _drive(bench, 0.0, 0.0, STOP_S, lambda: _rim_mps(bench) < STILL_MPS)
    require(
        stood, f"it still turns {STOP_S:g} s after a stop", "have `write` pass on a speed of 0 like any other"
    )
    return f"it stands {bench.now_s - began_s:.2f} s after a stop"


def stops_by_itself(bench: Bench, device: str) -> str:
    """The driver gets no more commands, as from a host that hangs. The gate still ends the trial."""
    _spin_up(bench)
    driver, began_s = bench.driver("base"), bench.now_s
    command, driver.command = driver.command, lambda *speeds: None
    try:
        stood = _drive(bench, 0.0, _turn_rps(bench), WATCHDOG_S, lambda: _rim_mps(bench) < STILL_MPS)
    finally:
        driver.command, took_s = command, bench.now_s - began_s
        _halt(bench)
    require(
        stood,
        f"it still turns {WATCHDOG_S:g} s after its last command",
        "set the firmware's watchdog in `open`, and never repeat a command in the driver",
    )
    return f"it stands {took_s:.2f} s after its last command"


def gyro_follows_a_turn(bench: Bench, device: str) -> str:
    _spin_up(bench)
    known, began = len(bench.samples[device]), _wheels_m(bench)
    try:
        _drive(bench, 0.0, _turn_rps(bench), STEADY_S)
        turned_rps = _twist(bench, began, _wheels_m(bench))[1]
        read = [sample.reading.yaw_rate_rps for sample in bench.samples[device][known:]]
    finally:
        _halt(bench)
    read_rps = float(np.mean(read)) if read else math.nan
    finding = f"it reads {read_rps:.2f} rad/s while the wheels make {turned_rps:.2f} rad/s"
    require(
        abs(read_rps - turned_rps) < 2 * TOLERANCE * abs(turned_rps),
        finding,
        "check how it is mounted, and run `zenrig calibrate base`; a driver gives rad/s, anticlockwise",
    )
    return finding


def _follows(bench: Bench, linear_mps: float, angular_rps: float, words: str) -> str:
    """By its encoders, and by the simulator's truth or the person's word."""
    real, asked = bench.is_real("base"), (linear_mps, angular_rps)
    try:
        _drive(bench, *asked, SPIN_UP_S)
        began = [_wheels_m(bench, true) for true in (False, not real)]
        _drive(bench, *asked, STEADY_S)
        read, true = (
            _twist(bench, at, _wheels_m(bench, it)) for at, it in zip(began, (False, not real), strict=True)
        )
    finally:
        _halt(bench)
    half_track_m = bench.robot.base.track_m / 2
    for who, twist in (("its encoders report", read), ("it truly makes", true)):
        error_mps = abs(twist[0] - linear_mps) + abs(twist[1] - angular_rps) * half_track_m
        require(
            error_mps < TOLERANCE * (linear_mps + angular_rps * half_track_m),
            f"asked for {_speeds(*asked)}, {who} {_speeds(*twist)}",
            f"check the encoders' counts per turn, and {_WIRING}, in rad/s",
        )
    if real and bench.person:
        require(bench.person.agrees(f"Did it {words}?"), f"it did not {words}", _WIRING)
    return f"asked for {_speeds(*asked)}, it makes {_speeds(*true)}"


def _speeds(linear_mps: float, angular_rps: float) -> str:
    return f"{linear_mps:z.2f} m/s and {angular_rps:z.2f} rad/s"


def _turn_rps(bench: Bench) -> float:
    return min(TURN_RPS, bench.robot.base.max_turn_rps)


def _spin_up(bench: Bench) -> None:
    _drive(bench, 0.0, _turn_rps(bench), SPIN_UP_S)
    if _rim_mps(bench) < 2 * STILL_MPS:
        _halt(bench)
        raise Skipped("the wheels do not turn")


def _halt(bench: Bench) -> None:
    bench.runner.publish(topics.CMD_VELOCITY, Velocity())
    bench.run(STOP_S, lambda: _rim_mps(bench) < STILL_MPS / 2)


def _drive(
    bench: Bench,
    linear_mps: float,
    angular_rps: float,
    duration_s: float,
    until: Callable[[], bool] | None = None,
) -> bool:
    """True: `until` came true. The gate must let the whole command through."""
    if bench.stop_in_force("base"):  # after a question to the person, the readings are old
        bench.run(STOP_S, lambda: not bench.stop_in_force("base"))
    end_s = bench.now_s + duration_s
    while bench.now_s < end_s - 1e-6:
        bench.runner.publish(topics.CMD_VELOCITY, Velocity(linear_mps=linear_mps, angular_rps=angular_rps))
        if bench.run(COMMAND_S, lambda: bench.stop_in_force("base") or (until and until())):
            if not (stop := bench.stop_in_force("base")):
                return True
            bench.runner.publish(topics.CMD_VELOCITY, Velocity())
            if stop.rule in _ITS_OWN_FAULT and stop.at_s >= end_s - duration_s:
                raise Failed(f"the gate stopped it: {stop.cause}", stop.way_out)
            raise Skipped(f"the gate holds it back: {stop.cause}; {stop.way_out}")
    return False


def _wheels_m(bench: Bench, true: bool | None = None) -> tuple[float, float, float]:
    """A time, and how far each rim has gone by then. By default truly, where that is known."""
    base = bench.robot.base
    if not bench.is_real("base") if true is None else true:
        state = bench.latest(topics.SIM_STATE)
        at_s, (left_rad, right_rad) = state.stamp_s, state.wheel_angles_rad
    else:
        samples = bench.samples["base"]
        at_s, period_rad = samples[-1].at_s, samples[-1].reading.wraps_at_rad or 1e12
        angles_rad = [(sample.reading.left_rad, sample.reading.right_rad) for sample in samples]
        left_rad, right_rad = base.wiring.wheels_from_encoders(
            *np.unwrap(angles_rad, period=period_rad, axis=0)[-1]
        )
    return at_s, left_rad * base.wheel_radius_m, right_rad * base.wheel_radius_m


def _twist(bench: Bench, began: tuple[float, ...], ended: tuple[float, ...]) -> tuple[float, float]:
    passed_s, left_m, right_m = np.subtract(ended, began)
    return (left_m + right_m) / 2 / passed_s, (right_m - left_m) / bench.robot.base.track_m / passed_s


def _rim_mps(bench: Bench) -> float:
    motion = bench.latest(topics.ODOMETRY if bench.is_real("base") else topics.SIM_STATE)
    return abs(motion.linear_mps) + abs(motion.angular_rps) * bench.robot.base.track_m / 2
