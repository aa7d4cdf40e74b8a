"""What is asked of a device's link: a reader that pauses, a new opener, and a pulled cable."""

import math
from typing import Any

import numpy as np

from ...core.geometry import Pose2
from ...core.messages import topics
from ...core.messages.sensors import LaserScan
from ...core.messages.simulation import SimCable, SimCarry
from ...hal.driver import Driver
from ...hal.lidar import mounted
from ...hal.sim.solids import cast_rays
from ..verdicts import Failed, Skipped, failure, require
from .bench import START, Bench, cable_of
from .readings import FIRST_READING_S

PAUSE_S = 2.0
CATCH_UP_S = 0.5
NOTICE_S = 6.0
ELSEWHERE = Pose2(3.2, 2.0, 1.5)
_NEWEST = "have `read` take all that has arrived, and give only the newest"


def sees_the_room(bench: Bench, device: str) -> str:
    if bench.is_real(device):
        raise Skipped("only the simulator knows the room; `zenrig calibrate base` measures a real mounting")
    share = _share_true(bench, bench.samples[device][-1].reading)
    finding = f"{share:.0%} of its ranges are the simulator's"
    require(
        share > 0.8, finding, "give metres and radians; a clockwise sweep has a negative `angle_step_rad`"
    )
    return finding


def _share_true(bench: Bench, scan: LaserScan) -> float:
    setup = bench.runner.setup
    scan = mounted(scan, setup.true_robot.lidar)
    first = bench.latest(topics.SIM_STATE).pose @ scan.base_from_lidar @ Pose2(0.0, 0.0, scan.angle_min_rad)
    true_m = cast_rays(setup.world.true_site.grid, (), first, scan.angle_step_rad, len(scan.ranges_m), 100.0)
    hits = scan.hits()
    return float(np.mean(np.abs(scan.ranges_m - true_m)[hits] < 0.1)) if hits.any() else 0.0


def gives_the_newest(bench: Bench, device: str) -> str:
    """A backlog shows as a burst. An emulator is muted instead, since lock-step paces every read."""
    driver, emulator = (
        bench.driver(device),
        bench.runner.hosts.get(f"{cable_of(bench.robot, device)}_emulator"),
    )
    usual = len(bench.record(device, CATCH_UP_S))
    paused_s: list[float] = []

    async def call_late(*call: Any) -> Any:
        del driver._in_time
        paused_s.append(bench.now_s)
        await driver.sleep(PAUSE_S)
        return await driver._in_time(*call)

    driver._in_time = call_late
    if not bench.run(CATCH_UP_S, lambda: paused_s):
        del driver._in_time
        raise Skipped("it has no `read` to hold up")
    carried = device == "lidar" and emulator is not None
    bench.run(PAUSE_S / 2)
    if carried:
        bench.runner.publish(topics.SIM_CARRY, SimCarry(pose=ELSEWHERE))
    bench.run(paused_s[0] + PAUSE_S - bench.now_s - 0.001)
    if emulator:
        cable: Any = getattr(emulator.node, "cable")  # noqa: B009
        cable.send = lambda data: None
        after = bench.record(device, CATCH_UP_S)
        del cable.send
    else:
        after = bench.record(device, CATCH_UP_S)
    old = carried and after and _share_true(bench, after[0].reading) < 0.8
    if carried:
        bench.runner.publish(topics.SIM_CARRY, SimCarry(pose=START))
    _require_a_reading(bench, device, "after the pause")
    finding = f"after a pause of {PAUSE_S:g} s, {len(after)} readings came in {CATCH_UP_S:g} s"
    require(len(after) <= (2 if emulator else 1.5 * usual + 3), f"{finding}, from a backlog", _NEWEST)
    require(not old, "the first scan after a pause is from before it", _NEWEST)
    return f"a pause of {PAUSE_S:g} s leaves no backlog"


def reopens(bench: Bench, device: str, away_s: float = 0.2) -> str:
    node = bench.owners[device]
    hung = bench.shut(node)
    bench.run(away_s)
    bench.runner.launch(node)
    bench.start()
    require(not hung, "`close` hangs", "have it release the device without waiting for it")
    _require_a_reading(bench, device, "after `close` and `open`")
    return "it sends readings again after `close` and `open`"


def outlasts_a_pulled_cable(bench: Bench, device: str) -> str:
    driver: Driver[Any] = bench.driver(cable_of(bench.robot, device))
    _move_cable(bench, device, plugged=False)
    pulled_s = bench.now_s
    bench.run(NOTICE_S + (driver.silence_s if driver.silence_s < math.inf else 0), lambda: driver.trouble)
    cause, made_up = driver.trouble, [it for it in bench.samples[device] if it.at_s > pulled_s + CATCH_UP_S]
    _move_cable(bench, device, plugged=True)
    _require_a_reading(bench, device, "once its cable is back")
    require(not made_up, "readings go on without a cable", "return None from `read`, never the last reading")
    require(cause, "nothing says that the device is gone", "raise a DeviceError, or set `silence_s`")
    require(
        "; " in cause, f"the error names no fix: {cause}", 'raise DeviceError("CAUSE; FIX"), as `Link` does'
    )
    return f'it reconnects, after "{cause}"'


def _move_cable(bench: Bench, device: str, plugged: bool) -> None:
    cable = cable_of(bench.robot, device)
    if f"{cable}_emulator" in bench.runner.hosts:
        return bench.runner.publish(topics.SIM_CABLE, SimCable(device=cable, plugged=plugged))
    if not bench.is_real(device):
        raise Skipped("a simulated device has no cable")
    if getattr(bench.driver(device), "from_file", False):
        raise Skipped("a file has no cable")
    if not (bench.person and (plugged or bench.person.agrees(f"Will you pull the {cable}'s data cable?"))):
        raise Skipped("it needs a person to pull the cable")
    for _ in bench.person.meanwhile(
        "Plug it back in." if plugged else "Pull it now, and leave the power on."
    ):
        bench.run(0.02)


def _require_a_reading(bench: Bench, device: str, when: str) -> None:
    if bench.next_reading(device, FIRST_READING_S) is None:
        fix = "have `close` release all that `open` takes, and `open` begin afresh"
        trouble = bench.driver(device).trouble
        raise (
            failure(f"no reading comes {when}: {trouble}", fix)
            if trouble
            else Failed(f"no reading comes {when}", fix)
        )
