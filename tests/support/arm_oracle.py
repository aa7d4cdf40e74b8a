"""An arm's geometric rules by brute force: points strewn over its solids, with none of the kernels."""

from itertools import combinations, product

import numpy as np
from scipy.spatial.distance import cdist
from zenrig.core.space import apply, inverse, pose_from

GRID = np.array(list(product((-0.5, 0, 0.5), (-0.5, 0, 0.5), np.linspace(-0.5, 0.5, 7))))


def parts(model, q, width_m, held=None):
    """Each solid's link, its points and their radius."""
    frames, gripper, last = model.frames(q), model.spec.gripper, len(model.linkage.joints)
    found = [
        (int(row[0]), apply(frames[int(row[0])], np.linspace(row[1:4], row[4:7], 30)), row[7])
        for row in model.capsules
    ]
    size_m = (gripper.finger_thickness_m, gripper.finger_width_m, gripper.finger_length_m)
    for face_m, side in zip(gripper.faces_m(width_m), (-1, 1), strict=True):
        centre_m = (face_m + side * size_m[0] / 2, 0, -size_m[2] / 2)
        found.append((last, apply(frames[-1], GRID * size_m + centre_m), 0.0))
    if held:
        found.append((last, apply(frames[-1] @ held.placement.matrix(), GRID * held.size_m), 0.0))
    return found


def box_gap_m(block, points_m):
    inside = apply(inverse(pose_from(block.centre_m, (0, 0, block.yaw_rad))), points_m)
    beyond_m = np.abs(inside) - np.array(block.size_m) / 2
    return (np.linalg.norm(beyond_m.clip(0), axis=1) + beyond_m.max(axis=1).clip(None, 0)).min()


def slacks(model, q, width_m, contact=None, held=None, obstacles=()):
    """The room under each rule. Sampling can only overstate it."""
    safety, chain, solids = model.spec.safety, model.chain, parts(model, q, width_m, held)
    tool_m, moving = model.frames(q)[-1, :3, 3], [solid for solid in solids if solid[0]]

    def over_table_m(points_m, radius_m):
        waived = contact and np.hypot(*(points_m.mean(axis=0)[:2] - contact.centre_m)) <= contact.radius_m
        return (
            points_m[:, 2].min() - radius_m - model.spec.table_z_m - (not waived) * safety.table_clearance_m
        )

    def from_boxes_m(blocks):
        return min((box_gap_m(block, at) - r for block in blocks for _, at, r in moving), default=np.inf)

    return {
        "joint_limit": min(*(q - chain.lower), *(chain.upper - q)) - safety.joint_margin_rad,
        "workspace": min(*(tool_m - safety.workspace.low_m), *(safety.workspace.high_m - tool_m)),
        "table": min(over_table_m(at, r) for link, at, r in solids if link > 1),
        "self_collision": min(
            cdist(a[1], b[1]).min() - a[2] - b[2] for a, b in combinations(solids, 2) if abs(a[0] - b[0]) > 1
        ),
        "keep_out": from_boxes_m(safety.keep_out),
        "obstacle": from_boxes_m(obstacles),
    }


def broken(model, q, width_m, **context):
    return [rule for rule, slack in slacks(model, np.array(q), width_m, **context).items() if slack < -1e-6]
