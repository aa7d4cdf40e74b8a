"""The ways in that belong to one agent. Each is entered when it goes live, and left before it goes."""

from collections.abc import Callable
from contextlib import AbstractContextManager

from ..api.access import api_tokens
from ..chat_apps.bridge import chat_apps
from .contact import Contact

WAYS: tuple[Callable[[Contact], AbstractContextManager[object]], ...] = (api_tokens, chat_apps)
