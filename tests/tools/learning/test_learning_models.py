"""Roles, their endpoints, and the caps on what they spend."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from guessing import Guessing
from scripted_model import ScriptedModel, error, prose
from zenrig.core.agent.prompt import Image, Prompt
from zenrig.core.agent.replies import Completion
from zenrig.core.agent.settings import AgentSpec
from zenrig.core.errors import ConfigError
from zenrig.tools.learning.budget import CapReached, Caps
from zenrig.tools.learning.loop import learn
from zenrig.tools.learning.options import RunOptions
from zenrig.tools.learning.run import Run
from zenrig.tools.workers import spread

PRICE = {"input_usd": 1000, "output_usd": 10_000}  # a scripted reply costs $0.20


def start(model, caps=None, **section):
    spec = AgentSpec.model_validate(model.section(reply_tokens=10, **section))
    return Run.start("practice", "guess", models={"writer": spec}, caps=caps)


@pytest.mark.parametrize(
    ("cap", "section", "raised"), [({"usd": 0.6}, {"price": PRICE}, 9), ({"tokens": 350}, {}, 9000)]
)
def test_a_cap_stops_before_it_is_passed_keeps_the_best_and_can_be_raised(cap, section, raised):
    ((name, limit),) = cap.items()
    with ScriptedModel(*map(prose, ("3", "6", "10"))) as model:
        with start(model, Caps(**cap), **section) as run:
            record = learn(run, Guessing(run))
        assert (record.state, record.final.passed, len(model.requests)) == ("capped", 6, 2)
        assert f"--{name}" in record.reason and 0 < getattr(run.folder.receipt.use, name) <= limit
        with Run.resume(run.folder.path, caps={name: raised}) as run:
            assert learn(run, Guessing(run)).succeeded
    spent = run.folder.receipt.roles["writer"]
    assert (spent.requests, spent.unanswered, spent.tokens_in, spent.tokens_out) == (3, 0, 300, 30)
    assert spent.usd == (pytest.approx(0.6) if section else None)


def test_the_worst_case_is_on_the_disk_while_a_request_is_under_way():
    def answer(_):
        seen.append(run.folder.receipt.roles["writer"])
        return prose("x" * 50_000)

    seen = []
    with ScriptedModel(answer) as model, start(model) as run:
        assert len(run.ask("writer", "Write.", ["é" * 500]).text) == 50_000
    assert seen[0].unanswered == 1 and seen[0].tokens_in > 1000 and seen[0].tokens_out == 10
    assert "tools" not in model.requests[0]


@pytest.mark.parametrize(
    ("name", "size_px", "published"),
    [
        ("gpt-4o-mini", (1024, 1024), 2833 + 4 * 5667),
        ("gpt-4o-mini", (1024, 2048), 2833 + 6 * 5667),
        ("gpt-4o", (768, 2048), 85 + 8 * 170),
        ("gpt-4.1-nano", (1200, 1280), 38 * 40 * 2.46),
        ("claude-sonnet", (1530, 2356), 55 * 85),
        ("gemini", (48, 64), 2240),
    ],
)
def test_a_picture_that_could_pass_a_cap_is_not_sent(name, size_px, published):
    picture = Image(cv2.imencode(".jpg", np.zeros(size_px, np.uint8))[1].tobytes())
    with ScriptedModel(prose("dark")) as model:
        spec = AgentSpec.model_validate(
            model.section(reply_tokens=10, vision=True) | {"model": f"vllm:{name}"}
        )
        opening = Run.start("practice", "see", models={"eye": spec}, caps=Caps(tokens=int(published)))
        with opening as run, pytest.raises(CapReached):
            run.ask("eye", "Look.", [picture])
        assert not model.requests
        with Run.resume(run.folder.path, caps={"tokens": int(5 * published)}) as run:
            assert run.ask("eye", "Look.", [picture]).text == "dark"
    assert run.folder.receipt.use.tokens == 110


def test_a_reply_that_reports_no_usage_stays_at_its_worst(monkeypatch):
    monkeypatch.setattr("zenrig.tools.learning.models.complete", lambda *_: Completion(text="a"))
    with ScriptedModel() as model, start(model) as run:
        run.ask("writer", "Write.", ["é" * 500])
    spent = run.folder.receipt.roles["writer"]
    assert spent.tokens_in > 1000 and (spent.tokens_out, spent.unanswered) == (10, 0)


def test_answers_are_not_paid_for_twice_but_samples_are():
    with ScriptedModel(*map(prose, "abcd")) as model:
        with start(model) as run:
            assert [run.ask("writer", "Say.", ["A letter?"]).text for _ in "ab"] == ["a", "b"]
        with Run.resume(run.folder.path) as run:
            assert [run.ask("writer", "Say.", ["A letter?"]).text for _ in "abc"] == ["a", "b", "c"]
            assert run.complete("writer", Prompt(["A letter?"], [], "Say.", tools_field=False)).text == "d"
    assert len(model.requests) == run.folder.receipt.roles["writer"].requests == 4


def test_a_passing_error_is_retried_and_a_lasting_one_leaves_a_run_to_resume(monkeypatch):
    monkeypatch.setenv("TEST_KEY", "a-secret-key")
    replies = error(429, retry_after=0), prose("3"), error(400, "bad a-secret-key"), prose("10")
    with ScriptedModel(*replies) as model:
        with start(model, key_env="TEST_KEY") as run:
            record = learn(run, Guessing(run))
        assert (record.state, record.final.passed) == ("failed", 3) and "writer" in record.reason
        with Run.resume(run.folder.path) as run:
            assert learn(run, Guessing(run)).succeeded
    assert not any(b"secret" in file.read_bytes() for file in run.folder.path.rglob("*.json*"))


def test_threads_and_workers_draw_on_one_budget():
    def spend(_):
        try:
            with run.charge("writer", 60, 40):
                return 1
        except CapReached:
            return 0

    models = {"writer": AgentSpec(model="vllm:unused")}
    with Run.start("tune", "share", models=models, caps=Caps(tokens=1000)) as run:
        assert sum(spread(spend, range(6), 2)) == 6
        with ThreadPoolExecutor(4) as threads:
            assert sum(threads.map(spend, range(12))) == 4


def test_revising_leaves_enough_for_the_final_measurement():
    class Costly(Guessing):
        def judge(self, attempt):
            with self.run.charge("agent", 10, 0) as charge:
                charge.used = (10, 0)
            return super().judge(attempt)

    models = {"agent": AgentSpec(model="vllm:unused")}
    with Run.start("tune", "costly", models=models, caps=Caps(tokens=400)) as run:
        record = learn(run, Costly(run, "3", "5", "7", "9"))
    assert (record.state, record.final.passed) == ("capped", 5) and run.folder.receipt.use.tokens <= 400


def test_a_role_can_have_its_own_endpoint_and_gets_no_key_or_price_of_another(tmp_path):
    roles = tmp_path / "roles.yaml"
    roles.write_text("coder: {model: 'vllm:big', url: 'http://127.0.0.1:9/v1'}\njudge: {reply_tokens: 50}")
    shared = {"model": "vllm:small", "url": "http://127.0.0.1:8/v1", "key_env": "MINE", "price": "1,2"}
    coder, judge, agent = (
        RunOptions(roles=roles, **shared).models(("coder", "judge", "agent"), under_test=["agent"]).values()
    )
    assert (coder.model_name, coder.key_variable, coder.price) == ("big", None, None)
    assert (judge.model_name, judge.key_variable, judge.price.output_usd) == ("small", "MINE", 2)
    assert [one.reply_tokens for one in (coder, judge, agent)] == [8000, 50, AgentSpec().reply_tokens]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"model": None}, "coder has no model"),
        ({"model": "olama:x"}, "--model: .*did you mean 'ollama'"),
        ({"price": "0,25,2"}, "--price takes IN,OUT"),
        ({"price": "-1,2"}, "--price"),
        ({"usd": 1.0}, "--usd needs the price"),
        ({"minutes": float("nan")}, "--minutes"),
        ({"rounds": -1}, "--rounds"),
        ({"jobs": 0}, "--jobs"),
        ({"url": "http://127.0.0.1:9/v1", "key_env": "NOT_SET"}, "needs the secret NOT_SET"),
        ({"roles": "codr: {}"}, r"roles.yaml:1: .*did you mean 'coder'"),
        ({"roles": "coder:\n  modl: x"}, r"roles.yaml:2: .*did you mean 'model'"),
        ({"roles": "coder: {max_cost_usd: 1}"}, r"roles.yaml:1: .*--usd"),
    ],
)
def test_bad_options_are_refused_before_a_folder_is_made(options, cause, tmp_path, home):
    if "roles" in options:
        (tmp_path / "roles.yaml").write_text(options["roles"])
        options = {"roles": tmp_path / "roles.yaml"}
    given = RunOptions(**{"model": "vllm:x"} | options)
    with pytest.raises(ConfigError, match=cause), given.start("tune", "x", models=given.models(["coder"])):
        pass
    assert not home.exists()


def test_last_is_the_last_run_of_the_same_command():
    for kind in ("practice", "tune"):
        with RunOptions().start(kind, "x", settings={"of": kind}):
            pass
    with RunOptions(resume="last", rounds=20).reopen("practice") as run:
        assert (run.settings, run.record.caps.rounds) == ({"of": "practice"}, 20)
    with pytest.raises(ConfigError, match="not of zenrig tune"):
        RunOptions(resume=str(run.folder.path)).reopen("tune")
