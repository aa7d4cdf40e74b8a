"""An agent's words for a chat app: cut to the app's length, and shown as written, never as markup."""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass

NOTE_ROOM = 40  # kept free in each part, for the note on a late one

_DISCORD_MARKUP = re.compile(r"[\\*_~|`<>\[\]#@-]|:(?=//)|(?<=\d)\.(?=\s)")
_WHATSAPP_MARKUP = re.compile(r"[*~`]|(?<![^\W_])_|^\s*(?:>|-|\d+\.) ", re.MULTILINE)


def _escaped(text: str) -> str:
    return _DISCORD_MARKUP.sub(r"\\\g<0>", text)


def _fenced(text: str) -> str:
    """WhatsApp has no escape, but it reads no markup in a monospace block. A lookalike can't end one."""
    return f"```{text.replace('`', 'ˋ')}```" if _WHATSAPP_MARKUP.search(text) else text


@dataclass(frozen=True)
class Dialect:
    title: str
    limit: int  # in UTF-16 units, of what is sent
    plain: Callable[[str], str] = str

    def parts(self, text: str) -> Iterator[str]:
        """Each fits once it is made plain. A cut falls between lines or words where it can."""
        room, rest = self.limit - NOTE_ROOM, text.encode(errors="replace").decode().strip()

        def size(count: int) -> int:
            return len(self.plain(rest[:count]).encode("utf-16-le")) // 2

        while rest:
            cut = bisect_right(range(min(len(rest), room) + 1), room, key=size) - 1
            if cut < len(rest):
                gaps = (rest.rfind(gap, cut // 2, cut + 1) for gap in "\n ")
                cut = next((at for at in gaps if at > 0), cut)
            yield rest[:cut].rstrip()
            rest = rest[cut:].lstrip()


DIALECTS = {
    "telegram": Dialect("Telegram", 4096),
    "discord": Dialect("Discord", 2000, _escaped),
    "whatsapp": Dialect("WhatsApp", 4096, _fenced),
}


def span(seconds: float) -> str:
    """Such as "3 hours"."""
    for unit, unit_s in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * unit_s:
            return f"{seconds // unit_s:.0f} {unit}"
    return f"{seconds:.0f} seconds"
