"""Demonstrations as the small recipe's batches. The pictures lie in a scratch file, so memory stays flat."""

from collections.abc import Iterable
from typing import IO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.demos.episode import Episode
from ...core.policy.card import Card, fitted


class Batch(NamedTuple):
    images: Tensor
    state: Tensor
    instruction: Tensor
    chunks: Tensor


class Samples:
    """One for each step of each episode. Past its end, an episode's last action goes on."""

    def __init__(self, episodes: Iterable[Episode], card: Card, chunk: int, scratch: IO[bytes]) -> None:
        states, chunks, instructions = [], [], []
        for episode in episodes:
            if episode.facts.instruction not in card.instructions:  # only a test episode's can be new
                continue
            steps = episode.steps()
            rows = np.arange(len(steps.times_s))
            for row in rows:
                for camera in card.cameras:
                    rgb = episode.cameras[camera].rgb(steps.frames[camera][row])
                    scratch.write(fitted(rgb, card.image_px).tobytes())
            states.extend(steps.states)
            chunks.extend(steps.actions[np.minimum(rows[:, None] + np.arange(chunk), rows[-1])])
            instructions += [card.instructions.index(episode.facts.instruction)] * len(rows)
        scratch.flush()
        shape = (len(states), len(card.cameras), *card.image_px[::-1], 3)
        self._images = np.memmap(scratch, np.uint8, "r", shape=shape) if states else np.empty(shape, np.uint8)
        self.states, self.chunks = (torch.from_numpy(np.array(each, np.float32)) for each in (states, chunks))
        self._instructions = torch.tensor(instructions)

    def __len__(self) -> int:
        return len(self.states)

    def batch(self, rows: np.ndarray) -> Batch:
        images = torch.from_numpy(np.array(self._images[rows], copy=None))
        return Batch(images, self.states[rows], self._instructions[rows], self.chunks[rows])
