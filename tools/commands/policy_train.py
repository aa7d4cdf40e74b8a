"""`zenrig policy train`."""

import math
import time
from dataclasses import asdict, replace
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ...core.demos.folder import Demos
from ...core.errors import ConfigError
from ...core.files import check_writable
from ..policy.examples import Examples
from ..policy.pytorch import start_torch
from ..policy.vla_folder import MANIFEST, check_output
from ..policy.vla_options import USUAL, Vla
from ..terminal import Json, many, report, require_positive, show_progress

MINUTES = 25.0
ENDINGS = {"steps": "", "minutes": ", when its time was up", "interrupt": ", when it was interrupted"}


def train(
    demos: Path,
    *,
    output: Annotated[Path, Parameter(name=("--output", "-o"))],
    recipe: Literal["small", "lora", "qlora"] = "small",
    episodes: int | None = None,
    camera: list[str] | None = None,
    steps: int | None = None,
    minutes: float | None = None,
    threads: int | None = None,
    seed: int = 0,
    overwrite: bool = False,
    vla: Vla = USUAL,
    json: Json = False,
) -> None:
    """Train a policy on the successful episodes of the train split.

    Args:
        demos: A folder from `zenrig demos record`.
        output: The model to write, such as lift.onnx. LoRA and QLoRA write a folder.
        recipe: A small network for a CPU, or a vision-language model fine-tuned with LoRA or QLoRA.
        episodes: Use only the first so many.
        camera: A camera that the policy sees. Repeat it for several; by default all, or for LoRA the first.
        steps: Of the optimiser.
        minutes: After these it saves what it has. By default 25, and no limit for LoRA on a GPU.
        threads: By default one for each core, up to 8.
        seed: Of the training's random choices.
        overwrite: Replace an earlier policy of that name.
    """
    began_s = time.monotonic()
    amounts = {"episodes": episodes, "steps": steps, "minutes": minutes, "threads": threads}
    for option, value in amounts.items():
        require_positive(f"--{option}", value)
    if not 0 <= seed < 2**32:
        raise ConfigError(f"--seed must be from 0 to {2**32 - 1}, not {seed}")
    until_s = began_s + 60 * (minutes or MINUTES)
    if recipe == "small":
        if vla != USUAL:
            raise ConfigError("those options need --recipe lora or --recipe qlora")
        check_writable(output)
        if output.suffix.lower() != ".onnx":
            raise ConfigError(f"{output}: the small recipe writes an ONNX file; name it {output.stem}.onnx")
        if output.exists() and not overwrite:
            raise ConfigError(f"{output}: exists; name another file, or add --overwrite")
        examples = Examples.choose(Demos(demos), episodes, camera)
        start_torch("training a policy", threads, "onnx")
        from ..policy.small_training import STEPS, train_small

        trained = train_small(examples, output, steps or STEPS, until_s, seed, show_progress)
        tested = "" if trained.test_error is None else f", and {trained.test_error:.2f} on the test split"
        fit = f"Its error is {trained.error:.2f} on those{tested}, where 1 is no better than a constant."
    else:
        vla.check()
        check_output(output)
        if (output / MANIFEST).exists() and not (overwrite or vla.resume):
            raise ConfigError(f"{output}: holds a policy; go on with --resume, or add --overwrite")
        if len(camera or ()) > 1:
            raise ConfigError(f"--camera: the {recipe} recipe sees through one, as OpenVLA does")
        examples = Examples.choose(Demos(demos), episodes, camera)
        start_torch("fine-tuning a model", threads, "peft", "transformers")
        from torch import cuda

        from ..policy.vla_training import STEPS, train_vla

        if minutes is None and cuda.is_available():  # fetching OpenVLA alone may take the usual time
            until_s = math.inf
        examples = replace(examples, cameras=examples.cameras[:1])
        trained = train_vla(
            examples, output, vla, recipe == "qlora", steps or STEPS, until_s, seed, show_progress
        )
        fit = trained.describe()
    show_progress("")
    took_s = time.monotonic() - began_s
    text = (
        f"Wrote {output} from {many(trained.demonstrations, 'demonstration')}, after "
        f"{many(trained.steps, 'step')} and {took_s / 60:.1f} minutes{ENDINGS[trained.ended_by]}.\n"
        f"{fit} Only `zenrig policy eval` or a trial tells how well it works."
    )
    report(json, {"model": str(output), **asdict(trained), "time_s": took_s}, text)
