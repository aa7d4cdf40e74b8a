"""What the classifier sees of a patch: how the vegetation looks at several distances round it."""

from dataclasses import dataclass

import numpy as np

from ..kernels.leaves import CHANNELS, DEPTH, HUE, LIGHT, RED, leaf_sums, looks
from ..kernels.patches import CLUSTER, cut, depths, link, survey
from ..kernels.pools import by_owner, with_neighbours, within_squares
from .finder import Clusters

_RADII = (4, 10)  # in patches: squares of 72 and 168 px
# The light and the crop's age. With more than these, a network learns to tell the photos apart instead.
_OF_THE_PHOTO = [LIGHT, RED, HUE, DEPTH]
_POOLS = 4 + len(_RADII)
FEATURES = _POOLS * CHANNELS + len(_OF_THE_PHOTO)


@dataclass(frozen=True, eq=False)
class Patches:
    ids: np.ndarray  # int32 (H, W): the patch, or -1
    places: np.ndarray  # as `cut` gives them
    neighbours: np.ndarray  # as `link` gives them
    table: np.ndarray  # as `survey` gives it
    features: np.ndarray  # float32 (n, FEATURES); none depends on which way the plant points


def describe(rgb: np.ndarray, clusters: Clusters) -> Patches:
    ids, places = cut(clusters.ids)
    steps, neighbours, count = depths(clusters.ids), link(places), len(places)
    own = leaf_sums(rgb, ids, steps, count)
    near = with_neighbours(own, neighbours)
    further = with_neighbours(with_neighbours(near, neighbours), neighbours) / 81
    whole = by_owner(own, places[:, CLUSTER])
    features = np.empty((count, FEATURES), np.float32)
    for pool, sums in enumerate((own, near, further, *within_squares(own, places, _RADII))):
        features[:, pool * CHANNELS : (pool + 1) * CHANNELS] = looks(sums)
    features[:, (_POOLS - 1) * CHANNELS : _POOLS * CHANNELS] = looks(whole)[places[:, CLUSTER]]
    features[:, _POOLS * CHANNELS :] = looks(whole.sum(axis=0))[0, _OF_THE_PHOTO]
    return Patches(ids, places, neighbours, survey(ids, steps, count), features)
