"""The console in a real browser, on a live simulated arm."""

import json
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from browser import PHONE, Link, await_beats, chromium, view_of, visit
from live_stack import LiveStack, eventually, zenrig
from playwright.sync_api import expect
from zenrig import connect, topics
from zenrig.tools.timeline import load_timeline

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def pixel_of(page, name):
    box = page.locator("canvas.table").bounding_box()
    x, y = eventually(lambda: dict(view_of(page)["labels"]).get(name))
    return box["x"] + x, box["y"] + y


def take_offer(page, label):
    """A press that comes as fast as a double click is ignored."""
    button = page.locator(".offer").get_by_role("button", name=label)
    expect(button).to_be_visible()
    page.wait_for_timeout(600)
    button.click()


def test_clicks_pick_and_place_a_cube_and_the_recording_shows_it(browser):
    with LiveStack("so101", "--seed", 1, name="so101") as stack, connect() as robot:
        url, recording = stack.folder.read_status()["console"], Path(stack.recording)
        with visit(browser, url) as page:
            expect(page.locator(".chip")).to_have_text("Motors off")
            expect(page.locator("img.camera").first).to_be_visible()
            expect(page.get_by_text("Edit map")).to_have_count(0)
            before, (x, y) = view_of(page), pixel_of(page, "red cube")
            page.mouse.move(x, y)
            page.mouse.down()
            page.mouse.move(x + 30, y + 60, steps=4)
            page.mouse.up()
            await_beats(page)
            assert view_of(page)["yaw"] < before["yaw"] and view_of(page)["pitch"] > before["pitch"]
            expect(page.locator(".offer")).to_contain_text("Click a thing")
            page.mouse.dblclick(*pixel_of(page, "red cube"))
            expect(page.locator(".offer")).to_contain_text("Red cube")
            assert not robot.read(topics.JOINTS).powered

            take_offer(page, "Pick it up")
            expect(page.locator(".goal-state")).to_contain_text("Pick done")
            page.locator(".things").get_by_text("tray").click()
            take_offer(page, "Place in the yellow tray")
            expect(page.locator(".goal-state")).to_contain_text("Place done")

            page.keyboard.press("Space")
            expect(page.locator(".chip")).to_have_text("E-stopped")
            eventually(lambda: any(event.kind == "latch" for event in load_timeline(recording).events))
            page.goto(f"{url}recordings")
            page.locator(".recording").first.click()
            page.locator(".event").get_by_text("Latched").click()
            expect(page.locator(".state").first).to_have_text("E-stopped")
            assert eventually(lambda: view_of(page)["labels"])
    timeline = load_timeline(recording)
    cube, *_, tray = timeline.latest(timeline.end_s, topics.SIM_ARM).item_poses
    assert np.hypot(*np.subtract(cube, tray)[:2]) < 0.045 and cube[2] < 0.025


def test_the_arm_jogs_only_while_a_button_is_held_in_a_page_that_is_there(browser):
    with LiveStack("so101", name="so101") as stack, connect() as robot:
        refusal = zenrig("goto", "1,1")
        assert refusal.returncode == 1 and "this robot is an arm" in refusal.stderr
        assert json.loads(zenrig("why", "--json").stdout)["summary"].startswith("Motors off")
        link = Link(urlsplit(stack.folder.read_status()["console"]).port)
        with visit(browser, link.url, PHONE) as page:
            page.get_by_role("button", name="Joints").click()
            endings = {
                "let go": page.mouse.up,
                "lost focus": lambda: page.evaluate("window.dispatchEvent(new Event('blur'))"),
                "lost link": link.up.clear,
                "closed tab": page.close,
            }
            for name, end in endings.items():
                before_rad = robot.read(topics.JOINTS).q_rad[0]
                page.get_by_role("button", name="shoulder_pan plus").hover()
                page.mouse.down()
                eventually(lambda start=before_rad: robot.read(topics.JOINTS).q_rad[0] > start + 0.03)
                end()
                eventually(lambda: robot.safety().commanded_by is None)
                if name != "closed tab":
                    page.mouse.up()
                    link.up.set()
                    await_beats(page)
        assert robot.read(topics.JOINTS).q_rad[0] < 1.5 and robot.safety().latch is None
