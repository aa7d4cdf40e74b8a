import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_model import ScriptedModel, call, calls, chunks, error, prose, stream
from zenrig.core.agent.draft import Draft
from zenrig.core.agent.prompt import Prompt
from zenrig.core.agent.settings import AgentSpec
from zenrig.core.agent.tools import ENDINGS
from zenrig.hal.model import complete

KEY = "sk-test-Zq81LmPw44xTT0"
PROMPT = Prompt(["hello"], list(ENDINGS.values()))


def ask(*replies, streamed=True, **section):
    with ScriptedModel(*replies) as model:
        spec = AgentSpec(**model.section(**section))
        return complete(spec, PROMPT, lambda: True, draft=Draft() if streamed else None), model


def drafts(reply, piece=1, key=""):
    draft, seen = Draft(), []
    draft.key = key
    for data in chunks(replace(reply, piece=piece))[:-1]:
        draft.add(json.loads(data))
        seen.append(draft.words())
    return seen


@pytest.mark.parametrize(
    "reply",
    [
        call("finish", summary='Grüße, "you" 🙂\nand more'),
        calls(("go_to", {"target": "the kitchen, far away"}), ("dock", {"tag": 3})),
        prose("<think>hm</think> Hello there, dear owner", tokens=None, finish_reason="length"),
    ],
)
def test_a_streamed_reply_equals_the_whole_one(reply):
    streamed, model = ask(reply)
    assert model.requests[0]["stream"] and streamed == ask(reply, streamed=False)[0] and not streamed.error


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.text(st.characters(codec="utf-8"), max_size=30), st.integers(1, 9), st.booleans())
def test_the_words_of_an_ending_only_grow_however_they_are_cut(text, piece, in_text):
    as_text = json.dumps({"name": "finish", "arguments": {"summary": text}})
    seen = drafts(prose(f"```json\n{as_text}\n```") if in_text else call("finish", summary=text), piece)
    assert seen[-1] == text.strip() and all(map(str.startswith, seen[1:], seen))


@pytest.mark.parametrize(
    "reply",
    [
        call("go_to", target="kitchen"),
        prose('<tool_call>{"name": "go_to", "arguments": {"target": "kitchen"}}</tool_call>'),
        prose("<think>The owner is wrong, but"),
    ],
)
def test_thoughts_and_other_calls_are_no_words(reply):
    assert not any(drafts(reply))


@pytest.mark.parametrize("piece", [1, 5])
@pytest.mark.parametrize("reply", [prose(f"It is {KEY}."), call("finish", summary=f"It is {KEY}.")])
def test_no_part_of_a_key_shows_while_it_comes_in(reply, piece, monkeypatch):
    assert all("It is [key].".startswith(words) for words in drafts(reply, piece, KEY))
    monkeypatch.setenv("MY_KEY", KEY)
    assert "[key]" in ask(replace(reply, piece=piece), key_env="MY_KEY")[0].model_dump_json()


def test_an_endpoint_that_ignores_or_refuses_streaming_still_answers():
    assert ask(replace(prose("hi"), piece=0))[0].text == "hi"
    reply, model = ask(error(400, "You must be verified to stream this model"), prose("hi"))
    assert reply.text == "hi" and "stream" not in model.requests[1]


def test_calls_that_share_an_index_are_told_apart_by_their_ids():
    data = [
        one.replace('"index": 1', '"index": 0') for one in chunks(calls(("a", {"x": 1}), ("b", {"y": 2})))
    ]
    reply = ask(stream(*data))[0]
    assert (reply.name, reply.arguments, reply.calls) == ("a", '{"x": 1}', 2)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (chunks(call("explore"))[:3], "broke off"),
        ([*chunks(call("explore"))[:3], json.dumps({"error": {"message": KEY}}), "[DONE]"], "broke off"),
        (["<html>"], "no chat"),
        (['{"choices": [{"delta": {"content": 7}}]}'], "no chat"),
        (["x" * 2**21], "SSEError"),
        ([json.dumps({"padding": "x" * 2**19})] * 33, "larger than"),
    ],
)
def test_a_broken_stream_proposes_nothing(data, words):
    reply = ask(stream(*data))[0]
    assert words in reply.error and not reply.calls and KEY not in reply.error
