"""The console in a real browser, on a live simulated rover."""

import shutil
import signal
import time
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import urlopen

import numpy as np
import psutil
import pytest
from browser import PHONE, Link, await_beats, chromium, pixel, use_tool, view_of, visit
from live_stack import LiveStack, background, eventually, zenrig, zenrig_json
from playwright.sync_api import expect
from zenrig import connect, topics
from zenrig.core.builtin import locate
from zenrig.core.runtime.recording import read_messages
from zenrig.core.world_file import load_world

MARKUP = "<img src=x onerror=\"throw 'ran'\">{{ 7*7 }}"

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


def url_of(stack):
    return stack.folder.read_status()["console"]


def true_poses(recording):
    stored = (entry for entry in read_messages(Path(recording)) if entry.topic == "sim/state")
    return np.array([topics.SIM_STATE.decode(entry.packet).pose for entry in stored])


def is_turning(robot):
    return robot.safety().commanded_by == "person" and robot.safety().angular_rps > 0


def is_still(robot):
    return not robot.safety().angular_rps and not robot.safety().linear_mps


def test_a_clicked_goal_is_reached_and_a_dragged_one_with_its_heading(browser):
    with LiveStack() as stack, visit(browser, url_of(stack)) as page:
        before = view_of(page)
        use_tool(page, "Pan", (4, 3), (4.5, 3))
        page.mouse.wheel(0, 100)
        eventually(lambda: view_of(page)["scale"] < before["scale"])
        expect(page.locator(".goal-state")).to_have_text("No goal yet.")
        use_tool(page, "Goal", (0.05, 3))
        expect(page.locator(".goal-state")).to_contain_text("in a wall")
        use_tool(page, "Goal", (2.0, 6.2))
        expect(page.locator(".goal-state")).to_contain_text("Arrived")
        expect(page.locator("img.camera")).to_be_visible()
        use_tool(page, "Goal", (4.0, 6.4), (3.0, 6.4))
        expect(page.locator(".goal-state")).to_contain_text("to go")
        expect(page.locator(".goal-state")).to_contain_text("Arrived")
        use_tool(page, "Pose", (4.0, 6.4), (3.0, 6.4))
        expect(page.get_by_text("The pose is set")).to_be_visible()
    poses = true_poses(stack.recording)
    assert np.hypot(*(poses[:, :2] - (2.0, 6.2)).T).min() < 0.15
    assert poses[-1, :2] == pytest.approx((4.0, 6.4), abs=0.15) and np.cos(poses[-1, 2]) < -0.98


def test_the_robot_moves_only_while_a_key_is_held_in_a_page_that_is_there(browser):
    with LiveStack() as stack, connect() as robot:
        link = Link(urlsplit(url_of(stack)).port)
        with visit(browser, link.url) as page:
            endings = {
                "let go": lambda: page.keyboard.up("ArrowLeft"),
                "lost focus": lambda: page.evaluate("window.dispatchEvent(new Event('blur'))"),
                "lost link": link.up.clear,
                "closed tab": page.close,
            }
            for name, end in endings.items():
                page.keyboard.down("ArrowLeft")
                eventually(lambda: is_turning(robot))
                end()
                eventually(lambda: is_still(robot))
                if name == "closed tab":
                    break
                if name == "lost link":
                    expect(page.get_by_role("alert")).to_contain_text("No link")
                page.keyboard.up("ArrowLeft")
                time.sleep(0.6)
                yaw_rad = robot.read(topics.ODOMETRY).pose.yaw_rad
                link.up.set()
                await_beats(page)
                time.sleep(0.5)
                assert robot.read(topics.ODOMETRY).pose.yaw_rad == pytest.approx(yaw_rad, abs=0.01), name


def test_on_a_phone_the_stick_drives_and_the_estop_is_always_in_view(browser):
    with LiveStack() as stack, connect() as robot, visit(browser, url_of(stack), PHONE) as page:
        box, touches = page.locator(".joystick").bounding_box(), page.context.new_cdp_session(page)
        finger = {"x": box["x"] + box["width"] * 0.1, "y": box["y"] + box["height"] / 2}
        touches.send("Input.dispatchTouchEvent", {"type": "touchStart", "touchPoints": [finger]})
        eventually(lambda: is_turning(robot))
        time.sleep(1.0)
        eventually(lambda: is_turning(robot))  # a finger that holds still sends no event
        touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        eventually(lambda: is_still(robot))
        for name in ("Inspect", "Edit map", "Recordings", "Operate"):
            page.get_by_role("link", name=name).click()
            await_beats(page)
            page.locator(".card").last.scroll_into_view_if_needed()
            expect(page.get_by_role("button", name="E-STOP")).to_be_in_viewport(ratio=1)
            assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        page.get_by_role("button", name="E-STOP").tap()
        eventually(lambda: robot.safety().latch)


