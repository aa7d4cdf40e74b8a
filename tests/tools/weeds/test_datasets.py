import json
import tracemalloc
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from zenrig.core.errors import ConfigError
from zenrig.tools.weeds.datasets import read_dataset
from zenrig.tools.weeds.naming import group_names, sort_categories
from zenrig.tools.weeds.shapes import MarkedPhoto, Shape, paint

LABELS = np.zeros((20, 40), np.uint8)
LABELS[2:10, 4:12], LABELS[10:18, 20:36] = 1, 2
RGB = np.dstack([LABELS * 100, 200 - LABELS * 50, LABELS * 0])
WEED_POLYGON, CROP_POLYGON = [4, 2, 12, 2, 12, 10, 4, 10], [20, 10, 36, 10, 36, 18, 20, 18]
WEED_RUNS = [82, *[8, 12] * 7, 8, 570]


def save(path, pixels=RGB, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, "PNG", **options)


def coco(path, file_name="a.png", **weed):
    annotations = [
        {"image_id": 7, "category_id": 1, **(weed or {"segmentation": [WEED_POLYGON]})},
        {"image_id": 7, "category_id": 2, "segmentation": [CROP_POLYGON]},
    ]
    categories = [{"id": id, "name": name} for id, name in enumerate(("soy, weeds", "grassy_weed", "soy"))]
    images = [{"id": 7, "file_name": file_name, "width": 40, "height": 20}]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"images": images, "annotations": annotations, "categories": categories}))
    return path


def is_the_photo(photo):
    return np.array_equal(photo.labels, LABELS) and np.array_equal(photo.rgb, RGB)


@pytest.mark.parametrize(
    "weed",
    [
        {"segmentation": [WEED_POLYGON]},
        {"segmentation": {"size": [20, 40], "counts": WEED_RUNS}},
        {"segmentation": {"size": [20, 40], "counts": "b28<0000000000000^a0"}},
        {"segmentation": [], "bbox": [4, 2, 8, 8]},
    ],
)
def test_every_form_of_coco_shape_gives_the_same_labels(tmp_path, weed):
    save(tmp_path / "a.png")
    for path in (coco(tmp_path / "all.json", **weed), tmp_path):
        (photo,) = read_dataset(path)
        assert is_the_photo(photo) and photo.outlined == ("bbox" not in weed)
        assert photo.boxes.tolist() == [[4, 2, 12, 10], [20, 10, 36, 18]]


@pytest.mark.parametrize(
    "name", ["images\\A.PNG", "C:\\Users\\me\\A.PNG", "/home/me/a.png", "../images/A.PNG"]
)
def test_a_coco_photo_is_found_by_its_name(tmp_path, name):
    save(tmp_path / "images/A.PNG")
    assert is_the_photo(read_dataset(coco(tmp_path / "annotations/all.json", name))[0])


def test_images_that_no_coco_file_lists_are_not_left_out_in_silence(tmp_path):
    save(tmp_path / "a.png")
    coco(tmp_path / "all.json")
    assert not read_dataset(tmp_path).notes
    save(tmp_path / "other/b.png")
    photos = read_dataset(tmp_path)
    assert len(photos) == 1 and "b.png" in photos.notes[0]


def test_the_splits_of_an_export_are_read_together(tmp_path):
    for split in ("train", "valid", "test"):
        save(tmp_path / split / "a.png")
        coco(tmp_path / split / "_annotations.coco.json")
    photos = read_dataset(tmp_path)
    assert [photo.name for photo in photos] == ["test/a.png", "train/a.png", "valid/a.png"]
    assert {photo.group for photo in photos} == {"a"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"file_name": "../a.png"}, "outside the dataset"),
        ({"file_name": "b.png"}, "b.png is not in"),
        ({"category_id": 9}, "annotations.0: its category_id"),
        ({"segmentation": [[1, 2, 3]]}, "list of x and y"),
        ({"segmentation": [[float("nan")] * 6]}, "list of x and y"),
        ({"segmentation": {"size": [20, 40], "counts": [5, 5]}}, "do not cover"),
        ({"segmentation": {"size": [20, 40], "counts": "~"}}, "damaged"),
        ({"bbox": [1, 2]}, "needs a segmentation"),
    ],
)
def test_a_bad_coco_file_is_refused_with_the_cause(tmp_path, changes, reason):
    save(tmp_path / "a.png")
    save(tmp_path / "set/a.png")
    with pytest.raises(ConfigError, match=reason):
        read_dataset(coco(tmp_path / "set/all.json", **changes))


