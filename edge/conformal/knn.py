"""Exact, incremental full conformal k-NN on the vectors as given."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edge.arrays import Floats
from edge.conformal import kernels

_LARGEST = 1e150  # its square still fits a float


class ConformalKNN:
    """Eq. 2 and 6 of the paper, with Euclidean distance. Memory is linear in the library."""

    classes_: NDArray[Any]

    def __init__(self, k: int = 1) -> None:
        if k < 1 or k != int(k):
            raise ValueError(f"k must be a whole number from 1, not {k}")
        self.k = int(k)
        self._clear(width=0)

    def __len__(self) -> int:
        return self._n

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Replace the library with the rows of `X`, labelled `y`."""
        rows, labels = np.asarray(X, dtype=np.float64), np.asarray(y)
        if len(rows) == len(labels) == 0:
            self._clear(width=0)
            return self
        if rows.ndim != 2 or labels.shape != rows.shape[:1]:
            raise ValueError(
                f"expected (samples, features) and a label each, not {rows.shape}, {labels.shape}"
            )
        _check_finite(rows)
        self._clear(rows.shape[1])
        self.classes_, codes = np.unique(labels, return_inverse=True)
        self._append(rows, codes)
        return self

    def learn(self, x: ArrayLike, label: Any) -> None:
        """Add one sample."""
        row = self._row(x)
        _check_finite(row)
        if not self._n:
            self.fit([row], [label])
            return
        if label not in self.classes_:
            classes = np.unique(np.append(self.classes_, label))
            if self.classes_[0] not in classes.tolist() or label not in classes.tolist():
                raise ValueError(f"label {label!r} is not of the same type as the others")
            self.codes[:] += self.codes >= np.searchsorted(classes, label)
            self.classes_ = classes
        self._append(row[None], np.searchsorted(self.classes_, [label]))

    def forget(self, index: int) -> None:
        """Remove one sample, like `np.delete` on the rows in the order learned."""
        if not -self._n <= index < self._n:
            raise IndexError(f"index {index} is outside a library of {self._n}")
        index %= self._n
        code = self.codes[index]
        kernels.unlink(*self._state, index, self._n)
        for array in self._state:
            array[index : self._n - 1] = array[index + 1 : self._n]
        self._n -= 1
        if code not in self.codes:
            self.classes_ = np.delete(self.classes_, code)
            self.codes[:] -= self.codes > code

    def p_values(self, x: ArrayLike) -> Floats:
        """One p-value for each of `classes_`."""
        return self.details(x)[0]

    def details(self, x: ArrayLike) -> tuple[Floats, Floats, Floats]:
        """P-values and nonconformity scores by class, and the distance to each library sample."""
        return kernels.predict(*self._state, self._n, len(self.classes_), self._row(x), -1)

    def leave_one_out(self) -> Iterator[tuple[Floats, Floats, Floats]]:
        """`details` of each library sample as if it were new, without moving any row."""
        X, y, near, alpha, reach = self._state
        for row in range(self._n):
            state = X, y, near.copy(), alpha.copy(), reach.copy()
            kernels.unlink(*state, row, self._n)
            yield kernels.predict(*state, self._n, len(self.classes_), X[row], row)

    @property
    def codes(self) -> NDArray[np.int64]:
        """Each sample's position in `classes_`."""
        return self._state[1][: self._n]

    @property
    def nearest(self) -> Floats:
        """Each sample's distance to its nearest neighbour of any label."""
        near = self._state[2][: self._n]
        return np.asarray(np.minimum(near[:, kernels.SAME, 0], near[:, kernels.OTHER, 0]))

    def _clear(self, width: int) -> None:
        self.classes_ = np.empty(0)
        self._n, self._width = 0, width
        self._state = self._allocate(0)

    def _allocate(self, size: int) -> tuple[Floats, NDArray[np.int64], Floats, Floats, Floats]:
        rows, codes = np.empty((size, self._width)), np.empty(size, dtype=np.int64)
        return rows, codes, np.empty((size, 2, self.k)), np.empty(size), np.empty(size)

    def _append(self, rows: Floats, codes: ArrayLike) -> None:
        old, n = self._n, self._n + len(rows)
        if n > len(self._state[0]):
            grown = self._allocate(max(n, old * 3 // 2))
            for source, target in zip(self._state, grown, strict=True):
                target[:old] = source[:old]
            self._state = grown
        X, y, near, _, _ = self._state
        X[old:n], y[old:n], near[old:n] = rows, codes, np.inf
        kernels.link(*self._state, old, n)
        self._n = n

    def _row(self, x: ArrayLike) -> Floats:
        row = np.ascontiguousarray(x, dtype=np.float64)
        if row.ndim != 1 or (self._n and len(row) != self._width):
            raise ValueError(f"expected one sample of {self._width} features, not {row.shape}")
        return row


def _check_finite(values: Floats) -> None:
    if not (values.size and values.min() > -_LARGEST and values.max() < _LARGEST):
        raise ValueError("a sample has a missing or infinite feature")
