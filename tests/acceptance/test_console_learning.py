"""The console's pages for learning runs, in a real browser."""

import shutil
import signal
from pathlib import Path
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import cv2
import numpy as np
import pytest
from browser import LAPTOP, chromium
from guessing import Guessing
from live_stack import background
from playwright.sync_api import expect
from zenrig.tools.learning.budget import Caps
from zenrig.tools.learning.loop import learn
from zenrig.tools.learning.run import Run

MARKUP = "<img src=x onerror=\"throw 'ran'\">{{ 7*7 }}"
RECORDING = Path(__file__).parents[1] / "fixtures" / "1" / "recording"
LEVELS = ("3", f"9 {MARKUP} 1", "6", "10")

expect.set_options(timeout=60_000)


class Filmed(Guessing):
    def judge(self, attempt):
        shutil.copytree(RECORDING, attempt.folder / "recording")
        cv2.imwrite(str(attempt.folder / "last.png"), np.full((24, 32, 3), 128, np.uint8))
        kept = {
            "pictures": ("last.png",),
            "recording": "recording",
            "details": {"captions": ["wrist at 2 s"]},
        }
        return super().judge(attempt).model_copy(update=kept | {"reason": MARKUP, "line": 1})


def test_a_run_is_followed_down_to_the_pictures_and_the_recording_of_a_failure(tmp_path):
    with Run.start("practice", MARKUP, caps=Caps(rounds=2), folder=tmp_path / "run") as run:
        learn(run, Filmed(run, *LEVELS))
    with background("console", "--port", 0) as console, chromium() as browser:
        try:
            url, errors = console.stdout.readline().split()[-1], []
            page = browser.new_page(**LAPTOP)
            page.on("pageerror", errors.append)
            page.goto(url)
            page.get_by_role("link", name="Learning").click()
            page.locator(".run", has_text=MARKUP).click()
            expect(page.locator(".learning")).to_contain_text("version 3 passed 6 of 10 (95% interval 31.3%")
            page.locator("a.version", has_text="reverted").click()
            expect(page.locator(".code .added").last).to_have_text(f"+{LEVELS[1]}")
            failure = page.locator(".failure").first
            expect(failure).to_contain_text(f"{MARKUP}line 1: {LEVELS[1]}wrist at 2 s")
            failure.scroll_into_view_if_needed()
            expect(failure.locator("img")).to_have_js_property("naturalWidth", 32)

            with Run.resume(run.folder.path, caps={"rounds": 3}) as run:
                learn(run, Guessing(run, *LEVELS))
            expect(page.locator(".learning .chip")).to_have_text("done")
            failure.get_by_role("link", name="Recording").click()
            expect(page.locator("canvas.map[data-view]")).to_be_visible()
            assert not errors

            (name,) = (path.name for path in (tmp_path / "home" / "learning").iterdir())
            shutil.copy(next(run.folder.path.rglob("last.png")), tmp_path / "private.png")
            for file in ("episodes/../../private.png", tmp_path / "private.png", "run.json", "\0"):
                with pytest.raises(HTTPError, match="404"):
                    urlopen(f"{url}learning/picture?{urlencode({'file': f'{name}/{file}'})}")
        finally:
            console.send_signal(signal.SIGTERM)
