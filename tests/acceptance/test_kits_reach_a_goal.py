import pytest
from live_stack import zenrig


@pytest.mark.parametrize("kit", ["ugv", "diffbot"])
def test_the_unchanged_brains_reach_the_kitchen_through_a_kits_drivers(kit):
    result = zenrig("run", "kitchen", "--robot", kit)
    assert result.returncode == 0 and "with 0 contacts" in result.stdout, result.stdout + result.stderr
