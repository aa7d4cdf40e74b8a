"""A camera's driver with no node round it."""

from contextlib import closing, contextmanager
from pathlib import Path
from types import SimpleNamespace


@contextmanager
def opened(driver_class, **params):
    host = SimpleNamespace(setup=SimpleNamespace(folder=Path()))
    with closing(driver_class(host, driver_class.Params(**params))) as driver:
        driver.open()
        yield driver


def next_frame(driver):
    return next(frame for _ in range(250) if (frame := driver.read()))
