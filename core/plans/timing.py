"""When an event falls due. Instants are Unix seconds, and are always given: nothing here reads a clock."""

import re
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta  # noqa: TID251 - arithmetic only
from functools import cache
from itertools import count
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from ..config import Config
from ..errors import unknown_name

MIN_INTERVAL_S, MAX_INTERVAL_S = 60, 366 * 86_400

_WEEK = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_DAYS = {
    **{name[:letters]: (number,) for number, name in enumerate(_WEEK) for letters in (3, 4, None)},
    **dict.fromkeys(("day", "daily"), tuple(range(7))),
    "weekday": tuple(range(5)),
    "weekend": (5, 6),
}
_UNITS_S = {"s": 1, "sec": 1, "second": 1, "m": 60, "min": 60, "minute": 60, "h": 3600, "hr": 3600}
_UNITS_S |= {"hour": 3600, "d": 86_400, "day": 86_400, "week": 604_800}
_INTERVAL = re.compile(rf"([0-9]{{1,9}}(?:\.[0-9]+)?|(?=hour|minute)) ?({'|'.join(_UNITS_S)})s?(?<!ms)")
_TIME = re.compile(r"([0-9]{1,2})(?::([0-5][0-9])(?::([0-5][0-9]))?)? ?(?:([ap])\.?m\.?)?")
_NAMED_TIMES = {"noon": "12:00", "midnight": "0:00"}
_MOMENT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[ t](.+)")

T = TypeVar("T")


def _listed(value: Any) -> Any:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",")]
    return value if isinstance(value, list | tuple) else [value]


def _known_zone(name: str) -> str:
    if name not in _zones():
        nearest = [zone for zone in _zones() if zone.lower().endswith(name.lower().replace(" ", "_"))]
        advice = f"did you mean {min(nearest)!r}?" if nearest else "write one such as Europe/Berlin"
        raise ValueError(f"unknown time zone {name!r:.60}; {advice}")
    return name


_zones = cache(available_timezones)
Zone = Annotated[str, AfterValidator(_known_zone)]
Several = Annotated[tuple[T, ...], BeforeValidator(_listed), Field(max_length=48)]


def _time_of(text: str) -> time:
    if found := _TIME.fullmatch(_NAMED_TIMES.get(text.lower(), text.lower())):
        hour, half = int(found[1]), found[4]
        if 1 <= hour <= 12 if half else found[2] and hour < 24:
            hour = hour % 12 + 12 * (half == "p") if half else hour
            return time(hour, int(found[2] or 0), int(found[3] or 0))
    raise ValueError(f"{text!r:.40} is no time of day; write one such as 22:00 or 10 pm")


def _moment_of(text: str) -> datetime:
    if not (found := _MOMENT.fullmatch(text.lower())):
        raise ValueError(f"{text!r:.40} is no date and time; write the year first, as in 2030-12-24 18:00")
    return datetime.combine(date.fromisoformat(found[1]), _time_of(found[2]))


def _interval_of(every: tuple[str, ...]) -> float | None:
    if len(every) != 1 or not (found := _INTERVAL.fullmatch(every[0].lower())):
        return None
    if not MIN_INTERVAL_S <= (interval_s := float(found[1] or 1) * _UNITS_S[found[2]]) <= MAX_INTERVAL_S:
        raise ValueError("an interval is between 1 minute and 366 days")
    return interval_s


def _days_of(every: tuple[str, ...]) -> set[int]:
    days: set[int] = set()
    for phrase in _parted(every):
        first, *rest = map(_days_named, re.split(r" ?[-–] ?| to ", phrase, maxsplit=1))
        if rest and len(first + rest[0]) > 2:
            raise ValueError(f"{phrase!r:.40} is no range of days; write one such as mon-fri")
        span = (rest[0][0] - first[0]) % 7 if rest else 0
        days.update((day + later) % 7 for day in first for later in range(span + 1))
    return days


def _days_named(word: str) -> tuple[int, ...]:
    if (numbers := _DAYS.get(word.lower().removesuffix("s"))) is None:
        valid = (*_WEEK, "day", "weekdays", "weekends")
        raise ValueError(
            f"{unknown_name('day', word, valid)} (a time goes in `at`, and an interval reads `30 min`)"
        )
    return numbers


def _parted(phrases: tuple[str, ...]) -> list[str]:
    return [part for phrase in phrases for part in phrase.removeprefix("and ").split(" and ")]


class Timing(Config):
    every: Several[str] = ()  # days, or one interval
    at: Several[str] = ()
    once: str | None = None
    timezone: Zone | None = None  # None: the file's

    @model_validator(mode="after")
    def _check(self) -> Self:
        if bool(self.every) == bool(self.once):
            raise ValueError("say when, with either `every` or `once`")
        if self.once and self.at:
            raise ValueError("`once` holds its own time, as in `once: 2030-12-24 18:00`")
        if self.once or _interval_of(self.every):
            if self.at:
                raise ValueError("`at` goes only with days, as in `every: weekdays`")
        elif _days_of(self.every) and not [*map(_time_of, _parted(self.at))]:
            raise ValueError("give the time of day too, as in `at: 22:00`")
        if self.once:
            _moment_of(self.once)
        return self

    def in_words(self) -> str:
        if self.once:
            return f"once, {self.once}"
        return f"every {', '.join(self.every)}" + f" at {', '.join(self.at)}" * bool(self.at)

    def instants(self, after_s: float, since_s: float, zone: str) -> Iterator[float]:
        """Those later than `after_s`, in order. An interval counts elapsed time from `since_s`.

        `fold=0` puts a time that clocks skip as far after the change as it was after the skip's start, and
        a time that they repeat at its first passing.
        """
        local = ZoneInfo(self.timezone or zone)
        if self.once:
            if (once_s := _moment_of(self.once).replace(tzinfo=local).timestamp()) > after_s:
                yield once_s
        elif interval_s := _interval_of(self.every):
            laps = count(max(1, int((after_s - since_s) // interval_s)))
            yield from (at_s for lap in laps if (at_s := since_s + lap * interval_s) > after_s)
        else:
            days, times = _days_of(self.every), [*map(_time_of, _parted(self.at))]
            day = datetime.fromtimestamp(after_s, local).date() - timedelta(1)  # a skip may cross midnight
            while True:
                for at_s in sorted(datetime.combine(day, one, local).timestamp() for one in times):
                    if day.weekday() in days and at_s > after_s:
                        yield (after_s := at_s)
                day += timedelta(1)


def local_time(at_s: float, zone: str) -> str:
    """Such as "Mon 2030-12-23 22:00 CET"."""
    return f"{datetime.fromtimestamp(at_s, ZoneInfo(zone)):%a %Y-%m-%d %H:%M %Z}"
