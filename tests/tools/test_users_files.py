"""Each kind of file, as editors, Windows and spreadsheets save it, reads the same or names the cause."""

import json
import re
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
from bombs import SCAN, WALLS, ros_map
from hypothesis import given
from hypothesis import strategies as st
from made_recordings import stored, write_log
from PIL import ExifTags, Image
from zenrig import Chain, ConfigError
from zenrig.core.agent.lore import Rules
from zenrig.core.builtin import locate
from zenrig.core.calibration.saved import read_set
from zenrig.core.config import Document
from zenrig.core.messages import topics
from zenrig.core.nav.grid import FREE, OCCUPIED, UNKNOWN
from zenrig.core.nav.ros_map import load_ros_map
from zenrig.core.robot import load_robot
from zenrig.core.runtime.logfile import read_log_file
from zenrig.core.runtime.storage import FileStorage
from zenrig.core.world_file import load_world
from zenrig.hal.drivers.so101_file import NAMES, Calibration
from zenrig.tools.frame_files import read_colour, read_depth, read_intrinsics
from zenrig.tools.logs.readings import ScanReading
from zenrig.tools.logs.sensor_log import read_log
from zenrig.tools.scenarios.file import Settings
from zenrig.tools.weeds.coco import load_json
from zenrig.tools.weeds.images import read_photo
from zenrig.tools.weeds.yolo import read_classes, read_shapes

JOINT = {"homing_offset": -5, "range_min": 900, "range_max": 3100}
KINDS = {  # the text, how to read it, and what that gives
    "robot.yaml": ("extends: rover\nname: mine\n", lambda path: load_robot(path).name, "mine"),
    "world.yaml": (
        f"{WALLS}places:\n  café: [1.5, 2, 0]\n",
        lambda path: load_world(path).site.landmarks.places["café"].x_m,
        1.5,
    ),
    "scenario.yaml": (
        "robot: rover\ntimeout_s: 2.5\nsteps:\n  - go_to: kitchen\n",
        lambda path: Document.read(path).validate(Settings).timeout_s,
        2.5,
    ),
    "calibration.yaml": (
        "poses:\n  - image: a.png\n    xyz_m: [0.1, 0.2, 0.3]\n    rpy_rad: [0, 0, 0]\n",
        lambda path: read_set(path)[0].poses[0].xyz_m,
        (0.1, 0.2, 0.3),
    ),
    "arm.urdf": (
        (locate("robot", "so101").parent / "arm.urdf").read_text(),
        lambda path: len(Chain.from_urdf(path, tip="upper_arm").lower),
        2,
    ),
    "lerobot.json": (
        json.dumps({name: {"id": id} | JOINT for id, name in enumerate(NAMES, 1)}, indent=4),
        lambda path: Calibration.read(path).ids,
        [1, 2, 3, 4, 5, 6],
    ),
    "lens.json": (
        '{\n\t"fx": 600.5, "fy": 601,\n\t"cx": 320, "cy": 240\n}\n',
        lambda path: read_intrinsics(str(path), 640).fx_px,
        600.5,
    ),
    "coco.json": ('{\n"name": "chénopode"\n}\n', load_json, {"name": "chénopode"}),
    "classes.txt": ("carrot\nchénopode\n", read_classes, {"0": "carrot", "1": "chénopode"}),
    "photo.txt": (
        "0 0.5 0.5 0.2 0.2\n1 0.3 0.3 0.1 0.1\n",
        lambda path: [shape.category for shape in read_shapes(path, {"0": "carrot", "1": "weed"})],
        ["carrot", "weed"],
    ),
    "carmen.log": (
        SCAN.decode() * 3,
        lambda path: [len(each.scan.ranges_m) for each in read_log(path) if isinstance(each, ScanReading)],
        [180] * 3,
    ),
}
SAVES = {
    "plain": str.encode,
    "notepad": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old mac": lambda text: text.replace("\n", "\r").encode(),
    "trailing spaces": lambda text: text.replace("\n", "  \n").encode(),
    "no last newline": lambda text: text.rstrip().encode(),
    "empty last lines": lambda text: f"{text}\n\n".encode(),
}


