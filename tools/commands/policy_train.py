"""`zenrig policy train`."""

import os
import time
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ...core.demos.folder import Demos
from ...core.errors import ConfigError, missing_extra
from ...core.files import check_writable
from ..policy.examples import Examples
from ..terminal import Json, report, require_positive, show_progress

ENDINGS = {"steps": "", "minutes": ", when its time was up", "interrupt": ", when it was interrupted"}


def train(
    demos: Path,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    episodes: int | None = None,
    camera: list[str] | None = None,
    steps: int | None = None,
    minutes: float = 25.0,
    threads: int | None = None,
    seed: int = 0,
    json: Json = False,
) -> None:
    """Train a policy on the successful episodes of the train split.

    Args:
        demos: A folder from `zenrig demos record`.
        output: The model to write, such as lift.onnx.
        episodes: Use only the first so many.
        camera: A camera that the policy sees. Repeat it for several; by default all.
        steps: Of the optimiser.
        minutes: The most that it may take.
        threads: By default one for each core, up to 8.
        seed: Of the training's random choices.
    """
    began_s = time.monotonic()
    amounts = {"episodes": episodes, "steps": steps, "minutes": minutes, "threads": threads}
    for option, value in amounts.items():
        require_positive(f"--{option}", value)
    if not 0 <= seed < 2**32:
        raise ConfigError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    check_writable(output)
    if output.suffix.lower() != ".onnx":
        raise ConfigError(f"{output}: the small recipe writes an ONNX file; name it {output.stem}.onnx")
    examples = Examples.choose(Demos(demos), episodes, camera)
    try:
        import torch

        from ..policy.small_training import STEPS, train_small
    except ImportError:
        raise missing_extra("training a policy", "train") from None
    torch.set_num_threads(threads or min(os.cpu_count() or 1, 8))
    trained = train_small(examples, output, steps or STEPS, began_s + 60 * minutes, seed, show_progress)
    show_progress("")
    took_s = time.monotonic() - began_s
    tested = "" if trained.test_error is None else f", and {trained.test_error:.2f} on the test split"
    text = (
        f"Wrote {output} from {trained.demonstrations} demonstrations, after {trained.steps} steps and "
        f"{took_s / 60:.1f} minutes{ENDINGS[trained.ended_by]}.\n"
        f"Its error is {trained.error:.2f} on those{tested}, where 1 is no better than a constant. "
        "Only `zenrig policy eval` or a trial tells how well it works."
    )
    report(json, {"model": str(output), **asdict(trained), "time_s": took_s}, text)
