import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from zenrig.core.agent.chat_text import DIALECTS
from zenrig.core.agent.folder import AgentFolder
from zenrig.core.errors import ConfigError


def apps_of(tmp_path, text):
    return AgentFolder(tmp_path, {"agent.yaml": f"chat_apps:\n  {text}\n"}).hosting().chat_apps


def test_a_long_id_keeps_its_digits_and_no_list_allows_nobody(tmp_path):
    apps = apps_of(tmp_path, "discord: {allow: 1234567890123456789}\n  telegram:")
    assert (apps.discord.allow, apps.telegram.allow) == (("1234567890123456789",), ())


def test_a_phone_number_may_be_written_as_a_contact_card_has_it(tmp_path):
    apps = apps_of(tmp_path, "whatsapp: {phone_id: 1, allow: [+1 (415) 555-0123, +447700900123]}")
    assert apps.whatsapp.allow == ("14155550123", "447700900123")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("whatsapp: {phone_id: 1, allow: [07700900123]}", "country code"),
        ("whatsapp: {phone_id: 1, allow: [415 555 0123]}", "country code"),
        ("whatsapp: {phone_id: 1, allow: [+44 (0)7700 900123]}", "country code"),
        ("telegram: {allow: ['*']}", "digits"),
        ("telegram: {allow: [1], notify: [2]}", "not in `allow`"),
    ],
)
def test_a_doubtful_recipient_is_refused_with_its_line(tmp_path, text, cause):
    with pytest.raises(ConfigError, match=f"agent.yaml:2: .*{cause}"):
        apps_of(tmp_path, text)


@settings(max_examples=25)
@given(st.text("a *_`😀\n1.", max_size=12), st.sampled_from(list(DIALECTS.values())))
def test_every_part_fits_its_app_and_no_letter_is_lost(unit, dialect):
    parts = list(dialect.parts(text := unit * 500))
    assert all(part and len(dialect.plain(part).encode("utf-16-le")) <= 2 * dialect.limit for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())
