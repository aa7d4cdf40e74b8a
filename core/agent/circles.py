"""Whose turns and facts a thread may draw on. A person is named as their thread is: "telegram 123"."""

import re

from .chat_apps import ChatAppsSpec, thread_of

LOCAL = ""  # the terminal, the HTTP API and the schedule
Circle = tuple[str, ...] | None  # None: everyone

_PERSON = re.compile(rf"(?:^|/)((?:{'|'.join(ChatAppsSpec.model_fields)}) [0-9]+)$")


def person_of(thread: str) -> str:
    """A delegate's thread ends with its asker's."""
    return found[1] if (found := _PERSON.search(thread)) else LOCAL


def recipients(thread: str, apps: ChatAppsSpec) -> dict[str, set[str]]:
    """By app. What comes of one person's request goes to them, and to no other unless `notify` names them."""
    asker = person_of(thread)
    return {
        app: {
            one
            for one in spec.allow
            if thread_of(app, one) == asker or (asker == LOCAL if spec.notify is None else one in spec.notify)
        }
        for app, spec in apps.apps.items()
    }


def circle_of(thread: str, apps: ChatAppsSpec) -> Circle:
    """Where the chat apps allow one id in all, that is the owner, who also sits at the terminal."""
    allowed = {thread_of(app, one) for app, spec in apps.apps.items() for one in spec.allow}
    owner = (LOCAL, *allowed) if len(allowed) == 1 else (LOCAL,)
    return owner if (person := person_of(thread)) in owner else (person,)
