"""Asking a model for one block of code, and handing back what is wrong with it."""

import re
from collections.abc import Callable, Sequence
from textwrap import dedent
from typing import NamedTuple

from ...core.agent.prompt import Part
from ..learning.run import Run

ROLES = CODER, DIAGNOSER = "coder", "diagnoser"
CHANCES = 3  # replies, of which all but the first mend a fault that shows without running anything

# As in CommonMark, a block that is never closed runs to the end. That also keeps the search linear.
_BLOCK = re.compile(r"^ *+(`{3,}+) *+(\w*+)[^`\n]*+\n(.*?)(?:^ *+\1`*+ *+$|\Z)", re.DOTALL | re.MULTILINE)
_LABELS = {"python": ("", "py", "python", "python3"), "yaml": ("", "yml", "yaml")}


class Written(NamedTuple):
    code: str
    remark: str  # what the model said beside it
    flaw: str  # why it is of no use, if so


def ask_for_code(
    run: Run, instructions: str, parts: Sequence[Part], language: str, flaw_of: Callable[[str], str]
) -> Written:
    written, complaint = Written("", "", ""), []
    for number in range(1, CHANCES + 1):
        reply = run.ask(CODER, instructions, [*parts, *complaint])
        code, remark = split_reply(reply.text, language)
        if reply.cut_short:
            flaw = "the reply was too long, and was cut off"
        else:
            flaw = flaw_of(code) if code.strip() else f"the reply has no ```{language} block"
        written = Written(code, remark, flaw)
        if not flaw:
            break
        quoted = f"{fenced(code, language)}\n" if code.strip() else ""
        complaint = [f"Your reply {number} can't be used.\n{quoted}The fault: {flaw}\nReply again, in full."]
    return written


def split_reply(text: str, language: str) -> tuple[str, str]:
    """The longest block in that language or in none, and the prose round the blocks."""
    text = text.replace("\r\n", "\n")
    blocks = [block[3] for block in _BLOCK.finditer(text) if block[2].lower() in _LABELS[language]]
    return dedent(max(blocks, key=len, default="")), " ".join(_BLOCK.sub("", text).split())


def fenced(code: str, language: str = "") -> str:
    """Nothing in the code can end the block."""
    fence = "`" * max([3, *(len(ticks) + 1 for ticks in re.findall("`+", code))])
    return f"{fence}{language}\n{code.rstrip()}\n{fence}"
