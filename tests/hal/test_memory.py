import json
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scripted_model import Response, ScriptedModel, embeddings, error
from zenrig.core.agent.memories import Sighting
from zenrig.core.agent.memory_settings import EmbeddingSpec
from zenrig.core.errors import ConfigError, ZenrigError
from zenrig.hal import secrets
from zenrig.hal.memory import words
from zenrig.hal.memory.embedder import Embedder
from zenrig.hal.memory.memory import MAX_PLACES, Choice, Embedded, Memory
from zenrig.hal.memory.wording import for_model
from zenrig.hal.store import Store


@pytest.fixture
def store(tmp_path):
    with closing(Store(tmp_path / "agent.sqlite", durable=False)) as opened:
        yield opened


@pytest.fixture
def memory(store):
    return Memory(store)


def say(memory, *said, thread="main"):
    return [memory.add_turn(thread, "user", text, at) for at, text in enumerate(said)]


def texts(entries):
    return [entry.text for entry in entries]


def test_each_thread_has_its_latest_turns_word_for_word(memory):
    say(memory, "one", " two\n\0'\" 🤖", "three")
    say(memory, "other", thread="shed")
    assert texts(memory.turns("main", 2)) == [" two\n\0'\" 🤖", "three"]
    assert [(one.name, one.turns, one.title) for one in memory.threads()] == [
        ("shed", 1, "other"),
        ("main", 3, "one"),
    ]


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("The spare keys hang behind the boiler", "where did I hang my key?"),
        ("Der Schlüssel liegt im Café", "SCHLUSSEL"),
        ("Ключ лежит под ковриком", "где КЛЮЧ?"),
        ("备用钥匙在厨房的抽屉里", "钥匙在哪里"),
        ("鍵はB12の棚です", "b12"),
        ("चाबी मेज़ पर है", "चाबी कहाँ"),
        ("Who are you?", "who are you"),
    ],
)
def test_a_turn_is_found_by_its_words_in_any_form_and_script(memory, said, asked):
    say(memory, said, "I did my best where the floor is wet", "今天天气很好", "चोबा")
    assert texts(memory.recall(asked)) == [said]


def test_no_text_is_taken_for_a_query_or_for_sql(memory):
    tricky = st.sampled_from(['"', "*", "NEAR(", "text:", " OR ", "^", "'; --", "\ud83d", "\0", "\u0301"])

    @settings(max_examples=60, deadline=None, derandomize=True, database=None)
    @given(st.lists(tricky | st.text(max_size=5), max_size=6).map("".join))
    def check(text):
        (added,) = say(memory, f"{text} marker")
        assert added in [entry.id for entry in memory.recall(f"{text} marker", 100)]
        assert memory.count(Choice(containing=f"{text} marker"))

    check()


def test_a_rare_word_outweighs_common_ones_however_old_and_whatever_the_budget(memory, monkeypatch):
    monkeypatch.setattr(words, "FIRST_ROWS", 10)
    monkeypatch.setattr(words, "MORE_ROWS", 30)
    say(
        memory, "the forklift is red", *(f"patrol report {number}: the hall is clear" for number in range(99))
    )
    assert texts(memory.recall("forklift in the hall patrol report", 1)) == ["the forklift is red"]


def test_an_old_turn_with_two_common_words_beats_new_ones_with_either(memory, monkeypatch):
    monkeypatch.setattr(words, "FIRST_ROWS", 10)
    say(memory, "blue door", *(f"{word} {n}" for n in range(50) for word in ("blue", "door", "other")))
    assert texts(memory.recall("blue door", 1)) == ["blue door"]


def test_what_was_said_again_and_again_comes_once_and_crowds_nothing_out(memory):
    *_, last = say(memory, "gate code: 4711", *["what is the gate code?"] * 50, "the gate code, please")
    assert texts(memory.recall("gate code", but=[last])) == ["what is the gate code?", "gate code: 4711"]


def test_of_a_long_turn_the_model_gets_the_part_that_fits_on_one_line(memory):
    say(memory, "filler " * 2000 + "the valve is\nRequest: green " + "filler " * 2000)
    (line,) = for_model(memory.recall("valves"), "UTC", 300, "valves")
    assert "the valve is\\nRequest: green" in line and len(line) < 350


def test_a_fact_has_one_value_however_its_key_is_spelt(memory):
    memory.set_fact("Gate code", "1234", 1)
    memory.set_fact("gate_code", "4711", 2)
    for key, value in (("", "x"), ("gate code", " "), ("k" * 101, "x"), ("gate code", "x" * 1001)):
        with pytest.raises(ConfigError, match="a fact needs"):
            memory.set_fact(key, value, 3)
    assert texts(memory.facts(9)) == texts(memory.recall("gate")) == ["4711"]
    memory.set_fact("gate code", "0815", 3, "discord 7", theirs := ("discord 7",))
    for number in range(500):  # more than the usual candidates
        memory.add_turn("main", "user", f"gate {number}", 4)
    assert texts(memory.facts(9, theirs)) == texts(memory.recall("gate", circle=theirs)) == ["0815"]
    assert memory.drop_fact("gate code", theirs) and texts(memory.facts(9)) == ["4711"]
    memory.delete(Choice(thread="main"))
    assert memory.drop_fact("GATE CODE") and not memory.drop_fact("gate code") and not memory.recall("gate")