def test_an_estop_holds_until_a_confirmed_reset_and_its_text_stays_text(browser):
    with LiveStack() as stack, connect() as robot, visit(browser, url_of(stack)) as page:
        page.get_by_role("button", name="kitchen").click()
        eventually(lambda: robot.safety().linear_mps > 0)
        page.get_by_role("button", name="E-STOP").click()
        expect(page.locator(".map-reason")).to_contain_text("pressed in the console")
        expect(page.locator(".goal-state")).to_contain_text("latched")
        page.get_by_role("button", name="Reset…").click()
        page.get_by_role("button", name="Keep it stopped").click()
        await_beats(page)
        assert robot.safety().latch
        page.get_by_role("button", name="Reset…").click()
        page.get_by_role("button", name="Reset", exact=True).click()
        expect(page.locator(".chip")).to_have_text("Standing")
        page.get_by_role("button", name="kitchen").focus()
        page.keyboard.press("Space")
        expect(page.locator(".chip")).to_have_text("E-stopped")
        page.get_by_role("button", name="Reset…").click()
        page.locator(".estop").click()  # it lies above the dialog, and voids the question
        await_beats(page)
        page.get_by_role("button", name="Reset", exact=True).click()
        expect(page.get_by_text("stopped anew")).to_be_visible()

        robot.estop(MARKUP)
        expect(page.locator(".map-reason")).to_contain_text(MARKUP)
        page.get_by_role("link", name="Inspect").click()
        expect(page.locator(".log")).to_contain_text("pressed in the console")
        expect(page.locator(".graph .topic", has_text="sensor/lidar")).to_contain_text("Hz")
        expect(page.locator(".graph .node", has_text="drive")).to_contain_text("%")
        page.locator(".graph .topic", has_text="safety/status").click()
        expect(page.locator(".message")).to_contain_text("<img src=x")
        expect(page.locator(".plot-time")).to_contain_text("last 0")
        assert not page.locator("img[src=x]").count()


@pytest.mark.parametrize("own_file", [False, True])
def test_the_planner_avoids_a_drawn_keep_out_zone_and_edits_survive_a_restart(browser, tmp_path, own_file):
    world = shutil.copy(locate("world", "apartment"), tmp_path / "flat.yaml") if own_file else "apartment"
    with LiveStack("--world", world) as stack, visit(browser, url_of(stack) + "edit") as page:
        use_tool(page, "Wall", (3, 1), (3, 4))
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".draft-state")).to_have_text("All is saved.")
        use_tool(page, "Keep-out", (1.7, 4.2), (3.2, 5.4))  # over the kitchen's near door
        use_tool(page, "Place", (0.05, 3))
        page.get_by_label("Name").fill(MARKUP)
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".cause.bad")).to_contain_text("in a wall")
        use_tool(page, "Select", (0.05, 3), (2.0, 6.3))
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".draft-state")).to_have_text("All is saved.")
        page.get_by_role("link", name="Operate").click()
        await_beats(page)
        page.get_by_role("button", name=MARKUP).click()
        expect(page.locator(".goal-state")).to_contain_text("Arrived")
        recording = zenrig_json("status")["recording"]
    x_m, y_m = true_poses(recording)[:, :2].T
    assert (x_m[-1], y_m[-1]) == pytest.approx((2.0, 6.3), abs=0.2) and x_m.max() > 5.5
    assert not ((abs(x_m - 2.45) < 0.75 + 0.16) & (abs(y_m - 4.8) < 0.6 + 0.16)).any()
    assert zenrig_json("replay", recording, "--verify")["complete"]
    with LiveStack("--world", world):
        assert "keep-out zone" in zenrig("goto", "2.4,4.4").stderr
    assert len(load_world(world).site.landmarks.keep_out) == own_file


