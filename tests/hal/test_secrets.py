import io
import json
import logging
import uuid
from pathlib import Path
from urllib.parse import quote

import keyring
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from keyring.backends import fail, null
from keyring.errors import KeyringLocked
from pykeepass import PyKeePass
from pykeepass.pykeepass import BLANK_DATABASE_LOCATION, BLANK_DATABASE_PASSWORD
from zenrig.core.agent.folder import AgentFolder
from zenrig.core.agent.settings import AgentSpec
from zenrig.core.errors import ConfigError
from zenrig.hal.model import read_key
from zenrig.hal.secrets import find_secret, hide, read_secret
from zenrig.tools.cli import run

VALUE, PASSWORD = 'v4lue/"of"+the:secret', "correct horse battery"


class Drawer(keyring.backend.KeyringBackend):
    priority = 1

    def __init__(self):
        self.held, self.locked = {}, False

    def get_password(self, service, username):
        if self.locked:
            raise KeyringLocked(f"it holds {VALUE}")
        return self.held.get((service, username))

    def set_password(self, service, username, password):
        self.held[service, username] = password

    def delete_password(self, service, username):
        del self.held[service, username]


@pytest.fixture(autouse=True)
def drawer():
    keyring.set_keyring(own := Drawer())
    yield own
    keyring.set_keyring(null.Keyring())


@pytest.fixture
def name():
    """A process keeps what the keyring gave, so each test has a name of its own."""
    return f"KEY_{uuid.uuid4().hex[:8].upper()}"


@pytest.fixture(scope="module")
def blank():
    """An empty KDBX 4 file whose key takes no time to derive."""
    vault = PyKeePass(BLANK_DATABASE_LOCATION, BLANK_DATABASE_PASSWORD)
    derivation = vault.kdbx.header.value.dynamic_header.kdf_parameters.data.dict
    derivation["I"].value, derivation["M"].value = 1, 2**16
    vault.save(content := io.BytesIO())
    return content.getvalue()


@pytest.fixture
def vault(blank, tmp_path, monkeypatch):
    vault = PyKeePass(io.BytesIO(blank), BLANK_DATABASE_PASSWORD)
    vault.filename, vault.password = tmp_path / "my keys.kdbx", PASSWORD
    monkeypatch.setenv("ZENRIG_KEEPASS", str(vault.filename))
    monkeypatch.setenv("ZENRIG_KEEPASS_PASSWORD", PASSWORD)
    return vault


def add(vault, title, password, group=None):
    entry = vault.add_entry(group or vault.root_group, title, "", password, force_creation=True)
    vault.save()
    return entry


def command(monkeypatch, capsys, *words, typed=""):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    return run(["secrets", *words]), "".join(capsys.readouterr())


def test_the_environment_comes_before_keepass_and_that_before_the_keyring(name, vault, drawer, monkeypatch):
    vault.save()
    with pytest.raises(ConfigError, match=f"Telegram needs the secret {name}.*kdbx.*secrets set {name}"):
        read_secret(name, "Telegram")
    drawer.held["zenrig", name] = "from the keyring"
    assert find_secret(name) == ("keyring", "from the keyring")
    add(vault, name, "from the KeePass file", vault.add_group(vault.root_group, "robots"))
    assert find_secret(name) == ("KeePass", "from the KeePass file")
    monkeypatch.setenv(name, " from the environment\r\n")
    assert find_secret(name) == ("environment", "from the environment")


def test_a_providers_key_may_be_in_the_keyring(name, drawer):
    drawer.held["zenrig", name] = "sk-from-the-keyring"
    assert read_key(AgentSpec(model="vllm:x", key_env=name)) == "sk-from-the-keyring"


def test_keepass_follows_references_ignores_its_bin_and_refuses_twins(name, vault):
    vault.trash_entry(add(vault, name, "the deleted one"))
    add(vault, name, add(vault, "my provider", VALUE).ref("password"))
    assert read_secret(name, "a test") == VALUE
    add(vault, name, "another one")
    with pytest.raises(ConfigError, match=f"2 entries have the title {name}"):
        read_secret(name, "a test")


@pytest.mark.parametrize(
    "reference", ["{REF:P@T:BROKEN}", "{REF:P@I:7}", "{REF:N@T:BROKEN}", "{REF:P@T:gone}"]
)
def test_a_broken_reference_is_named_and_costs_no_other_entry(name, vault, reference):
    add(vault, "BROKEN", reference)
    add(vault, name, VALUE)
    assert read_secret(name, "a test") == VALUE
    with pytest.raises(ConfigError, match="BROKEN refers to an entry"):
        find_secret("BROKEN")


def test_a_key_file_alone_opens_keepass_with_no_terminal(name, vault, drawer, tmp_path, monkeypatch):
    drawer.locked = True
    (key := tmp_path / "robot.key").write_bytes(bytes(range(200)))
    vault.password, vault.keyfile = None, key
    add(vault, name, VALUE)
    monkeypatch.delenv("ZENRIG_KEEPASS_PASSWORD")
    with pytest.raises(ConfigError, match="no terminal to ask for its password"):
        read_secret(name, "a test")
    monkeypatch.setenv("ZENRIG_KEEPASS_KEY_FILE", str(key))
    assert read_secret(name, "a test") == VALUE


