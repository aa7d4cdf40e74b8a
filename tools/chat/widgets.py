"""What the chat's screen is made of. Text from outside is never markup, and never steers the terminal."""

import glob
import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from rich.color import Color
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.containers import VerticalGroup, VerticalScroll
from textual.message import Message
from textual.widget import Widget
from textual.widgets import Static, TextArea

from ...core.messages.agent import GOOD
from ...core.messages.conversation import End, Event, File, Progress, Said, ToolEnded, ToolStarted, Words
from ..terminal import printable

MAX_ENTRIES = 150  # of a thread, on the screen
MAX_PASTE = 20_000  # more than a message holds, so that it can be cut down in the box
MAX_PREVIEW_PIXELS = 25_000_000
PREVIEW = (48, 32)  # two pixels to a character
ATTACH = "/attach "
MARKS = {"running": "◌", "done": "✓", "refused": "✗", "failed": "✗", "stopped": "■"}


class Plain(Static):
    def __init__(self, text: str = "", classes: str = "") -> None:
        super().__init__(printable(text), markup=False, classes=classes)
        self.display = bool(text)

    def show(self, text: str) -> None:
        self.update(printable(text))
        self.display = bool(text)


def recalled(said: Said) -> Plain:
    if said.role == "agent":
        return Plain(said.text, "earlier")
    return Plain(said.text if said.role == "owner" else f"{said.role}: {said.text}", "said")


class ToolCard(Static):
    """A call on one line, and its result on the next, until it is clicked."""

    def __init__(self, call: ToolStarted) -> None:
        super().__init__()
        self._call, self.state = call, "running"
        self.settle("running", "")

    def settle(self, state: str, result: str) -> None:
        self.remove_class(self.state)
        self.add_class(state)
        self.state, arguments = state, self._call.arguments
        text = Text.assemble(
            (f"{MARKS.get(state, '✗')} {printable(self._call.name)}", "bold"),
            ("" if arguments == "{}" else f"  {printable(arguments)}", "dim"),
            f"\n  {printable(' '.join(result.split()))}" if result else "",
        )
        self.update(text)

    def on_click(self) -> None:
        self.toggle_class("open")


class FileCard(VerticalGroup):
    def __init__(self, file: File) -> None:
        self._preview = Static(classes="preview")
        self._preview.display = False
        size = f"{file.size_bytes / 1024:,.1f} KiB"
        super().__init__(Plain(f"{file.name}  {size}"), self._preview, Plain(str(file.path), "aside"))
        self.file = file

    @dataclass
    class Wants(Message):
        """The bytes of its picture."""

        card: "FileCard"

    def on_mount(self) -> None:
        if self.file.media_type.startswith("image/"):
            self.post_message(self.Wants(self))

    def show(self, preview: Text | None) -> None:
        if preview:
            self._preview.update(preview)
            self._preview.display = True


def preview(content: bytes) -> Text | None:
    """A picture in half blocks, which every colour terminal can show."""
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(content), formats=("JPEG", "PNG"))
        if image.width * image.height > MAX_PREVIEW_PIXELS:
            return None
        image.thumbnail(PREVIEW)
        pixels = image.convert("RGB").tobytes()
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None

    def colour(x: int, y: int) -> Color:
        start = 3 * (min(y, image.height - 1) * image.width + x)
        return Color.from_rgb(*pixels[start : start + 3])

    rows = (
        Text.assemble(
            *(("▀", Style(color=colour(x, y), bgcolor=colour(x, y + 1))) for x in range(image.width))
        )
        for y in range(0, image.height, 2)
    )
    return Text("\n").join(rows)


