"""Fitting the network with scikit-learn, which nothing but training imports."""

import warnings

import numpy as np

from .examples import Examples
from .model import Network

_MEMBERS = 3  # small networks whose scores are averaged: they err in different places
_UNITS = 21  # in each; with the constant unit they make 64, which suits vector registers
_DRAWS = 8000  # of each kind, for each member
_EPOCHS = 8


def fit(examples: Examples, rng: np.random.Generator) -> Network | None:
    """None when there are no weeds or no crop to learn from."""
    if len(np.unique(examples.is_weed)) < 2:
        return None
    weights, biases, outputs, offsets = zip(*(_member(examples, rng) for _ in range(_MEMBERS)), strict=True)
    return Network(
        np.pad(np.hstack(weights), ((0, 0), (0, 1))).astype(np.float32),
        np.append(biases, 1).astype(np.float32),
        (np.append(outputs, np.sum(offsets)) / _MEMBERS).astype(np.float32),
    )


def _member(examples: Examples, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    shares = [examples.weights * (examples.is_weed == kind) for kind in (False, True)]
    rows = np.concatenate([rng.choice(len(share), _DRAWS, p=share / share.sum()) for share in shares])
    features = examples.features[rows]
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.005
    seed = int(rng.integers(2**31))
    net = MLPClassifier(
        (_UNITS,), alpha=0.1, batch_size=256, learning_rate_init=3e-3, max_iter=_EPOCHS, random_state=seed
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # stopping early is what keeps it general
        warnings.filterwarnings("error", "Training interrupted")  # or scikit-learn would swallow Ctrl-C
        try:
            net.fit((features - mean) / spread, examples.is_weed[rows])
        except UserWarning:
            raise KeyboardInterrupt from None
    weights = net.coefs_[0] / spread[:, None]
    return weights, net.intercepts_[0] - mean @ weights, net.coefs_[1], net.intercepts_[1]
