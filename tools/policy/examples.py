"""The demonstrations that a policy is trained on, and the card that describes them. Both recipes use it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.demos.episode import Episode, Facts
from ...core.demos.folder import Demos
from ...core.errors import ConfigError, unknown_name
from ...core.policy.card import Card


@dataclass(frozen=True)
class Examples:
    demos: Demos
    train: tuple[str, ...]  # episodes, by name
    test: tuple[str, ...]
    cameras: tuple[str, ...]
    facts: Facts  # of the first, with which the others agree

    @classmethod
    def choose(
        cls, demos: Demos, count: int | None = None, cameras: Sequence[str] | None = None
    ) -> "Examples":
        """The first `count` successful episodes of the train split, and all those of the test split."""
        facts, split_of = {name: demos.facts(name) for name in demos.names()}, demos.settings().split_of
        good = [name for name in facts if facts[name].success]
        train, test = (
            [name for name in good if split_of(facts[name]) == split] for split in ("train", "test")
        )
        if len(train) < (count or 1):
            raise ConfigError(
                f"{demos.path} has {len(train)} successful episodes to train on, of {len(facts)} in all"
                + (f", and {count} were asked for" if count else "; see `zenrig demos list`")
            )
        train, first = train[:count], facts[train[0]]
        for name in (*train, *test):
            for key in ("joints", "rate_hz"):
                if (own := getattr(facts[name], key)) != getattr(first, key):
                    raise ConfigError(
                        f"{demos.path}: episode {name} has {key} {own}, and {train[0]} has "
                        f"{getattr(first, key)}; keep them in different folders"
                    )
        recorded = demos.load(train[0]).cameras
        for camera in cameras or ():
            if camera not in recorded:
                raise ConfigError(unknown_name("camera", camera, recorded))
        return cls(demos, tuple(train), tuple(test), tuple(dict.fromkeys(cameras or recorded)), first)

    def episodes(self, names: Sequence[str]) -> Iterator[Episode]:
        for name in names:
            episode = self.demos.load(name)
            if missing := [camera for camera in self.cameras if camera not in episode.cameras]:
                raise ConfigError(
                    f"{self.demos.path}: episode {name} lacks the camera {missing[0]!r}; choose with --camera"
                )
            yield episode

    def card(self, image_px: tuple[int, int]) -> Card:
        seen = [
            (episode.facts, episode.states.postures[0], np.ptp(episode.states.stamps_s))
            for episode in self.episodes(self.train)
        ]
        facts, starts, lengths_s = zip(*seen, strict=True)
        return Card(
            cameras=self.cameras,
            image_px=image_px,
            rate_hz=self.facts.rate_hz,
            joints=self.facts.joints,
            instructions=tuple(dict.fromkeys(each.instruction for each in facts)),
            start=tuple(np.median(starts, axis=0).tolist()),
            duration_s=float(max(lengths_s)),
            demonstrations=len(facts),
            seeds=tuple(sorted({each.seed for each in facts if each.seed is not None})),
        )
