"""Writing a file so that a failure leaves the earlier one whole."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary file that takes the place of `path` only if the block ends without an error."""
    path = Path(path)
    if path.exists():
        if not path.is_file():  # A pipe or a device must be written to, not replaced.
            with path.open("wb") as file:
                yield file
            return
        if not os.access(path, os.W_OK):  # Renaming would get round the file's write protection.
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))

    target = path.resolve()  # A link keeps pointing at the new contents.
    draft = target.with_name(f".coterie-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        if error.errno and error.filename in (None, str(draft)):
            raise OSError(error.errno, error.strerror, str(path)) from error
        raise
    finally:
        if draft.exists():
            draft.unlink()
