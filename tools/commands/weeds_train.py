"""`zenrig weeds train`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...core.errors import ConfigError
from ...core.files import check_writable
from ..terminal import Json, report
from ..weeds.options import DEFAULT_FINDING, Finding, Names, check_apart, is_simulated, open_dataset, percent


def train(
    dataset: Path,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    crop: Names = None,
    seed: int = 0,
    finding: Finding = DEFAULT_FINDING,
    json: Json = False,
) -> None:
    """Fit a crop-or-weed model to labelled photos.

    Args:
        dataset: COCO, YOLO, or a folder of images/ and labels/ (0 soil, 1 weed, 2 crop).
        output: The model file to write, such as beet.json.
        crop: A category that is crop, where the names don't tell. Repeat it for several.
        seed: Of the training's random choices.
    """
    check_writable(output)
    if output.suffix.lower() == ".onnx":
        raise ConfigError(f"{output}: a trained model is no ONNX file; name it {output.stem}.json")
    if seed < 0:
        raise ConfigError(f"--seed must be 0 or more, not {seed}")
    settings, photos = finding.settings(), open_dataset(dataset, crop)
    check_apart([output], photos.files)

    from ...core.weeds import training
    from ...core.weeds.model_file import save_model

    simulated = any(is_simulated(entry.path) for entry in photos.entries)
    model, found = training.train(photos, settings, simulated=simulated, seed=seed)
    save_model(model, output)
    lines = [f"Wrote {output}, with a threshold of {found.threshold:.3f}."]
    if found.strikes:
        lines.append(
            f"On groups left out, which also chose that threshold, it struck {found.struck} of {found.weeds} "
            f"weeds ({percent(found.struck / max(found.weeds, 1))}), and {found.on_crop} of its "
            f"{found.strikes} strikes ({percent(found.on_crop / found.strikes)}) were on crop."
        )
    lines += [f"Warning: {text}" for text in found.shortfalls]
    report(json, {"model": str(output), "simulated": simulated, **asdict(found)}, "\n".join(lines))
