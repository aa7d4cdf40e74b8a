"""The reports that an agent has written. They are kept, so that one can grow over several calls or days."""

from collections.abc import Sequence
from pathlib import Path

from ...core.errors import ConfigError, unknown_name
from ...core.images import read_photo
from ...core.messages.conversation import MAX_FILE_BYTES
from ..store import Store, Tables
from .documents import printable
from .report_formats import Format, Report, render

MAX_ROWS, MAX_COLUMNS, MAX_CHARACTERS, MAX_PICTURES, MAX_KEPT = 10_000, 50, 1_000_000, 24, 50
REPORT_TABLES = Tables(
    "reports",
    {
        1: """
        CREATE TABLE reports (id INTEGER PRIMARY KEY, title TEXT NOT NULL UNIQUE, report TEXT NOT NULL);
        CREATE TABLE report_pictures (
            report INTEGER NOT NULL REFERENCES reports ON DELETE CASCADE, jpeg BLOB NOT NULL
        );
        CREATE INDEX report_pictures_by_report ON report_pictures (report);
        """
    },
)


class Reports:
    def __init__(self, store: Store) -> None:
        self._store = store.use(REPORT_TABLES)

    def write(
        self,
        title: str,
        begin_as: Format | None,
        text: str,
        rows: Sequence[Sequence[str]],
        pictures: Sequence[Path],
    ) -> Format:
        """Begin a report, or with no format add to the one of that title."""
        title, text = _tidy(title), printable(text).strip("\n")
        if not (text or rows or pictures):
            raise ConfigError("give some text, rows or pictures")
        jpegs = [read_photo(path, MAX_FILE_BYTES) for path in pictures]
        with self._store.writing() as db:
            old, earlier = (Report(title=title, format=begin_as), []) if begin_as else self._find(title)
            report, jpegs = _extended(old, text, rows, [one.stem for one in pictures]), earlier + jpegs
            entry = (title.casefold(), report.model_dump_json())
            number = db.execute("REPLACE INTO reports (title, report) VALUES (?, ?)", entry).lastrowid
            db.executemany("INSERT INTO report_pictures VALUES (?, ?)", ((number, one) for one in jpegs))
            latest = "SELECT id FROM reports ORDER BY id DESC LIMIT ?"
            db.execute(f"DELETE FROM reports WHERE id NOT IN ({latest})", (MAX_KEPT,))
        return report.format

    def file(self, title: str) -> bytes:
        return render(*self._find(_tidy(title)))

    def _find(self, title: str) -> tuple[Report, list[bytes]]:
        with self._store.reading() as db:
            if not (
                row := db.execute("SELECT * FROM reports WHERE title = ?", (title.casefold(),)).fetchone()
            ):
                titles = [one[0] for one in db.execute("SELECT title FROM reports")]
                raise ConfigError(unknown_name("report", title.casefold(), titles))
            jpegs = db.execute(
                "SELECT jpeg FROM report_pictures WHERE report = ? ORDER BY rowid", (row["id"],)
            )
            return Report.model_validate_json(row["report"]), [one[0] for one in jpegs]


def _tidy(title: str) -> str:
    return " ".join(printable(title).split())


def _extended(old: Report, text: str, rows: Sequence[Sequence[str]], captions: Sequence[str]) -> Report:
    new = [tuple(map(printable, row)) for row in rows]
    table = [*old.rows, *new[new[:1] == [*old.rows[:1]] :]]  # a header that is given again is left out
    for number, row in enumerate(new, 1):
        if not row or len(row) != len(table[0]):
            raise ConfigError(f"row {number} has {len(row)} cells, and the header has {len(table[0])}")
    if old.format == "csv" and (text or captions):
        raise ConfigError("a CSV file holds only rows; for text and pictures choose md or xlsx")
    text, pictures = "\n\n".join(filter(None, (old.text, text))), (*old.pictures, *captions)
    for what, count, limit in (
        ("rows", len(table), MAX_ROWS),
        ("columns", len(table[0]) if table else 0, MAX_COLUMNS),
        ("characters", len(text) + sum(len(cell) for row in table for cell in row), MAX_CHARACTERS),
        ("pictures", len(pictures), MAX_PICTURES),
    ):
        if count > limit:
            raise ConfigError(f"a report holds at most {limit:,} {what}; begin another")
    return Report(title=old.title, format=old.format, text=text, rows=tuple(table), pictures=pictures)
