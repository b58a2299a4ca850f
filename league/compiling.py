"""Compiles with numba, using a cache that is invalidated by any change to a package's sources.

Compiled code holds a copy of every function that it calls, but numba's own cache watches only a function's own file.
This cache is keyed by the content of every module in the function's folder, so compiled code must take its functions
and constants from that folder alone. Checkouts and installs with the same sources share their entries.
"""

import contextlib
import functools
import hashlib
import inspect
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numba.misc.appdirs import user_cache_dir

KEPT_VERSIONS = 8  # cached versions of each package. The least recently used are deleted.


def compiled(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Decorate like `numba.njit`, with caching."""

    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(no_cfunc_wrapper=True, **options)(function)
        dispatcher._cache = _Cache(function)
        return dispatcher

    return decorate


def inner(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Decorate a function that only compiled code calls. It needs no entry from Python, which is slow to compile."""
    return cast(Callable[..., Any], register_jitable(no_cfunc_wrapper=True, **options))


class _Cache(NullCache):  # type: ignore[misc]
    """A numba cache with one file for each signature and CPU, and no index for processes to race over.

    A failed read or write only costs a recompilation.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._package = Path(inspect.getfile(function)).parent
        self._version = _version_at_import(self._package)

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # It is all that stored code needs. A whole `refresh` takes half a second.
        if not (path := self._path(signature, context.codegen())):
            return None
        try:
            content = path.read_bytes()
            os.utime(path.parent)  # marks this version as in use
        except OSError:
            return None
        checksum, payload = content[:32], content[32:]
        if checksum != hashlib.sha256(payload).digest():
            return None
        return CompileResult._rebuild(context, *serialize.loads(payload))

    def save_overload(self, signature: Any, result: Any) -> None:
        path = self._path(signature, result.codegen)
        if not path or result.library.has_dynamic_globals:  # such code holds addresses of this process
            return
        payload = serialize.dumps(result._reduce())
        with contextlib.suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(payload).digest() + payload)
            versions = sorted(path.parent.parent.iterdir(), key=lambda folder: folder.stat().st_mtime)
            for folder in versions[:-KEPT_VERSIONS]:
                shutil.rmtree(folder)

    def _path(self, signature: Any, codegen: Any) -> Path | None:
        """Return an entry's file, or None if no folder is writable or the sources have changed since the import."""
        root = _cache_folder()
        if root is None or _version(self._package) != self._version:
            return None
        return root / self._package.name / self._version / f"{self._name}-{_digest(signature, codegen.magic_tuple())}"


def _version(package: Path) -> str:
    """Return a digest of the package's modules, and of the versions of the tools that compile them."""
    modules = [*sorted(package.glob("[!.]*.py")), Path(__file__)]
    tools = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__
    return _digest([(path.name, path.read_bytes()) for path in modules], tools, numba.config.BOUNDSCHECK)


_version_at_import = functools.cache(_version)


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def _cache_folder() -> Path | None:
    """Return the first writable cache folder: under NUMBA_CACHE_DIR, the user's cache, or the temporary folder."""
    chosen = [Path(numba.config.CACHE_DIR).absolute() / "league"] if numba.config.CACHE_DIR else []
    for folder in [*chosen, Path(user_cache_dir("league"))]:
        if folder.is_absolute() and _is_writable(folder):  # a user with no home gets a path that starts with ~
            return folder
    with contextlib.suppress(OSError):
        folder = Path(tempfile.gettempdir()) / f"league-compiled-{os.getuid()}"
        folder.mkdir(mode=0o700, exist_ok=True)
        # Loading an entry runs it, so a folder that someone else could have filled is not used.
        found = folder.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o077:
            return folder
    return None


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
