"""The options of the LoRA and QLoRA recipes. They are checked before PyTorch is loaded."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Parameter

from ...core.errors import ConfigError
from ..terminal import require_positive
from .vla_folder import MAX_CHUNK, MAX_RANK

LARGE_MODEL, SMALL_MODEL = "openvla/openvla-7b", "HuggingFaceTB/SmolVLM-256M-Instruct"
LEAST_GPU_GB = {"lora": 27, "qlora": 11}  # OpenVLA's authors give the first; the second is an estimate


@dataclass(frozen=True, kw_only=True)
class VlaOptions:
    """
    Args:
        model: A name on the Hugging Face Hub, or a folder. By default OpenVLA 7B on a GPU, else SmolVLM-256M.
        robot: The recorded robot's file, where it is not a built-in one.
        rate: Actions a second.
        chunk: Actions in each answer.
        image_size: The pictures' side in pixels. By default the model's own, and at most 256 on a CPU.
        rank: Of the adapters.
        batch: Examples in each step.
        learning_rate: At its peak.
        tune_vision: Adapt the vision tower too. By default only on a GPU.
        resume: Go on from the policy in the output folder, with the settings that it has.
    """

    model: str | None = None
    robot: str | None = None
    rate: float = 5.0
    chunk: int = 1
    image_size: int | None = None
    rank: int = 32
    batch: int = 8
    learning_rate: float = 5e-4
    tune_vision: Annotated[bool | None, Parameter(negative="--no-tune-vision")] = None
    resume: bool = False

    def check(self) -> None:
        limits = {"rate": 50, "chunk": MAX_CHUNK, "rank": MAX_RANK, "batch": 1024, "learning_rate": 1}
        for name, most in (limits | {"image_size": 2048}).items():
            option, value = f"--{name.replace('_', '-')}", getattr(self, name)
            require_positive(option, value)
            if (value or 0) > most:
                raise ConfigError(f"{option} must be at most {most}, not {value}")


def usual_model(gpu_bytes: int | None, quantised: bool) -> str:
    """A GPU that is too small is told so before 15 GB are fetched."""
    if gpu_bytes is None:
        return SMALL_MODEL
    recipe, gpu_gb = "qlora" if quantised else "lora", gpu_bytes / 1e9
    if gpu_gb < LEAST_GPU_GB[recipe]:
        other = "--recipe qlora or " if gpu_gb >= LEAST_GPU_GB["qlora"] else ""
        raise ConfigError(
            f"{LARGE_MODEL} needs about {LEAST_GPU_GB[recipe]} GB with {recipe}, and this GPU has "
            f"{gpu_gb:.0f}; try {other}--model {SMALL_MODEL}"
        )
    return LARGE_MODEL


USUAL = VlaOptions()
Vla = Annotated[VlaOptions, Parameter(name="*", group="LoRA and QLoRA")]
