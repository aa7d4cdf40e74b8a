"""How settings refer to a secret: by its name alone. No error here repeats what was written."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from .errors import ConfigError

# Short words, so that a key in capitals, such as a hexadecimal one, does not pass for a name.
_NAME = re.compile(r"(?=.{1,64}\Z)(?!\d)[A-Z0-9]{0,15}(_[A-Z0-9]{0,15})*")
_ISSUED = re.compile(
    r"""(?<![\w-])(
        sk-(?=[\w-]{0,200}\d)[\w-]{24}     # OpenAI, Anthropic, DeepSeek
      | (bot)?\d{6,12}:[\w-]{34}           # Telegram
      | [\w-]{23,28}\.[\w-]{6,7}\.[\w-]{27}  # Discord
      | EAA[A-Za-z0-9]{60}                 # Meta
      | gh[pousr]_[A-Za-z0-9]{36} | github_pat_\w{22} | xox[abps]-\d[\w-]{20}
      | AIza[\w-]{35} | AKIA[A-Z0-9]{16} | hf_[A-Za-z0-9]{30}
      | eyJ[\w-]{8,200}\.eyJ               # a JSON Web Token
    )""",
    re.ASCII | re.VERBOSE,
)


def is_secret_name(text: str) -> bool:
    return bool(_NAME.fullmatch(text))


def secret_name(written: object) -> str:
    if not (isinstance(written, str) and is_secret_name(written)):
        raise ConfigError(
            "expected the name of a secret, in capitals such as MY_TOKEN, and not the secret itself; "
            "see `zenrig secrets --help`"
        )
    return written


Secret = Annotated[str, BeforeValidator(secret_name)]


def refuse_pasted(path: Path, text: str) -> None:
    """Refuse a file with a well-known kind of key anywhere, before a parser's error could quote it."""
    if found := _ISSUED.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise ConfigError(
            f"{path}:{line}: this line holds a key or token; write only its name here, such as MY_TOKEN, "
            "and see `zenrig secrets --help` for where the value goes"
        )
