"""An arm of three sliding joints, whose tip is a linear function of them."""

import numpy as np
from numpy.typing import ArrayLike

from ..errors import ConfigError
from ..space import apply, inverse
from .model import ArmModel


class Gantry:
    """Places are in the frame of the base that carries it."""

    def __init__(self, model: ArmModel) -> None:
        spec, problem = model.spec, "a weeder's arm needs three sliding joints, in three directions"
        if len(spec.home_rad) != 3 or not all(joint.slides for joint in model.linkage.joints):
            raise ConfigError(f"{spec.urdf}: {problem}")
        tips_m = apply(spec.mount.matrix(), model.chain.fk(np.eye(4, 3, -1))[:, :3, 3])
        self._origin_m, self._axes = tips_m[0], tips_m[1:] - tips_m[0]
        if abs(np.linalg.det(self._axes)) < 1e-3:
            raise ConfigError(f"{spec.urdf}: {problem}")
        self._per_m, self._arm_from_base = np.linalg.inv(self._axes), inverse(spec.mount.matrix())
        margins_m, box = spec.safety.joint_margin_rad * np.array(model.radians), spec.safety.workspace
        self._low = np.append(model.chain.lower + margins_m, box.low_m)
        self._high = np.append(model.chain.upper - margins_m, box.high_m)

    def tip_m(self, q: ArrayLike) -> np.ndarray:
        return self._origin_m + np.asarray(q) @ self._axes

    def joints(self, tip_m: np.ndarray) -> np.ndarray:
        return (tip_m - self._origin_m) @ self._per_m

    def room_m(self, tip_m: np.ndarray) -> float:
        """To the nearest end of a stroke or side of the workspace; negative beyond it."""
        values = np.append(self.joints(tip_m), apply(self._arm_from_base, tip_m))
        return float(np.minimum(values - self._low, self._high - values).min())
