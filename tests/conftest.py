import os
from pathlib import Path

import pytest
from hypothesis import settings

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
