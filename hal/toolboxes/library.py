"""The owner's documents, cut into passages and indexed. Each use first brings the index up to date."""

import os
import re
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, NamedTuple

from pydantic import Field

from ...core.errors import ConfigError, MissingExtra, unknown_name
from ..memory.words import terms, with_pairs
from ..secrets import hide
from ..store import Store, Tables
from .documents import Reader, Section, has_parsers, printable
from .pages import page_of, pages

MAX_FILES, MAX_ENTRIES = 10_000, 100_000  # documents; and all names that are met on the way
MAX_CHARACTERS = 2**28
HITS = 8
COMMON = 10_000  # passages that hold one word
NO_PARSER = "?"  # before a file's state, until the extra is installed
CATCH_UP_S = 10.0  # for which one call reads new documents, before it answers with what it has
UNFINISHED = "documents are not indexed yet; ask again to go on."
# A passage has up to 700 characters, and ends with a line or else a word.
PASSAGE = re.compile(r".{1,700}\Z|.{350,699}\n|.{350,699}\s|.{700}", re.DOTALL)
LIBRARY_TABLES = Tables(
    "library",
    {
        1: """
        CREATE TABLE library_files (
            name TEXT PRIMARY KEY, state TEXT NOT NULL, characters INTEGER NOT NULL, fault TEXT NOT NULL
        );
        CREATE TABLE library_passages (
            id INTEGER PRIMARY KEY,
            file TEXT NOT NULL REFERENCES library_files ON DELETE CASCADE,
            number INTEGER NOT NULL, place TEXT NOT NULL, text TEXT NOT NULL, pairs TEXT NOT NULL
        );
        CREATE INDEX library_passages_by_file ON library_passages (file, number);
        CREATE VIRTUAL TABLE library_index USING fts5(
            file, place, text, pairs, content = library_passages, content_rowid = id,
            tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
        );
        CREATE TRIGGER library_added AFTER INSERT ON library_passages BEGIN
            INSERT INTO library_index (rowid, file, place, text, pairs)
            VALUES (new.id, new.file, new.place, new.text, new.pairs);
        END;
        CREATE TRIGGER library_removed AFTER DELETE ON library_passages BEGIN
            INSERT INTO library_index (library_index, rowid, file, place, text, pairs)
            VALUES ('delete', old.id, old.file, old.place, old.text, old.pairs);
        END;
        """
    },
)

Words = Annotated[str, Field(max_length=1000)]
Number = Annotated[int, Field(ge=1, le=10**9)]


class _File(NamedTuple):
    path: str
    size_bytes: int
    state: str


