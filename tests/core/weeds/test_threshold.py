import numpy as np
import pytest
from zenrig.core.weeds.scoring import ON_CROP, ON_SOIL
from zenrig.core.weeds.splitting import chance_of
from zenrig.core.weeds.threshold import NEVER, Trial, choose_threshold, score_at


def trial(rng, weeds, crops):
    scores = np.append(rng.normal(7, 3, weeds), rng.logistic(-3, 1, crops))
    return Trial(chance_of(scores), np.append(np.arange(weeds), np.full(crops, ON_CROP)), weeds)


@pytest.mark.parametrize(("weeds", "least_share"), [(30, 0.4), (300, 0.7), (3000, 0.9)])
def test_the_share_holds_on_most_new_sets_and_weeds_are_still_struck(weeds, least_share):
    rng = np.random.default_rng(0)
    scores = [
        score_at([trial(rng, weeds, 500)], choose_threshold([trial(rng, weeds, 500)])) for _ in range(300)
    ]
    assert np.mean([(score.crop_share or 0) <= 0.01 for score in scores]) > 0.78
    assert np.mean([score.weed_share for score in scores]) > least_share


def test_repeats_and_strikes_on_soil_do_not_lower_the_threshold():
    plain = trial(np.random.default_rng(0), 50, 500)
    met = np.concatenate([plain.met, np.tile(plain.met[:50], 20), np.full(1000, ON_SOIL)])
    chances = np.concatenate([plain.chances, np.tile(plain.chances[:50], 20), np.full(1000, 0.9999)])
    assert choose_threshold([Trial(chances, met, 50)]) == choose_threshold([plain]) < NEVER


def test_when_crop_scores_as_weeds_do_nothing_is_struck():
    chances = chance_of(np.random.default_rng(0).normal(5, 2, 400))
    assert choose_threshold([Trial(chances, np.append(np.arange(200), np.full(200, ON_CROP)), 200)]) == NEVER
