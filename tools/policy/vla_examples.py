"""Demonstrations as pairs of one picture and the tool's next moves.

The model is told no state, so it can't know where a joint stands, but it can see which way the tool must go.
These are also the actions that OpenVLA was trained on, and that its clients expect.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...core.arm.chain import Chain
from ...core.arm.model import ArmModel
from ...core.arm.urdf_file import MAX_BYTES
from ...core.demos.episode import Episode, Facts, Footage
from ...core.errors import ConfigError
from ...core.files import read_bytes
from ...core.policy.actions import tool_delta
from ...core.policy.card import Card, fitted
from ...core.robot import load_robot
from .examples import Examples

STILL = (2e-4,) * 3 + (2e-3,) * 3 + (0.01,)  # an action below this in each dimension is no move
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Move:
    footage: Footage
    frame: int
    instruction: str
    actions: np.ndarray  # a tool_delta for each row of the chunk

    def image(self, card: Card) -> np.ndarray:
        return fitted(self.footage.rgb(self.frame), card.image_px)


def with_some_held_out(examples: Examples) -> Examples:
    """Where there is no test split, each tenth episode makes one."""
    test = examples.test or examples.train[HELD_OUT_EVERY - 1 :: HELD_OUT_EVERY]
    return replace(examples, train=tuple(name for name in examples.train if name not in test), test=test)


def chain_of(facts: Facts, robot: str | None) -> Chain:
    """Of the arm that was recorded, or else of `robot`."""
    try:
        arm = load_robot(robot or facts.robot).arm
    except ConfigError as error:
        raise ConfigError(f"{error}{'' if robot else '; give the recorded robot with --robot'}") from None
    chain = ArmModel.shared(arm, read_bytes(Path(arm.urdf), MAX_BYTES)).chain if arm else None
    if chain is None or tuple(chain.joint_names) != facts.joints:
        raise ConfigError(
            f"{robot or facts.robot} has no arm with the recorded joints {', '.join(facts.joints)}"
        )
    return chain


def moves_of(episodes: Iterable[Episode], chain: Chain, card: Card, chunk: int) -> list[Move]:
    """One for each step, less the pauses.

    A model that has learned to wait sees the same picture again, and waits for ever. Only the rest at an
    episode's end is kept.
    """
    moves, (camera,) = [], card.cameras
    for episode in episodes:
        steps, own, moving = episode.steps(), [], []
        footage = replace(episode.cameras[camera], depth_pngs=None)
        for time_s, frame in zip(steps.times_s, steps.frames[camera], strict=True):
            setpoints = episode.actions.at(time_s + np.arange(chunk + 1) / card.rate_hz)
            deltas = [tool_delta(*poses) for poses in pairwise(chain.fk(setpoints[:, :-1]))]
            openings = setpoints[:, -1] / episode.facts.max_width_m
            own.append(
                Move(footage, frame, episode.facts.instruction, np.column_stack([deltas, openings[1:]]))
            )
            moving.append((np.abs(np.column_stack([deltas, np.diff(openings)])) > STILL).any())
        last = max(np.flatnonzero(moving), default=-1)
        moves += [move for place, move in enumerate(own) if moving[place] or place > last]
    return moves
