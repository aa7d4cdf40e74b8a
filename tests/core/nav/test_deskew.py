import numpy as np
import pytest
from drives import hall
from mapping_trials import swept_errors_m
from zenrig.core.nav.localizer import Localizer
from zenrig.core.slam.slam import Slam

START = hall().scene.start


@pytest.mark.parametrize(
    "make", [lambda: Slam(START), lambda: Localizer(hall().site, np.random.default_rng(0), START)]
)
def test_deskewing_halves_the_error_even_if_the_driver_states_the_wrong_order(make):
    stated, hidden, wrong = (swept_errors_m(make(), sign).mean() for sign in (1, 0, -1))
    assert max(stated, wrong) < min(hidden / 2, 0.03)
