"""Entries in words, for people and for a model."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime  # noqa: TID251 - it spells given times, and reads no clock
from itertools import accumulate
from zoneinfo import ZoneInfo

from ...core.agent.chat_text import span
from ...core.agent.memories import Entry
from ...core.agent.task import clip
from .words import terms

RECENT_CHARACTERS = 16_000  # of the turns in one prompt


def local_time(at: float, zone: str | None = None) -> str:
    return f"{datetime.fromtimestamp(at, ZoneInfo(zone) if zone else None):%Y-%m-%d %H:%M}"


def content(entry: Entry, zone: str | None = None) -> str:
    if entry.kind == "seen":
        point = " at {:.2f}, {:.2f}".format(*entry.point_m) if entry.point_m else ""
        gone = f"; gone from there by {local_time(entry.gone_at, zone)}" if entry.gone_at else ""
        return f"{entry.name} {entry.text}{point}{gone}"
    return f"{entry.name}: {entry.text}" if entry.name else entry.text


def conversation(turns: Sequence[Entry], count: int) -> list[Entry]:
    """The latest that fit whole. The last one always comes, so that a reply can build on it."""
    newest_first = turns[::-1][:count]
    sizes = accumulate(len(turn.text) for turn in newest_first)
    fitting = sum(size <= RECENT_CHARACTERS for size in sizes)
    return list(newest_first[: max(1, fitting)][::-1])


def for_model(
    entries: Iterable[Entry], zone: str | None, limit: int = RECENT_CHARACTERS, question: str = ""
) -> list[str]:
    """One line each. The words are a JSON string, so they can't pass for another line of the prompt."""

    def line(entry: Entry) -> str:
        who, text = (entry.name, entry.text) if entry.kind == "user" else ("", content(entry, zone))
        quoted = json.dumps(_excerpt(text, question, limit), ensure_ascii=False)
        return f"{local_time(entry.at, zone)} {who or entry.kind}: {quoted}"

    return list(map(line, entries))


def whereabouts(places: Sequence[Entry], now: float, zone: str | None) -> str:
    """The answer to "where did you last see it?", from its places, newest first. "" with none."""
    if not places:
        return ""
    last = places[0]
    others = [place for place in places[1:] if last.at - place.at < 1 and not place.gone_at]  # in one view
    seen = ", and the ".join(content(place, zone) for place in (last, *others))
    return f"{_age(now - last.at).capitalize()} ({local_time(last.at, zone)}) I saw the {seen}."


def _age(age_s: float) -> str:
    return f"{span(age_s)} ago" if age_s >= 60 else "just now"


def _excerpt(text: str, question: str, limit: int) -> str:
    """Of a long text, the stretch with the most of the question's words; else its beginning."""
    stems, lower = [term.strip('"')[:5] for term in terms(question)], text.lower()
    starts = range(0, max(1, len(text) - limit // 2), limit // 2)
    start = max(starts, key=lambda at: sum(stem in lower[at : at + limit] for stem in stems))
    shown = text[start : start + limit]
    return "…" * (start > 0) + clip(shown, 4 * limit) + "…" * (start + limit < len(text))
