"""Imports, forks and Ctrl-C, each in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import coterie

posix = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")


def run(program, **variables):
    environment = os.environ | {"PYTHONPATH": str(Path(coterie.__file__).parents[1]), **variables}
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", dedent(program)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    return (done.stdout + done.stderr).strip()


def test_importing_compiles_nothing(tmp_path):
    program = """
        import sys, coterie
        print("numba" in sys.modules)
        from numba.core.event import install_recorder
        with install_recorder("numba:compile") as compiled:
            import coterie.geometry, coterie.metrics
            coterie.AutoCluster, coterie.TDMST, coterie.ASCA, coterie.OICCKMeans, coterie.ChainClustering
        print(compiled.buffer)
    """
    assert run(program, NUMBA_CACHE_DIR=str(tmp_path)) == "False\n[]"


def test_a_thread_that_outlives_the_main_thread_can_search():
    program = """
        import threading
        import numpy as np
        from coterie.geometry import spanning_tree

        def work():
            threading.main_thread().join()
            print(spanning_tree(np.arange(50_000.0)[:, None], n_jobs=2)[0].sum())

        threading.Thread(target=work).start()
    """
    assert run(program) == "49999.0"


@posix
def test_a_child_forked_during_searches_can_search():
    program = """
        import multiprocessing, threading
        import numpy as np
        from coterie.geometry import spanning_tree

        rng = np.random.default_rng(0)
        tables = rng.random((30_000, 2)), rng.random((600, 40))
        def total(_):
            return [spanning_tree(X, n_jobs=2)[0].sum() for X in tables]

        expected, done = total(0), threading.Event()
        def keep_busy():
            while not done.is_set():
                total(0)

        threading.Thread(target=keep_busy).start()
        try:
            with multiprocessing.get_context("fork").Pool(2, maxtasksperchild=1) as children:
                print(children.map_async(total, range(6), 1).get(100) == [expected] * 6)
        finally:
            done.set()
    """
    assert run(program) == "True"


@posix
def test_a_child_forked_while_compiling_can_compile(tmp_path):
    program = """
        import os, signal, threading
        from coterie._runtime import kernel, progress

        double, started = kernel(lambda x: 2 * x), threading.Event()
        class Announcer(progress.Listener):
            def compiling(self):
                started.set()

        def work():
            with progress.listen(Announcer()):
                double(1)

        threading.Thread(target=work).start()
        started.wait()
        if not os.fork():
            signal.alarm(100)
            os._exit(int(double(3.5)))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert run(program, NUMBA_CACHE_DIR=str(tmp_path)) == "7"


@posix
def test_ctrl_c_ends_a_search_and_leaves_the_next_intact():
    program = """
        import os, signal
        import numpy as np
        from coterie._runtime import progress
        from coterie.geometry import nearest_neighbors

        signal.signal(signal.SIGINT, signal.default_int_handler)
        shares = []
        class Interrupter(progress.Listener):
            def advance(self, stage, done, total):
                shares.append(done / total)
                if len(shares) == 1:
                    os.kill(os.getpid(), signal.SIGINT)

        X = np.random.default_rng(0).random((100_000, 20))
        try:
            with progress.listen(Interrupter()):
                nearest_neighbors(X, 10, n_jobs=2)
        except KeyboardInterrupt:
            print(max(shares) < 0.1, nearest_neighbors([[0], [3]], 1)[0].sum())
    """
    assert run(program) == "True 6.0"


@posix
def test_ctrl_c_inside_llvm_is_not_swallowed(tmp_path):
    program = """
        import os, signal
        from numba.core.codegen import JITCodeLibrary

        signal.signal(signal.SIGINT, signal.default_int_handler)
        keep_machine_code, presses = JITCodeLibrary._object_compiled_hook, [signal.SIGINT]
        def interrupt(*arguments):
            if presses:
                os.kill(os.getpid(), presses.pop())
            keep_machine_code(*arguments)
        JITCodeLibrary._object_compiled_hook = interrupt

        from coterie._runtime import kernel
        double = kernel(lambda x: 2 * x)
        try:
            double(1)
        except KeyboardInterrupt:
            print("stopped", double(2))
    """
    assert run(program, NUMBA_CACHE_DIR=str(tmp_path)) == "stopped 4"


@posix
def test_ctrl_c_does_not_wait_for_a_kernel_without_chunks():
    program = """
        import os, signal, threading
        import numpy as np
        from coterie._runtime import interruptibly, kernel

        @kernel
        def spin(state):
            while state[0] >= 0:
                state[0] = np.sqrt(state[0] + 1)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin(np.array([-1.0]))
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            interruptibly(10**9, spin, np.zeros(1))
        except KeyboardInterrupt:
            print("stopped", interruptibly(10**9, divmod, 7, 2))
        try:
            interruptibly(10**9, divmod, 7, 0)
        except ZeroDivisionError:
            print("raised")
    """
    assert run(program) == "stopped (3, 1)\nraised"
