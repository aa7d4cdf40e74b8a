"""Which demonstrators to hold out. A test on people that training never saw shows what carries over."""

from collections import Counter

from ..errors import ConfigError, unknown_name


def held_out(episodes: Counter[str], named: list[str] | None, share: float) -> tuple[str, ...]:
    """The `named`, or else those whose episodes come nearest to `share` of all."""
    if len(episodes) < 2:
        whose = f"all the episodes are {next(iter(episodes))}'s" if episodes else "there are no episodes"
        raise ConfigError(
            f"a split goes by demonstrator, and {whose}; record some with another --demonstrator, "
            "or measure the policy on new layouts with `zenrig policy eval`"
        )
    if named:
        for name in named:
            if name not in episodes:
                raise ConfigError(unknown_name("demonstrator", name, episodes))
        if set(named) == set(episodes):
            raise ConfigError("that would leave nobody to train on")
        return tuple(sorted(set(named)))
    if not 0 < share < 1:
        raise ConfigError(f"--share must be between 0 and 1, not {share}")
    groups: dict[int, tuple[str, ...]] = {0: ()}  # one for each number of episodes that a group can have
    for name, count in sorted(episodes.items()):
        groups = {size + count: (*group, name) for size, group in groups.items()} | groups
    total = episodes.total()
    return groups[min(groups.keys() - {0, total}, key=lambda size: (abs(size - share * total), size))]
