"""The threshold for a strike, from what strikes met in photos that their network had not seen."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaincinv

from .scoring import ON_CROP, Score, score_strikes
from .splitting import chance_of, score_of

CROP_SHARE = 0.01
RISK = 0.1  # that as many new photos as were labelled would break it
NEVER = 1.0

_TAIL = 12  # the crop's highest scores that its tail is fitted to
_USUAL_SPREAD = 1.0  # of that tail; it stands in where hardly any crop passed for a weed
_CANDIDATES = np.arange(1, 14, 0.05)


@dataclass(frozen=True, eq=False)
class Trial:
    """One photo left out."""

    chances: np.ndarray  # of its parts
    met: np.ndarray  # what a strike on each would meet, as in `strike_targets`
    weeds: int


def score_at(trials: Sequence[Trial], threshold: float) -> Score:
    return sum((score_strikes(t.met[t.chances > threshold], t.weeds) for t in trials), Score())


def choose_threshold(trials: Sequence[Trial]) -> float:
    """The lowest at which both the strikes seen on crop and those expected stay within the share.

    A threshold just above the worst crop seen is passed by about one crop in as many new photos, which is
    far too many when there are few weeds. So an exponential tail is fitted to the crop's highest scores,
    and its strikes on new photos are taken as a Poisson count.
    """
    crop = np.sort(score_of(np.concatenate([t.chances[t.met == ON_CROP] for t in trials])))
    weeds = np.sort(score_of(np.concatenate([_best_of_each_weed(t) for t in trials])))
    struck, seen = (len(s) - np.searchsorted(s, _CANDIDATES, side="right") for s in (weeds, crop))
    base = max(crop[-_TAIL - 1], 0) if len(crop) > _TAIL else 0
    excess = crop[crop > base] - base
    spread = (excess.sum() + _USUAL_SPREAD) / (len(excess) + 1)
    expected = (len(excess) + 1) * np.exp((base - _CANDIDATES).clip(max=0) / spread)
    allowed = CROP_SHARE * struck
    tolerated = np.maximum(np.floor(allowed) - 1, 0)  # one is held back, since the tail is only an estimate
    safe = (seen <= allowed) & (expected <= gammaincinv(tolerated + 1, RISK)) & (struck > 0)
    return float(chance_of(_CANDIDATES[safe][0])) if safe.any() else NEVER


def _best_of_each_weed(trial: Trial) -> np.ndarray:
    best = np.zeros(trial.weeds)
    np.maximum.at(best, trial.met[trial.met >= 0], trial.chances[trial.met >= 0])
    return best[best > 0]
