"""Compiling the kernels before anything runs, with a progress display."""

import importlib
import pkgutil
import time

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from ..core import kernels
from .terminal import note

SLOW_S = 1.0  # loading from the cache is quicker than this


def compile_kernels() -> None:
    """Importing a module of kernels compiles them, or loads them from the cache."""
    names = [module.name for module in pkgutil.iter_modules(kernels.__path__)]
    console = Console(stderr=True)
    layout = (TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with Progress(*layout, console=console, transient=True, disable=not console.is_terminal) as progress:
        task = progress.add_task("", total=len(names))
        for done, name in enumerate(names):
            progress.update(task, description=f"Preparing kernels: {name:<16}", completed=done)
            began_s = time.monotonic()
            importlib.import_module(f"{kernels.__name__}.{name}")
            if not console.is_terminal and (took_s := time.monotonic() - began_s) > SLOW_S:
                note(f"Compiled kernels {done + 1}/{len(names)}: {name} ({took_s:.0f} s)")
