"""Whose turns and facts a thread may draw on. A person is named as their thread is: "telegram 123"."""

import re
from collections.abc import Iterable

from .chat_apps import ChatAppsSpec

LOCAL = ""  # the terminal, the HTTP API and the schedule
Circle = tuple[str, ...] | None  # None: everyone

_PERSON = re.compile(rf"(?:^|/)((?:{'|'.join(ChatAppsSpec.model_fields)}) [0-9]+)$")


def person_of(thread: str) -> str:
    """A delegate's thread ends with its asker's."""
    return found[1] if (found := _PERSON.search(thread)) else LOCAL


def threads_of(app: str, people: Iterable[str]) -> list[str]:
    return [f"{app} {person}" for person in sorted(people)]


def circle_of(thread: str, apps: ChatAppsSpec) -> Circle:
    """Where the chat apps allow one id in all, that is the owner, who also sits at the terminal."""
    allowed = {one for app, spec in apps.apps.items() for one in threads_of(app, spec.allow)}
    owner = (LOCAL, *allowed) if len(allowed) == 1 else (LOCAL,)
    return owner if (person := person_of(thread)) in owner else (person,)
