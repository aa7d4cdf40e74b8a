"""Where the arm must go so that a camera sees a part of the table."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..space import Block
from .model import FRAME, FROM, RADIUS, TO, ArmModel
from .spec import ArmCameraSpec

MARGIN_M = 0.025
SHARES = np.linspace(0, 1, 7)[:, None, None]


def hides(model: ArmModel, cameras: Iterable[ArmCameraSpec], q: np.ndarray, block: Block) -> bool:
    """Whether the arm is between the block and every fixed camera. One on the wrist looks from home."""
    eyes_m = [np.array(camera.xyz_m) for camera in cameras if camera.on == "base"]
    if not eyes_m:
        return bool(np.abs(q - model.spec.home_rad).max() > 0.1)
    frames, gripper = model.frames(q), model.spec.gripper
    low_m, high_m = gripper.faces_m(gripper.max_width_m)
    hand = (len(frames) - 1, low_m, 0, -0.01, high_m, 0, -0.01, gripper.finger_width_m)
    capsules = np.vstack((model.capsules[model.capsules[:, FRAME] > 1], hand))
    poses = frames[capsules[:, FRAME].astype(int)]
    local_m = capsules[:, FROM] + SHARES * (capsules[:, TO] - capsules[:, FROM])
    points_m = np.einsum("cij,scj->sci", poses[:, :3, :3], local_m) + poses[:, :3, 3] - block.centre_m
    for eye_m in eyes_m:
        sight_m = eye_m - block.centre_m
        along = np.clip(points_m @ sight_m / (sight_m @ sight_m), 0, 1)
        off_m = np.linalg.norm(points_m - along[..., None] * sight_m, axis=-1) - capsules[:, RADIUS]
        if (off_m > (1 - along) * (math.hypot(*block.size_m[:2]) / 2 + MARGIN_M)).all():
            return False
    return True


def viewpoints(
    model: ArmModel, cameras: Iterable[ArmCameraSpec], q: np.ndarray, block: Block, above_m: float
) -> Iterator[np.ndarray]:
    """Postures on the way home with the block in view and the tool that high. The nearest is first."""
    home = np.array(model.spec.home_rad, float)
    for share in (0.3, 0.45, 0.6, 0.8):
        posture = q + share * (home - q)
        if model.chain.fk(posture)[2, 3] >= above_m and not hides(model, cameras, posture, block):
            yield posture
    yield home
