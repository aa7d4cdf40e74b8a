import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from zenrig.core.errors import ConfigError
from zenrig.hal.detectors import DetectorSettings, plan_detector

IMAGE = np.full((100, 200, 3), (255, 0, 0), np.uint8)
# x, y, width and height in the model's 64 × 64 input, then two classes' scores
BOXES = np.array(
    [(32, 32, 16, 8, 0.1, 0.9), (33, 32, 16, 8, 0.8, 0.1), (8, 24, 8, 8, 0.6, 0), (50, 30, 4, 4, 0.1, 0)]
)


def detector(folder, output, names=None, **settings):
    """Its output is scaled by the input's brightest red, so wrong channels or levels show."""
    constants = {"fixed": output[None].astype("f4"), "red": np.array(0)}
    nodes = [
        helper.make_node("Gather", ["image", "red"], ["channel"], axis=1),
        helper.make_node("ReduceMax", ["channel"], ["level"], keepdims=0),
        helper.make_node("Mul", ["fixed", "level"], ["output"]),
    ]
    graph = helper.make_graph(
        nodes,
        "tiny",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, (1, 3, 64, 64))],
        [helper.make_tensor_value_info("output", TensorProto.FLOAT, (1, *output.shape))],
        [numpy_helper.from_array(value, name) for name, value in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8)
    helper.set_model_props(model, {"names": names} if names else {})
    onnx.save(model, folder / "tiny.onnx")
    return plan_detector(DetectorSettings(detector="tiny.onnx", **settings), folder)()


@pytest.mark.parametrize(("output", "objectness"), [(BOXES.T, 1), (np.insert(BOXES, 4, 0.5, axis=1), 0.5)])
def test_yolo_boxes_come_back_in_the_images_pixels_without_doubles(tmp_path, output, objectness):
    found = detector(tmp_path, output, "{0: 'cup', 1: 'toy car'}").detect(IMAGE, "")
    assert [each.label for each in found] == ["toy car", "cup"]
    assert found[0].box_px == pytest.approx((75, 37.5, 125, 62.5))
    assert found[0].confidence == pytest.approx(0.9 * objectness)


def test_a_list_names_the_classes_of_a_file_that_does_not(tmp_path):
    assert detector(tmp_path, BOXES.T, classes=("a", "b")).detect(IMAGE, "")[0].label == "b"
    with pytest.raises(ConfigError, match="does not name its classes"):
        detector(tmp_path, BOXES.T)
    with pytest.raises(ConfigError, match="with 3 classes"):
        detector(tmp_path, BOXES.T, classes=("a", "b", "c")).detect(IMAGE, "")


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "bad.onnx").write_text("text")
    with pytest.raises(ConfigError, match=r"bad\.onnx: not an ONNX model"):
        plan_detector(DetectorSettings(detector="bad.onnx"), tmp_path)()


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(ConfigError, match=r"install\.sh owl"):
        plan_detector(DetectorSettings(detector="owl"))


def test_owl_labels_its_boxes_with_the_prompts_phrases(monkeypatch):
    class Model:
        def requires_grad_(self, _):
            return self

        def __call__(self, text, **_):
            assert text == [["a photo of a mug", "a photo of a toy car"]]
            return SimpleNamespace(
                logits=[[(-9, 0), (-9, -9)]], pred_boxes=[[(0.5, 0.5, 0.2, 0.4), (0, 0, 1, 1)]]
            )

    fake = SimpleNamespace(
        __spec__=ModuleSpec("fake", None),
        OwlViTProcessor=SimpleNamespace(from_pretrained=lambda _: dict),
        OwlViTForObjectDetection=SimpleNamespace(from_pretrained=lambda _: Model()),
    )
    for name in ("torch", "transformers"):
        monkeypatch.setitem(sys.modules, name, fake)
    (found,) = plan_detector(DetectorSettings(detector="owl"))().detect(IMAGE, "mug, toy car")
    assert (found.label, found.confidence, found.box_px) == ("toy car", 0.5, pytest.approx((80, 30, 120, 70)))
