"""`zenrig weeds eval`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import ConfigError
from ...core.weeds.scoring import Score, score_photo
from ...core.weeds.settings import WeedingSpec
from ...core.weeds.threshold import CROP_SHARE
from ..terminal import Json, columns, note, report
from ..weeds.datasets import Dataset
from ..weeds.options import DEFAULT_FINDING, Finding, Names, counted, open_dataset, percent

if TYPE_CHECKING:
    from ...core.weeds.detector import WeedDetector


def evaluate(
    dataset: Path,
    *,
    model: Path | None = None,
    cross_validate: bool = False,
    folds: int = 5,
    crop: Names = None,
    crop_species: Names = None,
    finding: Finding = DEFAULT_FINDING,
    json: Json = False,
) -> None:
    """Score the mask, the boxes and the strikes on labelled photos.

    Args:
        dataset: COCO, YOLO, or a folder of images/ and labels/ (0 soil, 1 weed, 2 crop).
        model: A file from `zenrig weeds train`, or an ONNX classifier. With none, nothing is struck.
        cross_validate: Score each photo with a model and a threshold made without its group.
        folds: How many models --cross-validate trains.
        crop: A category that is crop, where the names don't tell. Repeat it for several.
        crop_species: A species of the ONNX classifier that is crop. By default those of --crop.
    """
    if cross_validate and model:
        raise ConfigError("--cross-validate trains its own models; leave out --model")
    if folds < 2:
        raise ConfigError(f"--folds must be 2 or more, not {folds}")
    if cross_validate:
        trials = _left_out(dataset, open_dataset(dataset, crop), finding, folds)
    else:
        photos = open_dataset(dataset, crop)
        weeding = finding.weeding()
        species = crop_species or (weeding.crop_names if weeding else ()) or crop
        trials = [(finding.detector(model, species, [entry.path for entry in photos.entries]), photos)]
    score, learned, warnings = Score(), 0, []
    for detector, photos in trials:
        known = set(getattr(detector.classifier, "trained_on", ()))
        for photo in counted(photos, "Scoring"):
            found = detector.detect(photo.rgb)
            score += score_photo(photo, found.plants, found.mask)
            learned += bool(known) and photo.digest in known
            if found.withheld and found.withheld not in warnings:
                warnings.append(found.withheld)
    if learned:
        warnings.append(
            f"the model was trained on {learned} of these {score.photos} photos, so the strikes flatter it; "
            "score other photos, or use --cross-validate"
        )
    if (score.crop_share or 0) > CROP_SHARE:
        warnings.append(
            f"{percent(score.crop_share)} of the strikes were on crop, more than {CROP_SHARE:.0%}; "
            "don't weed these plants with this model, and train on more photos like them"
        )
    document = score.figures() | {
        "cross_validated": cross_validate,
        "trained_on": learned,
        "warnings": warnings,
    }
    report(json, document, "\n".join([_table(score), *(f"Warning: {text}" for text in warnings)]))


def _left_out(
    path: Path, photos: Dataset, finding: Finding, folds: int
) -> Iterator[tuple["WeedDetector", Dataset]]:
    from ...core.weeds.detector import WeedDetector
    from ...core.weeds.training import train

    settings, aim = finding.settings(), (finding.weeding() or WeedingSpec()).aim
    groups = sorted({entry.group for entry in photos.entries})
    if len(groups) < 3:
        raise ConfigError(f"{path}: cross-validation needs 3 groups, such as videos, not {len(groups)}")
    for fold in range(count := min(folds, len(groups))):
        out = set(groups[fold::count])
        kept, left = (
            replace(photos, entries=tuple(entry for entry in photos.entries if (entry.group in out) == side))
            for side in (False, True)
        )
        note(f"Fold {fold + 1} of {count}: training on {len(kept)} photos, scoring {len(left)}.")
        yield WeedDetector(settings, train(kept, settings)[0], aim), left


def _table(score: Score) -> str:
    figures = score.figures()
    mask, boxes = figures["mask"], figures["boxes"]
    iou = ["-", "needs labels that outline the plants"]
    if mask["iou"] is not None:
        iou = [f"{mask['iou']:.3f}", f"pooled; {mask['mean_iou']:.3f} as the mean over photos"]
    others = f"{score.on_soil} on soil, {score.on_specks} on tiny weeds, {score.on_unlabelled} on no label"
    return columns(
        [
            ["Mask IoU", *iou],
            [
                "Box precision",
                percent(boxes["precision"]),
                f"{score.boxes_matched} of {score.boxes_found} found",
            ],
            [
                "Box recall",
                percent(boxes["recall"]),
                f"{score.boxes_matched} of {score.boxes_labelled} labelled",
            ],
            ["Weeds struck", percent(score.weed_share), f"{score.weeds_struck} of {score.weeds}"],
            [
                "Strikes on crop",
                percent(score.crop_share),
                f"{score.on_crop} of {score.on_crop + score.weeds_struck}",
            ],
            ["Not counted", "", f"{score.repeats} repeats, {others}"],
        ]
    )
