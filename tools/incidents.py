"""A run's events, put together as incidents: each stop with its cause, its consequences and its end."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from pathlib import Path

from ..core.errors import ConfigError
from ..core.runtime.events import Event, Watcher, read_events
from ..core.runtime.recording import journals, read_messages
from ..core.safety.troubles import SILENCES

HUNG_S = 4.0  # a node that hangs is found out this much after the stop that it causes
LEAD_S = 3.0  # a cause comes this long before its stop at most
AFTERMATH_S = 1.0


@dataclass
class Incident:
    event: Event
    cause: Event | None = None  # why readings or commands ceased: a node's death, or a sensor's silence
    cleared: Event | None = None
    then: list[Event] = field(default_factory=list)  # failed goals and restarts while it lasted

    @property
    def root_cause(self) -> str:
        record = self.event.record
        if self.cause:
            return self.cause.record.cause if self.cause.record else self.cause.text
        if record and record.rule.endswith("_stale") and not self.event.troubles:
            return f"{record.cause}; no node ended, so look at its source and the link to it"
        return record.cause if record else self.event.text


def read_incidents(recording: Path) -> list[Incident]:
    """Of a recording's folder, from its notes. A logger's file has none, and is read through."""
    if recording.is_dir():
        if not journals(recording):
            raise ConfigError(f"{recording}: holds no journal")
        return _gather(read_events(recording))
    watcher, count = Watcher(), 0
    for stored in read_messages(recording):
        watcher.see(stored)
        count += 1
    if not count:
        raise ConfigError(f"{recording}: holds no readable message")
    return _gather(sorted(watcher.take(last=True), key=lambda event: event.time_s))


def _gather(events: list[Event]) -> list[Incident]:
    deaths = [event for event in events if event.kind == "death"]
    silences = [
        each for each in events if each.kind == "stop" and each.record and each.record.rule in SILENCES
    ]
    incidents: list[Incident] = []
    in_force: dict[tuple[bool, str], Incident] = {}  # by whether it is a latch, and its rule
    by_death: dict[str, Incident] = {}  # the newest of each node
    for event in events:
        if record := event.record:
            key = (record.action == "latch", record.rule)
            if event.kind == "cleared":
                if key in in_force:
                    in_force.pop(key).cleared = event
            elif not (key[0] and key in in_force):  # a restarted gate reports its stored latch again
                in_force[key] = Incident(event, _cause(event, deaths) or _silence_behind(event, silences))
                incidents.append(in_force[key])
        elif event.kind == "restart" and event.node in by_death:
            by_death.pop(event.node).then.append(event)
        elif event.kind == "failure" and (stop := _stop_behind(event, incidents)):
            stop.then.append(event)
        else:
            incidents.append(Incident(event))
            if event.kind == "death":
                by_death[event.node] = incidents[-1]
                for key in [
                    key for key, each in in_force.items() if not key[0] and each.event.node == event.node
                ]:
                    in_force.pop(key).cleared = event.model_copy(
                        update={"text": f"the {event.node} node ended"}
                    )
    return _without_explained_deaths(incidents)


def _cause(stop: Event, deaths: list[Event]) -> Event | None:
    rule = stop.record.rule if stop.record else ""
    if not (rule in SILENCES or rule.endswith(("_stale", "_missing"))):
        return None
    first = bisect_left(deaths, stop.time_s - LEAD_S, key=lambda death: death.time_s)
    end = bisect_right(deaths, stop.time_s + HUNG_S, key=lambda death: death.time_s)
    near = [death for death in deaths[first:end] if death.time_s <= stop.time_s or "hung" in death.text]
    device = SILENCES.get(rule)
    suspects = [each for each in near if not device or device in each.node or each.node.endswith("simulator")]
    return min(suspects, key=lambda death: abs(death.time_s - stop.time_s), default=None)


def _silence_behind(stop: Event, silences: list[Event]) -> Event | None:
    """What steers by a sensor falls silent with it, and its commands go stale first."""
    place = bisect_left(silences, stop.time_s - AFTERMATH_S, key=lambda silence: silence.time_s)
    near = (each for each in silences[place : place + 1] if each.time_s < stop.time_s + AFTERMATH_S)
    return next(near, None) if stop.record and stop.record.rule == "command_stale" else None


def _stop_behind(failure: Event, incidents: list[Incident]) -> Incident | None:
    for incident in reversed(incidents[-20:]):
        if incident.event.record and (
            not incident.cleared or failure.time_s < incident.cleared.time_s + AFTERMATH_S
        ):
            return incident
    return None


def _without_explained_deaths(incidents: list[Incident]) -> list[Incident]:
    """A death that caused a stop is told of there, and so is the restart."""
    stops = {id(each.cause): each for each in incidents if each.cause and not each.cause.record}
    for incident in incidents:
        if stop := stops.get(id(incident.event)):
            stop.then = sorted(stop.then + incident.then, key=lambda event: event.time_s)
    return [incident for incident in incidents if id(incident.event) not in stops]
