"""What an agent keeps beside its memory's entries: plans, to-dos, reports, unsent messages and files."""

import json
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...core.errors import ConfigError
from ..store import Store

# By kind: its table, and the columns of an export. One named "_json" holds all its keys.
_EXPORTED = {
    "plan": ("plans", "plan AS _json"),
    "todo": ("todos", "number, text, due, done_order IS NOT NULL AS done"),
    "report": ("reports", "report AS _json"),
    "unsent": ("outbox_letters", "app, person, text"),
}
# They hold only names, ids and times. Without them an event or a chat message could be acted on twice.
_SPARED = ("parts", "sqlite_sequence", "schedule_marks", "outbox_people", "outbox_heard")


class Belongings:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.path.parent / "files"

    def files(self) -> list[Path]:
        return sorted(path for path in self._folder.glob("[!.]*") if path.is_file() and not path.is_symlink())

    def records(self) -> Iterator[dict[str, Any]]:
        for kind, (table, columns) in _EXPORTED.items():
            with self._store.reading() as db:
                rows = (
                    db.execute(f"SELECT {columns} FROM {table}").fetchall() if table in self._tables() else []
                )
            for row in map(dict, rows):
                yield {"kind": kind} | (json.loads(row["_json"]) if "_json" in row else row)
        yield from ({"kind": "file", "name": path.name} for path in self.files())

    def counts(self, containing: str = "") -> Counter[str]:
        """By kind."""
        sought = json.dumps(containing, ensure_ascii=False)[1:-1].casefold()
        return Counter(
            one["kind"]
            for one in self.records()
            if sought in json.dumps([*one.values()][1:], ensure_ascii=False).casefold()
        )

    def erase(self) -> None:
        """Every table that is not spared, so that a new part's is not forgotten. Scrub the store next."""
        with self._store.writing() as db:
            for table in self._tables():
                if table not in _SPARED and not table.startswith("memory_"):
                    db.execute(f'DELETE FROM "{table}"')
        try:
            if self._folder.exists():
                shutil.rmtree(self._folder)
        except OSError as error:
            raise ConfigError(f"{self._folder}: can't delete it: {error.strerror or error}") from None

    def _tables(self) -> list[str]:
        """Without the full-text indexes, which follow their tables."""
        with self._store.reading() as db:
            rows = db.execute(
                "SELECT name, sql LIKE 'CREATE VIRTUAL%' FROM sqlite_master WHERE type = 'table'"
            )
            virtual = dict(map(tuple, rows))
        indexes = tuple(name for name in virtual if virtual[name])
        return [name for name in virtual if not name.startswith(indexes)]
