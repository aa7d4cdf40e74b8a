"""What an agent has yet to deliver through one chat app, and which messages it has heard there."""

import time
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from ..core.agent.chat_text import DIALECTS
from ..core.errors import ConfigError
from ..core.files import read_bytes
from ..core.messages.conversation import MAX_FILE_BYTES
from .secrets import hide
from .store import Store, Tables

KEEP_S = 7 * 86_400  # as long as any of the services repeats a delivery of its own
MAX_LETTERS, MAX_BYTES = 1000, 200_000_000  # that wait for one person
MAX_PARTS = 4  # a text that needs more goes as a file
FILE_ATTEMPTS = 3  # then texts pass the file, which may be too much for a slow link

TABLES = Tables(
    "outbox",
    {
        1: """
        CREATE TABLE outbox_letters (
            id INTEGER PRIMARY KEY AUTOINCREMENT, app TEXT NOT NULL, person TEXT NOT NULL,
            made_at REAL NOT NULL, attempts INTEGER NOT NULL DEFAULT 0, due_at REAL NOT NULL DEFAULT 0,
            sent INTEGER NOT NULL DEFAULT 0, text TEXT NOT NULL, content BLOB
        );
        CREATE TABLE outbox_people (
            app TEXT, person TEXT, heard_at REAL NOT NULL DEFAULT 0, invited_at REAL NOT NULL DEFAULT 0,
            lost INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (app, person)
        );
        CREATE TABLE outbox_heard (
            app TEXT, person TEXT, id TEXT, at REAL NOT NULL, answered INTEGER NOT NULL DEFAULT 0,
            PRIMARY KEY (app, person, id)
        )
        """
    },
)

_LETTERS = "SELECT id, person, made_at, attempts, due_at, text, content FROM outbox_letters"
_THEIRS = "app = ? AND person = ?"


@dataclass(frozen=True)
class Letter:
    """What one request to the service carries: a text, or a file, whose name is then in `text`."""

    id: int
    person: str
    made_at: float
    attempts: int
    due_at: float
    text: str
    content: bytes | None

    @property
    def key(self) -> str:
        """The same at each attempt, and another even for the same id in a new database."""
        return f"{self.id}-{self.made_at:.0f}"


def now() -> float:
    """The services keep real time, also while an agent runs on the simulated clock."""
    return time.time()


def not_sent(name: str, cause: str) -> str:
    return f"I could not send {name}: {cause}."


