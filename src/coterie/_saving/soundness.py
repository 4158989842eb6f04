"""Kernels check no index, so the parts of a model must be seen to fit together before any kernel reads them."""

from typing import Any

import numpy as np

lazy from coterie._auto.forest import components


def check_object(tag: str, model: Any) -> None:
    """Raise a ValueError unless the decoded object is safe to compute with."""
    if not _is_sound(tag, model):
        raise ValueError("its parts do not fit together")


def _is_sound(tag: str, model: Any) -> bool:
    match tag:
        case "auto.hierarchy":
            n = len(model.masses)
            return _floats(model.masses, n) and _is_tree(model.links, n) and _indices(model.leaves, n, None)
        case "auto.clusters":
            n = len(model.links) + 1
            return _is_tree(model.links, n) and _indices(model.labels, n, None) and _indices(model.of_leaves, n, None)
        case "auto.mixture":
            (n, width), starts = model.means.shape, model.starts
            return (
                _floats(model.means, n, width)
                and _floats(model.whiteners, n, None, width)
                and _floats(model.heights, n)
                and _indices(model.pieces, len(starts) - 1, n)
                and _indices(model.rivals, n, None)
                and _indices(starts, len(model.rivals) + 1, None)
            )
        case "auto.axes":
            return _floats(model.directions, None, len(model.centre))
        case "auto.columns":
            return _indices(model.inverse, len(model.inverse), None)
        case "auto.structure":
            n, width = model.points.shape
            fits = model.mixture is None or model.mixture.means.shape == (len(model.hierarchy.masses), width)
            return fits and _floats(model.weights, n)
        case "auto" if hasattr(model, "_structure"):
            return len(model._clusters.of_leaves) == len(model._structure.hierarchy.masses)
        case "asca" if hasattr(model, "anchors_"):
            return _floats(model.anchors_, None, model.n_features_in_) and _floats(model._origin, model.n_features_in_)
        case "oicc-kmeans" if hasattr(model, "_centers"):
            return _floats(model._centers, None, model.n_features_in_) and _floats(model._origin, model.n_features_in_)
        case "table.preparer" if hasattr(model, "_donors"):
            return model._donors.shape[1:] == (sum(step.width for step in model._steps),)
    return True


def _has_shape(array: np.ndarray, shape: tuple[int | None, ...]) -> bool:
    """None stands for any length but 0."""
    return array.ndim == len(shape) and all(
        found > 0 if wanted is None else found == wanted for found, wanted in zip(array.shape, shape, strict=True)
    )


def _floats(array: np.ndarray, *shape: int | None) -> bool:
    return array.dtype == np.float64 and _has_shape(array, shape)


def _indices(array: np.ndarray, stop: int, *shape: int | None) -> bool:
    in_range = not array.size or 0 <= array.min() <= array.max() < stop
    return array.dtype.kind == "i" and _has_shape(array, shape) and bool(in_range)


def _is_tree(links: np.ndarray, n_nodes: int) -> bool:
    return _indices(links, n_nodes, n_nodes - 1, 2) and not components(links, n_nodes).any()
