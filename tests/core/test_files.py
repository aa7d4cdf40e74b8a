"""Saving through kills and on a full disk."""

import errno
import json
import os
from pathlib import Path

import pytest
from rig import box_world
from zenrig.core import files
from zenrig.core.errors import ZenrigError
from zenrig.core.files import write_atomically
from zenrig.core.map_folder import save_map
from zenrig.core.messages.topic import Packet
from zenrig.core.runtime.home import RunFolder
from zenrig.core.runtime.logfile import McapWriter, Stored, read_log_file
from zenrig.core.runtime.storage import FileStorage


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def refuse_new_files(monkeypatch):
    opener = Path.open

    def open_old_only(path, mode="r", *args, **kwargs):
        if "x" in mode or "w" in mode:
            raise OSError(errno.ENOSPC, "No space left on device")
        return opener(path, mode, *args, **kwargs)

    monkeypatch.setattr(Path, "open", open_old_only)


def test_the_draft_of_a_killed_writer_goes_with_the_next_write_and_a_live_one_stays(tmp_path):
    path = tmp_path / "a.json"
    with files._draft_of(path) as (live, _):
        (tmp_path / ".a.json.draft1").write_bytes(b"half of something long")
        write_atomically(path, b"new")
        assert names(tmp_path) == [live.name, "a.json"]
    assert names(tmp_path) == ["a.json"] and path.read_bytes() == b"new"


def test_a_latch_is_saved_any_number_of_times_on_a_full_disk(tmp_path, monkeypatch):
    storage = FileStorage(tmp_path / "state", tmp_path)
    assert storage.load("drive.latch", durable=True) is None
    refuse_new_files(monkeypatch)
    for value in ("long" * 100, None, "short", None, "last"):
        storage.save("drive.latch", json.dumps(value), durable=True)
        assert json.loads(storage.load("drive.latch", durable=True)) == value
    with pytest.raises(OSError, match="No space"):
        storage.save("never.read", "1", durable=True)


def test_on_a_full_disk_a_stack_starts_only_if_commands_can_find_it(monkeypatch):
    known = RunFolder("known")
    os.close(known.claim())
    refuse_new_files(monkeypatch)
    with pytest.raises(ZenrigError, match="status: No space"):
        RunFolder("new").claim()
    lock = known.claim()
    known.write_status({"ready": True})
    assert known.read_status()["ready"]
    known.clear()
    os.close(lock)


def test_saves_of_a_map_that_were_cut_short_leave_nothing_behind(tmp_path, monkeypatch):
    site = box_world().site
    with monkeypatch.context() as patch:
        patch.setattr("zenrig.core.map_folder.write_atomically", lambda *_: 1 / 0)
        for _ in range(4):
            with pytest.raises(ZeroDivisionError):
                save_map(tmp_path, site, overwrite=True)
    assert len(names(tmp_path)) <= 3
    save_map(tmp_path, site, overwrite=True)
    assert names(tmp_path) == ["map.pgm", "map.yaml", "world.yaml"]


class Faltering:
    """A file whose disk is full for one write."""

    def __init__(self, file):
        self.file, self.full = file, False

    def write(self, data):
        if self.full and len(data) > 20:
            self.full = False
            self.file.write(data[:20])
            raise OSError(errno.ENOSPC, "No space left on device")
        return self.file.write(data)

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()


@pytest.mark.parametrize("flushes", [0, 2])
def test_a_log_ends_where_the_disk_was_full_even_if_there_is_room_again(tmp_path, flushes):
    path, line = tmp_path / "log.mcap", Stored(1.0, "log/text", Packet(b"{}"))
    writer = McapWriter(file := Faltering(path.open("wb")), "rover")
    for _ in range(flushes):
        writer.write(line)
        writer.flush()
    file.full = True
    writer.write(line)
    with pytest.raises(OSError):
        writer.flush()
    writer.close()
    assert list(read_log_file(path)) == [line] * flushes if flushes else not path.exists()
