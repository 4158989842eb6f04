"""How every kernel is compiled."""

import gc
import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import partial
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import register_jitable

from coterie._runtime.cache import KernelCache

if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
    raise ImportError("coterie's kernels cannot run as plain Python. Unset NUMBA_DISABLE_JIT.")

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any] | None = None, *, allocates: bool = True, reorder_sums: bool = False) -> Any:
    """Compile `function` at its first call, to run without the GIL, and keep the machine code on disk.

    Arithmetic is IEEE, so the results are NumPy's and the same on every machine; division by zero does not raise.
    ``allocates=False`` promises that the kernel creates, returns and slice-assigns no array. It then has no reference
    counts, and compiles and runs faster. ``reorder_sums=True`` lets sums be vectorised, which changes their rounding.
    """
    if function is None:
        return partial(kernel, allocates=allocates, reorder_sums=reorder_sums)
    options: dict[str, Any] = {
        "nogil": True,
        "error_model": "numpy",
        "fastmath": {"reassoc", "contract", "nsz"} if reorder_sums else False,
        "no_cfunc_wrapper": True,
        "_nrt": allocates,
    }
    dispatcher = numba.njit(**options)(function)
    dispatcher._cache = KernelCache(function, options)
    dispatcher.compile = partial(_compile, dispatcher.compile)
    return dispatcher


def inline(function: Callable[..., Any]) -> Any:
    """Make `function` a helper that is compiled into the kernels that call it. From Python it runs as it is."""
    return register_jitable(forceinline=True, error_model="numpy", no_cfunc_wrapper=True)(function)


def _compile(compile_kernel: Callable[[Any], Any], signature: Any) -> Any:
    if threading.current_thread() is threading.main_thread():
        # Ctrl-C lands on the main thread. Inside LLVM's callbacks it would be swallowed and leave a broken kernel.
        compiler = ThreadPoolExecutor(1)
        compiled = compiler.submit(copy_context().run, _compile, compile_kernel, signature)
        compiler.shutdown(wait=False)
        return compiled.result()
    with global_compiler_lock:
        collecting = gc.isenabled()
        gc.disable()  # Looking for cycles among the compiler's objects takes an eighth of its time.
        try:
            return compile_kernel(tuple(map(numba.types.unliteral, signature)))  # Not once for each constant argument.
        finally:
            if collecting:
                _promote_young_objects()
                gc.enable()


def _promote_young_objects() -> None:
    """Move them to the oldest generation unexamined, or the next collection would search all that the compiler made."""
    if not gc.get_freeze_count():  # What the program itself has frozen must stay so.
        gc.freeze()
        gc.unfreeze()