class Reply(VerticalGroup):
    """All that comes of one message: its tools, the words as they are written, and the answer."""

    def __init__(self) -> None:
        self._answer, self._progress = Plain(classes="answer draft"), Plain("…", "aside")
        super().__init__(self._answer, self._progress, classes="running")
        self._cards: dict[object, ToolCard] = {}

    async def take(self, event: Event) -> None:
        if not self.has_class("running"):
            return
        match event:
            case Words():
                self._answer.show(event.text)
                self._progress.show("" if event.text else "…")
            case Progress():
                self._answer.show("")
                self._progress.show(event.text)
            case ToolStarted():
                self._answer.show("")
                self._cards[event.id] = card = ToolCard(event)
                await self.mount(card, before=self._answer)
            case ToolEnded() if event.id in self._cards:
                self._cards[event.id].settle(event.state, event.result)
            case End():
                await self._end(event)

    async def _end(self, end: End) -> None:
        self.set_classes("" if end.outcome in GOOD else end.outcome)
        for card in self._cards.values():
            if card.state == "running":
                card.settle("stopped", "")
        self._answer.remove_class("draft")
        self._answer.show(end.text if end.outcome in (*GOOD, "asked") else f"[{end.outcome}] {end.text}")
        self._progress.show("")
        await self.mount_all(map(FileCard, end.files))


class Transcript(VerticalScroll, can_focus=False):
    """One thread. It follows the newest line until it is scrolled up."""

    def on_mount(self) -> None:
        self.anchor()

    async def add(self, *entries: Widget) -> None:
        await self.mount_all(entries)
        if old := [one for one in self.children[:-MAX_ENTRIES] if not one.has_class("running")]:
            await self.remove_children(old)


class Composer(TextArea):
    """Enter sends. A paste keeps its lines, and sends nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "send", show=False),
        Binding("ctrl+j,shift+enter", "new_line", show=False),
        Binding("tab", "complete", show=False),
    ]

    @dataclass
    class Sent(Message):
        text: str

    @dataclass
    class Hint(Message):
        text: str

    def __init__(self, placeholder: str) -> None:
        super().__init__(placeholder=placeholder, highlight_cursor_line=False)
        self.cursor_blink = False
        self._sent: list[str] = []
        self._recalled, self._aside = 0, ""

    def put(self, text: str) -> None:
        self.text = text
        self.move_cursor(self.document.end)

    def set_aside(self, command: str) -> None:
        """Keep a half-written message for `take_back`."""
        if not self.text.startswith(command):
            self._aside = self.text or self._aside
            self.put(command)

    def take_back(self) -> None:
        if self._aside:
            self.put(self._aside + self.text)
            self._aside = ""

    async def _on_paste(self, event: events.Paste) -> None:
        """To lay out megabytes would hold up the stop key."""
        if len(event.text) > MAX_PASTE:
            event.stop()
            event.prevent_default()
            self.post_message(self.Hint(f"the paste is longer than the limit of {MAX_PASTE:,} characters"))
            return
        event.text = printable("\n".join(event.text.splitlines()))

    async def _on_key(self, event: events.Key) -> None:
        """Textual runs a binding once its key has bubbled up, and so after the letters typed behind it."""
        if bound := self.screen.active_bindings.get(event.key):
            event.stop()
            event.prevent_default()
            await self.app.run_action(bound.binding.action, bound.node)

    def action_send(self) -> None:
        if text := self.text.strip():
            self._sent, self._recalled = [*self._sent[-99:], text], 0
            self.put("")
            self.post_message(self.Sent(text))

    def action_new_line(self) -> None:
        self.insert("\n")

    def action_cursor_up(self, select: bool = False) -> None:
        if select or not self._recall(1):
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        if select or not self._recall(-1):
            super().action_cursor_down(select)

    def action_complete(self) -> None:
        if self.text.startswith(ATTACH):
            begun = os.path.expanduser(self.text.removeprefix(ATTACH))  # noqa: PTH111 - it keeps a last slash
            names = sorted(glob.glob(glob.escape(begun) + "*"))  # noqa: PTH207
            names = [name + "/" * os.path.isdir(name) for name in names if name.isprintable()]  # noqa: PTH112
            if names:
                self.put(ATTACH + os.path.commonprefix(names))  # noqa: RUF071 - by letters, as a shell
            choices = "  ".join(Path(name).name for name in names[:30]) if len(names) > 1 else ""
            self.post_message(self.Hint(choices if names else "no file begins so"))

    def _recall(self, step: int) -> bool:
        """Earlier messages, unless that would replace something new."""
        earlier = ["", *reversed(self._sent)]
        if self.text not in ("", earlier[self._recalled]):
            return False
        self._recalled = min(max((self._recalled if self.text else 0) + step, 0), len(self._sent))
        self.put(earlier[self._recalled])
        return True
