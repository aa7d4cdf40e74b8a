"""The Markdown files in an agent's `skills/`: how to do a job, for a model to read when it needs to."""

import re
from pathlib import Path
from typing import NamedTuple

from ..config import Document
from ..errors import ConfigError
from ..inputs import read_text
from .folder import MAX_BYTES
from .markdown import rules_of

MAX_GUIDES, MAX_GUIDE, MAX_SUMMARY = 100, 20_000, 300

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?\n)---[ \t]*(?:\n|\Z)", re.DOTALL)


class Guide(NamedTuple):
    summary: str
    text: str


def read_guides(folder: Path) -> dict[str, Guide]:
    """`NAME.md` and `NAME/SKILL.md`, by name."""
    files = [(file.stem, file) for file in folder.glob("*.[mM][dD]")]
    files += [(file.parent.name, file) for file in folder.glob("*/SKILL.md")]
    guides: dict[str, Guide] = {}
    for name, file in sorted(one for one in files if one[0][0] not in "._~"):
        if name in guides:
            raise ConfigError(f"{file}: another skill has the name {name!r}")
        if len(guides) == MAX_GUIDES:
            raise ConfigError(f"{folder}: more than the limit of {MAX_GUIDES} skills")
        guides[name] = _read(file)
    return guides


def _read(file: Path) -> Guide:
    """Its summary is the `description` of its front matter, or else its first paragraph."""
    text, summary = re.sub(r"\r\n?", "\n", read_text(file, MAX_BYTES)), ""
    if len(text) > MAX_GUIDE:
        raise ConfigError(f"{file}: longer than the limit of {MAX_GUIDE:,} characters")
    if front := _FRONT_MATTER.match(text):
        summary = Document.parse(file, text[: front.end(1)].encode()).data.get("description") or ""
        text = text[front.end() :]
    summary = " ".join(str(summary).split()) or next((block for _, block in rules_of(text)), "")
    return Guide(summary[:MAX_SUMMARY], text.strip())
