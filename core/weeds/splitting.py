"""Clusters split into crop and weed parts by their patches' scores, and where to strike each part.

A score is the log odds of weed against crop.
"""

import numpy as np

from ..kernels.patches import AREA, BOTTOM, CLUSTER, DEPTH, LEFT, RIGHT, SIDE_PX, TOP, U, V, renumbered
from ..kernels.pools import by_owner, components, with_neighbours, within_squares
from .detector import Parts
from .features import Patches

_MAX_SCORE = 14  # a patch unlike any in training can score wildly, and must not outvote the rest
_SURE = 4  # to a strike point, a higher score than this is no better
_LITTER = 3  # both scores of a part that is left out lie above this
_SCRAP_PX = 60  # a part of this area keeps half its score
_CROP_RADIUS = 4  # in patches
_CROP_DOUBT = 5  # a score falls by e for each fifth of that square which crop covers
_FRAME_DOUBT = 0.3  # the share lost when the frame's edge hides much of the plant
_JOINED_DOUBT = 0.2  # the power of the part's share of its cluster


def split(patches: Patches, scores: np.ndarray, litter_scores: np.ndarray) -> Parts:
    """A part that is far more weed than crop, and far more litter than weed, is no plant and is left out."""
    areas = patches.table[:, AREA].astype(np.float32)
    scores = scores.clip(-_MAX_SCORE, _MAX_SCORE)
    totals = with_neighbours(np.column_stack([areas, areas * scores]), patches.neighbours)
    scores = totals[:, 1] / totals[:, 0]
    owners = _owners(patches, scores > 0)
    targets = _targets(patches, scores, owners)
    table = patches.table
    sides = table[targets].T[[LEFT, TOP, RIGHT, BOTTOM]]
    for side, column in zip(sides, (LEFT, TOP, RIGHT, BOTTOM), strict=True):
        (np.minimum if column in (LEFT, TOP) else np.maximum).at(side, owners, table[:, column])
    means, litter = _means(np.column_stack([scores, litter_scores]), areas, owners).T
    chances = chance_of(np.where(means > 0, means * _trust(patches, scores, owners, targets), means))
    kept = (means <= _LITTER) | (litter <= _LITTER)
    numbers = np.where(kept, np.cumsum(kept) - 1, -1)
    ids = renumbered(patches.ids, numbers[owners])
    return Parts(ids, sides.T[kept], table[targets[kept]][:, [U, V]], chances[kept])


def chance_of(scores: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-np.asarray(scores, float)))


def score_of(chances: np.ndarray) -> np.ndarray:
    return np.log(chances / (1 - chances))


def _owners(patches: Patches, weedy: np.ndarray) -> np.ndarray:
    """Each patch's part. A cluster of one kind stays whole, even across gaps wider than a patch."""
    clusters = patches.places[:, CLUSTER]
    mixed = (np.bincount(clusters, weedy) > 0) & (np.bincount(clusters, ~weedy) > 0)
    keys = np.where(mixed[clusters], len(mixed) + components(weedy, patches.neighbours), clusters)
    return np.unique(keys, return_inverse=True)[1].astype(np.int32)


def _targets(patches: Patches, scores: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """For each part the patch to strike: sure, thick, and near the middle, where the stem is likeliest."""
    table = patches.table
    areas, points = table[:, AREA], table[:, [U, V]]
    offsets = np.square(points - _means(points, areas, owners)[owners]).sum(axis=1)
    off_centre = np.sqrt(offsets / (_means(offsets[:, None], areas, owners)[owners, 0] + 1))
    merit = np.minimum(np.abs(scores), _SURE) + 0.7 * np.minimum(table[:, DEPTH], 4) - 2 * off_centre
    return np.lexsort((merit, owners))[np.cumsum(np.bincount(owners)) - 1]


def _trust(patches: Patches, scores: np.ndarray, owners: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """From 0 to 1. Crop that passes for a weed is mostly small, near or joined to more crop, or cut off."""
    table, (height, width) = patches.table, patches.ids.shape
    crop_px = table[:, AREA] / (1 + np.exp(scores))
    crop_px = within_squares(crop_px[:, None], patches.places, (_CROP_RADIUS,))[0, targets, 0]
    crop_share = crop_px / ((2 * _CROP_RADIUS + 1) * SIDE_PX) ** 2
    at_frame = (table[:, [LEFT, TOP, RIGHT, BOTTOM]] == (0, 0, width, height)).any(axis=1)
    areas, cut_px = by_owner(np.column_stack([table[:, AREA], at_frame * SIDE_PX]), owners).T
    clusters = patches.places[:, CLUSTER]
    cluster_share = areas / np.bincount(clusters, table[:, AREA])[clusters[targets]]
    whole = 1 - _FRAME_DOUBT * np.minimum(cut_px / np.sqrt(areas), 1)
    apart = np.exp(-_CROP_DOUBT * crop_share) * cluster_share**_JOINED_DOUBT
    return areas / (areas + _SCRAP_PX) * whole * apart


def _means(values: np.ndarray, areas: np.ndarray, owners: np.ndarray) -> np.ndarray:
    sums = by_owner(np.column_stack([areas, values * areas[:, None]]), owners)
    return sums[:, 1:] / sums[:, :1]
