"""The console's skill form in a real browser."""

from browser import chromium, visit
from live_stack import LiveStack, eventually
from playwright.sync_api import expect
from zenrig import connect, topics
from zenrig.core.messages.goal import Done

expect.set_options(timeout=60_000)

OWN = '''
from zenrig import Operator, skill

@skill(moves=False)
async def echo(robot: Operator, words: str, spot_m: tuple[float, float], loud: bool = False) -> list:
    """Give the <i>arguments</i> back."""
    return [words, spot_m, loud]
'''


def choose(page, skill):
    page.locator(".skill-card .q-select").first.click()
    page.get_by_role("option", name=skill, exact=True).click()


def test_the_form_runs_and_cancels_skills_and_keeps_text_as_text(tmp_path):
    (tmp_path / "robot.yaml").write_text("extends: rover\nskills: [own.py]\n")
    (tmp_path / "own.py").write_text(OWN)
    with LiveStack(tmp_path) as stack, connect() as robot, chromium() as browser:
        assert {"echo", "go_to", "pick"} & set(dir(robot)) == {"echo", "go_to"}
        with visit(browser, f"{stack.folder.read_status()['console']}skills") as page:
            run, state = page.get_by_role("button", name="Run"), page.locator(".skill-state")
            choose(page, "echo")
            expect(page.locator(".skill-card")).to_contain_text("<i>arguments</i>")
            page.get_by_label("words").fill("[<b>no</b>")
            run.click()
            expect(state).to_contain_text("spot_m")
            page.get_by_label("spot_m").fill("1, -2.5")
            page.get_by_label("loud").click()
            run.click()
            expect(page.locator(".skill-result")).to_have_text('["[<b>no</b>", [1.0, -2.5], true]')

            choose(page, "go_to")
            page.get_by_label("target").fill("kitchen")
            run.click()
            eventually(lambda: robot.safety().commanded_by)
            page.locator(".skill-card").get_by_role("button", name="Cancel").click()
            expect(state).to_have_text("Cancelled")
            eventually(lambda: robot.safety().commanded_by is None)

            choose(page, "drive")
            for name, value in {"linear_mps": "0", "angular_rps": "0.3", "duration_s": "600"}.items():
                page.get_by_label(name).fill(value)
            run.click()
            eventually(lambda: robot.safety().commanded_by == "person")
            page.reload()
            eventually(lambda: robot.safety().commanded_by is None)

            robot.estop()
            robot.run(lambda operator: operator.call(topics.ASK_RESET, Done()))
            expect(page.get_by_text("A model asks for a reset")).to_be_visible()
