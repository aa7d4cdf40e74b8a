"""Compiling the kernels before anything runs, with a progress display."""

import hashlib
import importlib
import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path

from llvmlite.binding import get_host_cpu_name

from ..core import kernels
from ..core.kernels.jit import cache_folder, imported_by
from .terminal import note


def _sources() -> list[Path]:
    return sorted(Path(kernels.__file__).parent.glob("[!_]*.py"))


def _receipt(sources: list[Path]) -> Path:
    digest = hashlib.sha256(repr(([*map(cache_folder, sources)], sys.version, get_host_cpu_name())).encode())
    return cache_folder(sources[0]).with_name(f"complete-{digest.hexdigest()[:16]}")


def kernels_are_compiled() -> bool:
    return _receipt(_sources()).exists()


def compile_kernels() -> None:
    """Fill the cache, unless it is full. Other processes do the work, so this one loads only what it uses."""
    sources = _sources()
    if not (receipt := _receipt(sources)).exists():
        # The others compile when these import them. The largest go first, so the workers end together.
        roots = set(sources).difference(*map(imported_by, sources))
        largest_first = sorted(roots, key=lambda root: -len(imported_by(root)))
        _compile_with_progress([root.stem for root in largest_first])
        with suppress(OSError):
            receipt.touch()


def _compile_with_progress(names: list[str]) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console, title = Console(stderr=True), "Compiling the kernels, once"
    layout = (TextColumn(title), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), multiprocessing.get_context("fork")) as pool:
        jobs = [pool.submit(_import, name) for name in names]  # forks before the display starts its thread
        with Progress(*layout, console=console, disable=not console.is_terminal) as progress:
            task = progress.add_task("", total=len(names))
            for done, job in enumerate(as_completed(jobs), 1):
                name = job.result()
                progress.advance(task)
                if not console.is_terminal:
                    note(f"{title}: {done}/{len(names)} {name}")


def _import(name: str) -> str:
    """Importing a module of kernels compiles them."""
    importlib.import_module(f"{kernels.__name__}.{name}")
    return name