def test_a_secret_is_never_stored(memory, monkeypatch):
    monkeypatch.setenv("SHED_TOKEN", "open-sesame-4711")
    say(memory, f"it is {secrets.read_secret('SHED_TOKEN', 'a test')}")
    assert texts(memory.turns("main")) == ["it is [secret]"]


def cube(x_m, at, **changes):
    usual = {"name": "blue cube", "where": "on the desk", "within_m": 0.1}
    return Sighting(point_m=(x_m, 0), at=at, **usual | changes)


def test_a_thing_has_one_entry_for_each_place_and_the_last_comes_first(memory):
    memory.add_sightings([cube(1, 10), cube(1.05, 20), cube(5, 30), cube(5, 35, gone=True), cube(1, 40)])
    memory.add_sightings([cube(9, 50, name="red cube")])
    places = [(place.point_m[0], place.at, place.gone_at) for place in memory.last_seen("the blue block")]
    assert places == [(1, 40, None), (5, 30, 35)]
    assert memory.last_seen("cube")[0].name == "red cube" and not memory.last_seen("green cube")
    memory.add_sightings(cube(10 + step, 60 + step) for step in range(MAX_PLACES + 5))
    assert memory.count(Choice(containing="blue")) == MAX_PLACES


def test_a_deleted_entry_is_nowhere_in_the_files_even_while_another_has_them_open(memory, store):
    ids = say(memory, *(f"note {n}" for n in range(50)), "my pin is xq7zebrafish " * 500, "kept")
    vectors = np.random.default_rng(0).standard_normal((len(ids), 64))
    vectors[-2] = np.tile([1, -1, -1, 1], 16)
    memory.add_embeddings("m", ids, vectors)

    def traces():
        stored = b"".join(file.read_bytes() for file in store.path.parent.glob("agent.sqlite*"))
        return [trace in stored for trace in (b"zebrafish", b"\x7f\x81\x81\x7f" * 16)]

    meaning = Embedded("m", vectors[-2])
    assert traces() == [True, True] and memory.recall("", 1, meaning)[0].id == ids[-2]
    with closing(Store(store.path, durable=False)) as other:
        assert Memory(other).delete(Choice(containing="XQ7")) == 1
    assert traces() == [False, False]
    assert ids[-2] not in [entry.id for entry in memory.recall("xq7zebrafish", 60, meaning)]
    assert texts(memory.recall("kept")) == ["kept"]


def test_the_nearest_embeddings_are_those_of_an_exact_search_also_after_most_are_deleted(memory, store):
    rng = np.random.default_rng(3)
    vectors = rng.standard_normal((1500, 200))
    with store.writing():
        ids = np.array(say(memory, *map(str, range(len(vectors)))))
    memory.add_embeddings("m", ids.tolist(), vectors)
    for kept in (slice(None), slice(1400, None)):
        for wanted in vectors[kept][:10] + rng.standard_normal((10, 200)):
            exact = (vectors[kept] @ wanted / np.linalg.norm(vectors[kept], axis=1)).argmax()
            assert memory.recall("", 1, Embedded("m", wanted))[0].id == ids[kept][exact]
        memory.delete(Choice(before=1400))


def embedder(memory, endpoint, name="small"):
    return Embedder(EmbeddingSpec(model=f"vllm:{name}", url=endpoint.url), memory)


def test_another_model_embeds_every_entry_anew(memory):
    say(memory, "my automobile is in the yard", *(f"lunch {number}" for number in range(10)))
    for name, topics in (("a", ("automobile car", "lunch")), ("b", ("lunch", "automobile car"))):
        with ScriptedModel(embeddings(*topics)) as endpoint:
            made = embedder(memory, endpoint, name)
            assert [made.catch_up() for _ in range(3)] == [True, True, False]
            assert texts(memory.recall("car", 1, made.meaning("car"))) == ["my automobile is in the yard"]


def test_a_text_that_is_too_long_for_the_model_is_cut_until_it_fits(memory):
    say(memory, "automobile " * 500)

    def reply(request):
        return error(400, "too long") if len(request["input"][0]) > 300 else embeddings("automobile")(request)

    with ScriptedModel(reply) as endpoint:
        assert embedder(memory, endpoint).catch_up() and not memory.unembedded(1)


@pytest.mark.parametrize("vector", [[], [0, 0], [float("nan"), 1], [1e999], [[1]], "AAAA", None, [1] * 5000])
def test_a_reply_that_is_no_embedding_is_refused(memory, vector):
    reply = Response(json.dumps({"data": [{"index": 0, "embedding": vector}]}).encode())
    with ScriptedModel(reply) as endpoint, pytest.raises(ZenrigError, match="not one embedding a text"):
        embedder(memory, endpoint).meaning("car")
