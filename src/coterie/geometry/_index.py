"""The search that a fitted model keeps."""

from typing import Any

import numpy as np


class Index:
    """Answers with the numbers that the points had when they were fitted.

    A space that is opened again on saved points may order them differently, if it comes from another release.
    """

    def __init__(self, space: Any, reopened: bool) -> None:
        self.space = space
        moved = reopened and (space.inverse != np.arange(len(space.inverse))).any()
        self._numbers = np.argsort(space.inverse) if moved else None

    def query(self, Q: Any, k: int) -> tuple[np.ndarray, np.ndarray]:
        distances, indices = self.space.query(Q, k)
        return distances, indices if self._numbers is None else self._numbers[indices]
