"""A model of the soy videos, on frames that it has not seen."""

from zenrig.core.weeds.detector import WeedDetector
from zenrig.core.weeds.scoring import Score, score_photo
from zenrig.core.weeds.settings import FinderSettings
from zenrig.core.weeds.training import train
from zenrig.tools.weeds.datasets import read_dataset


def test_few_weeds_among_dense_soy_give_a_warning_and_a_model_that_spares_the_crop(data):
    photos = [photo for photo in read_dataset(data / "weeds/soy") if "2023" in photo.name]
    model, report = train(photos[::2], FinderSettings())
    assert any("too thin" in text for text in report.shortfalls)
    score, labels = Score(), []
    for photo in photos[1::2]:
        found = WeedDetector(FinderSettings(), model).detect(photo.rgb)
        score += score_photo(photo, found.plants, found.mask)
        labels += [plant.label for plant in found.plants if photo.labels[plant.point[::-1]] == 2]
    assert score.on_crop <= 2 and labels.count("crop") > 0.7 * len(labels) > 50
