"""The torques that hold an arm of turning joints against its own weight."""

import numpy as np

from .model import ArmModel

GRAVITY_MPS2 = 9.81


def holding_torques_nm(model: ArmModel, q_rad: tuple[float, ...], masses: np.ndarray) -> np.ndarray:
    """`masses` has a row for the link after each joint, then one for the tool: kg, and a centre in its frame.

    Each joint bears, about its own axis, the moment of all the weights beyond it. The base stands upright.
    """
    frames, kg = model.frames(q_rad)[1:], masses[:, :1]
    turns, origins_m = frames[:, :3, :3], frames[:, :3, 3]
    moments = kg * (np.einsum("nij,nj->ni", turns, masses[:, 1:]) + origins_m)
    levers = (np.cumsum(moments[::-1], axis=0)[::-1] - np.cumsum(kg[::-1], axis=0)[::-1] * origins_m)[:-1]
    axes = np.einsum("nij,nj->ni", turns[:-1], [joint.axis for joint in model.linkage.joints])
    return GRAVITY_MPS2 * (axes[:, 0] * levers[:, 1] - axes[:, 1] * levers[:, 0])
