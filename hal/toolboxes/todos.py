"""The agent's list of things to do."""

import datetime
import sqlite3
from typing import Annotated, Any

from pydantic import Field

from ...core.errors import ConfigError
from ..store import Store, Tables
from .pages import page_of

MAX_OPEN, MAX_DONE = 1000, 1000
TODO_TABLES = Tables(
    "todos",
    {
        1: """CREATE TABLE todos (
            number INTEGER PRIMARY KEY AUTOINCREMENT, text TEXT NOT NULL, due TEXT, done_order INTEGER
        );"""
    },
)

Text = Annotated[str, Field(max_length=300, pattern=r"\S")]
Day = Annotated[str, Field(max_length=32)]
Row = sqlite3.Row | dict[str, Any]


class Todos:
    def __init__(self, store: Store) -> None:
        self._store = store.use(TODO_TABLES)

    def add_todo(self, text: Text, due: Day | None = None) -> str:
        """Put something on the to-do list. Nothing happens by itself when it is due.

        Args:
            due: The day, as YYYY-MM-DD.
        """
        text, day = " ".join(text.split()), _day(due)
        with self._store.writing() as db:
            if same := db.execute(
                "SELECT * FROM todos WHERE done_order IS NULL AND text = ? AND due IS ?", (text, day)
            ).fetchone():
                return f"It is on the list already: {_line(same)}"
            self._check_room()
            row = db.execute(
                "INSERT INTO todos (text, due) VALUES (?, ?) RETURNING *", (text, day)
            ).fetchone()
        return f"Added {_line(row)}"

    def list_todos(self, done: bool = False, page: Annotated[int, Field(ge=1)] = 1) -> str:
        """The open to-dos with their numbers, those that are due first.

        Args:
            done: List the finished ones instead, the latest first.
        """
        with self._store.reading() as db:
            rows = db.execute(
                "SELECT * FROM todos WHERE (done_order IS NOT NULL) = ? "
                "ORDER BY done_order DESC, due NULLS LAST, number",
                (done,),
            ).fetchall()
        return page_of([*map(_line, rows)], page) or f"No to-do is {'done' if done else 'open'}."

    def change_todo(
        self, number: int, done: bool | None = None, text: Text | None = None, due: Day | None = None
    ) -> str:
        """Tick a to-do off, open it again, reword it or move it. What is not given stays as it is.

        Args:
            due: The day, as YYYY-MM-DD, or "" for none.
        """
        with self._store.writing() as db:
            row = dict(self._find(number))
            if text is not None:
                row["text"] = " ".join(text.split())
            if due is not None:
                row["due"] = _day(due)
            if done:
                (row["done_order"],) = db.execute(
                    "SELECT ifnull(max(done_order), 0) + 1 FROM todos"
                ).fetchone()
                db.execute("DELETE FROM todos WHERE done_order <= ?", (row["done_order"] - MAX_DONE,))
            elif done is not None and row["done_order"]:
                self._check_room()
                row["done_order"] = None
            db.execute("REPLACE INTO todos VALUES (:number, :text, :due, :done_order)", row)
        return f"Now {_line(row)}"

    def remove_todo(self, number: int) -> str:
        """Take a to-do off the list for good."""
        with self._store.writing() as db:
            row = self._find(number)
            db.execute("DELETE FROM todos WHERE number = ?", (number,))
        return f"Removed {_line(row)}"

    def _find(self, number: int) -> Row:
        with self._store.reading() as db:
            if 0 < number < 2**63 and (
                row := db.execute("SELECT * FROM todos WHERE number = ?", (number,)).fetchone()
            ):
                return row
        raise ConfigError(f"there is no to-do number {number}; list_todos gives the numbers")

    def _check_room(self) -> None:
        with self._store.reading() as db:
            if db.execute("SELECT count(*) FROM todos WHERE done_order IS NULL").fetchone()[0] >= MAX_OPEN:
                raise ConfigError(f"{MAX_OPEN:,} to-dos are open, which is the limit")


def _day(written: str | None) -> str | None:
    try:
        return datetime.date.fromisoformat(written).isoformat() if written else None
    except ValueError:
        raise ConfigError(f"{written!r} is no day; write it as YYYY-MM-DD") from None


def _line(row: Row) -> str:
    due, done = f" (due {row['due']})" if row["due"] else "", " (done)" if row["done_order"] else ""
    return f"#{row['number']} {row['text']}{due}{done}"
