"""The full-screen chat with no terminal, read as a person reads it."""

import asyncio
import html
import re
import time
from contextlib import asynccontextmanager

from textual import events
from zenrig.tools.chat.app import Chat


class Screen:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    def text(self):
        drawn = re.findall(r"<text[^>]*>(.*?)</text>", self.app.export_screenshot(simplify=True), re.DOTALL)
        return html.unescape("".join(drawn)).replace("\xa0", " ")

    def press(self, *keys):
        """As a terminal sends them: with no wait in between."""
        for key in keys:
            self.app.post_message(events.Key(key, key if len(key) == 1 else None))

    def send(self, text):
        self.app.post_message(events.Paste(text))
        self.press("enter")

    async def until(self, condition):
        """The limit only keeps a broken run from hanging."""
        deadline_s = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline_s, self.text()
            await asyncio.sleep(0.05)

    async def shows(self, *words, without=None):
        def is_so():
            text = self.text()
            return all(one in text for one in words) and not (without and without in text)

        await self.until(is_so)


@asynccontextmanager
async def chatting(partner, size=(90, 30)):
    async with Chat(partner).run_test(size=size) as pilot:
        yield Screen(pilot)
