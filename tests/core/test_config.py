import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from zenrig import Config, ConfigError
from zenrig.core.config import Document
from zenrig.core.files import write_atomically


class Wheel(Config):
    wheel_radius_m: float = 0.05


class Cart(Config):
    name: str = "cart"
    wheels: list[Wheel] = []  # noqa: RUF012


def read(tmp_path, content):
    path = tmp_path / "cart.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return Document.read(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            "name: a\nwheels:\n  - whel_radius_m: 1\n",
            r":3: unknown key 'whel_radius_m'; did you mean 'wheel_radius_m'",
        ),
        ("wheels:\n  - {}\n  - wheel_radius_m: 0,05\n", r":3: wheels.1.wheel_radius_m: .*got '0,05'"),
        ("wheels:\n  - wheel_radius_m: nan\n", ":2: .*finite"),
        ("name: a\nname: b\n", ":2: 'name' is already set on line 1"),
        ("wheels:\n\t- {}\n", ":2: .*not tabs"),
        ("name: [a\n", "not valid YAML"),
        ("", "empty file"),
        ("- a\n", "expected `key: value` lines"),
        ("name: a\n---\nname: b\n", "several YAML documents"),
        ("name: *nowhere\n", "unknown anchor"),
        (b"name: caf\xe9\n", "not UTF-8"),
        ("name: " + "[" * 50 + "]" * 50, "nested more than"),
        ("#" * 2**21, "larger than the limit"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(30)),
            "more than 200,000",
        ),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_name_and_the_cause(tmp_path, content, message):
    with pytest.raises(ConfigError, match=f"cart.yaml.*{message}"):
        read(tmp_path, content).validate(Cart)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_from_a_windows_editor_reads_the_same(tmp_path, encoding):
    content = "name: café\r\nwheels:\r\n  - wheel_radius_m: 5e-2\r\n".encode(encoding)
    assert read(tmp_path, content).validate(Cart) == Cart(name="café", wheels=[Wheel()])


def test_plain_words_and_numbers_mean_what_they_look_like(tmp_path):
    data = read(
        tmp_path, "a: no\nb: 010\nc: 1e-3\nd: '1'\n101: True\ne: 1:30\nf: !!python/name:os.system x"
    ).data
    assert data == {"a": "no", "b": 10, "c": 0.001, "d": "1", "101": True, "e": "1:30", "f": "x"}


def test_anchors_and_merges_work(tmp_path):
    assert read(tmp_path, "a: &a {x: 1, y: 2}\nb: {<<: *a, y: 3}").data["b"] == {"x": 1, "y": 3}


words = st.text("abc xyz:-#", min_size=1, max_size=5)
scalars = st.none() | st.booleans() | st.integers(-(10**9), 10**9) | st.floats(-1e9, 1e9) | words
trees = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3)
)


@given(st.dictionaries(words, trees, max_size=3))
def test_what_pyyaml_or_json_writes_reads_back(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp()
    assert read(folder, yaml.safe_dump(data)).data == data == read(folder, json.dumps(data)).data


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path):
    path = tmp_path / "settings"
    write_atomically(path, b"old")
    with pytest.raises(TypeError):
        write_atomically(path, "not bytes")
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]
