"""The console's pages for demonstrations, in a real browser."""

import shutil
import signal
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import urlopen

import pytest
from browser import LAPTOP, chromium
from live_stack import background
from made_demos import made_demos, made_episode
from playwright.sync_api import expect
from zenrig.tools.demos.listed import remember

MARKUP = "<img src=x onerror=\"throw 'ran'\">{{ 7*7 }}`${7*7}`</script>&lt;"

expect.set_options(timeout=60_000)


@contextmanager
def console_page(*arguments):
    with background("console", *arguments, "--port", 0) as console, chromium() as browser:
        try:
            url, errors = console.stdout.readline().split()[-1], []
            page = browser.new_page(**LAPTOP)
            page.on("pageerror", errors.append)
            page.goto(url)
            yield page, url
            assert not errors
        finally:
            console.send_signal(signal.SIGINT)


def test_an_episode_is_found_played_and_marked(tmp_path):
    demos = made_demos(tmp_path / "my demos", 2, cameras=("overhead", "wrist"))
    demos.add(made_episode(0, cameras=("overhead", "wrist"), instruction=MARKUP, demonstrator=MARKUP))
    (demos.path / "000004.episode").write_text("cut short")
    demos.set(test_demonstrators=[MARKUP])
    remember(demos.path)
    made_demos(tmp_path / "private", 1)
    with console_page() as (page, url):
        page.get_by_role("link", name="Episodes").click()
        rows = page.locator("a.episode")
        expect(rows).to_have_count(4)
        expect(rows.nth(2)).to_have_text(f"000003{MARKUP}{MARKUP}success2.0testduplicate")
        expect(rows.nth(3)).to_contain_text("damaged")
        page.get_by_label("Findings").select_option("duplicate")
        rows.click()

        expect(page.locator(".state")).to_have_text(MARKUP)
        expect(page.locator(".finding")).to_have_text("Duplicate: it is a copy of 000001")
        page.get_by_label("Step").fill("7")
        depth, steps = page.get_by_alt_text("wrist, depth"), demos.load("3").steps()
        page.wait_for_function("(img) => img.src.endsWith('frame=7')", arg=depth.element_handle())
        expect(depth).to_have_js_property("naturalWidth", 64)
        expect(page.locator(".curves")).to_contain_text(
            f"state {steps.states[7, 0]:.2f} action {steps.actions[7, 0]:.2f}"
        )
        page.get_by_role("button", name="Play").click()
        expect(page.locator(".clock")).to_have_text("2.0 of 2.0 s")
        page.get_by_role("button", name="Failure").click()
        expect(page.get_by_role("button", name="Failure")).to_have_attribute("aria-pressed", "true")
        assert [demos.facts(name).success for name in "123"] == [True, True, False]
        page.get_by_role("link", name="All episodes").click()
        expect(rows).to_have_count(1)
        expect(rows).to_contain_text("failure")

        usual = {"folder": "my demos", "episode": "1", "camera": "wrist", "frame": 0, "depth": False}
        with urlopen(f"{url}episodes/picture?{urlencode(usual)}") as reply:
            assert reply.read() == demos.load("1").cameras["wrist"].jpegs[0]
        outside = ({"folder": tmp_path / "private"}, {"episode": "../private/000001"})
        for other in (*outside, {"episode": "\0"}, {"episode": "4"}, {"frame": -1}, {"camera": "none"}):
            with pytest.raises(HTTPError, match="404"):
                urlopen(f"{url}episodes/picture?{urlencode(usual | other)}")


def test_a_thousand_episodes_come_a_page_at_a_time_and_new_ones_join_them(tmp_path):
    demos = made_demos(tmp_path / "demos", 1, duration_s=0.3)
    for number in range(2, 1001):
        shutil.copy(demos.file("1"), demos.path / f"{number:06}.episode")
    with console_page(demos.path) as (page, _):
        rows = page.locator("a.episode")
        expect(rows).to_have_count(50)
        page.get_by_role("button", name="Later").click()
        expect(rows.first).to_contain_text("000051")
        demos.add(made_episode(1, instruction="Stack them"))
        expect(page.locator(".tally")).to_contain_text("1001 of 1001 episodes")
        page.get_by_label("Search").fill("stack th")
        expect(rows).to_have_count(1)