def test_a_keepass_file_that_will_not_open_says_why(name, vault, monkeypatch):
    with pytest.raises(ConfigError, match="No such file"):
        read_secret(name, "a test")
    add(vault, name, VALUE)
    whole = vault.filename.read_bytes()
    for content in (b"", b"plain text", whole[:100], whole[:-50]):
        vault.filename.write_bytes(content)
        with pytest.raises(ConfigError, match=r"my keys\.kdbx: damaged"):
            read_secret(name, "a test")
    vault.filename.write_bytes(whole)
    monkeypatch.setenv("ZENRIG_KEEPASS_PASSWORD", "not this one")
    with pytest.raises(ConfigError, match="wrong password"):
        read_secret(name, "a test")


def test_a_missing_keyring_is_passed_over_and_a_locked_one_is_an_error(name, drawer):
    drawer.locked = True
    with pytest.raises(ConfigError, match=r"locked or broken \(KeyringLocked\)$"):
        find_secret(name)
    keyring.set_keyring(fail.Keyring())
    assert find_secret(name) is None


def test_the_command_stores_finds_and_removes_without_showing_the_value(name, drawer, monkeypatch, capsys):
    status, stored = command(monkeypatch, capsys, "set", name, typed=f"{VALUE}\r\n")
    assert (status, drawer.held) == (0, {("zenrig", name): VALUE})
    status, found = command(monkeypatch, capsys, "check", name, "--json")
    assert (status, json.loads(found)["sources"]) == (0, {name: "keyring"})
    assert "v4lue" not in stored + found
    assert command(monkeypatch, capsys, "remove", name)[0] == 0
    assert command(monkeypatch, capsys, "check", name) == (1, f"{name}  missing\n")
    assert command(monkeypatch, capsys, "remove", name)[0] == 2


@pytest.mark.parametrize(
    ("words", "typed"),
    [(["A_KEY", VALUE], ""), ([f"A_KEY={VALUE}"], ""), (["A_KEY"], ""), (["A_KEY"], f"{VALUE}\n{VALUE}")],
)
def test_the_command_refuses_a_value_among_its_words_unquoted(words, typed, drawer, monkeypatch, capsys):
    status, said = command(monkeypatch, capsys, "set", *words, typed=typed)
    assert status == 2 and "v4lue" not in said and not drawer.held


@pytest.mark.parametrize("backend", [null.Keyring, fail.Keyring])
def test_a_keyring_that_keeps_nothing_does_not_claim_to(backend, monkeypatch, capsys):
    keyring.set_keyring(backend())
    status, said = command(monkeypatch, capsys, "set", "A_KEY", typed=VALUE)
    assert status == 2 and "keyring" in said


@settings(max_examples=15)
@given(
    st.text(min_size=12, max_size=40).map(lambda text: f"<{text}>".replace("\0", "0")), st.text(max_size=9)
)
def test_a_secret_that_was_read_is_hidden_in_every_spelling(value, around):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("A_KEY", value)
        read_secret("A_KEY", "a test")
    for spelling in (value, json.dumps(value)[1:-1], quote(value, safe="")):
        assert hide(f"{around} {spelling} {around}") == f"{around} [secret] {around}"


def test_no_logger_can_print_a_secret(name, monkeypatch, caplog):
    monkeypatch.setenv(name, VALUE)
    value, logger = read_secret(name, "a test"), logging.getLogger("some.library")
    logger.error("GET %s", f"https://example.org/bot{quote(value, safe='')}/send")
    logger.error("failed", exc_info=RuntimeError(f"no access for {value}"))
    assert "v4lue" not in caplog.text
    assert "/bot[secret]/send" in caplog.text and "no access for [secret]" in caplog.text


@pytest.mark.parametrize(
    "line",
    [
        "key_env: hunter2hunter2",
        "key_env: 0123456789ABCDEF0123456789ABCDEF",
        "key_env: ${hunter2hunter2}",
        "key_env: “sk-" + "hunter2" * 6 + "”",
        "api: {tokens: [hunter2hunter2]}",
        "api: {tokens: hunter2hunter2}",
        "api: hunter2hunter2",
        "# old: 1234567890:" + "hunter2" * 5,
        "model: ghp_" + "hunter2" * 6,
    ],
)
def test_a_secret_pasted_into_agent_yaml_is_refused_by_line_and_not_repeated(line):
    with pytest.raises(ConfigError, match=r"agent\.yaml:2: ") as raised:
        AgentFolder(Path("helper"), {"agent.yaml": f"version: 1\n{line}\n"}).spec()
    assert "hunter2" not in str(raised.value) and "ABCDEF" not in str(raised.value)
