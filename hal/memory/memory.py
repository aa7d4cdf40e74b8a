"""An agent's turns, facts and sightings: keeping, recalling, listing and deleting them. Every call blocks."""

import json
import math
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from ...core.agent.circles import Circle, person_of
from ...core.agent.memories import Entry, Kind, Sighting, ThreadInfo
from ...core.errors import ConfigError
from ...core.vision.naming import names_matching
from ..secrets import hide
from ..store import Store
from . import words
from .meanings import Meanings
from .tables import TABLES

MAX_KEY, MAX_VALUE, MAX_TURN = 100, 1000, 200_000  # characters
MAX_PLACES = 100  # kept for each thing seen
CANDIDATES = 60  # from each kind of search
USUAL_LENGTH = 200  # characters, against which BM25 marks down a long entry
FUSION = 2  # reciprocal rank fusion's constant: small, so that either search's best comes through
FACT_WEIGHT = 1.3  # a fact is current, where a turn that says the same may have been corrected since
WIDER = 20  # times as many candidates, where those of other people crowd out the rest
PAGE = 2000


class Embedded(NamedTuple):
    model: str
    vector: np.ndarray


@dataclass(frozen=True)
class Choice:
    """The entries that meet every condition given."""

    ids: Sequence[int] = ()
    kinds: Sequence[Kind] = ()
    thread: str | None = None
    containing: str | None = None  # in the name or the text, whatever the case
    before: float | None = None
    circle: Circle = None  # sightings belong to every circle

    def sql(self) -> tuple[str, list[Any]]:
        circle = self.circle and json.dumps(self.circle)
        conditions = {
            "id IN (SELECT value FROM json_each(?))": json.dumps(self.ids) if self.ids else None,
            "kind IN (SELECT value FROM json_each(?))": json.dumps(self.kinds) if self.kinds else None,
            "thread = ? AND thread != ''": self.thread and _storable(self.thread),
            "instr(folded(name || ' ' || text), folded(?))": self.containing and _storable(self.containing),
            "at < ?": self.before,
            "(kind = 'seen' OR person IN (SELECT value FROM json_each(?)))": circle,
        }
        given = {condition: value for condition, value in conditions.items() if value is not None}
        return " AND ".join(given) or "1", list(given.values())