def written(path: Path, content: str | bytes) -> Path:
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", KINDS)
def test_a_file_reads_the_same_from_any_editor(tmp_path, name):
    text, read, expected = KINDS[name]
    for save in SAVES.values():
        assert read(written(tmp_path / name, save(text))) == expected


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
@pytest.mark.parametrize("name", KINDS)
def test_another_encoding_reads_the_same_or_is_named(tmp_path, name, encoding):
    text, read, expected = KINDS[name]
    try:
        assert read(written(tmp_path / name, text.encode(encoding, "replace"))) == expected
    except ConfigError as error:
        assert re.search("UTF-8|utf-8|encoding", str(error).removeprefix(str(tmp_path)))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("world.yaml", "1.5", "1,5", ":3: 1,5 looks like a decimal comma"),
        ("scenario.yaml", "2.5", "2,5", ":2: .*write a decimal point"),
        ("robot.yaml", "mine", "“mine”", ":2: .*curly quotes"),
        ("robot.yaml", "name: ", "name:\xa0", "no-break"),
        ("robot.yaml", "extends", "```yaml\nextends", "remove the ``` lines"),
        ("robot.yaml", "name", "<<<<<<< HEAD\nname", "merge conflict"),
        ("robot.yaml", "rover", '"C:\\Users\\me"', "write a path with /"),
        ("lerobot.json", "{\n", "// my arm\n{\n", "a comment begins with #"),
        ("lens.json", "600.5", "600,5", "decimal comma"),
        ("classes.txt", "\nch", "\n\nch", ":2: an empty line shifts the classes"),
        ("classes.txt", "carrot\nchénopode\n", "", "is empty"),
        ("photo.txt", "0.3", "0,3", ":2: has a comma"),
        ("carmen.log", "2.5", "2,5", "line 1 has decimal commas"),
    ],
)
def test_what_could_be_misread_is_refused_with_the_cause(tmp_path, name, old, new, cause):
    text, read, _ = KINDS[name]
    with pytest.raises(ConfigError, match=cause):
        read(written(tmp_path / name, text.replace(old, new)))


@pytest.mark.parametrize(
    "row", ["{},{},{}", "{};{};{}", "{}\t{}\t{}", '"{}","{}","{}"', "{}, {}, {},  # a: b"]
)
def test_a_camera_matrix_from_a_spreadsheet_reads_unless_it_has_decimal_commas(tmp_path, row):
    text = "\r\n".join(row.format(*each) for each in ((600.5, 0, 320.25), (0, 601, 240), (0, 0, 1)))
    lens = read_intrinsics(str(written(tmp_path / "K.csv", text)), 640)
    assert (lens.fx_px, lens.fy_px, lens.cx_px, lens.cy_px) == (600.5, 601, 320.25, 240)
    with pytest.raises(ConfigError, match="decimal points"):
        read_intrinsics(str(written(tmp_path / "K.csv", text.replace(".", ","))), 640)


def map_of(folder: Path, image: str) -> list[int]:
    return load_ros_map(written(folder / "map.yaml", ros_map(image)["world.yaml"])).cells[0].tolist()


@pytest.mark.parametrize("mode", ["L", "P", "RGB", "RGBA", "LA", "I;16"])
def test_a_map_reads_the_same_from_any_paint_program(tmp_path, mode):
    greys = np.array([[0, 128, 254]], np.uint8)
    image = (
        Image.fromarray(greys * np.uint16(257)) if mode == "I;16" else Image.fromarray(greys).convert(mode)
    )
    (tmp_path / "maps").mkdir()
    image.save(tmp_path / "maps" / "a.png")
    assert map_of(tmp_path, "maps\\a.png") == [OCCUPIED, UNKNOWN, FREE]


@pytest.mark.parametrize(
    "content",
    [
        b"P2\r\n# GIMP\r\n3 1\r\n100\r\n0 50 100\r\n",
        b"P2 3 1 1000\n0 500 1000",
        b"P5 3 1 100\n\0\x32\x64",
        b"P5 3 1 1000\n\0\0\x01\xf4\x03\xe8",
    ],
)
def test_a_pgm_is_read_against_its_own_white(tmp_path, content):
    written(tmp_path / "a.pgm", content)
    assert map_of(tmp_path, "a.pgm") == [OCCUPIED, UNKNOWN, FREE]


@pytest.mark.parametrize("end", [b"", b"\r\n"])
@pytest.mark.parametrize(
    "rest",
    [
        b"255\r\n\xfe\x80\0",
        b"100\r\n\x64\x32\0",
        b"1000\r\n\x03\xe8\x01\xf4\0\0",
        b"65535\r\n\xff\xff\x80\0\0\0",
    ],
)
def test_a_binary_pgm_with_windows_line_ends_is_not_shifted(tmp_path, rest, end):
    path = written(tmp_path / "a.pgm", b"P5\r\n# by hand\r\n3 1\r\n" + rest + end)
    assert map_of(tmp_path, "a.pgm") == [FREE, UNKNOWN, OCCUPIED]
    assert read_colour(path)[0, :, 0].tolist() == pytest.approx([255, 128, 0], abs=1)


