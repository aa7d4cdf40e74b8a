"""A secret's value, from the environment, a KeePass file or the system keyring; and keeping it out of texts.

Reading may block, so it is done off a node's loop. What a store gave is kept for the life of the process:
nodes are forked, and neither a prompt nor macOS's keychain can be used after a fork.
"""

import getpass
import io
import json
import logging
import os
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal
from urllib.parse import quote

from ..core.errors import ConfigError, missing_extra
from ..core.files import read_bytes
from ..core.secrets import is_secret_name

KEEPASS_FILE, KEEPASS_KEY_FILE = "ZENRIG_KEEPASS", "ZENRIG_KEEPASS_KEY_FILE"
KEEPASS_PASSWORD = "ZENRIG_KEEPASS_PASSWORD"
KEYRING_SERVICE = "zenrig"
MAX_KEEPASS_BYTES = 2**26
MIN_HIDDEN = 8  # to blank a shorter one would garble ordinary words, and so give it away
HIDDEN = "[secret]"

Source = Literal["environment", "KeePass", "keyring"]

_spellings: set[str] = set()
_from_keyring: dict[str, str] = {}


def read_secret(name: str, needed_by: str) -> str:
    if found := find_secret(name):
        return found[1]
    places = [f"set the environment variable {name}", f"run `zenrig secrets set {name}`"]
    if os.environ.get(KEEPASS_FILE):
        places.insert(1, f"add an entry of that title to {os.environ[KEEPASS_FILE]}")
    raise ConfigError(f"{needed_by} needs the secret {name}; {', or '.join(places)}")


def find_secret(name: str) -> tuple[Source, str] | None:
    """The first place that has it, and its value, which `hide` blanks from now on."""
    lookups: dict[Source, Callable[[str], str]] = {
        "environment": _in_environment,
        "KeePass": _in_keepass,
        "keyring": _in_keyring,
    }
    for source, look_up in lookups.items():
        if value := look_up(name).strip():
            keep_hidden(value)
            return source, value
    return None


def keep_hidden(value: str) -> None:
    if len(value) >= MIN_HIDDEN:
        _spellings.update((value, json.dumps(value)[1:-1], quote(value, safe="", errors="replace")))
        _scrub_logs()


def hide(text: str) -> str:
    """Blank every secret that this process has read, also as JSON or a URL would spell it."""
    for spelling in sorted(_spellings, key=len, reverse=True):
        text = text.replace(spelling, HIDDEN)
    return text


def unlock_keepass() -> None:
    """Ask for the KeePass file's password, if one is due, while a person is still at the terminal."""
    _in_keepass("")


def store_in_keyring(name: str, value: str) -> None:
    with _keyring() as keyring:
        keyring.set_password(KEYRING_SERVICE, name, value)
        if keyring.get_password(KEYRING_SERVICE, name) != value:
            raise ConfigError("the system keyring is switched off, and kept nothing")
    _from_keyring.pop(name, None)


def remove_from_keyring(name: str) -> None:
    with _keyring() as keyring:
        if keyring.get_password(KEYRING_SERVICE, name) is None:
            raise ConfigError(f"the system keyring has no secret {name}")
        keyring.delete_password(KEYRING_SERVICE, name)
    _from_keyring.pop(name, None)


def _in_environment(name: str) -> str:
    return os.environ.get(name, "")


class _NoKeyring(ConfigError):
    pass


@contextmanager
def _keyring() -> Iterator[ModuleType]:
    import keyring
    from keyring.errors import NoKeyringError

    try:
        yield keyring
    except ConfigError:
        raise
    except NoKeyringError:
        raise _NoKeyring(
            "this computer has no system keyring; use the environment or a KeePass file"
        ) from None
    except Exception as error:  # each back end has errors of its own, and their texts may hold the value
        raise ConfigError(f"the system keyring is locked or broken ({type(error).__name__})") from None


