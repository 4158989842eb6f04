"""One case of a fuzzer. Its seed is all that is needed to run it again."""

import random
import traceback
from importlib import import_module
from pathlib import Path

import coterie


def run_case(target, seed, folder):
    """Return "result", or "refusal" for an error that coterie worded itself. Anything else is raised."""
    try:
        import_module(f"tests.fuzz.{target}").attempt(random.Random(seed), folder)
    except ValueError as error:
        last = traceback.extract_tb(error.__traceback__)[-1]
        if not (Path(last.filename).is_relative_to(Path(coterie.__file__).parent) and last.line.startswith("raise ")):
            raise
        return "refusal"
    return "result"