@pytest.mark.parametrize(
    ("listing", "names"),
    [
        ("data.yaml", "names: [weed, no]"),
        ("data.yaml", "names:\n  1: 007\n  0: weed"),
        ("labels/classes.txt", "weed\r\nsoy"),
    ],
)
def test_yolo_boxes_and_polygons_give_the_same_labels(tmp_path, listing, names):
    for name in ("images/train/a.png", "images/train/bare.png", "preview.png"):
        save(tmp_path / name)
    (tmp_path / "labels/train").mkdir(parents=True)
    (tmp_path / listing).write_text(names)
    text = tmp_path / "labels/train/a.txt"
    text.write_text("0 0.2 0.3 0.2 0.4\n\n1 .5 .5 .9 .5 .9 .9 .5 .9\n")
    for path in (tmp_path, tmp_path / listing):
        photos = read_dataset(path)
        assert is_the_photo(photos[0]) and not photos[1].labels.any() and "bare.png" in photos.notes[0]
    for line, reason in {
        "2 .5 .5 .1 .1": "no class 2",
        "0 8 6 8 8": "fractions",
        "0 .5 .5 .1": "expected",
    }.items():
        text.write_text(f"\n{line}")
        with pytest.raises(ConfigError, match=f"a.txt:2: .*{reason}"):
            read_dataset(tmp_path)


def paletted(indices, colours):
    image = Image.fromarray(indices)
    image.putpalette(colours)
    return image


@pytest.mark.parametrize(
    "labels",
    [
        LABELS,
        LABELS.astype(np.uint16),
        np.dstack([LABELS] * 3),
        np.dstack([LABELS] * 3 + [LABELS * 0 + 255]),
        paletted(LABELS, [0, 0, 0, 255, 0, 0, 0, 255, 0]),
        paletted(2 - LABELS, [2, 2, 2, 1, 1, 1, 0, 0, 0]),
    ],
)
def test_label_images_of_any_encoding_are_read_past_stray_files(tmp_path, labels):
    save(tmp_path / "images/a.JPG")
    save(tmp_path / "labels/a.png", labels)
    for stray in (
        "images/.DS_Store",
        "images/._a.JPG",
        "labels/Thumbs.db",
        "labels/notes.txt",
        "classes.txt",
    ):
        (tmp_path / stray).write_text("stray")
    (photo,) = read_dataset(tmp_path)
    assert is_the_photo(photo)


