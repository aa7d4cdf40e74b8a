import pytest
from made_demos import made_demos, made_episode
from zenrig.core.errors import ConfigError
from zenrig.tools.policy.examples import Examples


@pytest.fixture
def demos(tmp_path):
    return made_demos(tmp_path, 2, duration_s=0.5)


def test_failures_and_the_test_split_are_never_trained_on(demos):
    demos.add(made_episode(2, duration_s=0.5, success=False))
    tested = demos.add(made_episode(3, duration_s=0.5, demonstrator="bo"))
    demos.set(test_demonstrators=("bo",))
    examples = Examples.choose(demos)
    assert (examples.train, examples.test) == (tuple(demos.names()[:2]), (tested,))
    with pytest.raises(ConfigError, match="has 2 successful episodes to train on, of 4 in all"):
        Examples.choose(demos, 3)


def test_the_card_describes_only_what_was_trained_on(demos):
    demos.add(made_episode(2, duration_s=0.8, instruction="push it"))
    assert Examples.choose(demos, 2).card((32, 24)).instructions == ("lift the cube",)
    card = Examples.choose(demos).card((32, 24))
    assert (card.instructions, card.demonstrations) == (("lift the cube", "push it"), 3)
    assert card.duration_s == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("odd", "cause"), [({"rate_hz": 20}, "has rate_hz 20"), ({"cameras": ("side",)}, "lacks the camera")]
)
def test_an_episode_that_does_not_fit_is_named(demos, odd, cause):
    name = demos.add(made_episode(2, duration_s=0.5, **odd))
    with pytest.raises(ConfigError, match=f"episode {name} {cause}"):
        Examples.choose(demos).card((32, 24))
