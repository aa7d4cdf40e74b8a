"""Making a map and using it, live: through the console in a real browser, and the command line."""

import signal
from pathlib import Path

import numpy as np
import pytest
from browser import chromium, use_tool, view_of, visit
from live_stack import LiveStack, eventually, zenrig_json
from playwright.sync_api import expect
from zenrig import connect, topics
from zenrig.core.world_file import load_world

TWO_ROOMS = """
start: [1.0, 1.0, 0.0]
walls:
  - points: [[0, 0], [6, 0], [6, 3], [0, 3], [0, 0]]
  - points: [[2.5, 0], [2.5, 1.9]]
boxes: [{centre: [5.5, 2.6], size_m: [0.9, 0.7]}]
"""

expect.set_options(timeout=60_000)


def test_a_map_grows_in_the_console_and_serves_after_a_restart(tmp_path, home):
    (world := tmp_path / "two_rooms.yaml").write_text(TWO_ROOMS)
    saved = home / "maps" / "saved" / "flat"
    with chromium() as browser:
        with LiveStack("--mapping", "--world", world) as stack:
            status = stack.folder.read_status()
            with visit(browser, status["console"]) as page, connect() as robot:
                expect(page.locator(".floor")).to_contain_text("m² mapped")
                page.get_by_label("Place's name").press_sequentially("my dock")
                page.get_by_role("button", name="Name this place").click()
                expect(page.locator(".places")).to_contain_text("my dock")
                page.get_by_role("button", name="Explore").click()
                expect(page.locator(".explored")).to_contain_text("Explored")
                eventually(lambda: view_of(page)["x"] == pytest.approx(3.0, abs=0.2))
                stack.signal("mapper", signal.SIGKILL)
                stack.await_restart("mapper")
                page.get_by_label("Map's name").fill("flat")
                page.get_by_role("button", name="Save map").click()
                expect(page.get_by_text(f"1 place and 0 tags in {saved}")).to_be_visible()
                assert robot.read(topics.MAP).floor_m2 > 14.5
                page.goto(status["console"] + "edit")
                expect(page.locator(".notice")).to_contain_text("no folder to edit yet")
        assert "my dock" in load_world(status["autosave"]).site.landmarks.places

        with LiveStack("--map", saved, "--world", world, "--start", "4,1,2", "--find-itself") as stack:
            assert np.hypot(*np.subtract(zenrig_json("goto", "my dock")["pose"][:2], 1.0)) < 0.2
            assert Path(zenrig_json("name-place", "corner")["file"]) == saved.resolve() / "world.yaml"
            with visit(browser, stack.folder.read_status()["console"] + "edit") as page:
                use_tool(page, "Keep-out", (4.5, 0.3), (5.5, 1.0))
                page.get_by_role("button", name="Save").click()
                eventually(lambda: stack.folder.read_status()["reloads"])
    landmarks = load_world(saved).site.landmarks
    assert list(landmarks.places) == ["my dock", "corner"] and len(landmarks.keep_out) == 1
    assert world.read_text() == TWO_ROOMS