class Outbox:
    """Every method blocks."""

    def __init__(self, store: Store, app: str) -> None:
        self._store, self._app, self.dialect = store.use(TABLES), app, DIALECTS[app]

    def admit(self, people: Collection[str]) -> None:
        """Forget everyone else, with all that waited for them."""
        with self._store.writing() as db:
            others = f"app = ? AND person NOT IN ({', '.join('?' * len(people))})"
            for table in ("letters", "people", "heard"):
                db.execute(f"DELETE FROM outbox_{table} WHERE {others}", (self._app, *people))
            new = "INSERT OR IGNORE INTO outbox_people (app, person) VALUES (?, ?)"
            db.executemany(new, [(self._app, person) for person in people])

    def put(self, people: Iterable[str], text: str, files: Iterable[Path] = ()) -> None:
        """With copies of the files. Past the limits, the oldest letters make room."""
        pieces = [*self._parts(hide(text)), *map(self._copy, files)]
        new = "INSERT INTO outbox_letters (app, person, made_at, text, content) VALUES (?, ?, ?, ?, ?)"
        piled = (
            "SELECT id, count(*) OVER later AS count, total(length(content)) OVER later AS size "
            f"FROM outbox_letters WHERE {_THEIRS} WINDOW later AS (ORDER BY id DESC)"
        )
        over = f"id IN (SELECT id FROM ({piled}) WHERE count > ? OR size > ?)"
        with self._store.writing() as db:
            for person in people:
                db.executemany(new, [(self._app, person, now(), *piece) for piece in pieces])
                self._drop(person, over, self._app, person, MAX_LETTERS, MAX_BYTES)

    def _parts(self, text: str) -> Iterator[tuple[str, bytes | None]]:
        parts = list(islice(self.dialect.parts(text), MAX_PARTS + 1))
        yield from ((part, None) for part in (parts if len(parts) <= MAX_PARTS else parts[:1]))
        if len(parts) > MAX_PARTS:
            yield "whole-message.txt", text.encode(errors="replace")

    def _copy(self, file: Path) -> tuple[str, bytes | None]:
        try:
            return file.name, read_bytes(file, MAX_FILE_BYTES)
        except ConfigError as error:
            return not_sent(file.name, str(error).removeprefix(f"{file}: ")), None

    def next(self, person: str) -> Letter | None:
        """The first that waits, due or not. After the last comes word of any that were dropped."""
        theirs = (self._app, person)
        first = (
            f"SELECT id FROM outbox_letters WHERE {_THEIRS} AND NOT sent "
            f"ORDER BY attempts >= {FILE_ATTEMPTS} AND length(content) NOTNULL, id LIMIT 1"
        )
        with self._store.writing() as db:
            self._drop(person, "made_at < ?", now() - KEEP_S)
            if row := db.execute(f"{_LETTERS} WHERE id = ({first})", theirs).fetchone():
                return Letter(*row)
            if not (lost := self._of(person, "lost")):
                return None
            self._set(person, "lost", 0)
            self.put([person], f"{lost} of my messages and files waited too long, and were dropped.")
            return self.next(person)

    def letter(self, key: str) -> Letter | None:
        with self._store.reading() as db:
            at = (self._app, key.partition("-")[0])
            row = db.execute(f"{_LETTERS} WHERE app = ? AND id = ?", at).fetchone()
        return letter if row and (letter := Letter(*row)).key == key else None

    def sent(self, letter: Letter) -> None:
        """Keep it until the service confirms it. Word of its failure may have overtaken this."""
        self._update(letter, "sent = (attempts = ?)", letter.attempts)

    def postpone(self, letter: Letter, wait_s: float) -> None:
        self._update(letter, "sent = 0, attempts = attempts + 1, due_at = ?", now() + wait_s)

    def replace(self, letter: Letter, text: str) -> None:
        """By a text that takes its place in the queue."""
        self._update(letter, "sent = 0, attempts = attempts + 1, due_at = 0, content = NULL, text = ?", text)

    def remove(self, letter: Letter) -> None:
        with self._store.writing() as db:
            db.execute("DELETE FROM outbox_letters WHERE id = ?", (letter.id,))

    def hurry(self, person: str) -> None:
        with self._store.writing() as db:
            db.execute(
                f"UPDATE outbox_letters SET due_at = 0 WHERE {_THEIRS} AND due_at", (self._app, person)
            )

    def waiting(self) -> int:
        with self._store.reading() as db:
            count = "SELECT count(*) FROM outbox_letters WHERE app = ? AND NOT sent"
            return db.execute(count, (self._app,)).fetchone()[0]

    def silence_s(self, person: str) -> float:
        """Since they last wrote."""
        return now() - self._of(person, "heard_at")

    def shut_out(self, person: str) -> None:
        """The service takes no more for them until they write."""
        self._set(person, "heard_at", 0)

    def uninvited_s(self, person: str) -> float:
        """Since they were last asked to write."""
        return now() - self._of(person, "invited_at")

    def invited(self, person: str) -> None:
        self._set(person, "invited_at", now())

    def has_heard(self, person: str, message: str) -> bool:
        with self._store.reading() as db:
            known = f"SELECT 1 FROM outbox_heard WHERE {_THEIRS} AND id = ?"
            return bool(db.execute(known, (self._app, person, message)).fetchone())

    def hear(self, person: str, message: str, sent_at: float) -> bool:
        """Whether the message is new. Someone who writes can be reached, so their letters are due at once."""
        with self._store.writing() as db:
            db.execute("DELETE FROM outbox_heard WHERE at < ?", (now() - KEEP_S,))
            new = "INSERT OR IGNORE INTO outbox_heard (app, person, id, at) VALUES (?, ?, ?, ?)"
            if not db.execute(new, (self._app, person, message, now())).rowcount:
                return False
            self._set(person, "heard_at", max(self._of(person, "heard_at"), min(sent_at, now())))
            self.hurry(person)
            return True

    def answer(self, person: str, message: str, text: str, files: Iterable[Path] = ()) -> None:
        with self._store.writing() as db:
            done = f"UPDATE outbox_heard SET answered = 1 WHERE {_THEIRS} AND id = ?"
            db.execute(done, (self._app, person, message))
            self.put([person], text, files)

    def answer_the_rest(self, text: str) -> None:
        """Once to each person who has a message with no answer."""
        with self._store.writing() as db:
            left = "UPDATE outbox_heard SET answered = 1 WHERE app = ? AND NOT answered RETURNING person"
            self.put({person for (person,) in db.execute(left, (self._app,)).fetchall()}, text)

    def _drop(self, person: str, which: str, *values: object) -> None:
        with self._store.writing() as db:
            gone = f"DELETE FROM outbox_letters WHERE {_THEIRS} AND {which} RETURNING sent"
            if count := sum(not sent for (sent,) in db.execute(gone, (self._app, person, *values))):
                self._set(person, "lost", self._of(person, "lost") + count)

    def _update(self, letter: Letter, changes: str, value: object) -> None:
        with self._store.writing() as db:
            db.execute(f"UPDATE outbox_letters SET {changes} WHERE id = ?", (value, letter.id))

    def _of(self, person: str, column: str) -> float:
        with self._store.reading() as db:
            return db.execute(
                f"SELECT {column} FROM outbox_people WHERE {_THEIRS}", (self._app, person)
            ).fetchone()[0]

    def _set(self, person: str, column: str, value: float) -> None:
        with self._store.writing() as db:
            db.execute(f"UPDATE outbox_people SET {column} = ? WHERE {_THEIRS}", (value, self._app, person))
