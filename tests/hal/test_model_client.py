import gzip
import json

import pytest
from pydantic import ValidationError
from scripted_model import Response, ScriptedModel, call, completion, error, prose
from zenrig.core.agent.prompt import Image, Prompt
from zenrig.core.agent.settings import PROFILES, AgentSpec
from zenrig.core.agent.tools import ENDINGS
from zenrig.core.config import first_problem
from zenrig.core.errors import ConfigError
from zenrig.hal.model import complete

KEY = "sk-test-Zq81LmPw44xTT0"
PROMPT = Prompt(["hello", Image(b"jpeg")], list(ENDINGS.values()))


def ask(reply, **section):
    with ScriptedModel(reply) as model:
        return complete(AgentSpec(**model.section(**section)), PROMPT, lambda: True), model


@pytest.mark.parametrize(
    ("profile", "limit", "choice", "strict", "sees"),
    [
        ("openai", "max_completion_tokens", "required", True, True),
        ("anthropic", "max_tokens", None, None, True),
        ("deepseek", "max_tokens", "required", None, False),
        ("ollama:x", "max_tokens", None, None, False),
        ("vllm:x", "max_tokens", "required", None, False),
    ],
)
def test_each_profile_asks_in_its_own_way(profile, limit, choice, strict, sees):
    reply, model = ask(call("finish", summary="ok"), model=profile)
    sent = model.requests[0]
    assert (reply.name, json.loads(reply.arguments), reply.tokens) == ("finish", {"summary": "ok"}, (100, 10))
    assert [key for key in sent if key.startswith("max_")] == [limit]
    assert (sent.get("tool_choice"), sent["tools"][0]["function"].get("strict")) == (choice, strict)
    assert ("image_url" in json.dumps(sent)) == sees


@pytest.mark.parametrize("profile", ["openai", "anthropic", "vllm:x"])
def test_nothing_from_the_environment_goes_to_another_url(profile, monkeypatch):
    variables = ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID", "OPENAI_ADMIN_KEY")
    for name in (*variables, *filter(None, (one.key_env for one in PROFILES.values()))):
        monkeypatch.setenv(name, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Secret: {KEY}\nAuthorization: Bearer {KEY}")
    _, model = ask(prose("hi"), model=profile)
    assert KEY not in str(model.headers) and "authorization" not in model.headers[0]


@pytest.mark.parametrize(
    "reply",
    [
        error(401, f"Incorrect key {KEY}"),
        error(400, f"bad key {KEY[:10]}***{KEY[-6:]}"),
        error(500, f"header was Bearer {KEY}"),
        prose(f"your key is {KEY}"),
        call("finish", summary=KEY),
    ],
)
def test_a_key_is_sent_and_never_comes_back(reply, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    answer, model = ask(reply, key_env="MY_KEY")
    assert model.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY[:10] not in answer.model_dump_json() and KEY[-6:] not in answer.model_dump_json()


def test_a_redirect_is_not_followed():
    with ScriptedModel(prose("hi")) as other:
        reply, _ = ask(error(307, Location=f"{other.url}/chat/completions"))
    assert "307" in reply.error and not other.requests


def test_a_missing_key_is_named_before_anything_is_sent(monkeypatch):
    monkeypatch.delenv("MY_KEY", raising=False)
    with pytest.raises(ConfigError, match="MY_KEY"):
        ask(prose("hi"), key_env="MY_KEY")


@pytest.mark.parametrize(
    "section",
    [
        {"model": "vllm:x", "url": f"http://me:{KEY}@127.0.0.1/v1"},
        {"model": "vllm:x", "url": f"http://127.0.0.1/v1?key={KEY}"},
        {"model": "vllm:x", "key_env": KEY},
        {"model": "deepseek", "key_env": "OPENAI_API_KEY"},
        {"model": "openai", "url": "http://127.0.0.1/v1", "key_env": "OPENAI_API_KEY"},
        {"model": "ollama"},
        {"model": "opnai"},
    ],
)
def test_bad_settings_are_refused_without_repeating_a_secret(section):
    with pytest.raises(ValidationError) as raised:
        AgentSpec(**section)
    assert KEY not in first_problem(raised.value)[1]


def test_another_provider_inherits_the_budgets_but_no_url_key_or_price():
    price = {"input_usd": 1, "output_usd": 1}
    old = AgentSpec(model="vllm:x", url="http://127.0.0.1/v1", key_env="MY_KEY", price=price, max_steps=5)
    new = AgentSpec(**old.with_model("openai"))
    assert (new.base_url, new.key_variable) == ("https://api.openai.com/v1", "OPENAI_API_KEY")
    assert (new.price, new.max_steps) == (None, 5)


@pytest.mark.parametrize(
    "slow", [Response(prose("hi").body, delay_s=60), Response(prose("hi").body * 100, byte_s=0.01)]
)
def test_the_timeout_covers_silence_and_trickling(slow):
    reply, _ = ask(slow, reply_timeout_s=0.15)
    assert "no whole reply" in reply.error and reply.remedy == "timeout"


def test_a_request_that_is_no_longer_wanted_is_dropped():
    with ScriptedModel(Response(b"", delay_s=600)) as model:
        assert complete(AgentSpec(**model.section()), PROMPT, lambda: not model.requests).error


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (prose("x" * 3_000_000), "larger than"),
        (error(500, "x" * 3_000_000), "larger than"),
        (
            Response(gzip.compress(prose("x" * 3_000_000).body), headers={"Content-Encoding": "gzip"}),
            "no chat",
        ),
        (Response(b"<html>"), "no chat"),
        (Response(b"[" * 100_000), "no chat"),
        (Response(b'{"choices": []}'), "no chat"),
        (completion({"content": 7}), "no chat"),
        (completion({"tool_calls": [{"function": {"name": None}}]}), "no chat"),
        (Response(b"{", headers={"Content-Length": "50"}), "connection"),
    ],
)
def test_a_malformed_or_huge_reply_is_a_short_error(reply, words):
    answer, _ = ask(reply)
    assert words in answer.error and len(answer.model_dump_json()) < 1000
