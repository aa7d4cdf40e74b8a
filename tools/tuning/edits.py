"""The six kinds of edit. Each is checked, and changes nothing but the wording that it names."""

import re
from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import StringConstraints, model_validator

from ...core.agent.briefing import MAX_PROMPT, Briefing, Narrowing
from ...core.agent.folder import PROMPT, RULES, SETTINGS, AgentFolder
from ...core.agent.markdown import rules_of, sections_of
from ...core.agent.settings import AgentSpec
from ...core.agent.tools import Tool
from ...core.config import Config
from ...core.errors import ConfigError, unknown_name
from ...core.skills.grid_aid import GRID_TOOLS
from ...core.yaml_edit import with_value

Kind = Literal["section", "constraint", "tool_description", "parameter_description", "display_name", "schema"]
KINDS: tuple[Kind, ...] = get_args(Kind)
USUAL_KINDS = KINDS[:-1]

FIELDS: dict[Kind, tuple[str, ...]] = {
    "section": ("heading", "text"),
    "constraint": ("text",),
    "tool_description": ("tool", "text"),
    "parameter_description": ("tool", "parameter", "text"),
    "display_name": ("tool", "text"),
    "schema": ("tool", "parameter", "accepts"),
}

Short = Annotated[str, StringConstraints(strip_whitespace=True, max_length=200)]


class Edit(Config):
    kind: Kind
    reason: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=1000)]
    heading: Short | None = None
    tool: Short | None = None
    parameter: Short | None = None
    text: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_PROMPT)] | None = None
    accepts: Narrowing | None = None

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        given = {name for name, value in self if value is not None} - {"kind", "reason"}
        if given != set(FIELDS[self.kind]):
            raise ValueError(
                f"a {self.kind} edit has kind, reason, {', '.join(FIELDS[self.kind])} and no more"
            )
        if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]", f"{self.heading}{self.text}"):
            raise ValueError("it has a control character")
        return self

    def __str__(self) -> str:
        target = self.heading or ".".join(filter(None, (self.tool, self.parameter)))
        return f"{self.kind}{target and f' {target}'}: {self.reason}"


def applied(
    edit: Edit, folder: AgentFolder, tools: Mapping[str, Tool], permitted: Collection[Kind]
) -> AgentFolder:
    """Raises ConfigError, with the reason for which the edit is refused."""
    if edit.kind not in permitted:
        raise ConfigError(f"{edit.kind} edits are not permitted; use {', '.join(permitted)}")
    before, text = folder.spec(), edit.text or ""
    briefing = before.briefing.model_dump()
    if edit.kind == "section":
        changed = {PROMPT: _with_section(folder.texts.get(PROMPT, ""), edit.heading or "", text)}
        briefing["prompt"] = changed[PROMPT]
    elif edit.kind == "constraint":
        if not (rule := " ".join(text.split())) or rule in before.briefing.rules:
            raise ConfigError("the constraint is empty, or is there already")
        rules = _ended(folder.texts.get(RULES, ""))
        changed = {RULES: f"{rules}- {rule}\n"}
        if [one for _, one in rules_of(changed[RULES])] != [*before.briefing.rules, rule]:
            changed = {RULES: f"{rules}\n---\n\n- {rule}\n"}  # it would have joined the list above
        briefing["rules"] += (rule,)
    else:
        path, value = _wording(edit, before.briefing, tools)
        settings = _with(folder.settings().data, path, value)
        changed = {SETTINGS: with_value(folder.texts.get(SETTINGS, ""), path, settings)}
        briefing = _with(briefing, path, value)
    edited = folder.with_texts({**folder.texts, **changed})
    after = edited.spec()
    after.briefing.check(tools, (*before.briefing.tools, *GRID_TOOLS))  # those that other robots have
    if after.model_dump() != AgentSpec.model_validate(dict(before) | {"briefing": briefing}).model_dump():
        raise ConfigError(f"it would change more than it names, as it may where {SETTINGS} has an alias")
    if after.briefing == before.briefing:
        raise ConfigError("it changes nothing")
    return edited


def _wording(edit: Edit, briefing: Briefing, tools: Mapping[str, Tool]) -> tuple[tuple[str, ...], Any]:
    """The keys in agent.yaml, and their value."""
    if (tool := briefing.meant(edit.tool or "")) not in tools:
        raise ConfigError(unknown_name("tool", tool, tools))
    if edit.parameter is None:
        return ("tools", tool, "name" if edit.kind == "display_name" else "description"), edit.text
    path = ("tools", tool, "parameters", edit.parameter)
    if edit.accepts is None:
        return (*path, "description"), edit.text
    return (*path, "accepts"), edit.accepts.model_dump(mode="json", exclude_defaults=True)


def _with(data: Mapping[str, Any] | None, path: tuple[str, ...], value: Any) -> dict[str, Any]:
    data, key = data or {}, path[0]
    return {**data, key: _with(data.get(key), path[1:], value) if path[1:] else value}


def _with_section(prompt: str, heading: str, text: str) -> str:
    """A section runs to the next heading. The one with no heading comes first, and no text removes one."""
    heading = heading.lstrip("# ")
    if len(sections_of(f"{text}\n\n# end")) != 2 or "\n" in heading:
        raise ConfigError(
            "a section's text has no heading or open code fence; make one edit for each section"
        )
    sections = sections_of(prompt)
    found = [one for one in sections if one.title.casefold() == heading.casefold()]
    if len(found) > 1:
        raise ConfigError(f"the prompt has several sections called {heading!r}")
    if not found:
        return f"{prompt.rstrip()}\n\n## {heading}\n\n{text}\n".lstrip("\n") if text else prompt
    (old,) = found
    if old.body.split() == text.split():
        return prompt
    new = text and f"{old.heading.rstrip()}\n\n{text}\n\n".lstrip("\n")
    return _ended("".join(new if one is old else one.heading + one.body for one in sections))


def _ended(text: str) -> str:
    return text.rstrip() and f"{text.rstrip()}\n"
