import os
from pathlib import Path

import pytest
from hypothesis import settings

# No test, and no process that one starts, opens the user's own keyring or KeePass file.
os.environ["PYTHON_KEYRING_BACKEND"] = "keyring.backends.null.Keyring"
os.environ.pop("ZENRIG_KEEPASS", None)
# Nor can one reach a chat service: without a stand-in's address, an app refuses to start.
os.environ.update({f"ZENRIG_{app}_URL": "none" for app in ("TELEGRAM", "DISCORD", "WHATSAPP")})

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own stacks, latches or recordings."""
    monkeypatch.setenv("ZENRIG_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(scope="session")
def data():
    """The folder of real maps, logs and photos that the acceptance tests run on."""
    folder = Path(os.environ.get("ZENRIG_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.fail(f"{folder} is missing; set ZENRIG_DATA to the data folder (docs/development.md)")
    return folder
