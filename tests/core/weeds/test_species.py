import sys

import numpy as np
import pytest
from leaf_frames import CROP_GREEN, SOIL, WEED_GREEN, colour_model
from zenrig.core.errors import ConfigError
from zenrig.core.weeds.classifiers import open_classifier
from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.settings import FinderSettings

THREE = ("beet", "thistle", "dock")


def labels(path, crop=("beet",)):
    """Of 19 plants in a row, weed and crop in turn. The first stands in a corner."""
    rgb = np.full((60, 600, 3), SOIL, np.uint8)
    for index in range(19):
        rgb[:16, 30 * index : 30 * index + 12] = CROP_GREEN if index % 2 else WEED_GREEN
    plants = WeedDetector(FinderSettings(), open_classifier(path, crop)).detect(rgb).plants
    return [plant.label for plant in sorted(plants, key=lambda plant: plant.box)]


@pytest.mark.parametrize("softmax", [False, True])
@pytest.mark.parametrize("shape", [("n", 3, 8, 8), (1, 3, 6, 10), (4, 10, 6, 3), ("n", 3, "h", "w")])
def test_any_layout_and_batch_size_gives_the_same_labels(tmp_path, shape, softmax):
    assert labels(colour_model(tmp_path / "m.onnx", shape, softmax=softmax)) == (["weed", "crop"] * 10)[:19]


@pytest.mark.parametrize(
    ("chances", "crop", "label"),
    [
        ((0.005, 0.9, 0.095), ["beet"], "weed"),
        ((0.02, 0.97, 0.01), ["beet"], "unsure"),
        ((0.001, 0.5, 0.499), ["beet"], "unsure"),
        ((0.007, 0.986, 0.007), ["Beet", "dock"], "unsure"),
        ((0.45, 0.1, 0.45), ["beet", "dock"], "crop"),
        ((np.nan, 0.9, 0.1), ["beet"], "unsure"),
    ],
)
def test_a_weed_is_surely_one_species_and_almost_surely_no_crop(tmp_path, chances, crop, label):
    path = colour_model(tmp_path / "m.onnx", names=THREE, logits=np.log(chances).tolist())
    assert set(labels(path, crop)) == {label}


def test_the_normalisation_comes_from_the_metadata(tmp_path):
    assert set(labels(colour_model(tmp_path / "m.onnx", mean="[0.9, 0.5, 0]"))) == {"crop"}


def test_names_come_from_a_file_beside_the_model_and_must_fit_it(tmp_path):
    path = colour_model(tmp_path / "m.onnx", names=())
    with pytest.raises(ConfigError, match=r"in m\.txt"):
        labels(path)
    (tmp_path / "m.txt").write_bytes(b"\xef\xbb\xbfbeet\r\nthistle\r\n\r\n")
    assert labels(path)[:2] == ["weed", "crop"]
    (tmp_path / "m.txt").write_text("\n".join(THREE))
    with pytest.raises(ConfigError, match="with 3 species"):
        open_classifier(path, ["beet"])


@pytest.mark.parametrize(
    ("crop", "reason"), [((), "which species are crop"), (["beat"], "did you mean 'beet'")]
)
def test_the_crop_must_be_named_and_known(tmp_path, crop, reason):
    with pytest.raises(ConfigError, match=reason):
        open_classifier(colour_model(tmp_path / "m.onnx"), crop)


def test_a_missing_extra_gives_its_install_command(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ConfigError, match=r"install\.sh onnx"):
        labels(colour_model(tmp_path / "m.onnx"))
