"""Actions as tokens: 256 bins for each dimension, laid out as OpenVLA's are."""

from typing import Self

import numpy as np
from pydantic import model_validator

from ...core.config import Config

BINS = 256
LEAST_SPAN = 1e-3  # metres or radians. A dimension that never moves must not be cut into bins of noise.


class Bins(Config):
    """256 edges run from `low` to `high`. Bin b lies above edge b, so the last holds all from `high` on."""

    low: tuple[float, ...]
    high: tuple[float, ...]

    @model_validator(mode="after")
    def _are_ranges(self) -> Self:
        if len(self.low) != len(self.high) or not np.less(self.low, self.high).all():
            raise ValueError("each low must have a high above it")
        return self

    @classmethod
    def over(cls, actions: np.ndarray) -> Self:
        """From the 1st to the 99th percentile, so that a few jerks cost no resolution."""
        low, high = np.percentile(actions.reshape(-1, actions.shape[-1]), [1, 99], axis=0)
        margin = np.maximum(LEAST_SPAN - (high - low), 0) / 2
        return cls(low=tuple(low - margin), high=tuple(high + margin))

    def encode(self, actions: np.ndarray) -> np.ndarray:
        shares = (actions - self.low) / np.subtract(self.high, self.low)
        return (np.clip(shares, 0, 1) * (BINS - 1)).astype(np.int64)

    def decode(self, bins: np.ndarray) -> np.ndarray:
        shares = (np.minimum(bins, BINS - 2) + 0.5) / (BINS - 1)
        return self.low + shares * np.subtract(self.high, self.low)


def chances_of(bins: np.ndarray) -> np.ndarray:
    """How often each dimension, which is the last axis, takes each bin. None is impossible."""
    counts = np.array([np.bincount(each, minlength=BINS) for each in bins.reshape(-1, bins.shape[-1]).T])
    return (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)


def action_tokens(vocabulary_size: int) -> np.ndarray:
    """The token of each bin. A byte-pair vocabulary has its rarest last, and bin 0 takes the very last."""
    return vocabulary_size - 1 - np.arange(BINS)
