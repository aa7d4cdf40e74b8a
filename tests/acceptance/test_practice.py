"""`zenrig practice` from end to end, in the simulator and against a scripted endpoint."""

import base64
import json
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from live_stack import background, eventually, zenrig_json
from scripted_model import ScriptedModel, prose
from zenrig.tools import cli
from zenrig.tools.learning.folder import RunFolder
from zenrig.tools.practice.asking import fenced
from zenrig.tools.practice.episodes import Layouts
from zenrig.tools.practice.task import task_from_scenario
from zenrig.tools.scenarios.trial import draw_layout

GOOD = 'pick("red cube")\n'
IDLE = "wait(0.1)\n"


def code(source, **options):
    return prose(fenced(source, "python"), **options)


def endpoint(model):
    return ["--model", "vllm:scripted", "--url", model.url]


def only_on(purpose):
    """A program that has learned the first round's layouts of one purpose by heart."""
    task = task_from_scenario("so101-lift")
    seeds = Layouts(practice=2, recheck=2).seeds(task, purpose, 1)
    spots = [draw_layout(task.scenario, seed)[0].world.scene.items[0].pose[:2] for seed in seeds]
    return (
        'x, y, _ = locate("red cube").block.centre_m\n'
        f"if min(abs(x - a) + abs(y - b) for a, b in {spots}) > 0.015:\n"
        '    raise RuntimeError("a new place")\n' + GOOD
    )


def pictures(request):
    urls = [part["image_url"]["url"] for part in request["messages"][-1]["content"] if "image_url" in part]
    jpegs = (np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8) for url in urls)
    return [cv2.imdecode(jpeg, cv2.IMREAD_COLOR) for jpeg in jpegs]


def test_practice_reverts_a_regression_stops_at_its_budget_and_resumes_to_an_installed_skill(tmp_path):
    first, costly = only_on("recheck"), (900_000, 10)
    with (
        ScriptedModel(code(first), code(only_on("practice"), tokens=costly), code(GOOD)) as coder,
        ScriptedModel(prose("Line 3 gives up.")) as diagnoser,
    ):
        roles = {"coder": coder.section(), "diagnoser": diagnoser.section(vision=True)}
        (tmp_path / "roles.yaml").write_text(json.dumps(roles))
        options = "--roles", tmp_path / "roles.yaml", "--price", "1,5", "--usd", 0.92, "--layouts", "2,2,3"
        capped = zenrig_json("practice", "--scenario", "so101-lift", *options, status=1)
        assert (
            capped["state"] == "capped" and "--usd" in capped["reason"] and capped["receipt"]["usd"] <= 0.92
        )
        assert [version["verdict"] for version in capped["versions"]] == ["first", "reverted"]
        assert (capped["best"], capped["final"]["passed"]) == (1, 0)
        assert (Path(capped["best_path"]) / "program.py").read_text() == first

        assert 'It ended at line 3: raise RuntimeError("a new place")' in diagnoser.prompt(0)
        seen = pictures(diagnoser.requests[0])
        assert len(seen) >= 2 and all(
            (bgr[..., 2] > 2.5 * bgr[..., 1]).sum() > 100 for bgr in seen
        )  # the cube
        assert "Line 3 gives up." in coder.prompt(1)

        done = zenrig_json("practice", "--resume", "last", "--usd", 2, "--install", "lift_cube")
        assert "Version 2 did worse on fresh layouts" in coder.prompt(2) and len(coder.requests) == 3
    assert (done["state"], done["best"], done["installed"]) == ("done", 3, "lift_cube")
    assert (done["final"]["passed"], done["final"]["total"]) == (3, 3) and 0.4 < done["final"]["ci95"][
        0
    ] < 0.5
    assert "lift_cube" in json.dumps(zenrig_json("learned"))
    record = RunFolder(Path(done["folder"])).record
    held_out = [
        one for version in record.versions for one in record.tallies_of(version) if one.purpose != "practice"
    ]
    told = "".join(json.dumps(request) for request in (*coder.requests, *diagnoser.requests))
    assert not [case for tally in held_out for case in tally.cases if case in told]


def test_a_killed_run_goes_on_without_asking_or_trying_anything_twice():
    stack = 'pick("red cube")\nplace(on="blue cube")\n'
    with ScriptedModel(
        code(IDLE), prose("It waits."), replace(code(IDLE), delay_s=600), code(stack)
    ) as model:
        sentence = "stack the red cube on the blue one"
        with background("practice", sentence, *endpoint(model), "--layouts", "2,1,2", "--jobs", 2) as process:
            try:
                eventually(lambda: len(model.requests) == 3)
            finally:
                process.kill()
        done = zenrig_json("practice", "--resume", "last")
    assert model.requests[3:] == [model.requests[2]]
    assert (done["best"], done["final"]["passed"], done["receipt"]["attempts"]) == (2, 2, 2 + 2 + 1 + 1 + 2)
    assert done["receipt"]["roles"]["coder"]["unanswered"] == 1


def test_a_given_program_that_stops_the_robot_is_diagnosed_with_the_stop_and_its_line(tmp_path, capsys):
    (tmp_path / "mine.py").write_text(f'try:\n    estop("smoke")\nexcept Exception:\n    pass\n{GOOD}')
    with ScriptedModel(prose("It stops."), code(IDLE)) as model:
        options = ["--program", str(tmp_path / "mine.py"), "--layouts", "1,1,1", "--rounds", "1", "--json"]
        assert cli.run(["practice", "lift the red cube", *endpoint(model), *options]) == 1
    out, err = capsys.readouterr()
    assert "It ended at line 2" in model.prompt(0) and "The safety gate stopped it" in model.prompt(0)
    assert "red cube is held at least 30 mm" in err and json.loads(out)["final"]["passed"] == 0


def test_a_base_practises_too(capsys):
    with ScriptedModel(code('go_to("kitchen")\n')) as model:
        assert (
            cli.run(["practice", "go to the kitchen", *endpoint(model), "--layouts", "1,1,1", "--json"]) == 0
        )
    assert "Rooms: " in model.prompt(0) and json.loads(capsys.readouterr().out)["final"]["passed"] == 1
