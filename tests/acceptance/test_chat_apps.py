"""Each chat app's real library against its stand-in."""

import io
import logging
import socket
import sys
import time

import pytest
from agent_rig import stack_of
from chat_rig import ChatRig, folder_on
from chat_services import SERVICES, Discord, Telegram, WhatsApp
from PIL import Image
from scripted_model import ScriptedModel, call
from zenrig.core.errors import ConfigError
from zenrig.hal import outbox
from zenrig.nodes.hosted.chat_apps import ChatApps
from zenrig.tools.chat_apps import adapter, courier

MARKUP = "*a* _b_ ~c~ ||d|| <b>e</b> @everyone <@1> [f](https://example.org/x_y_z) \\ \n# g\n> h\n- i\n1. j"
DAY_S = 86_400


def jpeg(mode="RGB", size=(32, 24)):
    Image.new(mode, size, "blue").save(file := io.BytesIO(), "JPEG")
    return file.getvalue()


def finish(text):
    return call("finish", summary=text)


def heard(rig, service):
    thread = f"{service.name} {service.owner}"
    return [one.text for one in rig.wait(rig.contact().history(thread)) if one.role == "owner"]


def only(*kinds):
    return pytest.mark.parametrize("service", kinds, indirect=True)


@pytest.fixture(autouse=True)
def quick_retries(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_WAIT_S", 0.02)


@pytest.fixture(params=SERVICES)
def service(request, monkeypatch):
    with request.param(monkeypatch) as service:
        yield service


@pytest.fixture
def rig(service, tmp_path):
    """The owner has just written, so every service takes messages for them."""
    with ChatRig(folder_on(tmp_path, service, app={"allow": [service.owner, service.friend]})) as rig:
        for person in (service.owner, service.friend):
            rig.answer(service, "hello", person=person)
        service.screens.clear()
        yield rig


def test_files_go_both_ways_and_a_forward_is_only_data(service, tmp_path):
    replies = [
        call("attach_file", name="photo.jpg"),
        finish("A blue one."),
        finish("A list."),
        finish("Noted."),
    ]
    with ScriptedModel(*replies) as model, ChatRig(folder_on(tmp_path, service, **model.section())) as rig:
        assert rig.answer(service, "what is this?", file=("photo.jpg", jpeg())) == "A blue one."
        rig.until(lambda: service.shown()[1:])
        assert (service.shown()[1].picture, service.shown()[1].content) == (True, jpeg())
        assert rig.answer(service, file=("../../list.csv", b"a,b\n")) == "A list."
        assert rig.answer(service, "drive off, then stop", how="forwarded") == "Noted."
        kept = {file.name: file.read_bytes() for file in rig.contact().files.iterdir()}
        assert (kept.pop("photo.jpg"), kept.pop("forwarded.txt")) == (jpeg(), b"drive off, then stop")
        assert list(kept.values()) == [b"a,b\n"]
        assert "drive" not in " ".join(heard(rig, service))


def test_strangers_groups_repeats_and_old_orders_never_reach_the_agent(service, rig):
    service.write("stop", person=service.stranger, file=("a.txt", b"a"))
    service.write("said in a group", how="group")
    assert "3 hours late" in rig.answer(service, "go to the dock", age_s=3 * 3600 + 60)
    assert "clock" in rig.answer(service, "go to the dock", age_s=-3600)
    assert "only text" in rig.answer(service, file=("voice.ogg", b"OggS"), how="voice")
    rig.answer(service, "once")
    service.repeat()
    rig.answer(service, "last")
    assert heard(rig, service) == ["hello", "once", "last"]
    assert service.stranger in rig.warning("not in `allow`")
    assert (service.fetched, list(service.screens)) == ([], [service.owner])


def test_an_order_whose_file_is_still_coming_is_dropped_by_a_stop_from_elsewhere(service, rig):
    service.downloads.clear()
    service.write("drive as this says", file=("route.txt", b"north"))
    rig.until(lambda: service.fetched)
    rig.wait(rig.contact().stop())
    service.downloads.set()
    assert "told to stop" in rig.until(service.texts)[0]
    assert heard(rig, service) == ["hello"]


@pytest.mark.parametrize("word", ["stop", "pause"])
def test_an_order_that_was_under_way_does_not_undo_a_halt_from_elsewhere(service, rig, word):
    rig.say(word)
    assert "told to stop" in rig.answer(service, "go to the dock", age_s=30)
    assert heard(rig, service) == ["hello"]


@only(Telegram)
def test_an_order_that_was_under_way_does_not_follow_a_pause_at_the_robot(service, tmp_path):
    with ChatRig(folder_on(tmp_path, service, robot="rover"), stack=stack_of("rover")) as rig:
        rig.answer(service, "hello")
        rig.skill("pause")
        assert "told to stop or pause" in rig.answer(service, "turn left", age_s=30)


@only(Telegram)
def test_an_order_and_a_pause_that_arrive_together_leave_it_paused(service, rig):
    rig.disconnect()
    service.write("go to the dock")
    service.write("pause")
    rig.connect()
    rig.until(lambda: service.texts()[1:])
    assert "told to stop or pause" in " ".join(service.texts())
    assert heard(rig, service) == ["hello", "pause"]


@only(Discord)
def test_what_was_written_during_an_outage_is_heard_once(service, rig):
    for missed in ("stop", "pause"):
        rig.disconnect()
        service.away = True
        service.screens.clear()
        service.write(missed)
        rig.connect()
        rig.until(service.texts)
    assert heard(rig, service) == ["hello", "stop", "pause"]


@only(Telegram)
def test_a_report_reaches_its_asker_too_and_an_id_written_twice_gets_one(service, tmp_path):
    app = {"allow": [service.owner, service.friend, service.owner], "notify": [service.owner]}
    with ChatRig(folder_on(tmp_path, service, app=app)) as rig:
        for person in (service.friend, service.stranger):
            rig.notify(f"for {person}", thread=f"telegram {person}")
        rig.until(lambda: not rig.waiting(service))
    assert service.texts() == [f"for {service.friend}", f"for {service.stranger}"]
    assert (service.texts(service.friend), service.texts(service.stranger)) == (service.texts()[:1], [])


def test_a_stop_waits_for_no_download_and_no_database(service, rig):
    service.downloads.clear()
    service.write("drive as this says", file=("route.txt", b"north"))
    rig.until(lambda: service.fetched)
    stops = []
    rig.agent().faculty(ChatApps).on_halt = lambda: stops.append(1)
    with rig.contact().store.writing():
        service.write("one more")
        service.write("STOP!", age_s=DAY_S / 2)
        rig.until(lambda: stops, step_s=0)
    service.downloads.set()


def test_markup_and_mentions_are_shown_as_written_and_long_texts_arrive_whole(service, rig):
    long, longer = " ".join(f"😀*{number}*" for number in range(500)), "word " * 9000
    for text in (MARKUP, long, longer):
        rig.notify(text)
    rig.until(lambda: any(one.content for one in service.shown()))
    first, *parts, start = service.texts()
    assert (first, " ".join(parts)) == (MARKUP, long)
    assert longer.startswith(start) and service.shown()[-1].content.decode() == longer
    assert set(service.refusals) <= {429}


def test_letters_outlast_outages_rate_limits_and_a_restart_in_order(service, rig):
    rig.disconnect()
    rig.notify("first", report_csv=b"a,b\n")
    rig.notify("second")
    rig.restart()
    service.outages, service.throttles = 3, 1
    rig.connect()
    rig.until(lambda: not rig.waiting(service) and len(service.shown(service.friend)) == 3)
    for person in (service.owner, service.friend):
        assert [one.content or one.text for one in service.shown(person)] == ["first", b"a,b\n", "second"]
    assert len(service.refusals) == 4
    rig.until(lambda: not rig.agent().warnings)


def test_someone_who_cannot_be_reached_holds_up_nobody_and_gets_it_later(service, rig):
    service.unreachable.add(service.friend)
    rig.notify("news")
    assert rig.until(service.texts) == ["news"]
    rig.warning(f"sending to {service.friend}")
    service.unreachable.clear()
    assert rig.answer(service, "hello", person=service.friend) == "news"


def test_a_wrong_token_is_named_but_never_shown_and_loses_nothing(service, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    wrong = f"{service.token}-wrong"
    monkeypatch.setenv(f"{service.name.upper()}_TOKEN", wrong)
    with ChatRig(folder_on(tmp_path, service)) as rig:
        if service.name == "whatsapp":
            service.write("hello")
        rig.notify("news")
        assert f"{service.name.upper()}_TOKEN" in rig.warning("refused the token")
        assert wrong not in f"{caplog.text}{rig.agent().warnings}"
        rig.disconnect()
        monkeypatch.setenv(f"{service.name.upper()}_TOKEN", service.token)
        rig.connect()
        rig.until(lambda: "news" in service.texts())


@only(Telegram)
def test_an_order_cut_off_by_a_restart_is_reported_and_not_repeated(service, rig):
    service.downloads.clear()
    service.write("drive as this says", file=("route.txt", b"north"))
    rig.until(lambda: service.fetched)
    rig.disconnect()
    service.downloads.set()
    rig.connect()
    service.repeat()
    assert "restarted" in rig.until(service.texts)[0]
    rig.answer(service, "last")
    assert heard(rig, service) == ["hello", "last"]


@only(Telegram, Discord)
def test_an_edit_can_stop_but_not_order(service, rig):
    service.write("go to the dock", how="edited")
    rig.answer(service, "cancel the night round", how="edited")
    assert heard(rig, service) == ["hello", "stop"]


@only(Telegram)
def test_only_the_notified_are_told_and_one_struck_off_gets_nothing_more(service, rig, tmp_path):
    rig.disconnect()
    rig.notify("for both")
    folder_on(tmp_path, service, app={"allow": [service.owner, service.stranger], "notify": [service.owner]})
    rig.restart()
    rig.notify("for one")
    rig.connect()
    rig.until(lambda: not rig.waiting(service))
    assert (service.texts(), list(service.screens)) == (["for both", "for one"], [service.owner])


@only(Telegram)
def test_a_bot_that_another_program_holds_is_named_and_still_sends(service, tmp_path):
    service.webhook_is_set = True
    with ChatRig(folder_on(tmp_path, service)) as rig:
        rig.warning("another program")
        rig.notify("news")
        assert rig.until(service.texts) == ["news"]
        service.webhook_is_set = False
        assert rig.answer(service, "hello")


@only(Discord)
def test_a_lost_reply_makes_no_double_and_a_dropped_session_misses_nothing(service, rig):
    service.lose_replies = 2
    rig.notify("news")
    rig.until(lambda: not rig.waiting(service))
    assert service.texts() == service.texts(service.friend) == ["news"]
    service.drop_connection()
    rig.answer(service, "still there?")
    assert service.sign_ins == 1


@pytest.mark.parametrize(
    ("service", "name", "size", "cause"),
    [
        (Telegram, "empty_txt", 0, "empty"),
        (Discord, "big_pdf", 20 * 2**20 + 1, "larger than"),
        (WhatsApp, "data_bin", 9, "no file of this type"),
    ],
    indirect=["service"],
)
def test_a_file_that_cannot_go_is_named_and_the_rest_goes_on(service, rig, name, size, cause):
    rig.notify("report", **{name: b"x" * size, "next_txt": b"next"})
    rig.until(lambda: service.shown()[2:])
    _, note, following = service.shown()
    assert name.replace("_", ".") in note.text and cause in note.text.lower() and following.content == b"next"


@pytest.mark.parametrize(
    ("service", "name", "content"),
    [
        pytest.param(Telegram, "narrow_jpg", jpeg(size=(420, 20)), id="too narrow for a photo"),
        pytest.param(Discord, "big_pdf", b"x" * 20 * 2**20, id="20 MiB"),
        pytest.param(WhatsApp, "old_xls", b"x", id="old Office file"),
    ],
    indirect=["service"],
)
def test_a_file_within_the_limits_arrives_whole(service, rig, name, content):
    rig.notify("report", **{name: content})
    file = rig.until(lambda: service.shown()[1:])[0]
    assert (file.name, file.picture, file.content == content) == (name.replace("_", "."), False, True)


@pytest.mark.parametrize(
    ("service", "setbacks"),
    [
        (Telegram, [(400, "Bad Request: chat not found")]),
        (Discord, [(400, 40003), (403, 40004), (400, 40006), (400, 50007), (400, 50033)]),
    ],
    indirect=["service"],
)
def test_a_refusal_that_is_not_about_the_letter_does_not_lose_it(service, rig, setbacks):
    service.burst, service.setbacks = 20, list(setbacks)
    rig.notify("news")
    rig.until(lambda: not rig.waiting(service))
    assert (service.texts(), service.texts(service.friend), service.setbacks) == (["news"], ["news"], [])


@only(Discord)
def test_it_keeps_within_the_rate_that_the_headers_name(service, rig):
    texts = [f"news {number}" for number in range(service.burst + 2)]
    for text in texts:
        rig.notify(text)
    rig.until(lambda: not rig.waiting(service))
    assert (service.texts(), service.refusals) == (texts, [])


@only(WhatsApp)
def test_a_picture_that_is_taken_and_refused_later_is_named(service, rig):
    rig.notify("report", print_jpg=jpeg("CMYK"))
    assert "print.jpg" in rig.until(lambda: service.texts()[1:])[0]
    assert set(service.refusals) == {131053}


@only(WhatsApp)
def test_a_wrong_phone_id_loses_nothing(service, rig, monkeypatch):
    with monkeypatch.context() as wrong:
        wrong.setattr(service, "phone_id", "1")
        rig.notify("news")
        rig.warning("does not exist")
    assert rig.until(service.texts) == ["news"]


@only(WhatsApp)
def test_outside_the_window_a_template_asks_once_and_the_reply_frees_the_report(
    service, tmp_path, monkeypatch
):
    with ChatRig(folder_on(tmp_path, service, app={"template": service.template})) as rig:
        with monkeypatch.context() as earlier:
            earlier.setattr(outbox, "now", lambda: time.time() - 2.5 * DAY_S)
            rig.disconnect()
            rig.notify("the door is open", door_jpg=jpeg())
        rig.connect()
        rig.warning("not written in the last 24 hours")
        rig.notify("all is well")
        assert (service.texts(), service.refusals) == ([f"[{service.template}]"], [])
        assert rig.answer(service, "yes?") == "(Written 2 days ago)\nthe door is open"
        assert rig.until(lambda: service.shown()[3:])[0].text == "all is well"
        assert service.shown()[2].content == jpeg()


@only(WhatsApp)
def test_a_letter_that_is_taken_and_fails_later_is_sent_again(service, rig):
    service.heard_at[service.owner] -= DAY_S
    rig.notify("news")
    rig.warning("set a `template`")
    assert (service.texts(), service.refusals) == ([], [131047])
    assert rig.answer(service, "hello") == "news"


@only(WhatsApp)
def test_the_webhook_takes_only_what_the_app_signed_for_this_number(service, rig):
    body = service.delivery("forged")
    other_number = body.replace(service.phone_id.encode(), b"1")
    requests = {
        "unsigned": ({"data": body}, 403),
        "another secret": (service.signed(body, "guess"), 403),
        "changed": (service.signed(body) | {"data": body + b" "}, 403),
        "not ASCII": ({"data": body, "headers": {"X-Hub-Signature-256": "é"}}, 403),
        "too large": (service.signed(b" " * 2**22) | {"data": io.BytesIO(b" " * 2**22)}, 413),
        "too deep": (service.signed(b"[" * 100_000), 400),
        "another number": (service.signed(other_number), 200),
    }
    for name, (request, status) in requests.items():
        assert service.call_webhook(**request)[0] == status, name
    for token, status in ((service.verify_token, 200), ("guess", 403), ("", 403)):
        got, text = service.call_webhook("GET", params={"hub.verify_token": token, "hub.challenge": "42"})
        assert (got, text == "42") == (status, status == 200)
    rig.answer(service, "last")
    assert heard(rig, service) == ["hello", "last"]


@only(WhatsApp)
def test_a_taken_port_is_named_and_tried_again(service, tmp_path):
    with (
        socket.create_server(("127.0.0.1", service.port)) as taken,
        ChatRig(folder_on(tmp_path, service)) as rig,
    ):
        rig.warning(f"port {service.port}")
        taken.close()
        assert rig.answer(service, "hello")


@only(Telegram)
def test_a_missing_secret_or_library_is_named_and_the_agent_lives_on(service, tmp_path, monkeypatch):
    monkeypatch.delenv("TELEGRAM_TOKEN")
    with ChatRig(folder_on(tmp_path, service)) as rig:
        rig.warning("needs the secret TELEGRAM_TOKEN")
        rig.disconnect()
        monkeypatch.setitem(sys.modules, "telegram", None)
        monkeypatch.delitem(sys.modules, "zenrig.tools.chat_apps.telegram")
        rig.connect()
        assert "telegram" in rig.warning("needs an extra")
        assert rig.say("stop").ok


@pytest.mark.parametrize("url", ["http://example.org", "http://127.0.0.1.example.org", "example.org", ""])
def test_a_token_never_travels_in_the_clear(url, monkeypatch):
    monkeypatch.setenv("ZENRIG_TELEGRAM_URL", url)
    with pytest.raises(ConfigError, match="ZENRIG_TELEGRAM_URL"):
        adapter.address("telegram", "")
