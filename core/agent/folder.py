"""An agent's folder: `prompt.md`, `rules.md`, `agent.yaml` and `tools/`. Each part is optional."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from ..config import Config, Document
from ..errors import ConfigError, unknown_name
from ..inputs import namesake, read_text
from ..secrets import refuse_pasted
from .briefing import MAX_PROMPT, MAX_RULE, MAX_RULES, Briefing, ToolWording
from .hosting import Hosting
from .markdown import rules_of
from .settings import AgentSpec

PROMPT, RULES, SETTINGS, TOOLS = "prompt.md", "rules.md", "agent.yaml", "tools"
MAX_BYTES = 2**18


class _Own(Config):
    """The keys of `agent.yaml` beside those of a robot file's `agent` section."""

    version: Literal[1] = 1
    tools: dict[str, ToolWording] = Field(default_factory=dict)


@dataclass(frozen=True)
class AgentFolder:
    path: Path
    texts: Mapping[str, str] = field(default_factory=dict)  # by file name; they need not be on the disk

    def with_texts(self, texts: Mapping[str, str]) -> "AgentFolder":
        return replace(self, texts=texts)

    def spec(self) -> AgentSpec:
        """Its settings, with its briefing. Errors name the file and the line."""
        document = self.settings()
        keys = {*_Own.model_fields, *AgentSpec.model_fields, *Hosting.model_fields} - {"briefing"}
        for key in document.data:
            if key not in keys:
                raise document.error((key,), unknown_name("key", key, keys))
        given = {key: value for key, value in document.data.items() if key in _Own.model_fields}
        own = document.validate_part(
            _Own, {key: value for key, value in given.items() if value is not None}, ()
        )
        spec = document.validate_part(
            AgentSpec, {k: v for k, v in document.data.items() if k in AgentSpec.model_fields}, ()
        )
        self.hosting()
        if len(prompt := self.texts.get(PROMPT, "")) > MAX_PROMPT:
            raise ConfigError(f"{self.path / PROMPT}: longer than the limit of {MAX_PROMPT:,} characters")
        files = [str(file) for file in sorted((self.path / TOOLS).glob("[!_.]*.py"))]
        briefing = Briefing(prompt=prompt, rules=self._rules(), tools=own.tools, tool_files=tuple(files))
        return spec.model_copy(update={"briefing": briefing})

    def hosting(self) -> Hosting:
        """What a host reads of it. A key with nothing after it has its default, unless that allows more."""
        document = self.settings()
        given = {key: value for key, value in document.data.items() if key in Hosting.model_fields}
        kept = {key: value for key, value in given.items() if value is not None}
        if "chat_apps" in kept:  # as numbers, ids would lose a leading zero or their last digits
            kept["chat_apps"] = self.settings(as_text=True).data["chat_apps"]
        return document.validate_part(Hosting, {"toolboxes": ()} | kept if "toolboxes" in given else kept, ())

    def settings(self, *, as_text: bool = False) -> Document:
        text, path = self.texts.get(SETTINGS, ""), self.path / SETTINGS
        refuse_pasted(path, text)
        blank = all(line.strip()[:1] in ("", "#") for line in text.splitlines())
        return Document(path, {}) if blank else Document.parse(path, text.encode(), as_text=as_text)

    def _rules(self) -> tuple[str, ...]:
        rules: list[str] = []
        for number, rule in rules_of(self.texts.get(RULES, "")):
            rules.append(rule)
            if len(rules) > MAX_RULES or len(rule) > MAX_RULE:
                limit = f"{MAX_RULES} rules of {MAX_RULE} characters; begin each rule with `- `"
                raise ConfigError(f"{self.path / RULES}:{number}: more than the limit of {limit}")
        return tuple(rules)


def is_agent_folder(path: Path) -> bool:
    return any((path / name).exists() for name in (PROMPT, RULES, SETTINGS))


def read_folder(path: Path) -> AgentFolder:
    if not path.is_dir():
        raise ConfigError(f"{path}: no such folder{namesake(path)}")
    for name in (PROMPT, RULES, SETTINGS):  # a part under a name that is nearly right would go unread
        if not (path / name).exists() and (hint := namesake(path / name)):
            raise ConfigError(f"{path / name}: no such file{hint} Rename that one.")
    if (path / "agent.yml").exists() and not (path / SETTINGS).exists():
        raise ConfigError(f"{path / 'agent.yml'}: rename it to {SETTINGS}")
    if not is_agent_folder(path):
        raise ConfigError(f"{path}: not an agent's folder, since it has no {PROMPT}, {RULES} or {SETTINGS}")
    texts = {
        name: read_text(path / name, MAX_BYTES).replace("\r\n", "\n").replace("\r", "\n")
        if (path / name).exists()
        else ""
        for name in (PROMPT, RULES, SETTINGS)
    }
    return AgentFolder(path.resolve(), texts)
