"""The full-screen chat."""

import asyncio
import itertools
import shlex
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Footer, OptionList

from ...core.agent.interruption import interruption
from ...core.errors import ConfigError, ZenrigError, unknown_name
from ...core.messages.conversation import MAIN, End, Event, Outbound
from ..terminal import printable
from .lines import LEAVING
from .partner import Partner, in_background
from .widgets import ATTACH, Composer, FileCard, Plain, Reply, Transcript, preview, recalled

WATCH_S = 1.0
COMMANDS = {
    "/attach PATH": "send a file with the next message; Tab completes the path",
    "/detach": "drop the attached files",
    "/new": "begin a thread",
    "/thread NAME": "go to a thread, or begin one of that name",
}
KEYS = """\
Esc stops the robot, as "stop" does. Ctrl-C, Ctrl-D or "quit" leaves, and cancels what you asked for.
Enter sends, Ctrl-J begins a line, Up recalls a message, and PageUp scrolls. Click a tool to see all of it."""


class Chat(App[None]):
    CSS_PATH = "chat.tcss"
    ENABLE_COMMAND_PALETTE = ALLOW_SELECT = False
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "stop", "STOP", priority=True),
        Binding("ctrl+o", "attach", "Attach"),
        Binding("ctrl+n", "new_thread", "New thread", priority=True),
        Binding("ctrl+t", "next_thread", "Next thread", priority=True),
        Binding("f1", "help", "Help", priority=True),
        Binding("ctrl+c", "quit", "Leave", priority=True),
        Binding("ctrl+d", "end_of_input", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
    ]

    @dataclass
    class Happened(Message):
        thread: str
        reply: Reply
        event: Event

    @dataclass
    class Unasked(Message):
        message: Outbound

    def __init__(self, partner: Partner, thread: str = MAIN) -> None:
        super().__init__()
        self._partner, self.thread = partner, thread
        self._threads = [thread]
        self._transcripts: dict[str, Transcript] = {}
        self._unread: set[str] = set()
        self._attached: list[Path] = []
        self._title, self._trouble = Plain(classes="title"), Plain(classes="trouble")
        self._files, self._hint = Plain(classes="files"), Plain(classes="hint")
        self._list, self._pages = OptionList(), Vertical(id="pages")
        self._composer = Composer('An order or a question; "help" gives examples')

    def compose(self) -> ComposeResult:
        self._list.can_focus, self._list.display = False, self._partner.is_hosted
        yield from (self._title, self._trouble, Horizontal(self._list, self._pages))
        yield from (self._hint, self._files, self._composer, Footer())

    async def on_mount(self) -> None:
        await self._go_to(self.thread)
        self._partner.listen(lambda message: self.post_message(self.Unasked(message)))
        self.run_worker(self._watch())

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "end_of_input":
            return not self._composer.text
        return self._partner.is_hosted or action not in ("attach", "new_thread", "next_thread")

    async def action_stop(self) -> None:
        try:
            await self._say("stop")
        except ZenrigError as error:
            self._hint.show(str(error))

    def action_attach(self) -> None:
        self._hint.show("")
        self._composer.set_aside(ATTACH)

    async def action_new_thread(self) -> None:
        names = (f"chat {number}" for number in itertools.count(2))
        await self._go_to(next(name for name in names if name not in self._threads))

    async def action_next_thread(self) -> None:
        await self._go_to(self._threads[(self._threads.index(self.thread) + 1) % len(self._threads)])

    async def action_help(self) -> None:
        commands = [f"{usage:<14}{does}" for usage, does in COMMANDS.items() if self._partner.is_hosted]
        await self._transcripts[self.thread].add(Plain("\n".join((KEYS, *commands)), "aside help"))

    def action_end_of_input(self) -> None:
        self.exit()

    def action_page(self, direction: int) -> None:
        transcript = self._transcripts[self.thread]
        (transcript.scroll_page_up if direction < 0 else transcript.scroll_page_down)(animate=False)

    @on(Composer.Sent)
    async def _enter(self, sent: Composer.Sent) -> None:
        """What is refused goes back into the box."""
        self._hint.show("")
        try:
            await self._obey(sent.text)
        except ZenrigError as error:
            self._hint.show(str(error))
            self._composer.put(self._composer.text or sent.text)

    @on(Composer.Hint)
    def _advise(self, hint: Composer.Hint) -> None:
        self._hint.show(hint.text)

    @on(OptionList.OptionSelected)
    async def _choose(self, chosen: OptionList.OptionSelected) -> None:
        await self._go_to(self._threads[chosen.option_index])

    @on(Happened)
    async def _show(self, happened: Happened) -> None:
        await happened.reply.take(happened.event)
        if isinstance(happened.event, End):
            self._mark(happened.thread)

    @on(Unasked)
    async def _tell(self, unasked: Unasked) -> None:
        message = unasked.message
        transcript = await self._transcript(message.thread, message.at_s)
        await transcript.add(Plain(message.text, "unasked"), *map(FileCard, message.files))
        self._mark(message.thread)

    @on(FileCard.Wants)
    def _draw(self, wants: FileCard.Wants) -> None:
        async def draw() -> None:
            wants.card.show(await self._aside(lambda: preview(self._partner.fetch(wants.card.file))))

        self.run_worker(draw())

    async def _obey(self, text: str) -> None:
        command, _, rest = text.partition(" ")
        known = [usage.split()[0] for usage in COMMANDS]
        if command in known:
            self._partner.check(self.thread, ())
        match command, rest.strip():
            case _ if text.casefold() in LEAVING:
                self.exit()
            case "/help", "":
                await self.action_help()
            case "/attach", path if path:
                self._hold([*self._attached, _path(path)])
                self._composer.take_back()
            case "/detach", "":
                self._hold([])
            case "/new", "":
                await self.action_new_thread()
            case "/thread", name if name:
                self._partner.check(name, ())
                await self._go_to(name)
            case _ if command in known:
                raise ConfigError(f"write {list(COMMANDS)[known.index(command)]}")
            case _ if text.startswith("/") and not interruption(text):
                raise ConfigError(unknown_name("command", command, [*known, "/help", "/quit"]))
            case _:
                await self._say(text)

    async def _say(self, text: str) -> None:
        """It is sent before it is drawn, and a stop waits for no file."""
        thread, reply = self.thread, Reply()
        files = [] if interruption(text) else self._attached
        self._partner.say(
            text, thread, files, lambda one: self.post_message(self.Happened(thread, reply, one))
        )
        if files:
            self._hold([])
        transcript = self._transcripts[thread]
        await transcript.add(Plain("\n".join((text, *(f"+ {file.name}" for file in files))), "said"), reply)
        transcript.anchor()

    def _hold(self, files: list[Path]) -> None:
        self._partner.check(self.thread, files := list(dict.fromkeys(files)))
        self._attached = files
        self._files.show("  ".join(f"+ {file.name}" for file in files))

    async def _go_to(self, thread: str) -> None:
        shown = await self._transcript(thread, time.time())
        self.thread = thread
        for transcript in self._transcripts.values():
            transcript.display = transcript is shown
        self._title.show(
            f"{self._partner.name} · {thread}" if self._partner.is_hosted else self._partner.name
        )
        self._mark(thread)

    async def _transcript(self, thread: str, since_s: float) -> Transcript:
        """A new one gets the history up to that time, since what follows is shown as it comes."""
        if thread not in self._transcripts:
            self._transcripts[thread] = transcript = Transcript()
            transcript.display = False
            await self._pages.mount(transcript)
            self.run_worker(self._recall(thread, transcript, since_s))
        return self._transcripts[thread]

    async def _recall(self, thread: str, transcript: Transcript, before_s: float) -> None:
        earlier = await self._aside(lambda: self._partner.history(thread)) or ()
        entries = [recalled(one) for one in earlier if one.at_s < before_s]
        await transcript.mount_all(entries, before=0 if transcript.children else None)

    def _mark(self, *news: str) -> None:
        """Redraw the list, with a dot on each thread that has news and is out of sight."""
        self._unread = self._unread.union(news) - {self.thread}
        self._threads = list(dict.fromkeys((*self._threads, *news)))
        self._list.set_options(Text("● " * (one in self._unread) + printable(one)) for one in self._threads)
        self._list.highlighted = self._threads.index(self.thread)

    async def _watch(self) -> None:
        while True:
            try:
                trouble, threads = await _awaitable(
                    lambda: (self._partner.trouble(), self._partner.threads())
                )
            except ZenrigError as error:
                trouble, threads = str(error), []
            if printable(trouble) != self._trouble.content:
                self._trouble.show(trouble)
            if new := [thread for thread in threads if thread not in self._threads]:
                self._threads += new
                self._mark()
            await asyncio.sleep(WATCH_S)

    async def _aside(self, work: Callable[[], Any]) -> Any:
        try:
            return await _awaitable(work)
        except ZenrigError as error:
            self._hint.show(str(error))


def _awaitable(work: Callable[[], Any]) -> asyncio.Future[Any]:
    """Whatever may block is kept off the loop that reads the stop key."""
    return asyncio.wrap_future(in_background(work))


def _path(written: str) -> Path:
    """As typed, or quoted as a terminal does for a file that is dropped on it."""
    with suppress(ValueError, OSError, RuntimeError):
        if not Path(written).expanduser().exists():
            (written,) = shlex.split(written)
    with suppress(RuntimeError):
        return Path(written).expanduser()
    return Path(written)
