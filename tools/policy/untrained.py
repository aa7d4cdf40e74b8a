"""A policy's network as it was before training: fresh random weights, and the same normalisation."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import ConfigError, missing_extra
from ...core.files import write_atomically

LEARNED = "net."  # what the names of learned tensors begin with
LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul")


def write_untrained(source: Path, target: Path, seed: int = 0) -> str:
    """Returns what was redrawn, in words. A foreign file does not say what it learned, so its layers tell."""
    try:
        import onnx
        from onnx import numpy_helper
    except ImportError:
        raise missing_extra("an untrained baseline", "train") from None
    model, rng = onnx.load(source, load_external_data=False), np.random.default_rng(seed)
    layers = [node for node in model.graph.node if node.op_type in LAYERS]
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    named = {name for name in tensors if name.startswith(LEARNED)}
    learned = named or {name for node in layers for name in node.input[1:]} & tensors.keys()
    inputs_first = {node.input[1] for node in layers if _has_inputs_first(node)}
    count = 0
    for name in sorted(learned):
        if (old := numpy_helper.to_array(tensors[name])).dtype.kind == "f":
            new = _fresh(name, old.shape, name in inputs_first, rng).astype(old.dtype)
            tensors[name].CopyFrom(numpy_helper.from_array(new, name))
            count += old.size
    if not count:
        raise ConfigError(f"{source} has no floating-point weights to redraw")
    write_atomically(target, model.SerializeToString(), durable=False)
    return f"the same network with {count:,} {'learned values' if named else 'weights of its layers'} redrawn"


def _has_inputs_first(node: Any) -> bool:
    transposed = any(attribute.name == "transB" and attribute.i for attribute in node.attribute)
    return node.op_type == "MatMul" or (node.op_type == "Gemm" and not transposed)


def _fresh(name: str, shape: tuple[int, ...], inputs_first: bool, rng: np.random.Generator) -> np.ndarray:
    """Weights as PyTorch draws them. A normalising layer's scale and variance are 1, and the rest is 0."""
    if len(shape) < 2:
        return np.full(shape, float(name.endswith(("weight", "running_var"))))
    inputs = shape[-2] if inputs_first else math.prod(shape[1:])
    return rng.uniform(-1, 1, shape) / math.sqrt(inputs)
