"""The nearest embeddings. One bit a dimension stays in RAM and picks a shortlist, which bytes then rank."""

import sqlite3

import numpy as np

SHORTLIST = 400


class Meanings:
    """Its caller holds the store's transaction, which also guards the bits."""

    def __init__(self) -> None:
        self._space = ""
        self._clear()

    def add(self, db: sqlite3.Connection, model: str, ids: list[int], vectors: np.ndarray) -> None:
        """An entry that was deleted while the endpoint worked gets none."""
        if not self.adopt(db, model, vectors.shape[1]):
            return
        scaled = np.rint(127 * vectors / np.abs(vectors).max(axis=1, keepdims=True)).astype(np.int8)
        for table, values in (("memory_signs", _signs(vectors)), ("memory_vectors", scaled)):
            rows = zip(map(np.ndarray.tobytes, values), ids, strict=True)
            db.executemany(f"REPLACE INTO {table} SELECT id, ? FROM memory_entries WHERE id = ?", rows)

    def adopt(self, db: sqlite3.Connection, model: str, dimensions: int) -> bool:
        """Drop another model's vectors, which can't be compared with these. False if there were any."""
        if _space(db) == (space := f"{model} {dimensions}"):
            return True
        db.execute("REPLACE INTO memory_space VALUES (1, ?)", (space,))
        db.execute("DELETE FROM memory_vectors")
        return not db.execute("DELETE FROM memory_signs").rowcount

    def nearest(self, db: sqlite3.Connection, model: str, vector: np.ndarray, count: int) -> list[int]:
        if _space(db) != f"{model} {len(vector)}" or not self.load(db):
            return []
        distances = np.zeros(len(self._ids), np.uint16)
        for plane, word in zip(self._planes, _signs(vector[None])[0], strict=True):
            distances += np.bitwise_count(plane ^ word)
        shortlist = self._ids[np.argpartition(distances, min(SHORTLIST, len(distances)) - 1)[:SHORTLIST]]
        listed = ",".join(map(str, shortlist.tolist()))
        rows = db.execute(f"SELECT id, vector FROM memory_vectors WHERE id IN ({listed})").fetchall()
        if 2 * len(rows) <= len(shortlist):  # deleted entries crowd out the others
            self._clear()
            return self.nearest(db, model, vector, count)
        near = np.frombuffer(b"".join(row[1] for row in rows), np.int8).reshape(len(rows), -1)
        near = near.astype(np.float32)
        cosines = near @ vector / np.linalg.norm(near, axis=1)
        return [rows[index][0] for index in np.argsort(cosines, kind="stable")[::-1][:count]]

    def load(self, db: sqlite3.Connection) -> int:
        """Take in what is new, and give the number held. Entries are embedded in the order of their ids."""
        if (space := _space(db)) != self._space:
            self._space = space
            self._clear()
        last = int(self._ids[-1]) if len(self._ids) else 0
        if rows := db.execute("SELECT id, signs FROM memory_signs WHERE id > ?", (last,)).fetchall():
            new = np.frombuffer(b"".join(row[1] for row in rows), np.uint64).reshape(len(rows), -1).T
            self._planes = np.concatenate((self._planes, new), axis=1) if last else new
            self._planes = np.ascontiguousarray(self._planes)
            self._ids = np.append(self._ids, [row[0] for row in rows])
        return len(self._ids)

    def _clear(self) -> None:
        self._ids, self._planes = np.empty(0, np.int64), np.empty((0, 0), np.uint64)


def _space(db: sqlite3.Connection) -> str:
    return db.execute("SELECT coalesce(max(name), '') FROM memory_space").fetchone()[0]


def _signs(vectors: np.ndarray) -> np.ndarray:
    padded = np.pad(vectors > 0, ((0, 0), (0, -vectors.shape[1] % 64)))
    return np.packbits(padded, axis=1).view(np.uint64)
