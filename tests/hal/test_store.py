import signal
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest
from zenrig.hal import store as store_module
from zenrig.hal.store import Store, StoreError, Tables

NOTES = Tables("notes", {1: "CREATE TABLE notes (text TEXT DEFAULT 'a;b'); -- a comment; and more"})


def notes(path, tables=NOTES):
    return closing(Store(path, durable=False).use(tables))


def add(store, text):
    with store.writing() as db:
        db.execute("INSERT INTO notes (text) VALUES (?)", (text,))


def rows(store):
    with store.reading() as db:
        return [tuple(row) for row in db.execute("SELECT * FROM notes")]


@pytest.fixture
def path(tmp_path):
    with notes(path := tmp_path / "porter" / "agent.sqlite") as store:
        add(store, "first")
    return path


def test_only_its_owner_can_read_the_file_and_its_log(path):
    with notes(path) as store:
        add(store, "second")
        assert [file.stat().st_mode & 0o777 for file in path.parent.iterdir()] == [0o600] * 3


def test_a_failed_write_takes_the_writes_inside_it_along(path):
    with notes(path) as store:
        with pytest.raises(KeyError), store.writing():
            add(store, "second")
            raise KeyError
        assert rows(store) == [("first",)]


def test_a_migration_runs_once_and_one_that_fails_changes_nothing(path, monkeypatch):
    monkeypatch.setattr(store_module, "VERSION", 2)
    step = "ALTER TABLE notes ADD done DEFAULT 0; UPDATE notes SET done = done + 1"
    with closing(Store(path, durable=False)) as store:
        with pytest.raises(StoreError, match="no such table"):
            store.use(Tables("notes", {**NOTES.migrations, 2: f"{step}; DROP TABLE missing"}))
        assert rows(store) == [("first",)]
    for _ in range(2):
        with notes(path, Tables("notes", {**NOTES.migrations, 2: step})) as store:
            assert rows(store) == [("first", 1)]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("user_version = 99", "version 99 is newer"),
        ("application_id = 0", "another program's"),
        ("", "not a data"),
    ],
)
def test_a_file_that_it_cannot_use_is_named_and_left_as_it_is(path, change, cause):
    if change:
        with closing(sqlite3.connect(path)) as db:
            db.execute(f"PRAGMA {change}")
    else:
        path.write_text("my notes\n" * 200)
    before = path.read_bytes()
    with pytest.raises(StoreError, match=f"agent.sqlite: .*{cause}"):
        Store(path)
    assert path.read_bytes() == before


def test_a_full_disk_is_named_and_loses_nothing(path):
    with notes(path) as store:
        with store.reading() as db:
            db.execute("PRAGMA max_page_count = 8")
        with pytest.raises(StoreError, match="disk is full"):
            add(store, "x" * 100_000)
        add(store, "second")
        assert rows(store) == [("first",), ("second",)]


def test_threads_and_connections_that_write_at_once_lose_nothing(path):
    with notes(path) as one, notes(path) as other:
        writers = [
            threading.Thread(target=lambda store=store: [add(store, "more") for _ in range(50)])
            for store in (one, one, other, other)
        ]
        for writer in writers:
            writer.start()
        for writer in writers:
            writer.join()
        assert len(rows(one)) == 201


def test_a_kill_keeps_what_was_committed_and_nothing_of_the_write_under_way(path):
    program = f"""
import os, pathlib
from zenrig.hal.store import Store
store = Store(pathlib.Path({str(path)!r}))
with store.writing() as db:
    db.execute("INSERT INTO notes VALUES ('second')")
with store.writing() as db:
    db.execute("INSERT INTO notes VALUES (zeroblob(5000000))")
    os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == -signal.SIGKILL
    with notes(path) as store:
        assert rows(store) == [("first",), ("second",)]
