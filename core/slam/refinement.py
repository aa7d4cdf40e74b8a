"""Matching keyframes in pairs, once the loops are closed.

The graph has few edges while it grows, and each comes from a submap with errors of its own. An edge between
every two scans that see the same walls stiffens it, and sharpens the map.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial import KDTree

from .keyframes import Keyframes, edge_of

PARTNERS = 10
MAX_SIGMA_M = 0.3  # of one's position from the other, beyond which a small step may end at the wrong door
MIN_SHARE, REACH_M, SURFELS = 0.2, 0.1, 100
_PRIOR_INFORMATION = np.diag((0.1**-2, 0.1**-2, 0.03**-2))


def link_pairs(keyframes: Keyframes, chosen: Sequence[int]) -> None:
    """Tie each of the chosen keyframes to those whose views are most like its own."""
    graph = keyframes.graph
    own = np.flatnonzero(~graph.held)
    x_m, y_m, yaw_rad = graph.poses[own].T
    sweeps = [keyframes.sweep(index) for index in own.tolist()]
    heading = np.exp(1j * yaw_rad)
    middle_m = x_m + 1j * y_m + heading * [sweep.middle_m for sweep in sweeps]
    heading *= [3 * sweep.blind_share for sweep in sweeps]
    views = np.column_stack((middle_m.real, middle_m.imag, x_m / 2, y_m / 2, heading.real, heading.imag))
    _, nearest = KDTree(views).query(views[own.searchsorted(chosen)], min(PARTNERS + 1, len(own)))
    pairs: set[tuple[int, int]] = set()
    edges = []
    for index, partners in zip(chosen, own[np.reshape(nearest, (len(chosen), -1))], strict=True):
        submap, back = keyframes.submap([index]), graph.pose(index).inverse()
        covariances = graph.doubts(index, partners).covariances
        for other in partners[covariances[:, 0, 0] + covariances[:, 1, 1] < MAX_SIGMA_M**2].tolist():
            if other != index and (other, index) not in pairs:
                pairs.add((index, other))
                guess, surfels = back @ graph.pose(other), keyframes.sweep(other).measured
                surfels = np.ascontiguousarray(surfels[:: 1 + len(surfels) // SURFELS])
                match = submap.match(surfels, guess, guess, _PRIOR_INFORMATION, REACH_M)
                if match.share > MIN_SHARE:
                    edges.append(edge_of(index, other, match, _PRIOR_INFORMATION))
    for edge in edges:
        graph.add_edge(edge)
