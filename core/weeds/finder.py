"""A photo's vegetation, grouped into plants by DBSCAN."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..kernels.dbscan import dbscan
from .mask import vegetation
from .settings import FinderSettings


@dataclass(frozen=True)
class Clusters:
    mask: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray
    areas_px: np.ndarray

    def crops(self, rgb: np.ndarray) -> list[np.ndarray]:
        return [rgb[top:bottom, left:right] for left, top, right, bottom in self.boxes]


def find_clusters(rgb: np.ndarray, settings: FinderSettings) -> Clusters:
    mask = vegetation(rgb, settings)
    labels = dbscan(np.argwhere(mask), settings.gap_px, 5) + 1
    areas = np.bincount(labels, minlength=1)
    kept = areas >= settings.min_area_px
    kept[0] = False
    ids = np.full(mask.shape, -1, np.int32)
    ids[mask] = np.where(kept, np.cumsum(kept) - 1, -1)[labels]
    boxes = [(u.start, v.start, u.stop, v.stop) for v, u in ndimage.find_objects(ids + 1)]
    return Clusters(mask, ids, np.array(boxes, np.int64).reshape(-1, 4), areas[kept])
