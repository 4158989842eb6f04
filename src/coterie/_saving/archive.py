"""The model file: a ZIP archive of JSON and NumPy arrays."""

import hashlib
import json
import math
import os
import zipfile
from contextlib import suppress
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .. import __version__
from .._files import atomic_write
from .._text import shorten
from ..explain import DataUnavailableError
from . import schema
from .values import ARRAY_KINDS, Decoder, Encoder, fields_of

FORMAT = "coterie model"
MANIFEST = "model.json"
CHECKSUM = "model.sha256"
_MAX_ARRAY_HEADER = 1024


class ModelFileError(ValueError):
    """The file is not a model, is damaged, or comes from a newer release."""


def save(model: BaseEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted model to a file that every later release can load.

    Most models hold some or all of the rows that they were fitted to, so treat the file as you treat the data.

    Parameters
    ----------
    model : estimator
        One of coterie's estimators, a ``TableCluster`` or a ``TablePreparer``.
    path : str or path
        An earlier file is replaced only once the new one is complete.

    Examples
    --------
    >>> import coterie, pathlib, tempfile
    >>> model = coterie.ASCA(beta=5).fit([[1.0], [2.0], [3.0], [50.0], [51.0]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     coterie.save(model, pathlib.Path(folder, "model.coterie"))
    ...     coterie.load(pathlib.Path(folder, "model.coterie")).predict([[52.0]]).tolist()
    [1]
    """
    if not isinstance(model, BaseEstimator) or schema.tag_of(type(model)) is None:
        raise TypeError(f"save(model, path) takes one of coterie's own estimators, not a {type(model).__name__}.")
    check_is_fitted(model)
    fields = fields_of(model)
    if hasattr(model, "explain"):
        with suppress(DataUnavailableError):  # The model can still predict.
            summary = model.explain().summary
            # The names and texts of typical rows are the user's, and a model has no need of them.
            fields["_summary"] = summary._replace(clusters=[one._replace(examples=[]) for one in summary.clusters])

    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        root = Encoder(_ArrayWriter(archive).store).encode_object(model, fields)
        header = {"format": FORMAT, "version": schema.current_version(), "coterie": __version__}
        manifest = json.dumps(header | {"model": root}, allow_nan=False).encode()
        archive.writestr(zipfile.ZipInfo(MANIFEST), manifest)
        archive.writestr(zipfile.ZipInfo(CHECKSUM), hashlib.sha256(manifest).hexdigest())


def load(path: str | os.PathLike[str]) -> Any:
    """Read a model that `save` wrote. The file holds no pickle, so loading runs none of its contents.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    model : estimator

    Raises
    ------
    ModelFileError
        If the file is not a model, is damaged, or comes from a newer release.
    """
    with open(path, "rb") as file:
        try:
            return _read(file)
        except ModelFileError as error:
            raise ModelFileError(f"{os.fspath(path)} {error}") from None
        except MemoryError:
            raise
        except Exception as error:  # Damage can surface as nearly any error of zipfile, json or NumPy.
            raise ModelFileError(f"{os.fspath(path)} is damaged ({shorten(str(error), 120)}).") from error


def _read(file: BinaryIO) -> BaseEstimator:
    if file.read(4) != b"PK\x03\x04":
        raise ModelFileError("is not a coterie model, or is damaged.")
    size = file.seek(0, os.SEEK_END)
    if not zipfile.is_zipfile(file):
        raise ValueError("its end is missing")
    with zipfile.ZipFile(file) as archive:
        if MANIFEST not in archive.namelist():
            raise ModelFileError("is not a coterie model, or is damaged.")
        # With these two checks, no claim in the file can make it take much more memory than its own size.
        if any(member.compress_type != zipfile.ZIP_STORED for member in archive.infolist()):
            raise ValueError("its parts are compressed, which coterie never does")
        if sum(max(member.file_size, member.compress_size) for member in archive.infolist()) > size:
            raise ValueError("it is shorter than its parts")

        manifest = archive.read(MANIFEST)
        contents = json.loads(manifest)
        version = _version(contents)
        if archive.read(CHECKSUM) != hashlib.sha256(manifest).hexdigest().encode():
            raise ValueError("it was changed after it was saved")
        model = Decoder(_ArrayReader(archive).fetch, version).decode(contents["model"])
    if not isinstance(model, BaseEstimator):
        raise ValueError("it holds no estimator")
    return model


def _version(contents: Any) -> int:
    match contents:
        case {"format": str(name), "version": int(version)} if name == FORMAT and version >= 1:
            if version > schema.current_version():
                raise ModelFileError(
                    f"was saved by a newer coterie, in format version {version}. This one, {__version__}, "
                    f"reads up to version {schema.current_version()}: upgrade coterie."
                )
            return version
    raise ModelFileError("is not a coterie model, or is damaged.")


class _ArrayWriter:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._stored: dict[int, tuple[np.ndarray, str]] = {}  # Holding the array keeps its id from being reused.

    def store(self, array: np.ndarray) -> dict[str, Any]:
        if id(array) not in self._stored:
            name = f"arrays/{len(self._stored)}.npy"
            with self._archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (1, 0), allow_pickle=False)
            self._stored[id(array)] = array, name
        name = self._stored[id(array)][1]
        return {"member": name, "crc32": self._archive.getinfo(name).CRC}


class _ArrayReader:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._read: dict[str, np.ndarray] = {}

    def fetch(self, node: dict[str, Any]) -> np.ndarray:
        name = node["member"]
        if node["crc32"] != self._archive.getinfo(name).CRC:
            raise ValueError("it was changed after it was saved")
        if name not in self._read:
            self._read[name] = _parse_array(self._archive.read(name))
        return self._read[name]


def _parse_array(contents: bytes) -> np.ndarray:
    """Unlike `numpy.load`, this allocates nothing on the word of the header."""
    header = BytesIO(contents[:_MAX_ARRAY_HEADER])
    np.lib.format.read_magic(header)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(header)
    if dtype.kind not in ARRAY_KINDS or not dtype.itemsize or fortran_order:
        raise ValueError("it holds an array of a kind that coterie never saves")
    if math.prod(shape) * dtype.itemsize != len(contents) - header.tell():
        raise ValueError("an array is not of its stated size")
    return np.frombuffer(contents, dtype, offset=header.tell()).reshape(shape).astype(dtype.newbyteorder("="))
