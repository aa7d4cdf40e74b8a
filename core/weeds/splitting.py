"""Clusters split into crop and weed parts by their patches' scores, and where to strike each part."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_matrix, csgraph

from ..kernels.patches import AREA, DEPTH
from .features import Patches


@dataclass(frozen=True)
class Split:
    parts: np.ndarray  # for each patch
    targets: np.ndarray  # for each part, the patch to strike
    scores: np.ndarray  # for each part: the log odds that a strike there meets a weed


def split(patches: Patches, scores: np.ndarray) -> Split:
    scores = _smooth(patches, scores)
    weedy, near = scores > 0, patches.neighbours
    one, slot = np.nonzero((near >= 0) & (weedy[near] == weedy[:, None]))
    graph = coo_matrix((np.ones(len(one)), (one, near[one, slot])), (len(scores),) * 2)
    parts = csgraph.connected_components(graph, directed=False)[1]
    scores = _smooth(patches, scores)
    merit = np.abs(scores) + 0.5 * np.minimum(patches.table[:, DEPTH], 4)
    targets = np.lexsort((merit, parts))[np.cumsum(np.bincount(parts)) - 1]
    return Split(parts, targets, scores[targets])


def _smooth(patches: Patches, scores: np.ndarray) -> np.ndarray:
    areas = np.append(patches.table[:, AREA], 0)[patches.neighbours]
    return (scores[patches.neighbours] * areas).sum(axis=1) / areas.sum(axis=1)
