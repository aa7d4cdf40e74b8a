"""An agent's one SQLite file: its version, its migrations and its transactions."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import ConfigError

VERSION = 1
APPLICATION_ID = int.from_bytes(b"zrig")
BUSY_S = 30.0  # to wait for another process's write


class StoreError(ConfigError):
    """The file can't be read or written."""


@dataclass(frozen=True)
class Tables:
    """One part's tables. To change them, raise VERSION and add the SQL that gets there from the last."""

    part: str
    migrations: Mapping[int, str]  # by the version that brought each

    def statements(self, after: int) -> Iterator[str]:
        """One by one, since `executescript` would commit the transaction that they must share."""
        for version in sorted(one for one in self.migrations if one > after):
            statement = ""
            for piece in self.migrations[version].split(";"):
                statement += f"{piece};"
                if sqlite3.complete_statement(statement):
                    yield statement
                    statement = ""
            yield statement


class Store:
    """Any thread may use it, and other processes may have the file open. Rows are `sqlite3.Row`s."""

    def __init__(self, path: Path, *, durable: bool = True) -> None:
        """What is committed outlives a kill. In a durable store it also outlives a power cut."""
        self.path, self._lock, self._current = path, threading.RLock(), set[str]()
        with self._explained():
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):  # closing a file that SQLite has open would drop its locks
                os.close(os.open(path, os.O_CREAT | os.O_EXCL, 0o600))
            self._db = sqlite3.connect(path, BUSY_S, isolation_level=None, check_same_thread=False)
            self._db.row_factory = sqlite3.Row
            try:
                self._begin(durable)
            except BaseException:
                self._db.close()
                raise

    def _begin(self, durable: bool) -> None:
        with self.reading():
            version = self._version()
        for setting in ("journal_mode = WAL", "foreign_keys = ON", "secure_delete = ON"):
            self._db.execute(f"PRAGMA {setting}")
        self._db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'OFF'}")
        if version < VERSION:
            with self.writing() as db:
                self._version()
                db.execute("CREATE TABLE IF NOT EXISTS parts (name TEXT PRIMARY KEY, version INTEGER)")
                db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
                db.execute(f"PRAGMA user_version = {VERSION}")

    def _version(self) -> int:
        maker, version, tables = self._db.execute(
            "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
        ).fetchone()
        if maker != APPLICATION_ID and (maker or tables):
            raise StoreError(f"{self.path}: another program's database, not an agent's file")
        if version > VERSION:
            raise StoreError(f"{self.path}: version {version} is newer than this zenrig's {VERSION}; upgrade")
        return version

    def use(self, tables: Tables) -> "Store":
        """Make a part's tables, or bring them up to date, all or nothing."""
        if tables.part not in self._current:
            with self.writing() as db:
                row = db.execute("SELECT version FROM parts WHERE name = ?", (tables.part,)).fetchone()
                if (version := row[0] if row else 0) < VERSION:
                    for statement in tables.statements(after=version):
                        db.execute(statement)
                    db.execute("REPLACE INTO parts VALUES (?, ?)", (tables.part, VERSION))
            self._current.add(tables.part)
        return self

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """One unchanging view of the file. Fetch the rows before leaving."""
        with self._transaction("DEFERRED"):
            yield self._db

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing. Inside another `writing` it is part of that one."""
        with self._transaction("IMMEDIATE"):
            yield self._db

    def scrub(self) -> None:
        """Leave no trace of deleted rows in the full-text indexes, the free pages or the log."""
        with self._lock, self._explained():
            with self.writing() as db:
                indexes = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE VIRTUAL TABLE % USING fts5%'"
                for (name,) in db.execute(indexes).fetchall():
                    db.execute(f'INSERT INTO "{name}" ("{name}") VALUES (\'rebuild\')')
            self._db.execute("VACUUM")
            if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise StoreError(f"{self.path}: a reader keeps deleted rows in the log; close it and repeat")

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        with self._lock, self._explained():
            if self._db.in_transaction:
                yield
                return
            self._db.execute(f"BEGIN {mode}")
            with self._db:
                yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise  # the caller's own doing
        except (sqlite3.DatabaseError, OSError) as error:
            raise StoreError(f"{self.path}: {getattr(error, 'strerror', None) or error}") from None
