import json
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from made_demos import made_demos, made_episode
from zenrig.core.demos import episode_file
from zenrig.core.demos.episode import Track
from zenrig.core.demos.episode_file import pack, read_episode
from zenrig.core.demos.folder import Demos
from zenrig.core.errors import ConfigError

SMALL = made_episode(duration_s=0.3, size=(16, 12))


def rewrite(file, **members):
    with zipfile.ZipFile(file) as archive:
        kept = {name: archive.read(name) for name in archive.namelist()} | members
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in kept.items():
            if content is not None:
                archive.writestr(name, content)


def test_an_episode_comes_back_as_it_was_stored(tmp_path):
    episode, demos = made_episode(cameras=("front", "wrist"), instruction="拿起 <b>"), Demos(tmp_path / "a/b")
    back = demos.load(demos.add(episode))
    assert back.facts == episode.facts == demos.facts("1")
    assert np.array_equal(back.actions.postures, episode.actions.postures)
    assert np.array_equal(back.states.stamps_s, episode.states.stamps_s)
    assert pack(back) == pack(episode)
    assert back.cameras["wrist"].depth_pngs == episode.cameras["wrist"].depth_pngs
    assert demos.duration_s("000001.episode") == 2.0


def test_the_episode_of_the_first_version_is_still_read():
    demos = Demos(Path(__file__).parents[2] / "fixtures" / "1" / "demos")
    episode = demos.load(*demos.names("train"))
    assert (episode.facts.instruction, episode.facts.seed, demos.settings().smoothing_s) == (
        "wait",
        10**6,
        0.05,
    )
    assert episode.steps().states[0, :5] == pytest.approx([-1.5, -0.7, 0.3, 1.5, 0], abs=0.02)
    footage = episode.cameras["overhead"]
    assert footage.rgb(0).shape == (24, 32, 3)
    depth_mm = cv2.imdecode(np.frombuffer(footage.depth_pngs[0], np.uint8), cv2.IMREAD_UNCHANGED)
    assert np.median(depth_mm) == pytest.approx(600, abs=15)


def test_recorders_that_write_at_once_lose_nothing(tmp_path):
    def add(seed):
        return Demos(tmp_path / "d").add(replace(SMALL, facts=SMALL.facts.model_copy(update={"seed": seed})))

    with ThreadPoolExecutor(4) as pool:
        names = list(pool.map(add, range(12)))
    assert [Demos(tmp_path / "d").facts(name).seed for name in names] == list(range(12))


def test_a_removed_episode_is_kept_and_its_name_is_not_used_again(tmp_path):
    demos = made_demos(tmp_path, 2, duration_s=0.3)
    assert read_episode(demos.remove("2")).facts.success
    assert (demos.add(SMALL), demos.names()) == ("000003", ["000001", "000003"])


def test_marking_changes_nothing_else_even_in_a_smoothed_folder(tmp_path):
    demos = made_demos(tmp_path, 1)
    before = demos.file("1").read_bytes()
    demos.set(smoothing_s=0.2)
    assert not demos.mark("1", success=False).success
    with pytest.raises(ConfigError, match="instruction"):
        demos.mark("1", instruction="")
    demos.mark("1", success=True)
    assert demos.file("1").read_bytes() == before


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"episode.json": None}, "no item named 'episode.json'"),
        ({"episode.json": b"[1]"}, "another program's"),
        (
            {"episode.json": json.dumps({"format": "zenrig episode", "version": 2})},
            "version 2.*update zenrig",
        ),
        ({"episode.json": b" " * 2**17}, "limit of 64 KiB"),
        ({"states.npy": b"\x80\x04K\x01." * 3}, "magic string"),
        ({"camera/000001.jpg": b"text"}, "frame 1 of camera is no JPEG"),
        ({"camera/000001.png": None}, "000001.png"),
        ({"camera/000001.jpg": made_episode(duration_s=0.1).cameras["camera"].jpegs[0]}, "one size"),
        ({"padding": bytes(2**21)}, "once unpacked"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_or_foreign_file_is_named_with_the_cause(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(episode_file, "MAX_BYTES", 2**20)
    demos = Demos(tmp_path)
    rewrite(demos.file(demos.add(SMALL)), **members)
    with pytest.raises(ConfigError, match=f"000001.episode: .*{cause}"):
        demos.load("1")


@settings(max_examples=150)
@given(st.floats(0, 1), st.binary(min_size=1, max_size=4), st.booleans())
def test_damaged_bytes_are_refused_or_change_nothing(tmp_path_factory, where, damage, cut):
    content, file = pack(SMALL), tmp_path_factory.getbasetemp() / "damaged.episode"
    at = int(where * len(content))
    file.write_bytes(content[:at] + damage + (b"" if cut else content[at + len(damage) :]))
    with suppress(ConfigError):
        assert pack(read_episode(file)) == content


@pytest.mark.parametrize(
    ("states", "cause"),
    [
        (Track(SMALL.states.stamps_s[::-1], SMALL.states.postures), "run backwards"),
        (Track(SMALL.states.stamps_s + 5, SMALL.states.postures), "share no time"),
        (Track(SMALL.states.stamps_s * 1e4, SMALL.states.postures), "within 600 s"),
        (Track(SMALL.states.stamps_s, SMALL.states.postures * np.nan), "finite"),
    ],
)
def test_what_could_not_be_read_back_is_not_stored(tmp_path, states, cause):
    with pytest.raises(ConfigError, match=cause):
        Demos(tmp_path).add(replace(SMALL, states=states))
    assert not Demos(tmp_path).names()
