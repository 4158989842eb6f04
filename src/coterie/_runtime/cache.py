"""Compiled kernels on disk.

Numba's own cache misses edits to a callee in another file, raises where no folder is writable, trusts damaged files,
and shares an index between processes that can race. Here each compilation is one self-checking file, named after all
that went into it and written atomically. Whatever goes wrong, the worst outcome is compiling again.
"""

import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.misc.appdirs import user_cache_dir

from coterie._runtime import progress

_DIGEST_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):
    """The cache of one kernel, with the interface that Numba's dispatcher expects."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        self._function = function
        self._options = options

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        context.refresh()
        name = self._file_name(signature, context)
        for folder in self._folders():
            with suppress(OSError):
                content = (folder / name).read_bytes()
                digest, payload = content[:_DIGEST_SIZE], content[_DIGEST_SIZE:]
                if hashlib.sha256(payload).digest() == digest:
                    return CompileResult._rebuild(context, *pickle.loads(payload))
        progress.compiling()
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # Addresses in this process mean nothing in the next.
            return
        name = self._file_name(signature, result.target_context)
        payload = serialize.dumps(result._reduce())
        for folder in self._folders():
            with suppress(OSError):
                _write_atomically(folder / name, hashlib.sha256(payload).digest() + payload)
                return

    def enable(self) -> None:
        """Always on."""

    def _folders(self) -> list[Path]:
        if chosen := numba.config.CACHE_DIR:  # type: ignore[attr-defined]
            return [Path(chosen, "coterie")]
        return [Path(inspect.getfile(self._function)).parent / "__pycache__", Path(user_cache_dir("coterie"))]

    def _file_name(self, signature: Any, context: Any) -> str:
        arguments = getattr(signature, "args", signature)
        versions = sys.version, numba.__version__, np.__version__, _file_digest(__file__)
        target = context.codegen().magic_tuple(), numba.config.BOUNDSCHECK, numba.config.OPT  # type: ignore[attr-defined]
        options = {key: sorted(value) if isinstance(value, set) else value for key, value in self._options.items()}
        key = repr((versions, target, options, [str(a) for a in arguments], list(_ingredients(self._function, set()))))
        return f"{self._function.__name__}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _ingredients(value: Any, seen: set[Any]) -> Iterator[str]:
    """Describe a function's source file, and the constants and functions that it reaches, however indirectly."""
    value = getattr(value, "py_func", None) or getattr(value, "__wrapped__", value)
    if isinstance(value, int | float | str | np.generic):
        yield repr(value)
    elif isinstance(value, np.ndarray):
        yield repr(value.tolist())
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, type):
        yield repr(getattr(value, "_fields", value.__name__))
    elif inspect.isfunction(value) and value not in seen:
        seen.add(value)
        yield value.__qualname__ + _file_digest(value.__code__.co_filename)
        for cell in value.__closure__ or ():
            yield from _ingredients(cell.cell_contents, seen)
        for name in _names(value.__code__):
            used = value.__globals__.get(name)
            if inspect.ismodule(used) and used.__name__.startswith("coterie"):
                used = tuple(vars(used).get(attribute) for attribute in _names(value.__code__))
            yield from _ingredients(used, seen)


def _names(code: Any) -> list[str]:
    return [*code.co_names, *(name for inner in code.co_consts if inspect.iscode(inner) for name in _names(inner))]


@cache
def _file_digest(path: str) -> str:
    try:
        return hashlib.sha256(Path(path).read_bytes()).hexdigest()
    except OSError:
        return uuid.uuid4().hex  # Without the source, nothing shows that a stored kernel is current.


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex[:8]}")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
