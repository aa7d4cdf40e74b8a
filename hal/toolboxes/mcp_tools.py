"""What a model gets of an MCP server. Its words are data: only the owner's settings permit anything."""

import base64
import json
import mimetypes
import re
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from ...core.agent.briefing import MAX_DESCRIPTION
from ...core.agent.task import clip
from ...core.agent.toolbox_settings import Allowed, McpServerSpec, Values
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.messages.message import Record
from ..secrets import hide

if TYPE_CHECKING:
    from mcp import types

MAX_TOOLS, MAX_SCHEMA, MAX_TEXT, MAX_FILES = 64, 8000, 20_000, 4

_RECIPIENT = re.compile(
    r"(to|b?cc)(_?(address(es)?|emails?|numbers?))?|\w{0,32}recipient\w{0,32}", re.IGNORECASE
)


class Offer(Record):
    name: str  # for the model
    own_name: str
    description: str
    parameters: dict[str, Any]
    limits: dict[str, Values]  # by argument

    def check(self, arguments: dict[str, Any]) -> None:
        """The owner's limits. The rest of the schema is the server's to check."""
        for name, given in arguments.items():
            if name not in (known := self.parameters["properties"]) and (
                self.limits or _RECIPIENT.fullmatch(name)
            ):
                raise ConfigError(
                    unknown_name("argument", name, known)
                )  # the server might take it all the same
            if (allowed := self.limits.get(name)) is None:
                continue
            for value in given if isinstance(given, list) else [given]:
                if value is not None and (type(value), value) not in [(type(one), one) for one in allowed]:
                    listed = ", ".join(map(repr, allowed)) or "nothing"
                    raise ConfigError(f"the owner allows {listed} for `{name}`, and not {value!r:.100}")


class Listing(Record):
    offers: tuple[Offer, ...]
    left_out: tuple[str, ...]  # each with its cause


class _Shape(BaseModel):
    """As much of a schema as a prompt looks into."""

    type: str | list[str] | None = None
    options: list["_Shape"] = Field([], alias="anyOf")
    properties: dict[str, "_Shape | bool"] = {}
    required: list[str] = []


def listing(server: str, spec: McpServerSpec, tools: Sequence["types.Tool"]) -> Listing:
    """A limit that names no tool would guard nothing, so then the server offers nothing."""
    by_name = {tool.name: tool for tool in tools}
    for name in spec.allow:
        if name not in by_name:
            raise ConfigError(f"mcp_servers.{server}.allow: {clip(unknown_name('tool', name, by_name))}")
    offers, left_out = dict[str, Offer](), []
    for name in by_name if spec.tools is None else spec.tools:
        try:
            if name not in by_name:
                raise ConfigError(unknown_name("tool", name, by_name))
            if (offer := _offer(server, spec, by_name[name])).name in offers:
                raise ConfigError(f"another tool becomes {offer.name} too")
            if len(offers) == MAX_TOOLS:
                left_out.append(f"all past the limit of {MAX_TOOLS}; choose some with `tools`")
                break
            offers[offer.name] = offer
        except ConfigError as error:
            left_out.append(clip(hide(f"{name:.100}: {error}")))
    return Listing(offers=tuple(offers.values()), left_out=tuple(left_out))


def _offer(server: str, spec: McpServerSpec, tool: "types.Tool") -> Offer:
    try:
        if len(text := hide(json.dumps(tool.input_schema, allow_nan=False))) > MAX_SCHEMA:
            raise ConfigError(f"its schema is longer than the limit of {MAX_SCHEMA:,} characters")
        _Shape.model_validate_json(text)
    except ConfigError:
        raise
    except ValueError:
        raise ConfigError("its schema is not valid") from None
    schema = json.loads(text)
    parts = {
        name: {} if one is True else one
        for name, one in schema.get("properties", {}).items()
        if one is not False
    }
    limits = _limits(spec.allow.get(tool.name, {}), parts, schema.get("required", ()))
    for name, values in limits.items():
        limit = f"Only: {', '.join(map(json.dumps, values))}." if values else "Leave it out."
        parts[name] = parts[name] | {"description": f"{parts[name].get('description', '')} {limit}".strip()}
    return Offer(
        name=f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', tool.name)}"[:64],
        own_name=tool.name,
        description=clip(hide(tool.description or tool.title or tool.name), MAX_DESCRIPTION),
        parameters=schema | {"type": "object", "properties": parts},
        limits=limits,
    )


def _limits(given: Allowed, arguments: Collection[str], required: Collection[str]) -> dict[str, Values]:
    """Only the owner picks a recipient, so one that the settings don't mention is forbidden."""
    for name in given:
        if name not in arguments:
            raise ConfigError(f"allow: {unknown_name('argument', name, arguments)}")
    unmentioned = [name for name in arguments if _RECIPIENT.fullmatch(name) and name not in given]
    for name in unmentioned:
        if name in required:
            raise ConfigError(f"`{name}` may be a recipient; under `allow`, list its values or write `any`")
    return dict.fromkeys(unmentioned, ()) | {name: one for name, one in given.items() if one != "any"}


def answer(result: "types.CallToolResult") -> tuple[str, list[tuple[str, bytes]]]:
    """Its text, and each file as its ending and content. A link is told, and never followed."""
    parts = [*_parts(result)]
    texts, files = (
        [one for one in parts if isinstance(one, str)],
        [one for one in parts if isinstance(one, tuple)],
    )
    if not texts and result.structured_content is not None:
        texts = [json.dumps(result.structured_content, ensure_ascii=False)]
    if len(files) > MAX_FILES:
        texts.insert(0, f"(only the first {MAX_FILES} of {len(files)} files are kept)")
    text = clip(hide("\n".join(texts)), MAX_TEXT)
    if result.is_error:
        raise ZenrigError(text or "the tool failed, and gave no reason")
    return text, [
        (mimetypes.guess_extension(kind) or "", base64.b64decode(data)) for kind, data in files[:MAX_FILES]
    ]


def _parts(result: "types.CallToolResult") -> Iterator[str | tuple[str, str]]:
    from mcp import types

    for block in result.content:
        match block:
            case (
                types.TextContent(text=text)
                | types.EmbeddedResource(resource=types.TextResourceContents(text=text))
            ):
                yield text
            case types.ImageContent() | types.AudioContent():
                yield block.mime_type, block.data
            case types.EmbeddedResource(resource=types.BlobResourceContents() as blob):
                yield blob.mime_type or "", blob.blob
            case types.ResourceLink():
                yield f"{block.name}: {block.uri}"