@pytest.mark.parametrize(
    ("name", "labels", "reason"),
    [
        ("b", LABELS, "has no image in labels/"),
        ("a", LABELS[::2], "labels are for 40 × 10"),
        ("a", LABELS * 100, r"holds \[0, 100, 200\]"),
        ("a", RGB, "in colour"),
        ("a", paletted(LABELS // 2, [0, 0, 0, 255, 255, 255]), "black and white"),
        ("a", Image.new("1", (9000, 9000)), "33,554,432 pixels"),
    ],
)
def test_bad_label_images_are_refused_with_the_cause(tmp_path, name, labels, reason):
    save(tmp_path / "images/a.png")
    save(tmp_path / f"labels/{name}.png", labels)
    with pytest.raises(ConfigError, match=reason):
        list(read_dataset(tmp_path))


@pytest.mark.parametrize(("stored", "orientation"), [(np.rot90(RGB), 6), (np.rot90(RGB, 2), 3), (RGB, 6)])
def test_a_turned_photo_meets_its_labels(tmp_path, stored, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    save(tmp_path / "a.png", stored, exif=exif)
    assert is_the_photo(read_dataset(coco(tmp_path / "all.json"))[0])


def test_photos_are_not_kept_in_memory(tmp_path):
    for index in range(30):
        save(tmp_path / f"images/{index}.png", np.zeros((200, 200, 3), np.uint8))
        save(tmp_path / f"labels/{index}.png", np.zeros((200, 200), np.uint8))
    tracemalloc.start()
    photos = read_dataset(tmp_path)
    total_bytes = sum(photo.rgb.nbytes for photo in photos)
    kept_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept_bytes < total_bytes / 2


@pytest.mark.parametrize(
    ("used", "option", "crops"),
    [
        (["caruru_weed", "grassyWeed", "soy_plant"], [], ["soy_plant"]),
        (["crop_beet", "Crop 2", "weed", "soil"], [], ["Crop 2", "crop_beet"]),
        (["weed", "non-weed"], [], ["non-weed"]),
        (["weed", "milkweed"], [], ["milkweed"]),
        (["weeds"], [], []),
        (["maize", "Bean", "dock"], ["bean", "maize"], ["Bean", "maize"]),
        (["dock"], ["none"], []),
        (["maize", "bean", "weed"], [], None),
        (["crop", "bean", "weed"], [], None),
        (["milkweed", "thistle"], [], None),
        (["butterfly weed", "grass weed"], [], None),
        (["soy, weeds", "soy"], [], None),
        (["plant"], [], None),
        (["maize", "weed"], ["mais"], None),
    ],
)
def test_a_crop_is_never_guessed_to_be_a_weed(used, option, crops):
    if crops is None:
        with pytest.raises(ConfigError, match=used[0]):
            sort_categories(Path(), used, used, option)
    else:
        assert [
            name for name, kind in sort_categories(Path(), used, used, option).items() if kind == 2
        ] == crops


def test_photos_that_may_show_the_same_plants_form_one_group():
    groups = [
        ["images/GX01_frame10.jpg", "train/GX01_frame200_jpg.rf.0af3.jpg"],
        ["images/GX02_frame10.jpg"],
        ["train/row_mp4-0_jpg.rf.11.jpg", "valid/row_mp4-35_jpg.rf.22.jpg"],
        ["train/IMG_3438_JPG.rf.aa.jpg", "test/IMG_3438_JPG.rf.bb.jpg"],
        ["images/IMG_3440.jpg"],
        ["images/monday/1.jpg", "images/monday/frame_2.jpg"],
        ["images/tuesday/1.jpg"],
    ]
    found = group_names([name for group in groups for name in group])
    numbers = [list(dict.fromkeys(found)).index(group) for group in found]
    assert numbers == [number for number, group in enumerate(groups) for _ in group]


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6))
def test_a_polygon_covers_the_pixels_whose_centres_opencv_finds_inside(seed):
    rng = np.random.default_rng(seed)
    angles = np.linspace(0, 2 * np.pi, 9)[:-1]
    corners = rng.uniform(-5, 35, 2) + rng.uniform(1, 20, (8, 1)) * np.c_[np.cos(angles), np.sin(angles)]
    labels, _ = paint(MarkedPhoto(Path(), (30, 20), [Shape("a", (corners,))]), {"a": 1}, 20, 30)
    for (row, column), label in np.ndenumerate(labels):
        inside = cv2.pointPolygonTest(corners.astype(np.float32), (column + 0.5, row + 0.5), True)
        assert abs(inside) < 1e-3 or label == (inside > 0)


@pytest.mark.parametrize(("is_box", "label"), [(False, 2), (True, 255)])
def test_a_weed_never_paints_over_a_crop(is_box, label):
    corners = np.reshape(WEED_POLYGON, (4, 2))
    photo = MarkedPhoto(
        Path(), (40, 20), [Shape(name, (corners,), is_box=is_box) for name in ("soy", "weed")]
    )
    assert paint(photo, {"soy": 2, "weed": 1}, 20, 40)[0][5, 5] == label
