"""Fitting a model to labelled photos, with a threshold from groups of photos left out."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ConfigError
from ..kernels.patches import U, V
from .examples import Examples, examples_of
from .features import describe
from .finder import find_clusters
from .model import Network, WeedModel, chance
from .photos import Photo
from .scoring import ON_CROP, Score, score_strikes, strike_targets
from .settings import FinderSettings
from .splitting import split


@dataclass(frozen=True)
class Report:
    """What cross-validation found, at the model's threshold."""

    photos: int
    groups: int
    weeds: int
    struck: int
    strikes: int  # on a weed for the first time, or on crop
    on_crop: int
    threshold: float
    shortfalls: tuple[str, ...]  # why the data cannot support the 1%, and what is needed


def train(
    photos: Sequence[Photo], settings: FinderSettings, *, simulated: bool = False, seed: int = 0
) -> tuple[WeedModel, Report]:
    rng = np.random.default_rng(seed)
    lessons = [
        (p.group, p.labels.shape[::-1], examples_of(p, settings, rng).drawn(4000, rng)) for p in photos
    ]
    if not lessons or len(set(Examples.joined([e for *_, e in lessons]).is_weed)) < 2:
        raise ConfigError("training needs both weeds and crop labelled on the vegetation")
    groups = sorted({group for group, *_ in lessons})
    trials = []
    for fold in range(min(5, len(groups)) if len(groups) > 1 else 0):
        out = groups[fold::5]
        network = _fit(Examples.joined([e for g, _, e in lessons if g not in out]), rng)
        for index in (i for i, (g, *_) in enumerate(lessons) if g in out and network):
            photo = photos[index]
            patches = describe(photo.rgb, find_clusters(photo.rgb, settings))
            found = split(patches, network.scores(patches.features))
            targets, weeds = strike_targets(photo.labels)
            points = patches.table[found.targets]
            trials.append((chance(found.scores), targets[points[:, V], points[:, U]], weeds))
    threshold = (
        max([0.8, *(float(c[met == ON_CROP].max(initial=0)) for c, met, _ in trials)]) if trials else 1
    )
    score = sum((score_strikes(met[c > threshold], weeds) for c, met, weeds in trials), Score())
    sizes = sorted((size for _, size, _ in lessons), key=lambda size: np.hypot(*size))
    network = _fit(Examples.joined([e for *_, e in lessons]), rng)
    assert network
    model = WeedModel(network, threshold, settings, sizes[0], sizes[-1], simulated)
    strikes = score.weeds_struck + score.on_crop
    return model, Report(
        len(lessons), len(groups), score.weeds, score.weeds_struck, strikes, score.on_crop, threshold, ()
    )


def _fit(examples: Examples, rng: np.random.Generator) -> Network | None:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neural_network import MLPClassifier

    kinds = [np.flatnonzero(examples.is_weed == kind) for kind in (False, True)]
    if not all(map(len, kinds)):
        return None
    rows = np.concatenate(
        [rng.choice(k, 8000, p=examples.weights[k] / examples.weights[k].sum()) for k in kinds]
    )
    features = examples.features[rows]
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-2
    net = MLPClassifier((31,), alpha=0.1, max_iter=8, batch_size=256, learning_rate_init=3e-3, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        net.fit((features - mean) / spread, examples.is_weed[rows])
    weights = net.coefs_[0] / spread[:, None]
    return Network(
        np.pad(weights, ((0, 0), (0, 1))).astype(np.float32),
        np.append(net.intercepts_[0] - mean @ weights, 1).astype(np.float32),
        np.append(net.coefs_[1], net.intercepts_[1]).astype(np.float32),
    )
