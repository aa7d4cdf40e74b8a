"""A model from labelled photos, with its threshold from groups of photos left out."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..errors import ConfigError
from .detector import aimed_at_stems
from .examples import Examples, examples_of
from .finder import find_clusters
from .fitting import fit
from .model import Network, WeedModel
from .photos import WEED, Photo
from .scoring import ON_CROP, strike_targets
from .settings import FinderSettings
from .threshold import CROP_SHARE, NEVER, RISK, Trial, choose_threshold, score_at

MAX_PHOTOS = 10_000
MIN_GROUPS, MIN_CROPS = 3, 10  # with fewer, the model strikes nothing
AMPLE_GROUPS = 5
AMPLE_STRIKES = math.ceil(math.log(RISK) / math.log(1 - CROP_SHARE))  # fewer prove nothing, even if all hit

_FOLDS, _MANY_PHOTOS = 8, 200  # half the folds do for more photos than that
_COPIES, _MAX_COPIES = 800, 12  # varied copies: of all photos together, and of one
_EXAMPLES, _MAX_EXAMPLES = 600_000, 12_000  # kept likewise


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


@dataclass(frozen=True, eq=False)
class _Lesson:
    """What is kept of a photo, so that they need not all be in memory."""

    index: int
    group: str
    size_px: tuple[int, int]
    digest: str
    weeds: int
    examples: Examples


def train(
    photos: Sequence[Photo], settings: FinderSettings, *, simulated: bool = False, seed: int = 0
) -> tuple[WeedModel, Report]:
    """The same photos and seed give the same model. Each photo is read twice."""
    rng = np.random.default_rng(seed)
    lessons = _lessons(photos, settings, rng)
    network = _fit(lessons, rng)
    if network is None:
        missing = "crop" if any(WEED in lesson.examples.kinds for lesson in lessons) else "weed"
        raise ConfigError(
            f"no {missing} is labelled on the vegetation that the mask finds; training needs both"
        )
    trials, stem_trials = _trials(photos, lessons, settings, rng)
    groups = len(set(_groups(lessons).values()))
    crops = sum(np.count_nonzero(trial.met == ON_CROP) for trial in trials)
    enough = groups >= MIN_GROUPS and crops >= MIN_CROPS
    threshold, stem_threshold = map(choose_threshold, (trials, stem_trials)) if enough else (NEVER, NEVER)
    score = score_at(trials, threshold)
    strikes = score.weeds_struck + score.on_crop
    sizes = sorted((lesson.size_px for lesson in lessons), key=max)
    digests = tuple(sorted({lesson.digest for lesson in lessons}))
    shortfalls = tuple(_shortfalls(groups, int(crops), strikes, threshold))
    model = WeedModel(network, threshold, stem_threshold, settings, sizes[0], sizes[-1], simulated, digests)
    return model, Report(
        len(lessons), groups, score.weeds, score.weeds_struck, strikes, score.on_crop, threshold, shortfalls
    )


def _lessons(photos: Sequence[Photo], settings: FinderSettings, rng: np.random.Generator) -> list[_Lesson]:
    if not 0 < len(photos) <= MAX_PHOTOS:
        raise ConfigError(f"training takes 1 to {MAX_PHOTOS:,} photos, not {len(photos):,}")
    copies = min(max(_COPIES // len(photos), 1), _MAX_COPIES)
    room = min(_EXAMPLES // len(photos), _MAX_EXAMPLES)
    lessons = []
    for index, photo in enumerate(photos):
        examples = examples_of(photo, settings, copies, rng).drawn(room, rng)
        (height, width), weeds = photo.labels.shape, strike_targets(photo.labels)[1]
        lessons.append(_Lesson(index, photo.group, (width, height), photo.digest, weeds, examples))
    return lessons


def _fit(lessons: list[_Lesson], rng: np.random.Generator) -> Network | None:
    examples = Examples.joined([lesson.examples for lesson in lessons])
    return fit(examples, sum(lesson.weeds for lesson in lessons), rng)


def _trials(
    photos: Sequence[Photo], lessons: list[_Lesson], settings: FinderSettings, rng: np.random.Generator
) -> tuple[list[Trial], list[Trial]]:
    """With strikes aimed at leaves, and at stems."""
    on_leaves, on_stems = [], []
    for kept, left_out in _folds(lessons):
        if network := _fit(kept, rng):
            for photo in (photos[lesson.index] for lesson in left_out):
                clusters, (targets, weeds) = find_clusters(photo.rgb, settings), strike_targets(photo.labels)
                parts = network.parts(photo.rgb, clusters)
                for trials, aimed in ((on_leaves, parts), (on_stems, aimed_at_stems(parts, clusters))):
                    trials.append(
                        Trial(aimed.weed_chances, targets[aimed.points[:, 1], aimed.points[:, 0]], weeds)
                    )
    return on_leaves, on_stems


def _groups(lessons: list[_Lesson]) -> dict[int, str]:
    """Each photo's group. A copy under another name joins the first, or it would test its own original."""
    first: dict[str, str] = {}
    return {lesson.index: first.setdefault(lesson.digest, lesson.group) for lesson in lessons}


def _folds(lessons: list[_Lesson]) -> Iterator[tuple[list[_Lesson], list[_Lesson]]]:
    """Those kept and those left out. Neighbouring names go together, as they often show the same plants."""
    groups = _groups(lessons)
    names = sorted(set(groups.values()))
    count = min(len(names), _FOLDS // 2 if len(lessons) > _MANY_PHOTOS else _FOLDS)
    folds = {name: rank * count // len(names) for rank, name in enumerate(names)}
    for fold in range(count if count > 1 else 0):
        yield (
            [lesson for lesson in lessons if folds[groups[lesson.index]] != fold],
            [lesson for lesson in lessons if folds[groups[lesson.index]] == fold],
        )


def _shortfalls(groups: int, crops: int, strikes: int, threshold: float) -> Iterator[str]:
    thin = f"The data is too thin to show that at most {CROP_SHARE:.0%} of strikes land on crop"
    if groups < AMPLE_GROUPS:
        yield f"{thin}: separate photos or videos number {groups}. Label at least {AMPLE_GROUPS}."
    if crops < MIN_CROPS:
        yield (
            f"{thin}: {crops} crop plants could be tested. "
            f"Label at least {MIN_CROPS}, with crop and weeds in several photos or videos."
        )
    if threshold == NEVER:
        yield "No threshold was found to be safe, so this model strikes nothing. Label more crop and weeds."
    elif strikes < AMPLE_STRIKES:
        yield (
            f"{thin}: that takes {AMPLE_STRIKES} strikes on photos left out, and there were {strikes}. "
            "The threshold is set high to make up for it, so weeds are missed. Label more weeds."
        )
