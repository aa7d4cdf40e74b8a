import itertools
import json
from contextlib import ExitStack

import pytest
import stores_models as stores
from scripted_model import ScriptedModel, call, error, prose
from stores_models import CURT, NO_TOOLS, RENAMED, SINGULAR, edits
from zenrig.core.agent.folder import read_folder
from zenrig.tools.cli import run


@pytest.fixture
def folder(tmp_path):
    return stores.copy_of_example(tmp_path)


@pytest.fixture
def tune(capsys):
    def tune(*arguments):
        status = run(["tune", *map(str, arguments), "--jobs", "1", "--json"])
        return status, json.loads(capsys.readouterr().out)

    return tune


@pytest.fixture
def serve():
    with ExitStack() as stack:
        yield lambda *replies: stack.enter_context(ScriptedModel(*replies))


def at(model):
    return "--model", "vllm:scripted", "--url", model.url


def cases_in(folder, *cases, **more):
    (folder / "own.yaml").write_text(json.dumps({"cases": cases, **more}))
    return folder / "own.yaml"


def test_a_worse_edit_is_dropped_a_better_one_kept_and_only_apply_writes_it(folder, tune, serve):
    cases = cases_in(
        folder,
        {"input": "Which bay has the bolts?", "exact": "bay 3"},
        {"input": "Do we have casters?", "contains": "stock"},
        {"input": "Which bay has the fuses?", "exact": "bay 12", "held_out": True},
    )
    roles = {
        "agent": serve(stores.agent),
        "analyst": serve(stores.analyst),
        "editor": serve(edits(SINGULAR), edits(NO_TOOLS), edits(CURT, RENAMED)),
    }
    (folder / "roles.yaml").write_text(json.dumps({role: one.section() for role, one in roles.items()}))
    before = read_folder(folder).texts
    status, result = tune(folder, cases, "--roles", folder / "roles.yaml", "--samples", 2)
    assert [one["verdict"] for one in result["versions"]] == ["first", "accepted", "rejected", "accepted"]
    assert (status, result["gate"]["rate"], result["gate"]["held_out"]) == (0, 1.0, ["case 3"])
    assert "tool_misuse" in result["versions"][1]["diagnosis"] and read_folder(folder).texts == before
    asked = {role: len(one.requests) for role, one in roles.items()}
    assert {role: one["requests"] for role, one in result["receipt"]["roles"].items()} == asked
    assert "fuses" not in json.dumps(roles["analyst"].requests + roles["editor"].requests)

    (folder / "rules.md").write_text("- Mine.\n")
    status, refusal = tune("--resume", result["folder"], "--apply")
    assert status == 1 and "rules.md has changed" in refusal["reason"]
    assert (folder / "prompt.md").read_text() == before["prompt.md"]
    (folder / "rules.md").write_text(before["rules.md"])
    assert tune("--resume", result["folder"], "--apply")[1]["applied"] == ["prompt.md", "agent.yaml"]
    assert len(roles["agent"].requests) == asked["agent"]
    assert tune(folder, cases, "--gate", "--samples", 2, "--roles", folder / "roles.yaml")[0] == 0


def test_a_version_that_clears_the_gate_beats_one_with_a_higher_rate_that_does_not(folder, tune, serve):
    cases = cases_in(
        folder, {"input": "Heavy", "exact": "yes", "weight": 9}, {"input": "Light", "exact": "yes"}
    )
    (folder / "prompt.md").write_bytes(b"## Answers\r\n\r\nBe helpful.\r\n")
    turns = itertools.cycle(["yes", "no"])

    def reply(request):
        if "tools" not in request:
            return edits(CURT) if "Propose" in json.dumps(request) else stores.analyst(request)
        heavy, edited = (words in json.dumps(request) for words in ("Heavy", "bay N"))
        return prose(next(turns) if heavy and edited else "yes" if heavy or edited else "no")

    gate = ("--samples", 2, "--rate", 0.5, "--case-rate", 0.5, "--rounds", 1)
    status, result = tune(folder, cases, *gate, "--apply", *at(serve(reply)))
    assert (status, result["best"], result["gate"]["rate"]) == (0, 2, 0.55)
    assert (folder / "prompt.md").read_bytes() == f"## Answers\r\n\r\n{CURT['text']}\r\n".encode()


