"""A photo's vegetation, grouped into plants by DBSCAN."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..kernels.bit_images import unpack
from ..kernels.pixel_clusters import NOISE, cluster_pixels, paint
from .mask import vegetation, vegetation_bits
from .settings import FinderSettings

__all__ = ["Clusters", "find_clusters", "vegetation"]


@dataclass(frozen=True, eq=False)
class Clusters:
    """Plants that touch are one cluster."""

    shape: tuple[int, int]  # of the photo: height, width
    bits: np.ndarray  # the mask, packed
    runs: np.ndarray  # (k, 4) of row, first column, end column, and cluster or -1, in raster order
    boxes: np.ndarray  # (n, 4) of left, top, right, bottom; the last two lie just outside
    areas_px: np.ndarray

    @cached_property
    def mask(self) -> np.ndarray:
        """All vegetation, even specks that belong to no cluster."""
        return unpack(self.bits, self.shape[1])

    @cached_property
    def ids(self) -> np.ndarray:
        """Each pixel's cluster, or -1."""
        ids = np.full(self.shape, NOISE, np.int32)
        paint(self.runs, ids)
        return ids

    def crops(self, rgb: np.ndarray) -> list[np.ndarray]:
        """A view of the photo for each box, at full resolution."""
        return [rgb[top:bottom, left:right] for left, top, right, bottom in self.boxes.tolist()]


def find_clusters(rgb: np.ndarray, settings: FinderSettings) -> Clusters:
    bits = vegetation_bits(rgb, settings)
    found = cluster_pixels(bits, settings.gap_px, settings.min_neighbours, settings.min_area_px)
    return Clusters((rgb.shape[0], rgb.shape[1]), bits, *found)
