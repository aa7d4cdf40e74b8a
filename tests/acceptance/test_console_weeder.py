"""The console in a real browser, on a live simulated weeder."""

import re

import numpy as np
from browser import await_beats, chromium, visit
from live_stack import LiveStack
from playwright.sync_api import expect
from zenrig.core.robot import load_robot
from zenrig.core.runtime.home import home
from zenrig.core.weeds.photos import CROP, UNLABELLED
from zenrig.tools.weeds.datasets import read_dataset

expect.set_options(timeout=60_000)


def press(page, name):
    await_beats(page)
    page.get_by_role("button", name=name, exact=True).click()


def test_a_person_labels_a_frame_starts_and_stops_weeding_and_tunes_the_mask(tmp_path):
    (file := tmp_path / "robot.yaml").write_text("extends: weeder  # mine\n")
    with (
        chromium() as browser,
        LiveStack(file, "--seed", 1, "--start", "1,0,0", name="weeder") as stack,
        visit(browser, stack.folder.read_status()["console"]) as page,
    ):
        press(page, "Label this frame")
        press(page, "Crop")
        box = page.locator(".photo.marking").bounding_box()
        page.mouse.move(box["x"] + 2, box["y"] + box["height"] / 3)
        page.mouse.down()
        page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] + 5, steps=3)
        page.mouse.up()
        press(page, "Save labels")
        expect(page.get_by_text("zenrig weeds train")).to_be_visible()
        (photo,) = read_dataset(home() / "datasets" / "weeder-simulated")
        above, below = np.split(
            photo.labels[:, 8:], np.multiply(len(photo.labels), (0.32, 0.35)).astype(int)
        )[::2]
        assert CROP in below and UNLABELLED not in below and CROP not in above

        press(page, "Weed…")
        press(page, "Start")
        expect(page.locator(".row-state")).to_contain_text(re.compile("m driven|Ended"))
        press(page, "Cancel")
        expect(page.locator(".row-state")).to_contain_text("Ended")  # on a busy computer, perhaps by itself

        page.locator(".setting", has_text="Gap").locator(".q-slider").click()
        expect(page.locator(".photo-caption")).to_contain_text("preview")
        expect(page.locator(".withheld")).to_be_hidden()
        press(page, "Save")
        expect(page.locator(".withheld")).to_contain_text("trained with gap_px")
        expect(page.locator(".photo-caption")).not_to_contain_text("preview")
        assert 10 < load_robot(file).weeding.finder.gap_px < 20
        assert file.read_text().startswith("extends: weeder  # mine\n")
