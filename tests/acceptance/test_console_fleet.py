"""One console for several robots, in a real browser."""

import signal
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from browser import await_beats, chromium, visit
from live_stack import LiveStack, background, eventually, zenrig_json
from playwright.sync_api import expect
from zenrig import connect

MARKUP = "<img src=x onerror=\"throw 'ran'\">{{ 7*7 }}"

expect.set_options(timeout=60_000)


def latch_of(name):
    with connect(name) as robot:
        return robot.safety().latch


def test_robots_come_and_go_and_one_estop_reaches_them_all(tmp_path, monkeypatch):
    monkeypatch.setenv("ZENRIG_CONSOLE_TOKEN", "a-token-for-this-test")
    (tmp_path / "robot.yaml").write_text("extends: rover\nnodes: {camera: {enabled: false}}")

    def start(name):
        return LiveStack(tmp_path, "--no-console", "--name", name, name=name)

    with background("console", "--port", 0) as console, chromium() as browser, start("ada"):
        try:
            url = console.stdout.readline().split()[-1]
            for path in ("robots", "?robot=ada", "recordings?robot=ada"):
                with pytest.raises(HTTPError, match="403"):
                    urlopen(url.partition("?")[0] + path)
            with visit(browser, url) as page:
                page.get_by_role("link", name="Robots").click()
                ada, bob = (
                    page.locator(".robot", has=page.get_by_text(name, exact=True)) for name in ("ada", "bob")
                )
                with start("bob") as stack:
                    expect(bob.locator(".word")).to_have_text("Standing")
                    zenrig_json("estop", MARKUP, "--name", "ada")
                    expect(ada).to_contain_text(MARKUP)
                    ada.get_by_role("link", name="Open").click()
                    expect(page.locator("canvas.map[data-view]")).to_be_visible()
                    page.get_by_role("link", name="Skills").click()
                    await_beats(page)
                    page.get_by_role("button", name="Reset…").click()
                    page.get_by_role("button", name="Reset", exact=True).click()
                    expect(page.locator(".chip")).to_have_text("Standing")
                    page.get_by_role("link", name="Robots").click()

                    bob.get_by_role("button", name="E-STOP bob").click()
                    expect(bob.locator(".word")).to_have_text("E-stopped")
                    assert not latch_of("ada")
                    zenrig_json("reset", "--name", "bob")
                    stack.process.send_signal(signal.SIGKILL)
                expect(bob.locator(".word")).to_have_text("Not connected")
                page.get_by_role("button", name="E-STOP ALL").click()
                expect(ada.locator(".word")).to_have_text("E-stopped")
                expect(bob).to_contain_text("NOT confirmed")
                with start("bob"):
                    assert "console" in eventually(lambda: latch_of("bob")).cause
                    expect(bob).not_to_contain_text("NOT confirmed")
                bob.get_by_role("button", name="Forget").click()
                expect(page.locator(".robot")).to_have_count(1)
        finally:
            console.terminate()
