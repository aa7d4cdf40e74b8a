"""Fitting the network with scikit-learn, which nothing but training imports."""

import warnings

import numpy as np

from .examples import Examples
from .model import Network

_UNITS = 63  # with the constant unit that carries the offset they make 64, which suits vector registers
_DRAWS = 14_000  # of each kind
_EPOCHS = 8


def fit(examples: Examples, rng: np.random.Generator) -> Network | None:
    """None when there are no weeds or no crop to learn from."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    if len(np.unique(examples.is_weed)) < 2:
        return None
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
    return Network(
        np.pad(weights, ((0, 0), (0, 1))).astype(np.float32),
        np.append(net.intercepts_[0] - mean @ weights, 1).astype(np.float32),
        np.append(net.coefs_[1], net.intercepts_[1]).astype(np.float32),
    )
