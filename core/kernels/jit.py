"""How kernels are compiled and cached.

A `@kernel` is called from Python. Its annotations are its one signature, compiled when its module is
imported, so nothing ever compiles inside a control loop. A `@helper` is called from kernels only.
"""

import hashlib
import inspect
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast, get_args

import numba
import numpy as np
import platformdirs
from numba import types
from numba.core import caching, config

Function = TypeVar("Function", bound=Callable[..., Any])

_SETTINGS = cast(Any, config)  # its names are made at run time
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}
_CACHE_ROOT = (
    Path(_SETTINGS.CACHE_DIR or platformdirs.user_cache_path("zenrig")) / f"kernels-{numba.__version__}"
)


def array(dtype: type, dimensions: int, *, writable: bool = False) -> types.Array:
    """The type of a C-ordered array argument. Writable arrays also pass as read-only ones."""
    return types.Array(numba.from_dtype(np.dtype(dtype)), dimensions, "C", readonly=not writable)


Vector = Annotated[np.ndarray, array(np.float64, 1)]
Matrix = Annotated[np.ndarray, array(np.float64, 2)]
Field = Annotated[np.ndarray, array(np.float32, 2)]
OutVector = Annotated[np.ndarray, array(np.float64, 1, writable=True)]
OutMatrix = Annotated[np.ndarray, array(np.float64, 2, writable=True)]


def kernel(function: Function) -> Function:
    """Compile `function` now, or load it from the cache. Other argument types raise TypeError."""
    annotations = [parameter.annotation for parameter in inspect.signature(function).parameters.values()]
    signature = tuple(_SCALARS.get(annotation) or get_args(annotation)[1] for annotation in annotations)
    previous, _SETTINGS.CACHE_LOCATOR_CLASSES = _SETTINGS.CACHE_LOCATOR_CLASSES, f"{__name__}.ByContent"
    try:
        return cast(Function, numba.njit([signature], cache=True, error_model="numpy")(function))
    finally:
        _SETTINGS.CACHE_LOCATOR_CLASSES = previous


class ByContent(caching.InTreeCacheLocator):
    """numba's own caches go by a file's path, so each copy of zenrig would compile anew."""

    def get_cache_path(self) -> str:
        return str(cache_folder(Path(self._py_file)))


def helper(function: Function) -> Function:
    """Let kernels call `function`, with whatever types they pass."""
    return _inner(function)


def routine(function: Function) -> Function:
    """A helper that allocates nothing, and so is spared numba's counting of references to its arrays."""
    return _inner(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A routine that is merged into its callers."""
    return _inner(function, _nrt=False, forceinline=True)


def _inner(function: Function, **options: Any) -> Function:
    options |= {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


def cache_folder(source: Path) -> Path:
    """numba notices no edit to a helper in another file, so the folder is named after those files too."""
    checked = "-checked" if _SETTINGS.BOUNDSCHECK else ""
    return _CACHE_ROOT / f"{source.stem}-{_fingerprint(source)}{checked}"


@cache
def _fingerprint(source: Path) -> str:
    text = source.read_text(encoding="utf-8") + "".join(map(_fingerprint, imported_by(source)))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def imported_by(source: Path) -> list[Path]:
    """The kernel modules that this one imports."""
    names = re.findall(r"^from \.(\w+) import", source.read_text(encoding="utf-8"), re.MULTILINE)
    return [source.with_name(f"{name}.py") for name in names]