def test_a_pixel_that_looks_like_a_line_end_is_kept_and_one_converted_as_such_is_refused(tmp_path):
    written(tmp_path / "a.pgm", b"P5\r3 1\r255\r\n\x80\xfe")
    assert map_of(tmp_path, "a.pgm") == [OCCUPIED, UNKNOWN, FREE]
    written(tmp_path / "a.pgm", b"P5\n3 1\n255\n\n\x80\xfe".replace(b"\n", b"\r\n"))
    with pytest.raises(ConfigError, match="converted as text"):
        map_of(tmp_path, "a.pgm")


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_frame_keeps_the_sensors_rows_whatever_its_tag_says(tmp_path, orientation, suffix):
    (tags := Image.Exif())[ExifTags.Base.Orientation] = orientation
    rgb = np.arange(18, dtype=np.uint8).reshape(2, 3, 3)
    Image.fromarray(rgb).save(colour := tmp_path / f"colour.{suffix}", exif=tags)
    Image.fromarray(rgb[..., 0].astype(np.uint16)).save(depth := tmp_path / f"depth.{suffix}", exif=tags)
    assert np.array_equal(read_colour(colour), rgb) and np.array_equal(read_depth(depth, 1.0), rgb[..., 0])
    if orientation > 4:  # labels of this size were drawn on the stored pixels
        assert np.array_equal(read_photo(colour, (3, 2)), rgb)


def test_a_tiff_of_32_bits_is_depth_and_neither_colour_nor_a_map(tmp_path):
    Image.fromarray(np.array([[0, 100, 70_000]], np.int32)).save(path := tmp_path / "a.tif")
    assert read_depth(path, None)[0].tolist() == pytest.approx([0, 0.1, 70])
    with pytest.raises(ConfigError, match="32-bit numbers"):
        read_colour(path)
    with pytest.raises(ConfigError, match="8 or 16 bits"):
        map_of(tmp_path, "a.tif")


@pytest.mark.parametrize("kind", ["f4", "i4", "i2", "u2"])
@pytest.mark.parametrize("order", "<>")
def test_a_compressed_depth_tiff_reads_the_same_in_either_byte_order(tmp_path, order, kind):
    strip = zlib.compress(np.array([1, 2, 300], order + kind).tobytes())
    tags = {256: 3, 257: 1, 258: int(kind[1]) * 8, 259: 8, 262: 1, 273: 122, 277: 1, 279: len(strip)}
    tags[339] = " uif".index(kind[0])
    head = struct.pack(f"{order}2sHIH", b"II" if order == "<" else b"MM", 42, 8, len(tags))
    entries = b"".join(struct.pack(f"{order}HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    path = written(tmp_path / "a.tif", head + entries + bytes(4) + strip)
    assert read_depth(path, 1.0).tolist() == [[1, 2, 300]]


def test_a_map_whose_transparency_would_be_lost_is_refused(tmp_path):
    Image.new("LA", (3, 1), (254, 0)).save(tmp_path / "a.tif")
    with pytest.raises(ConfigError, match="transparency"):
        map_of(tmp_path, "a.tif")


def test_a_map_that_is_turned_by_a_tag_or_named_in_another_case_is_refused(tmp_path):
    (tags := Image.Exif())[ExifTags.Base.Orientation] = 6
    Image.new("L", (3, 1), 254).save(tmp_path / "a.jpg", exif=tags)
    with pytest.raises(ConfigError, match="EXIF tag turns it"):
        map_of(tmp_path, "a.jpg")
    with pytest.raises(ConfigError, match=r"did you mean 'a\.jpg'"):
        map_of(tmp_path, "A.JPG")


MESSAGES = [stored(n / 10, topics.ODOMETRY, b'{"n": %d}' % n) for n in range(5)]


def test_a_journal_that_ends_in_unwritten_blocks_gives_what_it_holds(tmp_path):
    write_log(path := tmp_path / "a.mcap", MESSAGES)
    content = path.read_bytes()
    data_end = content.index(b"\x0f\x04" + bytes(7))
    assert list(read_log_file(written(path, content[:data_end] + bytes(4096)))) == MESSAGES
    with pytest.raises(ConfigError, match="damaged before byte"):
        list(read_log_file(written(path, content[:data_end] + bytes(4096) + content[data_end:])))


@given(st.data())
def test_a_journal_with_a_wrong_byte_or_cut_short_never_gives_another_message(tmp_path_factory, data):
    write_log(path := tmp_path_factory.getbasetemp() / "a.mcap", MESSAGES)
    content = bytearray(path.read_bytes())
    places = st.integers(8, len(content) - 1)
    content[data.draw(places)] ^= data.draw(st.integers(0, 255))
    try:
        found = list(read_log_file(written(path, content[: data.draw(places)])))
    except ConfigError:
        return
    assert found == MESSAGES[: len(found)]


def test_standing_rules_that_were_mended_in_notepad_still_hold(tmp_path):
    written(tmp_path / "agent.rules.json", b'\xef\xbb\xbf{"texts": ["never enter the bedroom"]}\r\n')
    text = FileStorage(tmp_path, tmp_path).load("agent.rules", durable=True)
    assert Rules.model_validate_json(text).texts == ("never enter the bedroom",)
