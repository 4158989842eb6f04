"""Fuzz under a cap on memory (Linux): python -m tests.fuzz {tables,models} [--minutes 10] [--seed 0]"""

import argparse
import itertools
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from pathlib import Path

MEMORY = 3 * 2**30
CPU_SECONDS_PER_CASE = 60  # the first cases compile
OUTCOMES = ("result", "refusal", "fault")


def work(target, seed, counts, deadline, folder):
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    from tests.fuzz.running import run_case

    warnings.simplefilter("error", RuntimeWarning)

    for seed.value in itertools.count(seed.value):  # noqa: B020
        if time.time() > deadline:
            return
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS_PER_CASE)
        try:
            outcome = run_case(target, seed.value, folder)
        except BaseException as error:  # a panic in a Rust library is no Exception
            if isinstance(error, KeyboardInterrupt):
                return
            outcome = "fault"
            print(f"seed {seed.value}: {traceback.format_exc()}", flush=True)
        counts[OUTCOMES.index(outcome)] += 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["tables", "models"])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    seed, counts = multiprocessing.RawValue("q", given.seed), multiprocessing.RawArray("q", len(OUTCOMES))
    deadline = time.time() + 60 * given.minutes
    os.environ["RUST_BACKTRACE"] = "0"
    with tempfile.TemporaryDirectory() as folder:
        while time.time() < deadline:  # the cases run in a child, so that one that kills its process is counted too
            arguments = given.target, seed, counts, deadline, Path(folder)
            child = multiprocessing.get_context("fork").Process(target=work, args=arguments)
            child.start()
            child.join()
            if child.exitcode:
                print(f"seed {seed.value}: the process ended with {child.exitcode}", flush=True)
                counts[-1] += 1
                seed.value += 1
    print(dict(zip(OUTCOMES, counts, strict=True)))
    sys.exit(bool(counts[-1]))


if __name__ == "__main__":
    main()