def test_a_recording_opens_with_no_stack_and_jumps_to_its_stop(browser, tmp_path):
    scenario = tmp_path / "scenario.yaml"
    scenario.write_text("steps: [go_to: study]\nfaults: [{at_s: 5, silence: lidar, for_s: 2}]")
    recording = zenrig_json("run", scenario, "--record", tmp_path)["runs"][0]["recording"]
    with background("console", recording) as console:
        try:
            with visit(browser, console.stdout.readline().split()[-1]) as page:
                page.locator(".event", has_text="lidar").click()
                expect(page.locator(".clock")).to_contain_text("0:05.")
                expect(page.locator(".map-reason")).to_contain_text("Stopped: the lidar")
                at_stop = page.locator("canvas.map").screenshot()
                track = page.locator(".track .q-slider").bounding_box()
                page.mouse.move(track["x"] + track["width"] / 2, track["y"] + track["height"] / 2)
                page.mouse.down()
                page.mouse.move(track["x"] + track["width"] + 5, track["y"] + track["height"] / 2, steps=5)
                page.mouse.up()
                expect(page.locator(".goal-state")).to_contain_text("Arrived")
                assert page.locator("canvas.map").screenshot() != at_stop
                page.get_by_role("button", name="Previous event").click()
                expect(page.locator(".clock")).to_contain_text("0:05.")
                page.get_by_role("button", name="Play or pause").click()
                expect(page.locator(".chip, .state").first).to_have_text("Moving")
                assert not page.get_by_role("button", name="E-STOP").count()
        finally:
            console.terminate()


def test_a_frozen_or_killed_console_does_not_disturb_a_goal_and_the_page_comes_back(browser):
    with LiveStack() as stack, visit(browser, url_of(stack)) as page:
        console = psutil.Process(stack.folder.read_status()["companions"]["console"])
        console.send_signal(signal.SIGSTOP)
        assert zenrig_json("goto", "kitchen")["success"]
        expect(page.get_by_role("alert")).to_contain_text("No link")
        console.kill()
        expect(page.get_by_role("alert")).to_have_count(0)
        expect(page.locator(".chip")).to_have_text("Standing")
        assert not any(node["restarts"] for node in zenrig_json("status")["nodes"])
        page.mouse.click(*pixel(page, 3, 3))
        await_beats(page)
        expect(page.locator(".goal-state")).to_have_text("No goal yet.")


def test_a_console_on_its_own_follows_restarts_and_an_estop_waits_out_a_dead_link(browser):
    with background("console") as console:
        try:
            link = Link(urlsplit(console.stdout.readline().split()[-1]).port)
            with LiveStack("--no-console"):
                eventually(lambda: b"Edit map" in urlopen(link.url).read())
            with LiveStack("--no-console"), connect() as robot, visit(browser, link.url) as page:
                expect(page.locator(".chip")).to_have_text("Standing")
                await_beats(page)
                page.get_by_label("Top speed").click()
                for end_goal in (
                    page.get_by_role("button", name="Cancel").click,
                    lambda: page.keyboard.press("a", delay=500),
                ):
                    goto = background("goto", "study", "--json")
                    expect(page.locator(".goal-state")).to_contain_text("to go")
                    end_goal()
                    assert "cancelled" in goto.communicate(timeout=60)[0]
                    expect(page.locator(".goal-state")).to_contain_text("cancelled")
                link.up.clear()
                page.wait_for_function("!window.socket.connected")
                page.locator(".estop").click(no_wait_after=True)
                link.up.set()
                eventually(lambda: robot.safety().latch)
        finally:
            console.terminate()


def test_no_edit_is_lost_to_a_tap_a_second_tab_a_crash_or_a_text_editor(browser, tmp_path):
    world = Path(shutil.copy(locate("world", "apartment"), tmp_path))
    with LiveStack("--world", world) as stack, visit(browser, url_of(stack) + "edit") as page:
        use_tool(page, "Wall", (2.6, 1.5), (2.6, 3))
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".cause.bad")).to_contain_text("through the robot")
        page.keyboard.press("Control+z")
        use_tool(page, "Place", (3, 3))
        page.get_by_label("Name").fill("rug")
        page.mouse.click(*pixel(page, 4, 3))
        use_tool(page, "Speed zone", (6, 3.5), (9, 4.5))
        with visit(browser, url_of(stack) + "edit") as other:
            page.get_by_label("Top speed").fill("0.1")
            page.keyboard.press("Enter")
            expect(other.get_by_label("Top speed")).to_have_value("0.1")
        world.write_text(world.read_text().replace("places:", "places:\n  by hand: [2, 3]"))
        await_beats(page)
        with page.expect_navigation(timeout=60_000):
            psutil.Process(stack.folder.read_status()["companions"]["console"]).kill()
        await_beats(page)
        expect(page.locator(".draft-state")).to_have_text("Not saved yet.")
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".draft-state")).to_have_text("All is saved.")
    marks = load_world(world).site.landmarks
    assert {"rug", "place 1", "by hand"} <= marks.places.keys() and marks.speed_zones[0].max_speed_mps == 0.1
