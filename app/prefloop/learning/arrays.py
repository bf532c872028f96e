"""Names for the array types that the maths passes around, and sums and searches over them."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]


def sum_by(group: Ints, values: Floats, groups: int = 0) -> Floats:
    """Add up `values` [n] or [n, columns] by `group` [n], giving at least `groups` rows."""
    if values.ndim == 1:
        return np.asarray(np.bincount(group, values, groups), dtype=np.float64)
    from scipy import sparse  # the client imports this module's types, and starts sooner without

    shape = (max(groups, int(group.max(initial=-1)) + 1), len(group))
    members = sparse.csr_array((np.ones(len(group)), (group, np.arange(len(group)))), shape=shape)
    return np.asarray(members @ values)


def centred(values: Floats, group: Ints) -> Floats:
    """Subtract from each row the mean of its group."""
    size = np.bincount(group)[group]
    return values - sum_by(group, values)[group] / (size if values.ndim == 1 else size[:, None])


def counting(sizes: Ints) -> Ints:
    """Count from 0 up to each size in turn: [2, 3] gives [0, 1, 0, 1, 2]."""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)


def find(ascending: Ints, wanted: Ints) -> Ints:
    """The position of each wanted value in a sorted array, or -1."""
    if not len(ascending):
        return np.full(wanted.shape, -1)
    at = np.minimum(np.searchsorted(ascending, wanted), len(ascending) - 1)
    return np.where(ascending[at] == wanted, at, -1)


def row_keys(*columns: Ints) -> Ints:
    """A 64-bit hash of each row, to match rows without sorting on several columns."""
    key = np.zeros(len(columns[0]), dtype=np.uint64)
    for column in columns:
        key = (key + column.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
    return key.view(np.int64)
