"""Chunks of postures that overlap in time, and the one posture that they ask for now."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Chunk:
    begins_s: float
    rate_hz: float
    postures: np.ndarray  # the setpoint at its beginning, then one for each action

    @property
    def ends_s(self) -> float:
        return self.begins_s + (len(self.postures) - 1) / self.rate_hz

    def at(self, time_s: float) -> np.ndarray:
        """Straight between its rows, and never beyond the last."""
        place = min(max((time_s - self.begins_s) * self.rate_hz, 0), len(self.postures) - 1)
        row = min(int(place), len(self.postures) - 2)
        return self.postures[row] + (place - row) * (self.postures[row + 1] - self.postures[row])


def in_force(chunks: list[Chunk], time_s: float) -> list[Chunk]:
    """Oldest first. The newest stays when it has run out, so that the arm gets to its end."""
    return [chunk for chunk in chunks[:-1] if chunk.ends_s >= time_s] + chunks[-1:]


def blended(chunks: list[Chunk], time_s: float, blend_s: float) -> np.ndarray:
    """A chunk that began `blend_s` before the newest weighs 1/e as much. With 0 the newest counts alone."""
    if not blend_s:
        return chunks[-1].at(time_s)
    weights = np.exp([(chunk.begins_s - chunks[-1].begins_s) / blend_s for chunk in chunks])
    return weights @ [chunk.at(time_s) for chunk in chunks] / weights.sum()