def _in_keyring(name: str) -> str:
    if name not in _from_keyring:
        with suppress(_NoKeyring), _keyring() as keyring:
            if value := keyring.get_password(KEYRING_SERVICE, name):
                _from_keyring[name] = value
    return _from_keyring.get(name, "")


def _in_keepass(name: str) -> str:
    if not (written := os.environ.get(KEEPASS_FILE)):
        return ""
    path, key_file = Path(written).expanduser(), os.environ.get(KEEPASS_KEY_FILE)
    content = read_bytes(path, MAX_KEEPASS_BYTES)
    key = read_bytes(Path(key_file).expanduser(), MAX_KEEPASS_BYTES) if key_file else None
    if not (password := _in_environment(KEEPASS_PASSWORD)):
        with suppress(ConfigError):  # a desktop's keyring is locked to whoever comes by ssh
            password = _in_keyring(KEEPASS_PASSWORD)
    password = password or _typed_password(path, optional=key is not None)
    keep_hidden(password)
    values = _entries(path, content, password, key).get(name, [""])
    if len(values) > 1:
        raise ConfigError(f"{path}: {len(values)} entries have the title {name}; rename all but one")
    if values[0] is None:
        raise ConfigError(f"{path}: the password of {name} refers to an entry or field that is not there")
    return values[0]


@cache
def _typed_password(path: Path, *, optional: bool) -> str:
    if sys.stdin and sys.stdin.isatty():
        with suppress(EOFError):
            return getpass.getpass(f"Password of {path}{' (Enter for none)' * optional}: ")
    if optional:
        return ""
    raise ConfigError(
        f"{path}: no terminal to ask for its password; put that in the environment or an unlocked keyring as "
        f"{KEEPASS_PASSWORD}, or name a key file in {KEEPASS_KEY_FILE}"
    )


@lru_cache(maxsize=1)  # to open the file takes a second, by design
def _entries(path: Path, content: bytes, password: str, key: bytes | None) -> dict[str, list[str | None]]:
    """The passwords of the entries whose titles are names of secrets, but for those in the recycle bin."""
    try:
        from pykeepass import PyKeePass
        from pykeepass.exceptions import CredentialsError
    except ImportError:
        raise missing_extra("reading a KeePass file", "keepass") from None
    try:
        vault: Any = PyKeePass(io.BytesIO(content), password or None, io.BytesIO(key) if key else None)
    except CredentialsError:
        raise ConfigError(f"{path}: wrong password or key file") from None
    except Exception as error:  # the parser lets its own errors through
        raise ConfigError(f"{path}: damaged, or no KDBX 3 or 4 file ({type(error).__name__})") from None
    bin_ = vault.recyclebin_group
    deleted = {entry.uuid for entry in vault.find_entries(group=bin_)} if bin_ else set()
    entries: dict[str, list[str | None]] = {}
    for entry in vault.entries:
        if is_secret_name(title := (entry.title or "").strip()) and entry.uuid not in deleted:
            entries.setdefault(title, []).append(_followed(vault, entry.password or ""))
    return entries


def _followed(vault: Any, password: str) -> str | None:
    """None for a broken reference, which must cost no other entry."""
    with suppress(Exception):  # a circle, a bad UUID and an empty field each raise another kind
        return vault.deref(password)
    return None


@cache
def _scrub_logs() -> None:
    """Libraries log URLs and headers. A record is cleaned as it is made, so no handler sees the secret."""
    make = logging.getLogRecordFactory()

    def make_clean(*arguments: Any, **options: Any) -> logging.LogRecord:
        record = make(*arguments, **options)
        with suppress(TypeError, ValueError, KeyError):  # a bad format is the handler's to report
            if (clean := hide(message := record.getMessage())) != message:
                record.msg, record.args = clean, ()
        if record.exc_info and record.exc_info[1]:
            trace = "".join(traceback.format_exception(record.exc_info[1])).rstrip()
            if (clean := hide(trace)) != trace:
                record.exc_info, record.exc_text = None, clean
        return record

    logging.setLogRecordFactory(make_clean)
