"""Calibrating from saved images, poses and points."""

from pathlib import Path

import numpy as np

from ...core.calibration.camera import check_takes_homography
from ...core.calibration.hand_eye import solve_hand_eye
from ...core.calibration.homography import solve_homography
from ...core.calibration.intrinsics import solve_intrinsics
from ...core.calibration.saved import SavedSet, Seen, images_in, look_at, read_set
from ...core.calibration.targets import TABLE_TARGET, usual_target
from ...core.errors import ConfigError
from ...core.inputs import named_path
from ...core.messages.calibration import Finding, Sample, Sampled, Target
from ...core.messages.perception import CameraCalibration
from ..terminal import note


def solve(job: str, source: Path, target: Target | None, on_wrist: bool, camera: Sampled | None) -> Finding:
    """`camera` is the live one that the result is meant for. It fills in what the files leave out."""
    if job == "intrinsics":
        seen = _look_at(images_in(source), target or TABLE_TARGET, camera)
        return _named(solve_intrinsics([*seen.views.values()], seen.size_px), [*seen.views])
    saved, folder = read_set(source)
    lens = saved.intrinsics or (camera and camera.intrinsics)
    own_lens = saved.intrinsics or (camera and camera.calibration.intrinsics)
    if job == "table":
        if camera:
            check_takes_homography(camera)
        return solve_homography(*_points(source, saved), lens, own_lens)
    if not saved.poses or not lens:
        raise ConfigError(f"{source}: needs `poses`, and `intrinsics` unless --camera names a running one")
    said_wrist = on_wrist or saved.on_wrist
    if camera and said_wrist and not camera.on_wrist:
        raise ConfigError(f"{camera.camera} is a fixed camera, but these images are from one on the wrist")
    on_wrist = camera.on_wrist if camera else said_wrist
    poses = {named_path(folder, pose.image): pose.base_from_tool() for pose in saved.poses}
    if len(poses) < len(saved.poses):
        raise ConfigError(f"{source}: two poses name the same image")
    views = _look_at([*poses], target or saved.target or usual_target(on_wrist), camera).views
    samples = [Sample(view=view, base_from_tool=poses[image]) for image, view in views.items()]
    estimate, quality = solve_hand_eye(samples, lens, on_wrist=on_wrist)
    calibration = CameraCalibration(
        mount_from_optical=estimate.mount_from_optical.tolist(), intrinsics=own_lens
    )
    return _named(Finding(calibration=calibration, quality=quality), [*views])


def read_points(source: Path) -> tuple[np.ndarray, np.ndarray]:
    return _points(source, read_set(source)[0])


def _points(source: Path, saved: SavedSet) -> tuple[np.ndarray, np.ndarray]:
    if not saved.points:
        raise ConfigError(f"{source}: has no `points`, each like {{pixel: [320, 240], table_m: [0.2, 0]}}")
    return np.array([point.pixel for point in saved.points]), np.array(
        [point.table_m for point in saved.points]
    )


def _look_at(images: list[Path], target: Target, camera: Sampled | None) -> Seen:
    seen = look_at(images, target)
    if camera and camera.size_px != seen.size_px:
        raise ConfigError(
            "the images are {}×{}, but the camera's are {}×{}".format(*seen.size_px, *camera.size_px)
        )
    if blank := [image.name for image in images if image not in seen.views]:
        note(f"No {target.kind} target was found in {', '.join(blank)}.")
    return seen


def _named(finding: Finding, images: list[Path]) -> Finding:
    """Outliers are counted among the images that show the target, so their names are added."""
    if not (quality := finding.quality).dropped:
        return finding
    names = f"Those are {', '.join(images[number - 1].name for number in quality.dropped)}."[:4000]
    return finding.model_copy(
        update={"quality": quality.model_copy(update={"notes": (names, *quality.notes)})}
    )
