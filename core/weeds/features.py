"""What the classifier sees of a patch: the vegetation's look at several distances round it."""

from dataclasses import dataclass

import cv2
import numpy as np

from ..kernels import leaves as L
from ..kernels.patches import CLUSTER, cut, depths, link, survey
from .finder import Clusters

FEATURES = 7 * L.CHANNELS


@dataclass(frozen=True)
class Patches:
    ids: np.ndarray  # int32 (H, W): the patch, or -1
    places: np.ndarray  # as `cut` gives them
    neighbours: np.ndarray  # as `link` gives them
    table: np.ndarray  # as `survey` gives it
    features: np.ndarray  # float32 (n, FEATURES)


def describe(rgb: np.ndarray, clusters: Clusters) -> Patches:
    ids, places = cut(clusters.ids)
    steps, neighbours, count = depths(clusters.ids), link(places), len(places)
    features = np.empty((0, FEATURES), np.float32)
    if count:
        s = L.leaf_sums(rgb, ids, steps, count)
        s1 = _spread(s, neighbours)
        s3 = _spread(_spread(s1, neighbours), neighbours) / 81
        cl = np.zeros((len(clusters.boxes), L.CHANNELS), np.float32)
        np.add.at(cl, places[:, CLUSTER], s)
        pools = [s, s1, s3, _box(s, places, 4), _box(s, places, 10), cl[places[:, CLUSTER]]]
        features = np.hstack([*map(_means, pools), np.repeat(_means(s.sum(0)[None]), count, 0)])
    return Patches(ids, places, neighbours, survey(ids, steps, count), features)


def _means(s: np.ndarray) -> np.ndarray:
    n = s[:, :1]
    m = s / n
    m[:, 0] = np.log(n[:, 0])
    for a, b in ((L.LIGHT, L.LIGHT_SQUARED), (L.RED, L.RED_SQUARED), (L.BLUE, L.BLUE_SQUARED)):
        m[:, b] = np.sqrt(np.maximum(m[:, b] - m[:, a] ** 2, 0))
    m[:, L.ALONG] = np.hypot(s[:, L.ALONG], s[:, L.ACROSS]) / s[:, L.SLOPE]
    m[:, L.ACROSS] = s[:, L.GRAIN] / (s[:, L.SLOPE] + 0.1)
    for c, o in (
        (L.INNER_SLOPE, L.SLOPE),
        (L.INNER_GRAIN, L.GRAIN),
        (L.INNER_RED, L.RED),
        (L.INNER_BLUE, L.BLUE),
    ):
        m[:, c] = (s[:, c] + 4 * m[:, o]) / (s[:, L.INNER] + 4)
    for c in (L.TIP, L.NOTCH):
        m[:, c] = s[:, c] / (s[:, L.RIM] + 4)
    m[:, L.DEPTH] = np.log(m[:, L.DEPTH])
    return m


def _spread(s: np.ndarray, nb: np.ndarray) -> np.ndarray:
    return np.vstack([s, np.zeros_like(s[:1])])[nb].sum(1)


def _box(s: np.ndarray, pl: np.ndarray, r: int) -> np.ndarray:
    g = np.zeros((pl[:, 0].max() + 1, pl[:, 1].max() + 1, s.shape[1]), np.float32)
    np.add.at(g, (pl[:, 0], pl[:, 1]), s)
    return cv2.boxFilter(g, -1, (2 * r + 1, 2 * r + 1), normalize=False, borderType=0).reshape(g.shape)[
        pl[:, 0], pl[:, 1]
    ]
