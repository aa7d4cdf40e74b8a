"""Pictures of a bounded size."""

import cv2
import numpy as np

from ..messages.pictures import MAX_BYTES, Snapshot, SnapshotWanted

QUALITY = 80


def to_jpeg(bgr: np.ndarray, side_px: int, max_bytes: int = MAX_BYTES) -> np.ndarray:
    """It is shrunk until its longer side and its bytes fit."""
    shrink = min(1.0, side_px / max(bgr.shape[:2]))
    while True:
        size_px = [max(1, round(side * shrink)) for side in bgr.shape[1::-1]]
        small = cv2.resize(bgr, size_px, interpolation=cv2.INTER_AREA)
        jpeg = cv2.imencode(".jpg", small, (cv2.IMWRITE_JPEG_QUALITY, QUALITY))[1].ravel()
        if len(jpeg) <= max_bytes:
            return jpeg
        shrink *= 0.75


def snapshot_of(camera: str, rgb: np.ndarray | None, wanted: SnapshotWanted) -> Snapshot:
    size = wanted.side_px, wanted.max_bytes
    if rgb is None or not rgb.size:
        return Snapshot(camera=camera, jpeg=np.empty(0, np.uint8), wanted=size)
    return Snapshot(camera=camera, jpeg=to_jpeg(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), *size), wanted=size)
