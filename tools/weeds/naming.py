"""What a dataset's names tell: which categories are crop, and which photos belong together."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path, PurePosixPath

from ...core.errors import ConfigError
from ...core.weeds.photos import CROP, SOIL, WEED

NO_CROP = "none"

_WEED = {"weed", "weeds"}
_CROP = {"crop", "crops"}
_SOIL = {"soil", "background", "ground"}
# "non-weed" and "soy and weeds" hold the word, yet are no weed.
_DOUBT = {"no", "non", "not", "free", "without", "and", "or", "with", "mixed", ",", "&", "+", "/", *_CROP}

_LAYOUT = re.compile(r"(obj_)?(images|train(ing)?|val(id(ation)?)?|test)(\d{4}|_data)?", re.IGNORECASE)
_COPY = re.compile(r"(_(jpe?g|png|bmp|tiff?|webp))*\.rf\.\w+", re.IGNORECASE)
_FRAME = re.compile(
    r"(.*?)(?:[-_. ]*frame[-_. ]*|[_.](?:mp4|mov|avi|mkv|m4v|webm)[-_. #t=]+)\d+", re.IGNORECASE
)


def sort_categories(
    source: Path, declared: Collection[str], used: Collection[str], crop: Sequence[str]
) -> dict[str, int]:
    """The label of each category in use. Without `crop`, only a name that says so makes a weed."""
    listing = ", ".join(map(repr, sorted(used)))
    plants = [name for name in sorted(used) if not _words(name) or not _words(name) <= _SOIL]
    if crop:
        wanted = {name.casefold() for name in crop}
        if unknown := sorted(wanted - {name.casefold() for name in (*declared, NO_CROP)}):
            raise ConfigError(f"{source}: has no category {unknown[0]!r}; it has {listing}")
        crops = [name for name in used if name.casefold() in wanted]
        if not crops and wanted != {NO_CROP}:
            raise ConfigError(f"{source}: no plant is labelled as {crop[0]!r}; those in use are {listing}")
    else:
        crops = [name for name in plants if not (_words(name) & _WEED and not _words(name) & _DOUBT)]
        named = all(_words(name) & _CROP and not _words(name) & _WEED for name in crops)
        only_other = len(crops) == 1 < len(plants)
        if not (only_other or (named if crops else all(_words(name) <= _WEED for name in plants))):
            raise ConfigError(
                f"{source}: which of {listing} is the crop? Give --crop NAME for each, or --crop {NO_CROP}"
            )
    return {name: CROP if name in crops else WEED if name in plants else SOIL for name in sorted(used)}


def group_names(names: Sequence[str]) -> list[str]:
    """One group for the frames of a video, the copies of a photo, or the photos of a subfolder."""
    paths = [PurePosixPath(name) for name in names]
    folders = ["/".join(p for p in path.parent.parts if not _LAYOUT.fullmatch(p)) for path in paths]
    by_folder = len(set(folders)) > 1
    groups = []
    for path, folder in zip(paths, folders, strict=True):
        stem = _COPY.sub("", path.stem)
        frame = _FRAME.match(stem)
        if frame and frame[1]:
            groups.append(frame[1])
        else:
            groups.append(folder if by_folder and folder else "frames" if frame else stem)
    return groups


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+|[,&+/]", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))
