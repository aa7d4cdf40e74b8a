"""`zenrig tune` end to end, against scripted endpoints."""

import json
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import stores_models as stores
from scripted_model import ScriptedModel, call
from stores_models import CURT, OVERFITTED, SINGULAR, edits
from zenrig.tools.cli import run


def command(*arguments):
    return [sys.executable, "-m", "zenrig", "tune", *map(str, arguments), "--json"]


def tune(*arguments):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, timeout=300)
    assert "Traceback" not in done.stderr, done.stderr
    return done.returncode, json.loads(done.stdout)


def test_a_run_goes_through_a_budget_stop_a_kill_and_a_regression_to_a_pass(tmp_path):
    folder, out, asked = stores.copy_of_example(tmp_path), tmp_path / "run", threading.Event()
    (folder / "cases.yaml").write_text(
        "cases:\n- {input: 'Where are the bolts?', exact: bay 3}\n"
        "- {input: 'Where are the fuses?', exact: bay 12, held_out: true, weight: 3}\n"
        "- {input: 'Where are the belts, and how many?', contains_all: [bay 7, 4]}\n"
    )

    def stall(_):
        asked.set()
        return replace(edits(SINGULAR), delay_s=300)

    def agent(request):  # it is right on the fuses by itself; the overfitted rule trades them for the bolts
        system = request["messages"][0]
        if "one digit" in system["content"] or "fuses" in request["messages"][1]["content"]:
            system["content"] += " `bay N`"
        return stores.agent(request)

    with (
        ScriptedModel(agent) as model,
        ScriptedModel(stores.analyst) as analyst,
        ScriptedModel(stall, edits(SINGULAR), edits(OVERFITTED), edits(CURT)) as editor,
    ):
        price = {"input_usd": 1, "output_usd": 1}
        dear = editor.section(price={"input_usd": 10, "output_usd": 50})
        roles = {"agent": model.section(price=price), "analyst": analyst.section(price=price), "editor": dear}
        (tmp_path / "roles.yaml").write_text(json.dumps(roles))
        options = ("--roles", tmp_path / "roles.yaml", "--samples", 2, "--out", out, "--jobs", 2)
        status, capped = tune(folder, folder / "cases.yaml", *options, "--usd", 0.1)
        assert (status, capped["state"], editor.requests) == (1, "capped", [])
        assert capped["receipt"]["usd"] <= 0.1 and capped["gate"]["rate"] == 0

        with subprocess.Popen(command("--resume", out, "--usd", 5), stderr=subprocess.DEVNULL) as killed:
            reached = asked.wait(120)
            killed.kill()
        assert reached and len(analyst.requests) == 1

        status, result = tune("--resume", out, "--apply")
    assert [one["verdict"] for one in result["versions"]] == ["first", "accepted", "reverted", "accepted"]
    assert (status, result["gate"]["rate"], len(analyst.requests)) == (0, 1.0, 3)
    assert result["receipt"]["roles"]["editor"]["unanswered"] == 1
    assert result["receipt"]["roles"]["agent"]["requests"] == len(model.requests)
    assert (
        "`bay N`" in (folder / "prompt.md").read_text() and "digit" not in (folder / "rules.md").read_text()
    )


def test_a_robots_skill_is_reworded_until_the_simulator_says_that_it_got_there(tmp_path):
    (tmp_path / "mind").mkdir()
    (tmp_path / "mind" / "prompt.md").write_text("You are a rover.\n")
    (tmp_path / "robot.yaml").write_text("extends: rover\nagent: {folder: mind}\n")
    (tmp_path / "nudge.yaml").write_text(
        "steps: [do: scoot along a smidgen]\nsuccess: {near: [2.9, 2.2], within_m: 0.1}\n"
    )
    (tmp_path / "cases.yaml").write_text("cases: [{scenario: nudge.yaml, contains: moved}]")
    mending = {"kind": "tool_description", "tool": "drive_by", "text": "Drive straight. A smidgen is 0.3 m."}

    def reply(request):
        if "tools" not in request:
            return (
                edits(mending) if "Propose" in request["messages"][0]["content"] else stores.analyst(request)
            )
        if "-> done" in request["messages"][1]["content"]:
            return call("finish", summary="I moved.")
        return call("drive_by", distance_m=0.3 if "smidgen is" in json.dumps(request["tools"]) else 0.05)

    with ScriptedModel(reply) as model:
        options = ("--model", "vllm:scripted", "--url", model.url, "--samples", 2, "--jobs", 1, "--apply")
        status, result = tune(tmp_path, tmp_path / "cases.yaml", *options)
        assert (status, result["best"], result["applied"]) == (0, 2, ["agent.yaml"])
        assert result["receipt"]["roles"]["agent"]["requests"] == len(model.requests) - 2
    assert "m from [2.9, 2.2]" in json.dumps(model.requests)
    failed = next(Path(result["folder"]).glob("episodes/*/*"))
    assert (failed / "run.png").stat().st_size and run(["replay", str(failed / "recording"), "--verify"]) == 0


def test_the_gate_measures_a_robot_that_has_no_folder_and_no_model(tmp_path):
    cases = "cases: [{input: 'what places do you know?', contains: kitchen}, {input: tidy up, contains: a}]"
    (tmp_path / "cases.yaml").write_text(cases)
    status, result = tune("rover", tmp_path / "cases.yaml", "--gate", "--samples", 2, "--jobs", 1)
    assert (status, [one["passes"] for one in result["gate"]["cases"]]) == (1, [2, 0])
