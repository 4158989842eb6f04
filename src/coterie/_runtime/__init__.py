"""The one JIT policy, the thread pool and progress reports."""

from coterie._runtime import progress
from coterie._runtime.blas import serial_blas
from coterie._runtime.jit import inline, kernel
from coterie._runtime.pool import interruptibly, map_chunks, thread_count

__all__ = ["inline", "interruptibly", "kernel", "map_chunks", "progress", "serial_blas", "thread_count"]
