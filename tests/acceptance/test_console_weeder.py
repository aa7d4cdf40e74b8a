"""The console in a real browser, on a live simulated weeder."""

import numpy as np
from browser import await_beats, chromium, visit
from live_stack import LiveStack, eventually
from playwright.sync_api import expect
from zenrig import connect, topics
from zenrig.core.robot import load_robot
from zenrig.core.runtime.home import home
from zenrig.core.weeds.photos import CROP, UNLABELLED
from zenrig.tools.weeds.datasets import read_dataset

expect.set_options(timeout=60_000)


def press(page, name):
    await_beats(page)
    page.get_by_role("button", name=name, exact=True).click()


def test_a_person_weeds_labels_a_frame_and_tunes_the_mask(tmp_path):
    (file := tmp_path / "robot.yaml").write_text("extends: weeder  # mine\n")
    with chromium() as browser, LiveStack(file, "--seed", 1, name="weeder") as stack, connect() as robot:
        url = stack.folder.read_status()["console"]
        with visit(browser, url) as page:
            expect(page.locator(".photo img")).to_be_visible()
            press(page, "Weed…")
            press(page, "Start")
            expect(page.locator(".bed .crop").first).to_be_visible()
            expect(page.locator(".bed .strike").first).to_be_visible()
            press(page, "Stop")
            expect(page.locator(".row-state")).to_contain_text("Ended")
            eventually(lambda: abs(robot.read(topics.ODOMETRY).linear_mps) < 0.01)

            press(page, "Label this frame")
            press(page, "Crop")
            box = page.locator(".photo.marking").bounding_box()
            page.mouse.move(box["x"] + 2, box["y"] + box["height"] / 2)
            page.mouse.down()
            page.mouse.move(box["x"] + box["width"] + 5, box["y"] + box["height"] + 5, steps=3)
            page.mouse.up()
            press(page, "Save labels")
            expect(page.get_by_text("zenrig weeds train")).to_be_visible()
            (photo,) = read_dataset(home() / "datasets" / "weeder-simulated")
            rows = [np.nonzero(photo.labels == label)[0] / len(photo.labels) for label in (UNLABELLED, CROP)]
            assert (rows[0] < 0.51).all() and len(rows[1]) and (rows[1] > 0.49).all()

            before = robot.read(topics.SIGHTINGS).finder
            page.locator(".setting", has_text="Gap").locator(".q-slider").click()
            expect(page.locator(".photo-caption")).to_contain_text("preview")
            assert robot.read(topics.SIGHTINGS).finder == before
            press(page, "Save")
            expect(page.locator(".withheld")).to_contain_text("trained with gap_px")
            seen = robot.read(topics.SIGHTINGS)
            assert seen.finder == load_robot(file).weeding.finder != before
            assert all(one.plant.label != "weed" for one in seen.plants)
            assert file.read_text().startswith("extends: weeder  # mine\n")
