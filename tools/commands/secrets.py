"""zenrig secrets"""

import getpass
import sys
from typing import Annotated

from cyclopts import App, Parameter

from ...core.errors import ConfigError
from ...core.secrets import secret_name
from ...hal.secrets import find_secret, remove_from_keyring, store_in_keyring
from ..terminal import Json, columns, report

MAX_CHARACTERS = 8192

secrets = App(
    name="secrets",
    help_epilogue="A setting holds a secret's name, such as TELEGRAM_TOKEN. Its value is the environment "
    "variable of that name, or else the entry of that title in the KeePass file $ZENRIG_KEEPASS, or else is "
    "in the system keyring.",
)

# Whatever follows the name may be the secret, which the parser's own errors would repeat.
Words = Annotated[str, Parameter(allow_leading_hyphen=True, show=False)]


@secrets.command(name="set")
def set_(name: str, /, *rest: Words, json: Json = False) -> None:
    """Put a secret in the system keyring. Its value is asked for, or read from standard input."""
    secret_name(name)
    if rest:
        raise ConfigError("give only the name: other users can read a command's words")
    try:
        value = getpass.getpass(f"{name}: ") if sys.stdin.isatty() else sys.stdin.read(MAX_CHARACTERS + 1)
    except (EOFError, UnicodeDecodeError):
        value = ""
    if len(value) > MAX_CHARACTERS or not (value := value.strip()) or not value.isprintable():
        raise ConfigError(f"a secret is one line of 1 to {MAX_CHARACTERS:,} characters; nothing was stored")
    store_in_keyring(name, value)
    report(json, {"success": True}, f"Stored {name} in the system keyring. Restart what has read it before.")


@secrets.command
def check(name: str, /, *names: str, json: Json = False) -> int:
    """Say where each secret is found, and never its value. Exits 1 if one is missing."""
    found = {each: find_secret(secret_name(each)) for each in (name, *names)}
    sources = {each: where and where[0] for each, where in found.items()}
    text = columns([[each, source or "missing"] for each, source in sources.items()])
    report(json, {"success": all(sources.values()), "sources": sources}, text)
    return 0 if all(sources.values()) else 1


@secrets.command
def remove(name: str, /, *, json: Json = False) -> None:
    """Take a secret out of the system keyring."""
    remove_from_keyring(secret_name(name))
    report(json, {"success": True}, f"Removed {name} from the system keyring.")