class Memory:
    def __init__(self, store: Store) -> None:
        self._store, self._meanings = store.use(TABLES), Meanings()
        with store.reading() as db:
            db.create_function("folded", 1, str.casefold, deterministic=True)

    def add_turn(
        self, thread: str, role: Literal["user", "agent"], text: str, at: float, speaker: str = ""
    ) -> int:
        if not thread or len(text) > MAX_TURN:
            raise ConfigError(f"a turn needs a thread, and has at most {MAX_TURN:,} characters")
        with self._store.writing() as db:
            return _insert(db, role, speaker, text, at, thread)

    def turns(self, thread: str, count: int = 50) -> list[Entry]:
        """The latest, oldest first."""
        return self.latest(Choice(thread=thread), count)

    def threads(self) -> list[ThreadInfo]:
        """The one last spoken in comes first."""
        query = """
            SELECT spans.thread AS name, turns, last.at AS last_at, substr(first.text, 1, 80) AS title
            FROM (SELECT thread, count(*) AS turns, min(id) AS low, max(id) AS high
                  FROM memory_entries WHERE thread != '' GROUP BY thread) AS spans
            JOIN memory_entries AS first ON first.id = low JOIN memory_entries AS last ON last.id = high
            ORDER BY high DESC"""
        with self._store.reading() as db:
            return [ThreadInfo(**row) for row in db.execute(query)]

    def set_fact(self, key: str, value: str, at: float, thread: str = "", circle: Circle = None) -> None:
        """In place of the key's earlier value."""
        if not (0 < len(key := _key(key)) <= MAX_KEY and 0 < len(value := value.strip()) <= MAX_VALUE):
            raise ConfigError(
                f"a fact needs a key of 1 to {MAX_KEY} characters, and a value of 1 to {MAX_VALUE}"
            )
        with self._store.writing() as db:
            self.drop_fact(key, circle)
            _insert(db, "fact", key, value, at, thread)

    def drop_fact(self, key: str, circle: Circle = None) -> bool:
        theirs, values = Choice(circle=circle).sql()
        with self._store.writing() as db:
            query = f"DELETE FROM memory_entries WHERE kind = 'fact' AND name = ? AND {theirs}"
            return bool(db.execute(query, (_key(key), *values)).rowcount)

    def facts(self, count: int, circle: Circle = None) -> list[Entry]:
        """The latest, oldest first."""
        theirs, values = Choice(circle=circle).sql()
        ids = f"SELECT id FROM memory_entries INDEXED BY memory_facts WHERE kind = 'fact' AND {theirs}"
        return self._select(f"id IN ({ids} ORDER BY id DESC LIMIT ?) ORDER BY id", *values, count)

    def add_sightings(self, sightings: Iterable[Sighting]) -> None:
        """A thing that stays where it is keeps one entry, whose time moves on."""
        with self._store.writing() as db:
            for seen in sightings:
                places = self._places(_storable(seen.name))
                same = next((place for place in places if seen.is_at(place.text, place.point_m)), None)
                if same and seen.gone:
                    query = "UPDATE memory_entries SET gone_at = coalesce(gone_at, ?) WHERE id = ?"
                    db.execute(query, (seen.at, same.id))
                elif same:
                    query = "UPDATE memory_entries SET at = ?, gone_at = NULL WHERE id = ?"
                    db.execute(query, (seen.at, same.id))
                elif not seen.gone:
                    _insert(db, "seen", seen.name, seen.where, seen.at, point_m=seen.point_m)
                    oldest = [(place.id,) for place in places[MAX_PLACES - 1 :]]
                    db.executemany("DELETE FROM memory_entries WHERE id = ?", oldest)

    def last_seen(self, thing: str, count: int = 5) -> list[Entry]:
        """The latest places of whatever these words name, newest first."""
        with self._store.reading() as db:
            names = [
                row[0] for row in db.execute("SELECT DISTINCT name FROM memory_entries WHERE kind = 'seen'")
            ]
            places = [place for name in names_matching(names, thing) for place in self._places(name, count)]
        return sorted(places, key=lambda place: -place.at)[:count]

    def recall(
        self,
        text: str,
        count: int = 8,
        meaning: Embedded | None = None,
        but: Collection[int] = (),
        circle: Circle = None,
    ) -> list[Entry]:
        """The best first, by their words and by `meaning`. What was said many times comes once."""
        most = CANDIDATES + len(but)
        with self._store.reading() as db:
            scores = words.search(db, text, WIDER * 4 * most)
            near = (
                _within(db, self._meanings.nearest(db, *meaning, WIDER * most), circle, most)
                if meaning
                else []
            )
            scores = {one: scores[one] for one in _within(db, [*scores], circle, 4 * most)}
            ids = [one for one in {*scores, *near} if one not in but]
            found = {entry.id: entry for entry in self.latest(Choice(ids), len(ids))}

        def by_words(entry: Entry) -> tuple[float, float]:
            score = scores[entry.id] / (1 + 0.1 * math.log1p(len(entry.text) / USUAL_LENGTH))
            return round(score * (FACT_WEIGHT if entry.kind == "fact" else 1), 1), entry.at

        worded = sorted((found[one] for one in scores if one in found), key=by_words, reverse=True)
        votes, first = Counter[Entry](), dict[tuple[str, str, str], Entry]()
        for ranking in (worded, [found[one] for one in near if one in found]):
            distinct = dict.fromkeys(first.setdefault((e.kind, e.name, e.text), e) for e in ranking)
            votes.update({entry: 10**6 // (FUSION + rank) for rank, entry in enumerate(distinct)})
        return [entry for entry, _ in votes.most_common(count)]

    def unembedded(self, count: int) -> list[Entry]:
        """The oldest turns and facts that have no embedding."""
        last = "SELECT coalesce(max(id), 0) FROM memory_signs"
        return self._select(f"id > ({last}) AND kind != 'seen' ORDER BY id LIMIT ?", count)

    def use_model(self, model: str, dimensions: int) -> None:
        """Embeddings by any other are made anew. The index is loaded now, and not in the first recall."""
        with self._store.writing() as db:
            self._meanings.adopt(db, model, dimensions)
            self._meanings.load(db)

    def add_embeddings(self, model: str, ids: list[int], vectors: np.ndarray) -> None:
        with self._store.writing() as db:
            self._meanings.add(db, model, ids, vectors)

    def count(self, choice: Choice) -> int:
        condition, values = choice.sql()
        with self._store.reading() as db:
            return db.execute(f"SELECT count(*) FROM memory_entries WHERE {condition}", values).fetchone()[0]

    def latest(self, choice: Choice, count: int) -> list[Entry]:
        """Oldest first."""
        condition, values = choice.sql()
        return self._select(f"{condition} ORDER BY id DESC LIMIT ?", *values, count)[::-1]

    def every(self, choice: Choice) -> Iterator[Entry]:
        """Oldest first, a page at a time, so that a slow reader holds up no one."""
        (condition, values), last = choice.sql(), 0
        while page := self._select(f"{condition} AND id > ? ORDER BY id LIMIT ?", *values, last, PAGE):
            yield from page
            last = page[-1].id

    def delete(self, choice: Choice) -> int:
        """Nothing of them stays in the file. It rewrites the whole file, so it is slow."""
        condition, values = choice.sql()
        with self._store.writing() as db:
            deleted = db.execute(f"DELETE FROM memory_entries WHERE {condition}", values).rowcount
        self._store.scrub()
        return deleted

    def _places(self, name: str, count: int = MAX_PLACES) -> list[Entry]:
        return self._select("kind = 'seen' AND name = ? ORDER BY at DESC LIMIT ?", name, count)

    def _select(self, condition: str, *values: Any) -> list[Entry]:
        with self._store.reading() as db:
            rows = db.execute(f"SELECT * FROM memory_entries WHERE {condition}", values).fetchall()
        return list(map(_entry, rows))


def _within(db: sqlite3.Connection, ids: list[int], circle: Circle, count: int) -> list[int]:
    """The first of these that the circle may see. The join keeps their order, and ends with enough."""
    theirs, values = Choice(circle=circle).sql()
    joined = "json_each(?) AS ranked CROSS JOIN memory_entries ON memory_entries.id = ranked.value"
    query = f"SELECT ranked.value FROM {joined} WHERE {theirs} LIMIT ?"
    return [row[0] for row in db.execute(query, (json.dumps(ids), *values, count))]


def _entry(row: sqlite3.Row) -> Entry:
    fields = {key: row[key] for key in ("id", "kind", "thread", "name", "text", "at", "gone_at", "person")}
    return Entry(**fields, point_m=None if row["x_m"] is None else (row["x_m"], row["y_m"]))


def _insert(
    db: sqlite3.Connection,
    kind: Kind,
    name: str,
    text: str,
    at: float,
    thread: str = "",
    point_m: Sequence[float] | None = None,
) -> int:
    name, text = _storable(hide(name)), _storable(hide(text))
    values = (kind, _storable(thread) * (kind != "fact"), name, text, words.with_pairs(f"{name} {text}"), at)
    query = "INSERT INTO memory_entries VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL, ?)"
    return db.execute(query, (*values, *(point_m or (None, None)), person_of(thread))).lastrowid or 0


def _key(key: str) -> str:
    """Models spell one key as "Gate code" today and as "gate_code" tomorrow."""
    return " ".join(_storable(key).casefold().replace("_", " ").split())


def _storable(text: str) -> str:
    """JSON can carry half a surrogate pair, and UTF-8 can't."""
    return text.encode(errors="replace").decode()
