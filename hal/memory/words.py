"""From free text to full-text queries, and the entries that share the most telling words with it."""

import math
import re
import sqlite3
import unicodedata

import numpy as np

MAX_QUERY, MAX_WORDS = 2000, 24
FIRST_ROWS = 1000  # read for each word, which tells how rare it is
MORE_ROWS = 120_000  # for the words that have more, in all

_FILLERS = frozenset(
    """a about am an and any are as at be been but by can could d did do does for from had has have he her him
    his how i if in is it its ll m me my of on or our please re s she should so t tell than that the their
    them then there these they this those to us ve was we were what when where which who why will with would
    you your""".split()  # noqa: SIM905
)
# Thai, kana, Han and Hangul: a word's end is not marked, or particles cling to it.
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]+")


def pairs(text: str) -> str:
    """Scripts without spaces are indexed and searched as overlapping pairs of characters."""
    runs = _UNSPACED.findall(text)
    return " ".join(run[start : start + 2] for run in runs for start in range(max(1, len(run) - 1)))


def with_pairs(text: str) -> str:
    """What the index needs beside the text itself: nothing, for most languages."""
    return f"{paired} {_UNSPACED.sub(' ', text)}" if (paired := pairs(text)) else ""


def terms(text: str) -> list[str]:
    """Each is quoted, so none is FTS5's syntax. Fillers count only where there is nothing else."""
    kept = "".join(c if unicodedata.category(c)[0] in "LNM" else " " for c in text[:MAX_QUERY].lower())
    words = list(dict.fromkeys((with_pairs(kept) or kept).split()))
    telling = [word for word in words if word not in _FILLERS] or words
    return [f'"{word}"' for word in sorted(telling, key=len, reverse=True)[:MAX_WORDS]]


def search(db: sqlite3.Connection, text: str, count: int) -> dict[int, float]:
    """The best entries' ids, each with the summed rarity of its words. Ties go to the newer.

    FTS5's own ranking scores every row with any of the words. Here the work has a bound: the rarest words
    are followed to the oldest entry, and once MORE_ROWS are spent the commonest count in recent ones only.
    """
    span = db.execute("SELECT (SELECT max(id) FROM memory_entries), (SELECT min(id) FROM memory_entries)")
    newest, oldest = span.fetchone()
    found = {term: ids for term in terms(text) if len(ids := _holders(db, term, FIRST_ROWS))}
    if not found:
        return {}

    def share(term: str) -> float:
        ids = found[term]
        return len(ids) / (newest + 1 - (ids[-1] if len(ids) >= FIRST_ROWS else oldest))

    left, weights = MORE_ROWS, []
    for term in sorted(found, key=share):
        if len(found[term]) == FIRST_ROWS and left > FIRST_ROWS:
            found[term] = _holders(db, term, left)
            left -= len(found[term])
    for term, ids in found.items():
        weights.append(np.full(len(ids), math.log(1.1 / share(term))))
    ids, which = np.unique(np.concatenate(list(found.values())), return_inverse=True)
    scores = np.bincount(which, np.concatenate(weights))
    best = np.argsort(scores, kind="stable")[::-1][:count]
    return dict(zip(ids[best].tolist(), scores[best].tolist(), strict=True))


def _holders(db: sqlite3.Connection, term: str, most: int) -> np.ndarray:
    """Newest first. They come as one string, since a Python row for each would cost most of the time."""
    query = "SELECT rowid FROM memory_words WHERE memory_words MATCH ? ORDER BY rowid DESC LIMIT ?"
    (listed,) = db.execute(f"SELECT group_concat(rowid) FROM ({query})", (term, most)).fetchone()
    return np.sort(np.fromstring(listed or "", np.int64, sep=","))[::-1]
