"""Frames of flat, round leaves over sloping soil, and a tiny ONNX classifier that tells them by colour."""

import cv2
import numpy as np
from zenrig.core.messages.sensors import Intrinsics

LENS = Intrinsics(fx_px=300, fy_px=280, cx_px=163, cy_px=117, distortion=(0.12, -0.1, 0.002, -0.001, 0))
SOIL, CROP_GREEN, WEED_GREEN = (120, 95, 80), (30, 150, 90), (110, 170, 20)


def leaf_frame(leaves, pose, slope=(0.0, 0.0, 0.0)):
    """Each leaf is (x, y, z, radius, colour). The soil's z is `slope` times (x, y, 1)."""
    pixels = np.stack(np.meshgrid(np.arange(320.0), np.arange(240.0)), axis=-1).reshape(-1, 1, 2)
    rays = cv2.undistortPoints(pixels, LENS.matrix(), np.array(LENS.distortion)).reshape(240, 320, 2)
    ways, eye = np.dstack((rays, np.ones((240, 320)))) @ pose[:3, :3].T, pose[:3, 3]
    normal = np.array((-slope[0], -slope[1], 1))
    depth, rgb = (slope[2] - eye @ normal) / (ways @ normal), np.full((240, 320, 3), SOIL, np.uint8)
    for x, y, z, radius, colour in leaves:
        reach = (z - eye[2]) / ways[..., 2]
        hit = np.linalg.norm(eye[:2] + ways[..., :2] * reach[..., None] - (x, y), axis=-1) < radius
        hit &= reach < depth
        depth[hit], rgb[hit] = reach[hit], colour
    return rgb, depth.astype(np.float32)


def colour_model(
    path, shape=("n", 3, 8, 8), names=("beet", "thistle"), softmax=False, logits=None, **metadata
):
    """The second species is the one whose middle has more red than blue, after ImageNet's normalisation."""
    import onnx
    from onnx import TensorProto, helper, numpy_helper

    planar = shape[1] == 3
    sides = [side if isinstance(side, int) else 224 for side in (shape[2:] if planar else shape[1:3])]
    weights = np.zeros((3, *sides, len(logits or "ab")), np.float32)
    if logits is None:
        weights[:, sides[0] // 2, sides[1] // 2, 1] = (10, 0, -10)
    weights = (weights if planar else weights.transpose(1, 2, 0, 3)).reshape(-1, weights.shape[-1])
    constants = {"weights": weights, "biases": np.array(logits or (0, 0), np.float32)}
    nodes = [
        helper.make_node("Flatten", ["image"], ["flat"]),
        helper.make_node("Gemm", ["flat", *constants], ["logits"]),
        helper.make_node("Softmax" if softmax else "Identity", ["logits"], ["scores"]),
    ]
    graph = helper.make_graph(
        nodes,
        "species",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_tensor_value_info("scores", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    helper.set_model_props(model, metadata | ({"names": repr(dict(enumerate(names)))} if names else {}))
    onnx.save(model, path)
    return path
