"""The solvers applied to one of a robot's cameras, as its samples describe it."""

import math
from collections.abc import Sequence

import numpy as np

from ..messages.calibration import Finding, Quality, Sample, Sampled
from ..messages.perception import CameraCalibration
from ..space import inverse
from .hand_eye import solve_hand_eye, verify_hand_eye
from .homography import homography_of, undistorted, verify_homography
from .quality import PoorSet


def calibrate_camera(camera: Sampled, samples: Sequence[Sample]) -> Finding:
    on_wrist, before = camera.on_wrist, camera.calibration
    lens_known = camera.has_depth or bool(before.intrinsics)  # a depth camera's are from its factory
    estimate, quality = solve_hand_eye(samples, camera.intrinsics, on_wrist=on_wrist, lens_known=lens_known)
    mount, lens = estimate.mount_from_optical, estimate.lens if estimate.lens_corrected else before.intrinsics
    change = inverse(np.array(before.mount_from_optical)) @ mount
    shift_m, turn_rad = math.hypot(*change[:3, 3]), math.acos(np.clip((np.trace(change) - 2) / 2, -1, 1))
    distance = f"{1000 * shift_m:.1f} mm and {math.degrees(turn_rad):.2f}°"
    note = f"The camera is {distance} from where it was thought to be."
    return Finding(
        calibration=CameraCalibration(mount_from_optical=mount.tolist(), intrinsics=lens),
        quality=quality.model_copy(update={"notes": (note, *quality.notes)}),
    )


def check_takes_homography(camera: Sampled) -> None:
    if camera.on_wrist or camera.has_depth:
        raise PoorSet("a table homography is for a fixed camera without depth; calibrate hand-eye instead")


def verify_by_poses(camera: Sampled, samples: Sequence[Sample]) -> Finding:
    if camera.calibration.table_from_pixels:
        raise PoorSet(
            "this camera has a table homography, which only known points can verify; give a file of them"
        )
    mount = np.array(camera.calibration.mount_from_optical)
    quality = verify_hand_eye(samples, camera.intrinsics, mount, on_wrist=camera.on_wrist)
    return Finding(calibration=camera.calibration, quality=quality)


def verify_by_points(camera: Sampled, pixels: np.ndarray, table_m: np.ndarray) -> Quality:
    """Pixels of the camera as it stands now, and where on the table they are known to be."""
    mount = np.array(camera.calibration.mount_from_optical)
    base_from_optical = camera.base_from_tool @ mount if camera.on_wrist else mount
    matrix = camera.calibration.table_from_pixels or homography_of(
        base_from_optical, camera.intrinsics, camera.table_z_m
    )
    return verify_homography(np.array(matrix), undistorted(pixels, camera.intrinsics), table_m)
