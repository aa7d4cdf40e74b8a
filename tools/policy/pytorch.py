"""Loading PyTorch, which is an extra."""

import os
from importlib.util import find_spec

from ...core.errors import missing_extra


def start_torch(what: str, threads: int | None, *also: str) -> None:
    """`also` names the other packages of the extra that `what` needs."""
    if not all(map(find_spec, ("torch", *also))):
        raise missing_extra(what, "train")
    import torch

    torch.set_num_threads(threads or min(os.cpu_count() or 1, 8))


def cpu_has_bfloat16() -> bool:
    """It halves the time of a step where the CPU has instructions for it, and is far slower elsewhere."""
    import torch

    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
