"""Where a policy comes from: a name in the robot file, a file or a URL."""

import re
from pathlib import Path
from typing import Literal

from ..config import Config
from ..inputs import named_path
from .card import Card

NAME = r"^[\w-]{1,64}$"  # with no dot or slash, so never a file's name or a URL


class Server(Config):
    """What a server can't say of itself."""

    version: Literal[1] = 1
    url: str
    unnorm_key: str | None = None  # the data set by whose statistics OpenVLA scales its actions
    card: Card | None = None


def is_url(source: str) -> bool:
    return "://" in source


def is_server_file(source: str | Path) -> bool:
    return Path(source).suffix in (".yaml", ".yml")


def is_name(source: str) -> bool:
    return bool(re.fullmatch(NAME, source))


def located(source: str, folder: Path) -> str:
    """A path that was written in `folder`, made whole. A name or a URL stays as it is."""
    return source if is_url(source) or is_name(source) else str(named_path(folder, source).absolute())
