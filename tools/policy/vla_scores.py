"""How well a model's action tokens match those of demonstrations that it has not seen."""

from dataclasses import dataclass

import numpy as np

from .bins import Bins, chances_of


@dataclass(frozen=True)
class Scores:
    """Each beside that of the best constant answer. L1 is in OpenVLA's units, where the bins span -1 to 1."""

    examples: int
    loss: float  # nats a token, given the right tokens before it
    accuracy: float  # of the tokens as they are decoded, with no such help
    l1: float
    frequency_loss: float  # from how often each dimension took each bin in training
    majority_accuracy: float  # of its commonest bin
    median_l1: float


def scores_of(bins: Bins, loss: float, said: np.ndarray, right: np.ndarray, taught: np.ndarray) -> Scores:
    """The arrays hold bins by example, action and dimension. `taught` has those of the training."""
    chances = chances_of(taught)

    def l1(guesses: np.ndarray) -> float:
        return float(
            np.mean(2 * np.abs(bins.decode(guesses) - bins.decode(right)) / np.subtract(bins.high, bins.low))
        )

    return Scores(
        examples=len(right),
        loss=loss,
        accuracy=float(np.mean(said == right)),
        l1=l1(said),
        frequency_loss=float(-np.log(chances[np.arange(len(chances)), right]).mean()),
        majority_accuracy=float(np.mean(chances.argmax(axis=1) == right)),
        median_l1=l1(np.median(taught, axis=(0, 1))),
    )
