"""From a tag's corners to its pose on the floor's plane, and how far that can be trusted."""

import math

import cv2
import numpy as np

from ..geometry import Pose2, wrap_angle
from ..messages.sensors import Intrinsics, TagSighting
from .tags import Detection, square_m

CORNER_SIGMA_PX = 0.2  # the least that is assumed; a worse fit raises it
SCALE_SIGMA = 0.005  # of the printed size and the focal length
TILT_SIGMA_RAD = 0.05  # how far from upright a tag seems, through its mounting and the camera's
MAX_TILT_RAD = 0.8
MAX_RANGE_M = 100.0
MAX_SIZE_ERROR = 0.2  # the corners' sigma, as a share of the tag's side


def locate_tag(
    tag: Detection, intrinsics: Intrinsics, size_m: float, base_from_optical: np.ndarray
) -> TagSighting | None:
    """None if no upright square in front of the camera fits the corners.

    A small square fits two poses, mirrored about the line of sight. The one that better fits the corners
    and stands more upright is taken, and the chance that it is the wrong one widens the yaw's sigma.
    """
    square = square_m(size_m)
    lens = intrinsics.matrix(), np.array(intrinsics.distortion)
    try:
        _, rotations, shifts, errors_px = cv2.solvePnPGeneric(
            square, tag.corners_px, *lens, flags=cv2.SOLVEPNP_IPPE
        )
    except cv2.error:
        return None
    errors_px = np.ravel(errors_px)
    if len(errors_px) < 2 or not np.isfinite([*errors_px, *np.ravel(rotations), *np.ravel(shifts)]).all():
        return None
    # The errors are RMS over eight coordinates, of which the fit leaves two free.
    sigma_px = max(CORNER_SIGMA_PX, 2 * errors_px.min())
    normals = np.array(
        [base_from_optical[:3, :3] @ cv2.Rodrigues(rotation)[0][:, 2] for rotation in rotations]
    )
    range_m = float(np.linalg.norm(shifts[0]))
    if not (shifts[0][2, 0] > 0 and size_m / 2 < range_m < MAX_RANGE_M):
        return None
    side_px = min(intrinsics.fx_px, intrinsics.fy_px) * size_m / range_m
    if sigma_px > MAX_SIZE_ERROR * side_px:
        return None
    facing = abs(float(cv2.Rodrigues(rotations[0])[0][:, 2] @ shifts[0][:, 0])) / range_m
    slant_sigma_rad = _slant_sigma_rad(facing, sigma_px / side_px)
    costs = (
        8 * (errors_px / sigma_px) ** 2 + (normals[:, 2] / math.hypot(TILT_SIGMA_RAD, slant_sigma_rad)) ** 2
    )
    best, other = np.argsort(costs)[:2]
    if abs(normals[best, 2]) > math.sin(MAX_TILT_RAD):
        return None
    yaws_rad = [math.atan2(y, x) for x, y, _ in normals]
    odds = math.exp((costs[best] - costs[other]) / 2)
    flip_sigma_rad = math.sqrt(odds / (1 + odds)) * wrap_angle(yaws_rad[other] - yaws_rad[best])
    x_m, y_m = (base_from_optical[:2] @ np.append(shifts[best], 1)).tolist()
    return TagSighting(
        id=tag.id,
        base_from_tag=Pose2(x_m, y_m, yaws_rad[best]),
        range_sigma_m=range_m * math.hypot(sigma_px / side_px, SCALE_SIGMA),
        yaw_sigma_rad=math.hypot(slant_sigma_rad, flip_sigma_rad),
        corners_px=tuple(map(tuple, tag.corners_px.tolist())),
    )


def _slant_sigma_rad(facing: float, size_error: float) -> float:
    """Foreshortening gives `facing`, the slant's cosine, which says little about a nearly frontal view."""
    return math.sqrt(2) * size_error / math.sqrt(max(1 - facing**2, 0.0) + size_error)
