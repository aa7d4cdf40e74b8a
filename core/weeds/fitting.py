"""Fitting the network with scikit-learn, which nothing but training imports."""

import warnings

import numpy as np

from .examples import Examples
from .model import Network
from .photos import CROP, SOIL, WEED

_WEED_UNITS, _LITTER_UNITS = 56, 8
# Stopping early is what keeps it general: a few weeds are soon learned by heart.
_EPOCHS, _DRAWS_PER_WEED, _MIN_DRAWS, _MAX_DRAWS = 8, 90, 14_000, 400_000


def fit(examples: Examples, weeds: int, rng: np.random.Generator) -> Network | None:
    """From the examples of so many labelled `weeds`. None when there is no weed or no crop among them.

    The two outputs are fitted apart and share no units: litter would blur what tells a seedling from a weed.
    """
    from scipy.linalg import block_diag

    if WEED not in examples.kinds or CROP not in examples.kinds:
        return None
    draws = min(max(_DRAWS_PER_WEED * weeds, _MIN_DRAWS), _MAX_DRAWS)
    weed, weed_outputs = _contrast(examples, WEED, CROP, _WEED_UNITS - 1, draws, rng)
    if SOIL in examples.kinds:
        litter, litter_outputs = _contrast(examples, SOIL, WEED, _LITTER_UNITS - 1, draws // 4, rng)
    else:
        litter, litter_outputs = np.zeros((len(weed), _LITTER_UNITS)), np.zeros(_LITTER_UNITS)
    hidden = np.hstack([weed, litter]).astype(np.float32, order="C")
    outputs = np.ascontiguousarray(block_diag(weed_outputs, litter_outputs), np.float32)
    return Network(hidden[:-1], hidden[-1], outputs)


def _contrast(
    examples: Examples, kind: int, other: int, units: int, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The log odds of `kind` against `other`, from equally many draws of each.

    Gives the hidden weights above their biases, and the output's weights.
    One more unit, always 1, carries the offset.
    """
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier
    from threadpoolctl import threadpool_limits

    shares = [examples.weights * (examples.kinds == each) for each in (other, kind)]
    rows = np.concatenate([rng.choice(len(share), draws, p=share / share.sum()) for share in shares])
    features = examples.features[rows]
    mean, spread = features.mean(axis=0), features.std(axis=0) + 0.005
    seed = int(rng.integers(2**31))
    net = MLPClassifier((units,), alpha=0.1, learning_rate_init=3e-3, max_iter=_EPOCHS, random_state=seed)
    net.set_params(batch_size=256)
    # More threads are slower on matrices this small, and would make the result depend on the machine.
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("error", "Training interrupted")  # or scikit-learn would swallow Ctrl-C
        try:
            net.fit((features - mean) / spread, examples.kinds[rows] == kind)
        except UserWarning:
            raise KeyboardInterrupt from None
    weights = net.coefs_[0] / spread[:, None]
    biases = net.intercepts_[0] - (mean[:, None] * weights).sum(axis=0)
    hidden = np.vstack([np.pad(weights, ((0, 0), (0, 1))), np.append(biases, 1)])
    return hidden, np.append(net.coefs_[1], net.intercepts_[1])
