"""The chat and the tasks' traces in a real browser, on a live rover."""

import json
from pathlib import Path

from browser import chromium, visit
from live_stack import LiveStack, eventually
from playwright.sync_api import expect
from scripted_model import ScriptedModel, call
from zenrig import connect, topics

expect.set_options(timeout=60_000)
MARKUP = "<b>all</b> **done**"


def say(page, text):
    page.get_by_label("Tell the robot").press_sequentially(text)
    page.keyboard.press("Enter")
    return page.locator(".line", has=page.get_by_text(text, exact=True)).locator(".reply")


def test_a_person_talks_to_a_moving_rover_and_reads_the_traces(tmp_path):
    with ScriptedModel(call("wait", duration_s=0.1), call("finish", summary=MARKUP)) as model:
        (file := tmp_path / "robot.yaml").write_text(
            json.dumps({"extends": "rover", "agent": model.section()})
        )
        with chromium() as browser, LiveStack(file) as stack, connect() as robot:
            url, recording = stack.folder.read_status()["console"], Path(stack.recording)

            def moves():
                return robot.read(topics.SAFETY).linear_mps > 0.1

            with visit(browser, url) as page:
                expect(say(page, "amuse <i>yourself</i>")).to_contain_text(MARKUP)
                expect(page.locator(".trace")).to_contain_text('wait {"duration_s"')
                expect(page.locator(".talk :is(b, i:not(.q-icon), strong)")).to_have_count(0)

                order = say(page, "go to the front door")
                eventually(moves)
                page.get_by_role("button", name="Pause").click()
                expect(order).to_contain_text("Paused")
                expect(say(page, "where are you")).to_have_class("reply")
                page.get_by_role("button", name="Resume").click()
                eventually(moves)
                expect(say(page, "stop")).to_have_text("Stopped.")
                expect(order).to_have_class("reply warn")
                eventually(lambda: not moves())
                assert not robot.read(topics.SAFETY).latch

                say(page, "never go to the study")
                expect(page.locator(".rules")).to_contain_text("study")
                say(page, "patrol the kitchen and the living room")
                eventually(moves)
            eventually(lambda: robot.read(topics.TRACE).state == "stopped")

            with visit(browser, f"{url}recordings?open={recording.parent.name}/{recording.name}") as page:
                expect(page.locator(".task")).to_have_count(0)
                track = page.locator(".track .q-slider").bounding_box()
                page.mouse.click(track["x"] + track["width"] - 1, track["y"] + track["height"] / 2)
                page.locator(".task").get_by_text("amuse").click()
                expect(page.locator(".trace")).to_contain_text(MARKUP)
                page.locator(".task").get_by_text("go to the front door").click()
                expect(page.locator(".trace")).to_contain_text("Grammar")
