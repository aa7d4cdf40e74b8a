"""Guiding a person through a calibration of a running robot."""

import sys
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ...core.calibration.camera import (
    calibrate_camera,
    check_takes_homography,
    verify_by_points,
    verify_by_poses,
)
from ...core.calibration.finding import pixels_at
from ...core.calibration.homography import solve_homography
from ...core.calibration.intrinsics import coverage, solve_intrinsics
from ...core.calibration.quality import PoorSet
from ...core.calibration.targets import HAND_TARGET, TABLE_TARGET
from ...core.errors import ZenrigError
from ...core.messages import topics
from ...core.messages.calibration import Amend, Finding, Sample, Sampled, TakeSample, Target
from ...core.messages.goal import Goal
from ...core.runtime.heeding import give_order
from ...core.runtime.home import find_stack
from ...core.skills.registry import Operator, find_skill
from ..commands.orders import perform
from ..terminal import note

T = TypeVar("T")
Findings = dict[str, Finding]

PLACE_TARGET = """\
For a fixed camera, `zenrig calibrate print` makes a tag: put its tab between the fingers, or tape it on.
For a camera on the wrist, print with `--target charuco`, and tape that to the table."""
SAME_PLACE_PX = 5.0


def live(name: str | None, job: str, camera: str | None, target: Target | None, manual: bool) -> Findings:
    if job == "intrinsics":
        return _intrinsics(name, camera, target or TABLE_TARGET)
    if job == "table":
        return _table(name, camera, target or HAND_TARGET)
    if manual:
        return _hand_eye(name, camera, target, verify=job == "verify")
    if not find_stack(name)[1]["simulated"] and sys.stdin.isatty():
        note(PLACE_TARGET)
        if not _ask("The fingers will close, and the arm will swing about. Stand clear, then press Enter."):
            raise ZenrigError("nothing was done")
    return perform(name, find_skill("calibrate").bind(camera, target, job == "verify")).cameras


def look(
    name: str | None, camera: str | None, target: Target | None = None, on_table: bool = False
) -> Sampled:
    return _call(name, topics.TAKE_SAMPLE, TakeSample(camera=camera, target=target, on_table=on_table))


def amend(name: str | None, request: Amend) -> Findings:
    findings = _call(name, topics.AMEND_CALIBRATION, request).cameras
    return {camera: finding for camera, finding in findings.items() if request.camera in (None, camera)}


def keep(name: str | None, camera: str, finding: Finding) -> Findings:
    return amend(name, Amend(action="keep", camera=camera, finding=finding))


def verify_points(name: str | None, camera: str | None, pixels: np.ndarray, table_m: np.ndarray) -> Findings:
    seen = look(name, camera)
    return {
        seen.camera: Finding(calibration=seen.calibration, quality=verify_by_points(seen, pixels, table_m))
    }


def _hand_eye(name: str | None, camera: str | None, target: Target | None, verify: bool) -> Findings:
    first, samples = look(name, camera, target), []
    note(f"{PLACE_TARGET}\nMove the arm to 15 poses that show the target, tilted by 20° or more each way.")
    solve = verify_by_poses if verify else calibrate_camera
    finding = _collect(
        "pose", lambda: _add(samples, look(name, camera, target)), lambda: solve(first, samples)
    )
    return {first.camera: finding} if verify else keep(name, first.camera, finding)


def _intrinsics(name: str | None, camera: str | None, target: Target) -> Findings:
    first, samples = look(name, camera, target), []
    note(f"Show the {target.kind} target in 15 places, out to the image's corners, tilted by 30° each way.")

    def take() -> str:
        answer, views = _add(samples, look(name, camera, target)), [sample.view for sample in samples]
        return f"{answer} They cover {coverage(views, first.size_px):.0%} of the image." if views else answer

    finding = _collect(
        "view", take, lambda: solve_intrinsics([sample.view for sample in samples], first.size_px)
    )
    return keep(name, first.camera, finding)


def _table(name: str | None, camera: str | None, target: Target) -> Findings:
    first, pairs = look(name, camera, target, on_table=True), []
    check_takes_homography(first)
    note(f"Lay the {target.kind} target on the table, with the arm out of the way; 8 to 12 places are best.")

    def take() -> str:
        if not (sample := look(name, camera, target, on_table=True).sample):
            return "The target is not in view."
        if not _ask("Leave it there, jog the closed fingers' tips onto its middle, and press Enter."):
            return "Skipped."
        pairs.append(
            (
                pixels_at(sample.view, np.zeros((1, 2)))[0],
                look(name, camera, target, on_table=True).base_from_tool[:2, 3],
            )
        )
        return f"{len(pairs)} taken."

    def solve() -> Finding:
        pixels, table_m = np.reshape(pairs, (-1, 2, 2)).transpose(1, 0, 2)
        return solve_homography(pixels, table_m, first.intrinsics, first.calibration.intrinsics)

    return keep(name, first.camera, _collect("place", take, solve))


def _add(samples: list[Sample], seen: Sampled) -> str:
    """A view that is taken twice would vouch for itself when it is left out."""
    if not seen.sample:
        return "The target is not in view."
    corners_m, pixels = seen.sample.view.points_m[:, :2], seen.sample.view.pixels
    if any(np.abs(pixels_at(earlier.view, corners_m) - pixels).mean() < SAME_PLACE_PX for earlier in samples):
        return "The target has not moved since an earlier one."
    samples.append(seen.sample)
    return f"{len(samples)} taken."


def _collect(what: str, take: Callable[[], str], solve: Callable[[], T]) -> T:
    """After a refusal the person may add to the set. Only the end of the input makes it final."""
    while True:
        while answer := _ask(f"Press Enter to take a {what}, or type `done`."):
            note(take())
        try:
            return solve()
        except PoorSet as refusal:
            if answer is None:
                raise
            note(f"Not yet: {refusal}. Ctrl-C gives up.")


def _ask(prompt: str) -> bool | None:
    """True for a bare Enter, False for any words, and None at the end of the input."""
    note(prompt)
    line = sys.stdin.readline()
    return not line.strip() if line else None


def _call(name: str | None, goal: Goal[Any, Any], request: Any) -> Any:
    async def order(robot: Operator) -> Any:
        if goal.on_pause:
            await give_order(robot, robot.origin, robot.progress)
        return await robot.call(goal, request)

    return perform(name, order)
