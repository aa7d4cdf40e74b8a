"""The memory's tables. An entry's id is never used again, and its words never change."""

from ..store import Tables

_FIRST = """
CREATE TABLE memory_entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    thread TEXT NOT NULL,
    name TEXT NOT NULL,
    text TEXT NOT NULL,
    pairs TEXT NOT NULL,
    at REAL NOT NULL,
    x_m REAL,
    y_m REAL,
    gone_at REAL,
    person TEXT NOT NULL
);
CREATE INDEX memory_by_thread ON memory_entries (thread) WHERE thread != '';
CREATE INDEX memory_sightings ON memory_entries (name, at) WHERE kind = 'seen';
CREATE UNIQUE INDEX memory_facts ON memory_entries (name, person) WHERE kind = 'fact';

CREATE VIRTUAL TABLE memory_words USING fts5 (
    name, text, pairs, content = memory_entries, content_rowid = id, columnsize = 0,
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M*'"
);
CREATE TRIGGER memory_added AFTER INSERT ON memory_entries BEGIN
    INSERT INTO memory_words (rowid, name, text, pairs) VALUES (new.id, new.name, new.text, new.pairs);
END;
CREATE TRIGGER memory_deleted AFTER DELETE ON memory_entries BEGIN
    INSERT INTO memory_words (memory_words, rowid, name, text, pairs)
    VALUES ('delete', old.id, old.name, old.text, old.pairs);
END;

CREATE TABLE memory_space (id INTEGER PRIMARY KEY, name TEXT NOT NULL);
CREATE TABLE memory_signs (id INTEGER PRIMARY KEY REFERENCES memory_entries ON DELETE CASCADE, signs BLOB);
CREATE TABLE memory_vectors (id INTEGER PRIMARY KEY REFERENCES memory_entries ON DELETE CASCADE, vector BLOB);
"""

TABLES = Tables("memory", {1: _FIRST})
