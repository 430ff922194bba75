"""Compile kernels with Numba, cached in a writable folder that is keyed by their source."""

import hashlib
import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

# Everything that lets loops vectorise, but not "nnan" or "ninf": NaN marks a missing value.
FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_IMPORT = re.compile(r"^from cldssm([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile `function` on its first call."""
    # Numba reads its cache folder when a function is decorated, so other users of Numba keep theirs.
    theirs = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(_cache_root() / source_key(Path(function.__code__.co_filename)))
    try:
        return _compile(function, cache=True, nogil=True)
    finally:
        numba.config.CACHE_DIR = theirs


def helper(function: Function) -> Function:
    """A part of a kernel that neither allocates nor returns an array, and that Python never calls.

    It has no wrappers and no reference counts, which makes it quick both to compile and to call.
    """
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def subroutine(function: Function) -> Function:
    """A `helper` that may allocate.

    Called as a kernel, it would be optimised once for each caller, and a process would run whichever copy it loaded
    first, so that a restart could change the last bits of a forecast.
    """
    return _compile(function, no_cpython_wrapper=True, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    jit = numba.njit(fastmath=FAST_MATH, error_model="numpy", no_cfunc_wrapper=True, **options)
    return cast(Function, jit(function))


@cache
def source_key(module: Path, package: Path = Path(__file__).parents[1]) -> str:
    """A digest of a module and of all that it imports from the package, however indirectly.

    Numba looks only at a kernel's own file, though callees and constants from other files are compiled into it.
    """
    sources: dict[Path, str] = {}
    waiting = [module]
    while waiting:
        if (path := waiting.pop()) not in sources and path.is_file():
            sources[path] = path.read_text(encoding="utf-8")
            for dotted, names in _IMPORT.findall(sources[path]):
                parent = package.joinpath(*dotted.split("."))
                waiting += [parent / f"{name}.py" for name in re.findall(r"\w+", names)]
                waiting += [parent.with_suffix(".py"), parent / "__init__.py"] if dotted else []
    return hashlib.sha256("".join(sorted(sources.values())).encode()).hexdigest()[:16]


@cache
def _cache_root() -> Path:
    root = Path(os.environ.get("CLDSSM_CACHE_DIR") or platformdirs.user_cache_dir("cldssm"))
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        # A private folder, since a shared name under the temporary folder would let others plant code.
        return Path(tempfile.mkdtemp(prefix="cldssm-kernels-"))
    return root