class Library:
    def __init__(self, store: Store, folders: Sequence[Path]) -> None:
        self._store, self._folders, self._lock = store.use(LIBRARY_TABLES), folders, threading.Lock()

    def search_library(self, words: Words) -> str:
        """Find passages in the owner's documents, the best first. Say which document an answer comes from.

        Args:
            words: Words that the passage would hold. If nothing fits, try others that mean the same.
        """
        note = self.catch_up()
        with self._store.reading() as db:
            hits = _best(db, terms(words))
            (faults,) = db.execute("SELECT count(*) FROM library_files WHERE fault != ''").fetchone()
        unread = f"{faults} of the files can't be read; list_documents says why." if faults else ""
        return _joined(pages([*map(_quoted, hits)] or ["No passage has those words."])[0], note, unread)

    def read_document(self, name: Words, passage: Number = 1) -> str:
        """Read on in a document. A table's header is in its first passage.

        Args:
            passage: The number of the passage to begin with.
        """
        self.catch_up()
        with self._store.reading() as db:
            if not (file := db.execute("SELECT fault FROM library_files WHERE name = ?", (name,)).fetchone()):
                names = [row[0] for row in db.execute("SELECT name FROM library_files")]
                raise ConfigError(unknown_name("document", name, names)[:1000])
            of_it = "FROM library_passages WHERE file = ?"
            (count,) = db.execute(f"SELECT count(*) {of_it}", (name,)).fetchone()
            rows = db.execute(f"SELECT * {of_it} AND number >= ? ORDER BY number LIMIT 50", (name, passage))
            found = [*map(_quoted, rows)]
        if not found:
            raise ConfigError(f"{name}: {file['fault'] or f'the last passage is {count}'}")
        return f"{pages(found)[0]}\n(the last passage is {count})"

    def list_documents(self, containing: Words = "", page: Number = 1) -> str:
        """The names of the owner's documents, and why any of them can't be read.

        Args:
            containing: Only names with this in them.
        """
        note, wanted = self.catch_up(), containing.casefold()
        lines = [
            f"{name} (unread: {fault})" if fault else name
            for name, fault in self._documents().items()
            if wanted in name.casefold()
        ]
        return _joined(page_of(lines, page) or "There is no such document.", note)

    def index_ahead(self) -> bool:
        """Whether there is more to do."""
        return UNFINISHED in self.catch_up()

    def faults(self) -> list[str]:
        return [f"{name}: {fault}" for name, fault in self._documents().items() if fault]

    def _documents(self) -> dict[str, str]:
        """Each name, with why the document can't be read, or with nothing."""
        with self._store.reading() as db:
            return dict(db.execute("SELECT name, fault FROM library_files ORDER BY fault = '', name"))

    def catch_up(self, within_s: float = CATCH_UP_S) -> str:
        """Index what has changed, the smallest first, and drop what is gone. Says what is still missing."""
        with self._lock, closing(Reader()) as reader:
            notes, deadline_s = list[str](), time.monotonic() + within_s
            files = dict(self._walk(notes))
            with self._store.reading() as db:
                ignored = "" if has_parsers() else NO_PARSER
                known = dict(db.execute("SELECT name, ltrim(state, ?) FROM library_files", (ignored,)))
            due = {name: file for name, file in files.items() if file.state != known.get(name)}
            if stale := [(name,) for name in known if name in due or name not in files]:
                with self._store.writing() as db:
                    db.executemany("DELETE FROM library_files WHERE name = ?", stale)
            with self._store.reading() as db:
                (size,) = db.execute("SELECT total(characters) FROM library_files").fetchone()
            for done, name in enumerate(sorted(due, key=lambda name: due[name].size_bytes)):
                if size >= MAX_CHARACTERS:
                    notes.append(f"{len(due) - done} documents are past the library's limit of size.")
                    break
                if done and time.monotonic() > deadline_s:
                    notes.insert(0, f"{len(due) - done} {UNFINISHED}")
                    break
                size += self._index(name, due[name], reader)
        return " ".join(notes)[:300]

    def _index(self, name: str, file: _File, reader: Reader) -> int:
        path, state, passages, fault = Path(file.path), file.state, [], ""
        try:
            if path.is_symlink() and not any(
                path.resolve().is_relative_to(f.resolve()) for f in self._folders
            ):
                raise ConfigError("a link that leads out of the library")
            passages = [*_passages(reader.read(path))]
        except ConfigError as error:
            fault = printable(str(error).removeprefix(f"{path}: "))
            state = NO_PARSER * isinstance(error, MissingExtra) + state
        size = sum(len(one.text) for one in passages)
        with self._store.writing() as db:
            # Another process may have been first.
            db.execute("DELETE FROM library_files WHERE name = ?", (name,))
            db.execute("INSERT INTO library_files VALUES (?, ?, ?, ?)", (name, state, size, fault))
            db.executemany(
                "INSERT INTO library_passages VALUES (NULL, ?, ?, ?, ?, ?)",
                ((name, number, *one, with_pairs(one.text)) for number, one in enumerate(passages, 1)),
            )
        return size

    def _walk(self, notes: list[str]) -> Iterator[tuple[str, _File]]:
        """Hidden files, Office's lock files and links to folders are left out."""
        prefixes, files, entries = [one.name for one in self._folders], 0, 0
        if len(set(prefixes)) < len(prefixes):
            prefixes = [f"{name}-{number}" for number, name in enumerate(prefixes, 1)]
        left = [
            (one, f"{name}/" * (len(prefixes) > 1)) for one, name in zip(self._folders, prefixes, strict=True)
        ]
        while left:
            folder, prefix = left.pop()
            try:
                listed = sorted(os.scandir(folder), key=lambda entry: entry.name)
            except OSError as error:
                notes.append(printable(f"The folder {folder} can't be read: {error.strerror}."))
                continue
            for entry in listed:
                if (entries := entries + 1) > MAX_ENTRIES or files >= MAX_FILES:
                    notes.append(f"Only {files:,} files are in the library, since its folders hold too many.")
                    return
                if entry.name.startswith((".", "~$")):
                    continue
                name = prefix + printable(entry.name)
                with suppress(OSError):  # gone meanwhile, or a link to nothing
                    if entry.is_dir(follow_symlinks=False):
                        left.append((Path(entry), f"{name}/"))
                    else:
                        files += 1
                        yield name, _file(entry)


def _file(entry: os.DirEntry[str]) -> _File:
    """ctime also moves when a copy keeps the old date, or the permissions change."""
    status = entry.stat()
    return _File(entry.path, status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


def _best(db: sqlite3.Connection, words: Sequence[str]) -> list[sqlite3.Row]:
    """By BM25. To score a passage is the slow part, so those with only common words come last of all."""
    holding = "FROM library_index WHERE library_index MATCH ?"

    def ranked(condition: str = "", *values: str) -> list[sqlite3.Row]:
        scores = (
            f"SELECT rowid, bm25(library_index) AS score {holding} {condition} ORDER BY score LIMIT {HITS}"
        )
        passages = f"SELECT * FROM ({scores}) AS hit JOIN library_passages ON id = hit.rowid ORDER BY score"
        return db.execute(passages, (" OR ".join(words), *values)).fetchall()

    rare = [
        one for one in words if not db.execute(f"SELECT 1 {holding} LIMIT ?, 1", (one, COMMON)).fetchone()
    ]
    if 0 < len(rare) < len(words):
        # With the +, SQLite filters one search, and does not begin a new one for each row.
        hits = ranked(f"AND +rowid IN (SELECT rowid {holding})", " OR ".join(rare))
        if len(hits) == HITS:
            return hits
    return ranked() if words else []


def _passages(sections: Sequence[Section]) -> Iterator[Section]:
    for where, text in sections:
        yield from (Section(where, one.strip()) for one in PASSAGE.findall(hide(text)) if one.strip())


def _quoted(row: sqlite3.Row) -> str:
    source = ", ".join(filter(None, (row["file"], row["place"], f"passage {row['number']}")))
    return f"[{source}]\n{row['text']}"


def _joined(*parts: str) -> str:
    return "\n".join(filter(None, parts))
