"""`zenrig plans` and `zenrig schedule`. They read the agent's files, so no host need be running."""

import time
from contextlib import closing
from pathlib import Path

from ...core.agent.folder import read_folder
from ...core.plans import wording
from ...core.plans.events import Mark
from ...core.runtime.home import agent_store, find_agent_store
from ...hal.plan_book import MAX_KEPT, PlanBook
from ...hal.schedule import EventsFile, marks_in
from ...hal.store import Store
from ..terminal import Json, columns, report

SHOWN = 70  # characters of what an event does


def plans(agent: str | None = None, number: int | None = None, /, *, json: Json = False) -> None:
    """List a hosted agent's plans, the newest first, or show the steps of one.

    Parameters
    ----------
    agent
        Its name, which is needed if there are several.
    number
        The plan to show.
    """
    with closing(Store(find_agent_store(agent))) as store:
        if number is not None:
            plan = PlanBook(store).get(number)
            return report(json, plan.model_dump(mode="json"), wording.report(plan))
        kept = PlanBook(store).newest(MAX_KEPT)
    lines = "\n".join(map(wording.headline, kept)) or "No plans."
    report(json, {"plans": [plan.model_dump(mode="json") for plan in kept]}, lines)


def schedule(folder: Path, /, *, json: Json = False) -> None:
    """Check the events.yaml of an agent's folder, and show when each event is next due."""
    agent = read_folder(folder)
    marks: dict[str, Mark] = {}
    if (path := agent_store(agent.path.name)).exists():
        with closing(Store(path)) as store:
            marks = marks_in(store)
    events = EventsFile(folder, agent.hosting().timezone).upcoming(marks, time.time())
    rows = [
        [
            one.name,
            one.next or ("never" if one.enabled else "disabled"),
            one.when,
            " ".join(one.what.split())[:SHOWN],
        ]
        for one in events
    ]
    table = columns([["EVENT", "NEXT", "WHEN", "WHAT"], *rows]) if rows else "No events."
    report(json, {"events": [one.model_dump() for one in events]}, table)
