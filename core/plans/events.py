"""The format of `events.yaml`, and which of its events are due or missed."""

from itertools import islice, takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from ..config import Config, Document
from ..geometry import Point2
from ..messages.message import Record, Text
from .plan import MAX_STEPS, Label, Plan, Progress, Sentence, State, Step, Steps, legs, linked
from .timing import Several, Timing, Zone, local_time

EVENTS = "events.yaml"
MAX_EVENTS, MAX_BYTES = 200, 2**18
MAX_COUNTED = 100  # of the times that an event was missed
SET_BACK_S = 86_400  # a clock that goes back further was wrong, and its time is not waited for


def _printable(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError("a name is one line, with no space at its ends")
    return name


def _by_name(given: Any) -> Any:
    if given and isinstance(given, list):
        raise ValueError("write each event under its name, as in `night round:`, with no `-` before it")
    return given or {}


EventName = Annotated[str, StringConstraints(min_length=1, max_length=60), AfterValidator(_printable)]


class Event(Timing):
    do: Sentence | None = None
    patrol: Annotated[Several[Label | Point2], Field(max_length=MAX_STEPS)] = ()
    ask: Sentence | None = None  # about each picture of a patrol
    steps: Steps | None = None
    remind: Text | None = None
    enabled: bool = True
    late_min: float = Field(default=5, ge=1, le=30)
    report: Literal["always", "trouble"] = "always"

    @model_validator(mode="after")
    def _check_work(self) -> Self:
        if sum(map(bool, (self.do, self.patrol, self.steps, self.remind))) != 1:
            raise ValueError("say what to do, with one of `do`, `patrol`, `steps` and `remind`")
        if self.ask and not self.patrol:
            raise ValueError("`ask` goes with `patrol`, or in one of the `steps`")
        return self

    def work(self) -> tuple[Step, ...]:
        places = (place if isinstance(place, str) else "{:g}, {:g}".format(*place) for place in self.patrol)
        return self.steps or linked([Step(do=self.do)] if self.do else legs(places, self.ask))

    def work_in_words(self) -> str:
        if self.patrol:
            return f"patrol {', '.join(map(str, self.patrol))}"
        return f"remind: {self.remind}" if self.remind else "; ".join(step.do for step in self.work())


class Events(Config):
    version: Literal[1] = 1
    timezone: Zone | None = None  # None: the computer's
    trust_clock: bool = False  # also with no battery and no time server
    events: Annotated[dict[EventName, Event], BeforeValidator(_by_name), Field(max_length=MAX_EVENTS)] = (
        Field(default_factory=dict)
    )


def document_of(path: Path, content: bytes) -> Document:
    blank = all(
        line.strip()[:1] in (b"", b"#") for line in content.removeprefix(b"\xef\xbb\xbf").splitlines()
    )
    return Document(path, {}) if blank else Document.parse(path, content)


class Mark(Record):
    """How far an event has been dealt with."""

    timing: str  # the event's; the mark is void under any other
    since_s: float  # when that timing was first seen
    after_s: float  # nothing up to here is due any more
    last_s: float | None = None  # the instant that last fell due


def timing_of(event: Event, zone: str) -> str:
    return f"{event.in_words()} {event.timezone or zone} {event.enabled}"


def current(mark: Mark | None, event: Event, zone: str, now_s: float) -> Mark:
    """A new or changed timing counts from now, so an edit never makes a past time fall due."""
    if mark and mark.timing == timing_of(event, zone) and mark.after_s - now_s < SET_BACK_S:
        return mark
    return Mark(timing=timing_of(event, zone), since_s=now_s, after_s=now_s, last_s=mark and mark.last_s)


def next_due_s(event: Event, mark: Mark, zone: str) -> float | None:
    instants = event.instants(mark.after_s, mark.since_s, zone) if event.enabled else ()
    return next((at_s for at_s in instants if at_s != mark.last_s), None)


def fall_due(name: str, event: Event, old: Mark | None, zone: str, now_s: float) -> tuple[Mark, list[Plan]]:
    """At most one plan to run, and one that stands for all the times that were missed."""
    mark, zone, late_s = current(old, event, zone, now_s), event.timezone or zone, 60 * event.late_min

    def plan(due_s: float, state: State, note: str = "") -> Plan:
        steps, quiet = tuple(Progress(step=step) for step in event.work()), event.report == "trouble"
        fields: dict[str, Any] = {"due_s": due_s, "zone": zone, "late_s": late_s, "quiet": quiet}
        if event.remind:  # it moves nothing, so late is better than never
            fields["quiet"], state, note = False, "done", f"{event.remind}\n{note}".rstrip()
        return Plan(
            name=name,
            steps=steps,
            state=state,
            note=note,
            scheduled=True,
            direct=bool(event.patrol),
            **fields,
        )

    def due_after(after_s: float) -> list[float]:
        instants = (one for one in event.instants(after_s, mark.since_s, zone) if one != mark.last_s)
        return list(islice(takewhile(lambda at_s: at_s <= now_s, instants), MAX_COUNTED))

    if not event.enabled:
        return mark, []
    if event.once and mark is not old and next_due_s(event, mark, zone) is None:
        once_s = next(event.instants(float("-inf"), 0, zone))
        why = f"Its time, {local_time(once_s, zone)}, had passed when I first read it."
        return mark, [] if once_s == mark.last_s else [plan(once_s, "missed", why)]
    if not (due := due_after(mark.after_s)):
        return mark, []
    timely, plans = due_after(max(mark.after_s, now_s - late_s))[-1:], []
    if missed := [at_s for at_s in due if at_s not in timely]:
        times = f"{len(missed)}{' or more' * (len(due) == MAX_COUNTED)} times since"
        when = f"{times if missed[1:] else 'at'} {local_time(missed[0], zone)}"
        plans.append(plan(missed[0], "missed", f"It fell due {when}, while my schedule was not running."))
    plans += [plan(at_s, "waiting") for at_s in timely]
    return mark.model_copy(update={"after_s": now_s, "last_s": (timely or due)[-1]}), plans


def amended(written: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """A new timing replaces the whole of the old one, and so does new work. The other keys stay."""
    old = dict(written)
    for leads, rest in ((("every", "once"), "at"), (("do", "patrol", "steps", "remind"), "ask")):
        if changes.keys() & leads:
            old = {key: value for key, value in old.items() if key in changes or key not in (*leads, rest)}
    return old | changes
