"""What a model gets of an MCP server. Its words are data: only the owner's settings permit anything."""

import base64
import json
import mimetypes
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from ...core.agent.briefing import MAX_DESCRIPTION
from ...core.agent.task import clip
from ...core.agent.toolbox_settings import Allowed, McpServerSpec
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.messages.message import Record
from ..secrets import hide
from .mcp_limits import check_arguments, limits_of

if TYPE_CHECKING:
    from mcp import types

MAX_TOOLS, MAX_SCHEMA, MAX_TEXT, MAX_FILES = 64, 8000, 20_000, 4


class Offer(Record):
    name: str  # for the model
    own_name: str
    description: str
    parameters: dict[str, Any]
    limits: Allowed

    def check(self, arguments: dict[str, Any]) -> None:
        check_arguments(arguments, self.parameters["properties"], self.limits)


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
    schema |= {"type": "object", "properties": parts}
    limits = limits_of(spec.allow.get(tool.name, {}), schema)
    for path, values in limits.items():
        if values != "any":
            name = path if path in parts else path.partition(".")[0]
            limit = f"Only: {', '.join(map(json.dumps, values))}." if values else "Leave it out."
            told = parts[name].get("description", ""), "" if path == name else f"`{path}`:", limit
            parts[name] = parts[name] | {"description": " ".join(map(str, filter(None, told)))}
    return Offer(
        name=f"{server}__{re.sub('[^A-Za-z0-9_-]', '_', tool.name)}"[:64],
        own_name=tool.name,
        description=clip(hide(tool.description or tool.title or tool.name), MAX_DESCRIPTION),
        parameters=schema,
        limits=limits,
    )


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