def test_a_failed_gate_is_listed_as_one_with_each_way_of_failing_once(folder, tune, serve, capsys):
    cases = cases_in(folder, {"input": "a", "exact": "yes"}, {"input": "b", "exact": "yes"})
    tune(folder, cases, "--gate", "--samples", 3, *at(serve(prose("no"))))
    run(["runs", "last"])
    run(["runs", "last", "1"])
    said = capsys.readouterr().out
    assert "not good enough" in said and said.count("not 'yes'") == said.count("and 2 more like it") == 2


def test_a_run_names_what_stopped_its_measurement_as_well_as_its_revising(folder, tune, serve):
    cases, model = cases_in(folder, {"input": "a", "exact": "yes"}), serve(*[prose("no")] * 4, error(404))
    _, result = tune(folder, cases, "--samples", 2, "--rounds", 1, *at(model))
    assert result["state"] == "failed" and "--rounds" in result["reason"] and "404" in result["reason"]


def test_the_gate_alone_fails_an_agent_that_is_right_only_at_times(folder, tune, serve):
    cases = cases_in(
        folder, {"input": "Say yes.", "exact": "yes", "weight": 99}, {"input": "Again.", "exact": "yes"}
    )
    turns = itertools.cycle(["yes", "no"])
    model = serve(lambda request: prose(next(turns) if "Again" in json.dumps(request) else "yes"))
    status, result = tune(folder, cases, "--gate", "--samples", 4, *at(model))
    assert (status, result["state"], result["gate"]["rate"], len(model.requests)) == (1, "done", 0.995, 8)
    assert result["gate"]["complaints"] == ["the rate of 'case 2' is under 80.0%"]


def test_a_dead_endpoint_is_no_failure_of_the_wording_and_the_run_goes_on_later(folder, tune, serve):
    cases, model = cases_in(folder, {"input": "Say yes.", "exact": "yes"}), serve(error(404))
    status, result = tune(folder, cases, "--gate", "--samples", 2, *at(model))
    assert (status, result["state"], result["gate"]) == (1, "failed", None) and "404" in result["reason"]
    model.replies[:] = [error(429, retry_after=0), prose("yes")]
    assert tune("--resume", "last")[0] == 0


def test_a_case_that_only_the_held_out_part_fails_ends_the_run_with_no_pass(folder, tune, serve):
    cases = cases_in(folder, {"input": "a", "exact": "yes"}, {"input": "b", "exact": "no", "held_out": True})
    status, result = tune(folder, cases, "--samples", 2, *at(serve(prose("yes"))))
    assert (status, result["state"], len(result["versions"])) == (1, "done", 1)


def test_a_tool_that_hangs_fails_its_sample(folder, tune, serve):
    source = 'import threading\ndef stall() -> None:\n    """Wait."""\n    threading.Event().wait(5)\n'
    (folder / "tools" / "slow.py").write_text(source)
    (folder / "agent.yaml").write_text("max_task_s: 0.1")
    cases = cases_in(folder, {"input": "a", "contains": "budget", "outcome": "failed"})
    status, result = tune(folder, cases, "--gate", "--samples", 2, *at(serve(call("stall"))))
    assert status == 1 and "budget of time" in result["gate"]["cases"][0]["reason"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "has no model"),
        (["--samples", 1], "--samples"),
        (["--case-rate", 80], "--case-rate"),
        (["--edits", "sections"], "did you mean 'section'"),
        (["--gate", "--apply"], "changes nothing"),
        (["--resume", "last"], "keeps its agent"),
    ],
)
def test_bad_input_is_refused_before_a_run_is_made(folder, tune, home, arguments, cause):
    status, result = tune(folder, folder / "cases.yaml", *arguments)
    assert status == 2 and cause in result["reason"] and not home.exists()


def test_a_lucky_recheck_is_no_pass(folder, tune, serve):
    cases = cases_in(folder, {"input": "a", "exact": "yes"})
    status, result = tune(folder, cases, "--samples", 2, *at(serve(*[prose("yes")] * 5, prose("no"))))
    assert (status, result["gate"]["rate"]) == (1, 0.5) and "not the final gate" in result["reason"]
