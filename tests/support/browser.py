"""Chromium on a console, and a link to it that can be cut."""

import json
import shutil
import socket
import threading
from contextlib import contextmanager, suppress

from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1366, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def chromium():
    executable = shutil.which("chromium")
    assert executable, "the browser tests need chromium on the PATH"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        yield browser
        browser.close()


@contextmanager
def visit(browser, url, device=LAPTOP):
    """A page that must ask for nothing beyond loopback, and raise no error."""
    context, addresses, errors = browser.new_context(**device), [], []
    page = context.new_page()
    page.on("request", lambda request: addresses.append(request.url))
    page.on("websocket", lambda connection: addresses.append(connection.url))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
    page.goto(url)
    await_beats(page)
    yield page
    context.close()
    local = ("http://127.0.0.1:", "ws://127.0.0.1:", "data:", "blob:")
    assert not errors and not [address for address in addresses if not address.startswith(local)]


def await_beats(page):
    """Until the page and the console have heard each other twice."""
    for _ in range(2):
        page.wait_for_function(
            "(old) => window.zenrigTicket > old", arg=page.evaluate("window.zenrigTicket ?? 0")
        )


def view_of(page):
    return json.loads(page.locator("canvas.map[data-view]").get_attribute("data-view"))


def pixel(page, x_m, y_m):
    box, view = page.locator("canvas.map").bounding_box(), view_of(page)
    return (
        box["x"] + box["width"] / 2 + (x_m - view["x"]) * view["scale"],
        box["y"] + box["height"] / 2 - (y_m - view["y"]) * view["scale"],
    )


def use_tool(page, tool, begin, end=None):
    page.locator(".tools").get_by_role("button", name=tool, exact=True).click()
    await_beats(page)
    page.mouse.move(*pixel(page, *begin))
    page.mouse.down()
    page.mouse.move(*pixel(page, *(end or begin)), steps=3)
    page.mouse.up()
    await_beats(page)


class Link:
    """A relay to a port on this computer. While it is cut it holds all data back, as a dead Wi-Fi does."""

    def __init__(self, port):
        self.up = threading.Event()
        self.up.set()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._server.getsockname()[1]}/"
        threading.Thread(target=self._accept, args=(port,), daemon=True).start()

    def _accept(self, port):
        while True:
            near, far = self._server.accept()[0], socket.create_connection(("127.0.0.1", port))
            for ends in ((near, far), (far, near)):
                ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target):
        with source, suppress(OSError):
            while data := source.recv(2**16):
                self.up.wait()
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)
