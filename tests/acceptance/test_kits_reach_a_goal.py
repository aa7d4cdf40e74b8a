import pytest
from zenrig import run_scenario


@pytest.mark.parametrize("kit", ["ugv", "diffbot"])
def test_the_unchanged_brains_reach_the_kitchen_through_a_kits_drivers(kit):
    outcome = run_scenario("kitchen", robot=kit, seed=1)
    assert outcome.success and not outcome.contacts, outcome.reason
