"""From a policy's actions to postures: joint values, then the fingers' width in metres."""

import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from ..arm.chain import Chain
from ..arm.model import ArmModel
from ..errors import ConfigError
from .act_protocol import MAX_ACTIONS
from .card import Card

# A fit overshoots a little, and that is clipped. More than this is a wrong unit or a broken model.
BEYOND_TRAVEL_RAD, BEYOND_OPENING = 0.35, 0.5
MAX_SHIFT_M, MAX_TURN_RAD = 0.15, 1.0  # in one action
SPEED = 0.8  # of the top speed, at which the tool's actions are cut
TURN_M_PER_RAD = 0.02  # what an error of the tool's direction weighs against one of its place
STAY_M_PER_RAD = 0.001  # and a joint's motion, which keeps the solution near at a singularity


def check_suits(card: Card, model: ArmModel, cameras: list[str]) -> None:
    joints = tuple(model.chain.joint_names)
    if missing := [camera for camera in card.cameras if camera not in cameras]:
        has = ", ".join(cameras) or "none"
        raise ConfigError(f"the policy needs the camera {missing[0]!r:.60}, and this robot has {has}")
    if card.joints and card.joints != joints:
        raise ConfigError(
            f"the policy was trained on the joints {', '.join(card.joints):.300}; "
            f"this arm has {', '.join(joints)}"
        )
    if card.start and len(card.start) != len(joints) + 1:
        raise ConfigError(f"the policy's start needs {len(joints)} joint values and a width")
    if model.spec.tine:
        raise ConfigError("a policy needs a gripper, and this arm has a tine")


def postures_of(model: ArmModel, card: Card, actions: np.ndarray, setpoint: np.ndarray) -> np.ndarray:
    """One for each action. A tool's steps count from `setpoint`. Raises ValueError."""
    size, widest_m = 7 if card.actions == "tool_delta" else len(setpoint), model.spec.gripper.max_width_m
    if actions.ndim != 2 or actions.shape[1] != size or not 0 < len(actions) <= MAX_ACTIONS:
        raise ValueError(f"expected 1 to {MAX_ACTIONS} actions of {size} values, not {actions.shape}")
    if not np.isfinite(actions).all():
        raise ValueError("an action is not finite")
    widths_m = actions[:, -1] * (widest_m if card.actions == "tool_delta" else 1)
    if np.abs(widths_m - widest_m / 2).max() > widest_m * (0.5 + BEYOND_OPENING):
        raise ValueError("an action is far beyond the gripper's range")
    if card.actions == "tool_delta":
        q = _follow_tool(
            model.chain, setpoint[:-1], actions[:, :6], SPEED * model.spec.max_speed_rps / card.rate_hz
        )
    else:
        q = np.clip(actions[:, :-1], model.chain.lower, model.chain.upper)
        if (beyond := (np.abs(q - actions[:, :-1]) / model.radians).max(axis=0)).max() > BEYOND_TRAVEL_RAD:
            raise ValueError(
                f"an action is far beyond the travel of {model.chain.joint_names[beyond.argmax()]}"
            )
    return np.column_stack([q, np.clip(widths_m, 0, widest_m)])


def tool_delta(base_from_before: np.ndarray, base_from_after: np.ndarray) -> np.ndarray:
    """The tool's shift, then its turn as roll, pitch and yaw. Both are in the base's axes."""
    turn = Rotation.from_matrix(base_from_after[:3, :3] @ base_from_before[:3, :3].T)
    return np.concatenate([base_from_after[:3, 3] - base_from_before[:3, 3], turn.as_euler("xyz")])


def _follow_tool(chain: Chain, q: np.ndarray, deltas: np.ndarray, stride_rad: float) -> np.ndarray:
    """An action that is too fast for a joint is shortened, so that the tool keeps its direction."""
    if np.abs(deltas[:, :3]).max() > MAX_SHIFT_M or np.abs(deltas[:, 3:]).max() > MAX_TURN_RAD:
        raise ValueError(f"an action moves the tool by more than {MAX_SHIFT_M} m or {MAX_TURN_RAD} rad")
    path = [q]
    for delta in deltas:
        q = _moved_by(chain, path[-1], delta)
        if (excess := np.abs(q - path[-1]).max() / stride_rad) > 1:
            q = _moved_by(chain, path[-1], delta / excess)
        path.append(q)
    return np.array(path[1:])


def _moved_by(chain: Chain, start: np.ndarray, delta: np.ndarray) -> np.ndarray:
    """The place comes first. A five-joint arm makes as much of the turn as it then can."""
    before = chain.fk(start)
    place_m, turned = (
        before[:3, 3] + delta[:3],
        Rotation.from_euler("xyz", delta[3:]).as_matrix() @ before[:3, :3],
    )
    weights = np.repeat([1.0, TURN_M_PER_RAD], 3)

    def misses(q: np.ndarray) -> np.ndarray:
        pose = chain.fk(q)
        turn = Rotation.from_matrix(pose[:3, :3] @ turned.T).as_rotvec()
        return np.concatenate([pose[:3, 3] - place_m, TURN_M_PER_RAD * turn, STAY_M_PER_RAD * (q - start)])

    def slopes(q: np.ndarray) -> np.ndarray:
        return np.vstack([weights[:, None] * chain.jacobian(q), STAY_M_PER_RAD * np.eye(len(q))])

    within = np.clip(start, chain.lower, chain.upper)
    return least_squares(misses, within, slopes, (chain.lower, chain.upper), "dogbox", max_nfev=20).x  # pyright: ignore[reportArgumentType]
