"""The sections of a prompt and the rules of a list, as a Markdown preview shows them."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from markdown_it.token import Token

_MARKER = re.compile(r"^\s*(?:[-*+]|[0-9]+[.)])")
_BULLET = re.compile(r"^([ \t]*)•[ \t]*", re.MULTILINE)  # as a word processor pastes a list
_COMMENT = re.compile(r"^[ \t]*<!--.*?(-->|\Z)", re.DOTALL | re.MULTILINE)


class Section(NamedTuple):
    title: str
    heading: str  # as it is written
    body: str  # up to the next heading, of any level


def sections_of(text: str) -> list[Section]:
    """The first is what comes before any heading. Together they are the whole text."""
    lines = _lines(text)
    heads = [("", 0, 0)] + [
        (inline.content, *token.map)
        for token, inline in pairwise(_tokens(text))
        if token.type == "heading_open" and token.level == 0 and token.map and inline.content
    ]
    ends = [first for _, first, _ in heads[1:]] + [len(lines)]
    return [
        Section(title, "".join(lines[first:body]), "".join(lines[body:end]))
        for (title, first, body), end in zip(heads, ends, strict=True)
    ]


def rules_of(text: str) -> Iterator[tuple[int, str]]:
    """Each list item or other block, on one line and with the number of its first.

    An item keeps the items below it. So does a line that ends in a colon, without which they may
    say the opposite.
    """
    text = _COMMENT.sub(lambda found: "\n" * found[0].count("\n") if found[1] else found[0], text)
    text = _BULLET.sub(r"\1- ", text)
    lines, lead = _lines(text), ""
    tokens = [one for one in _tokens(text) if one.map and (one.level == 0 or _is_item(one))]
    for token, following in zip(tokens, [*tokens[1:], None], strict=False):
        if token.type in ("heading_open", "hr") or _is_list(token):
            continue
        first, end = token.map or (0, 0)
        rule = "".join(lines[first:end])
        if _is_item(token):
            rule = _MARKER.sub("", rule)
        elif rule.rstrip().endswith(":") and following and _is_list(following):
            lead = rule
            continue
        if rule.strip():
            yield first + 1, " ".join(f"{lead} {rule}".split())
        if following and not _is_item(following):
            lead = ""


def _is_item(token: "Token") -> bool:
    return token.type == "list_item_open" and token.level == 1


def _is_list(token: "Token") -> bool:
    return token.type.endswith("_list_open")


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", text)


def _tokens(text: str) -> list["Token"]:
    if not text:
        return []
    from markdown_it import MarkdownIt  # most robots have no agent's folder, and start without it

    # Prompts use tags as plain text, and pasted ones have no-break spaces after their marks.
    return MarkdownIt().disable(["inline", "reference", "html_block"]).parse(text.replace("\xa0", " "))
