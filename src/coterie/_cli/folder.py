"""An output folder that appears whole or not at all."""

import errno
import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path


def check_folder(name: str, other_outputs: Collection[str | None]) -> None:
    """Refuse, before the work, a folder that could not be put in place."""
    path = Path(name).resolve()
    if name in ("", "-") or (path.exists() and not path.is_dir()):
        raise ValueError(f"With --scheduler, -o is a folder that gets a file for each piece. {name!r} is no folder.")
    if path.suffix.lower() in (".csv", ".tsv", ".gz", ".xlsx"):
        raise ValueError("With --scheduler, -o is a folder whose files have the input's format. Name it like out/.")
    if path.exists() and (any(path.iterdir()) or path.is_mount() or path == Path.cwd()):
        raise ValueError(f"-o {name} exists and is in use. Give the name of a new folder.")
    if any(other and Path(other).resolve().is_relative_to(path) for other in other_outputs):
        raise ValueError(f"-o {name} is for the rows alone. Put the report and the model elsewhere.")
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "There is no such folder", str(Path(name).parent))
    if not os.access(path.parent, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), name)


@contextmanager
def atomic_folder(name: str, files: Collection[Path]) -> Iterator[Path]:
    """Yield a hidden folder for `files` to be written in. If all goes well, it is renamed with these and no others."""
    target = Path(name).resolve()
    draft = target.with_name(f".{target.name}.incomplete-{os.urandom(4).hex()}")
    draft.mkdir()
    try:
        if target.exists():
            shutil.copymode(target, draft)
        for folder in {file.parent for file in files}:
            (draft / folder).mkdir(parents=True, exist_ok=True)
        yield draft
        wanted, present = {draft / file for file in files}, {path for path in draft.rglob("*") if path.is_file()}
        if missing := len(wanted - present):
            raise ValueError(f"{missing:,} files are missing from {name}. Every worker must have its folder mounted.")
        for leftover in present - wanted:  # of a worker that died while writing
            leftover.unlink()
        draft.replace(target)
    finally:
        if draft.exists():  # Moved first, so that workers that still run can add nothing.
            shutil.rmtree(draft.rename(draft.with_name(f"{draft.name}-failed")), ignore_errors=True)
