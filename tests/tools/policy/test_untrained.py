import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from zenrig.core.errors import ConfigError
from zenrig.tools.policy.untrained import write_untrained


def redrawn(folder, prefix, layer="MatMul", **attributes):
    values = {f"{prefix}weight": np.full((400, 4), 7), f"{prefix}bias": np.full(4, 7), "scale": np.full(4, 7)}
    graph = helper.make_graph(
        [
            helper.make_node(layer, ["x", f"{prefix}weight"], ["a"], **attributes),
            helper.make_node("Add", ["a", f"{prefix}bias"], ["b"]),
            helper.make_node("Mul", ["b", "scale"], ["y"]),
        ],
        "policy",
        *([helper.make_tensor_value_info(name, TensorProto.FLOAT, None)] for name in "xy"),
        [numpy_helper.from_array(value.astype(np.float32), name) for name, value in values.items()],
    )
    helper.set_model_props(model := helper.make_model(graph), {"card": "kept"})
    onnx.save(model, folder / "old.onnx")
    words = write_untrained(folder / "old.onnx", folder / "new.onnx")
    new = onnx.load(folder / "new.onnx")
    assert (new.metadata_props, new.graph.node) == (model.metadata_props, model.graph.node)
    return words, *map(numpy_helper.to_array, new.graph.initializer)


def test_what_was_learned_is_redrawn_and_the_normalisation_stays(tmp_path):
    words, weight, bias, scale = redrawn(tmp_path, "net.")
    assert "1,604 learned values" in words
    assert np.abs(weight).max() == pytest.approx(400**-0.5, rel=0.02) and abs(weight.mean()) < 0.005
    assert (bias == 0).all() and (scale == 7).all()


def test_a_foreign_file_has_the_weights_of_its_layers_redrawn(tmp_path):
    words, weight, _, scale = redrawn(tmp_path, "", "Gemm", transB=1)
    assert "1,600 weights of its layers" in words
    assert np.abs(weight).max() == pytest.approx(4**-0.5, rel=0.02) and (scale == 7).all()


def test_a_file_with_nothing_to_redraw_is_not_passed_off_as_untrained(tmp_path):
    with pytest.raises(ConfigError, match="no floating-point weights"):
        redrawn(tmp_path, "", "Add")
