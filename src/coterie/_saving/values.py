"""Fitted state to JSON and back. Arrays are stored beside the JSON, which refers to them."""

import inspect
import math
from collections.abc import Callable, Iterable
from functools import cache, cached_property
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, clone

from coterie._saving.soundness import check_object

from . import schema

ARRAY_KINDS = "biufU"  # Booleans, numbers and text: nothing that holds a Python object.
# The training data, the summary (which save adds for the outermost model), and a pipeline's routing requests.
_UNSAVED = ("_fitted_rows", "_fingerprint", "_population", "_summary", "_metadata_request")

_tag_of: Callable[[type], str | None] = cache(schema.tag_of)


def fields_of(estimator: BaseEstimator) -> dict[str, Any]:
    """The parameters and the fitted state, without what is rebuilt on demand."""
    fields = {
        name: value
        for name, value in vars(estimator).items()
        if name not in _UNSAVED and not isinstance(getattr(type(estimator), name, None), cached_property)
    }
    for name, value in estimator.get_params(deep=False).items():
        if isinstance(value, BaseEstimator):
            fields[name] = clone(value)  # It is only a template, and may have been fitted to other data.
        elif isinstance(value, Iterable) and not isinstance(value, str | tuple | dict):
            fields[name] = list(value)  # Such as column names in a set or a pandas Index.
    return fields


class Encoder:
    """`store` saves an array and returns the JSON that refers to it."""

    def __init__(self, store: Callable[[np.ndarray], dict[str, Any]]) -> None:
        self._store = store

    def encode(self, value: Any, where: str) -> Any:
        if type(value) in (int, str) or (type(value) is float and math.isfinite(value)):  # most of a long summary
            return value
        if isinstance(value, np.number | np.bool_) and value.dtype.kind in ARRAY_KINDS:
            return {"type": "scalar", "dtype": value.dtype.name, "value": self.encode(value.item(), where)}
        if isinstance(value, float) and not math.isfinite(value):
            return {"type": "float", "value": str(value)}
        if value is None or isinstance(value, int | float | str):
            return value
        if type(value) is list:
            return [self.encode(item, where) for item in value]
        if type(value) is tuple:
            return {"type": "tuple", "items": self.encode(list(value), where)}
        if type(value) is dict:
            return {"type": "dict", "items": [self.encode(list(item), where) for item in value.items()]}
        if isinstance(value, np.ndarray) and value.dtype.kind in ARRAY_KINDS:
            return {"type": "array", **self._store(value)}
        if isinstance(value, np.ndarray) and value.ndim == 1 and all(isinstance(item, str) for item in value):
            return {"type": "names", "items": value.tolist()}
        if sparse.issparse(value):
            rows = value.tocsr()
            parts = self.encode([rows.data, rows.indices, rows.indptr], where)
            return {"type": "csr", "shape": [int(size) for size in rows.shape], "parts": parts}
        if _tag_of(type(value)):
            return self.encode_object(value, value._asdict() if hasattr(value, "_asdict") else fields_of(value))
        raise TypeError(f"Cannot save {where}: a model file cannot hold a {type(value).__name__}.")

    def encode_object(self, value: Any, fields: dict[str, Any]) -> dict[str, Any]:
        owner = type(value).__name__
        encoded = {name: self.encode(field, f"{owner}.{name}") for name, field in fields.items()}
        return {"type": "object", "tag": _tag_of(type(value)), "fields": encoded}


class Decoder:
    """`fetch` returns the array that a piece of JSON refers to. Malformed JSON raises one of Python's usual errors."""

    def __init__(self, fetch: Callable[[dict[str, Any]], np.ndarray], version: int) -> None:
        self._fetch = fetch
        self._migrations = schema.MIGRATIONS[version - 1 :]

    def decode(self, node: Any) -> Any:
        match node:
            case None | int() | float() | str():
                return node
            case list():
                return [self.decode(item) for item in node]
            case {"type": "float", "value": str(text)}:
                return float(text)
            case {"type": "scalar", "dtype": str(name), "value": value} if name in _SCALARS:
                return _SCALARS[name](self.decode(value))
            case {"type": "tuple", "items": list(items)}:
                return tuple(self.decode(items))
            case {"type": "dict", "items": list(items)}:
                return dict(self.decode(items))
            case {"type": "array"}:
                return self._fetch(node)
            case {"type": "names", "items": list(items)} if all(isinstance(item, str) for item in items):
                return np.array(items, dtype=object)
            case {"type": "csr", "shape": [int(height), int(width)], "parts": [_, _, _] as parts}:
                rows = sparse.csr_array(tuple(self.decode(parts)), shape=(height, width))
                if (np.diff(rows.indptr) < 0).any():  # SciPy looks at these only if the last is positive.
                    raise ValueError("its parts do not fit together")
                rows.check_format(full_check=True)
                return rows
            case {"type": "object", "tag": str(tag), "fields": dict(fields)} if tag in schema.CLASSES:
                decoded = self._decode_object(tag, {name: self.decode(field) for name, field in fields.items()})
                check_object(tag, decoded)
                return decoded
        raise ValueError("it holds a value of an unknown kind")

    def _decode_object(self, tag: str, fields: dict[str, Any]) -> Any:
        for migrate in self._migrations:
            fields = migrate(tag, fields)
        cls = schema.class_of(tag)
        if issubclass(cls, tuple):
            return cls(**fields)
        parameters = inspect.signature(cls).parameters
        estimator = cls(**{name: value for name, value in fields.items() if name in parameters})
        if any(hasattr(cls, name) for name in fields.keys() - parameters.keys()):
            raise ValueError(f"it would replace a method of {cls.__name__}")
        vars(estimator).update(fields)
        return estimator


_SCALARS = {np.dtype(code).name: np.dtype(code).type for code in "?bBhHiIqQefd"}
