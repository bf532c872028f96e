"""Block-diagonal matrices over items, with one block for each prompt.

Such a matrix is one flat array of cells. Blocks of one size lie next to each other, so a run of
them is a [blocks, size, size] view that NumPy handles in one call.

A block costs the cube of its size. So a prompt past LARGEST_BLOCK is cut into small blocks, and
the cells between those are kept apart, as a sparse matrix.
"""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from prefloop.learning.arrays import Bools, Floats, Ints, counting, sum_by

LARGEST_BLOCK = 500
ITEMS_PER_RUN = 4096  # keeps a run's rows of features in the processor's cache
Number = TypeVar("Number", bound=np.generic)


@dataclass(frozen=True)
class Run:
    """Blocks of one size: their `items` [blocks, size], and where their cells lie."""

    items: Ints
    cells: slice

    def of(self, matrix: NDArray[Number]) -> NDArray[Number]:
        """This run's part of a flat matrix, as a [blocks, size, size] view."""
        blocks, size = self.items.shape
        return matrix[self.cells].reshape(blocks, size, size)


@dataclass(frozen=True)
class Blocks:
    """Where each pair of one block's items lies in a flat matrix."""

    runs: list[Run]
    row: Ints  # [items]: the first cell of the item's row
    position: Ints  # [items]: its place in its block
    size: Ints  # [items]: the size of its block
    cut: Bools  # [items]: whether its prompt was too large for one block
    cells: int

    def cell(self, a: Ints, b: Ints) -> Ints:
        """For a pair that is apart, some other cell."""
        column = self.position[b]
        return self.row[a] + (np.minimum(column, self.size[a] - 1) if self.cut.any() else column)

    def apart(self, a: Ints, b: Ints) -> Bools:
        """Which of these pairs within prompts have no cell."""
        start = self.row - self.position * self.size
        return np.asarray(start[a] != start[b])

    def at(self, matrix: NDArray[Number], a: Ints, b: Ints) -> NDArray[Number]:
        """The entries of one flat matrix or a stack of them, with 0 for pairs that are apart."""
        return np.where(self.apart(a, b), 0, matrix[..., self.cell(a, b)])

    def within(self, a: Ints, b: Ints, values: Floats) -> Floats:
        """The flat matrix that adds up these entries, but for those that are apart."""
        return sum_by(self.cell(a, b), values * ~self.apart(a, b), self.cells)

    def between(self, a: Ints, b: Ints, values: Floats) -> sparse.csr_array:
        """The entries that `within` leaves out, as [items, items]."""
        kept = self.apart(a, b)
        return sparse.csr_array((values[kept], (a[kept], b[kept])), shape=(len(self.row),) * 2)

    def pairs(self) -> tuple[Ints, Ints]:
        """The two items of every cell."""
        a, b = np.empty((2, self.cells), dtype=np.int64)
        for run in self.runs:
            run.of(a)[:] = run.items[:, :, None]
            run.of(b)[:] = run.items[:, None, :]
        return a, b

    def diagonal(self, matrix: Floats) -> Floats:
        return np.take(matrix, self.row + self.position)

    def of_cut(self, matrix: Floats) -> sparse.csr_array:
        """The part of a flat matrix that belongs to cut prompts, as [their items, their items]."""
        items = np.flatnonzero(self.cut)
        a = np.repeat(items, self.size[items])
        along = counting(self.size[items])
        start = self.row - self.position * self.size
        members = np.lexsort((self.position[items], start[items]))
        b = members[np.searchsorted(start[items][members], start[a]) + along]
        ends = np.r_[0, np.cumsum(self.size[items])]
        return sparse.csr_array((matrix[self.row[a] + along], b, ends), shape=(len(items),) * 2)

    def from_diagonal(self, values: Floats) -> Floats:
        return sum_by(self.row + self.position, values, self.cells)

    def gap_form(self, matrix: Floats, a: Ints, b: Ints) -> Floats:
        """d'Md for each pair, where d picks out a minus b and M is symmetric."""
        diagonal = self.diagonal(matrix)
        return diagonal[a] + diagonal[b] - 2 * self.at(matrix, a, b)

    def times(self, matrix: Floats, columns: Floats) -> Floats:
        """A flat matrix times [items, columns]."""
        product = np.empty(columns.shape)
        for run in self.runs:
            product[run.items] = run.of(matrix) @ columns[run.items]
        return product

    def outer(self, left: Floats, right: Floats) -> Floats:
        """The blocks of left @ right', for [items, columns] arguments."""
        product = np.empty(self.cells)
        for run in self.runs:
            run.of(product)[:] = left[run.items] @ transposed(right[run.items])
        return product

    def laplacian(self, a: Ints, b: Ints, weight: Floats) -> Floats:
        """The sum over pairs of weight * dd'."""
        return self.within(
            np.r_[a, b, a, b], np.r_[a, b, b, a], np.r_[weight, weight, -weight, -weight]
        )


def arrange(group: Ints, piece: Ints | None = None) -> Blocks:
    """Lay out one block for each distinct value of `group` [items].

    A group that is too large is cut into its values of `piece`, or else into single items.
    """
    piece = np.arange(len(group)) if piece is None else piece
    cut = np.bincount(group)[group] > LARGEST_BLOCK
    group = np.where(cut, group.max(initial=0) + 1 + piece, group)
    sizes = np.bincount(group)
    size = sizes[group]
    order = np.argsort(size * len(sizes) + group, kind="stable")
    sizes = np.sort(sizes[sizes > 0])
    row, position = np.empty((2, len(group)), dtype=np.int64)
    row[order] = np.cumsum(size[order]) - size[order]
    position[order] = counting(sizes)
    runs, item, cell = [], 0, 0
    for width, count in zip(*np.unique(sizes, return_counts=True), strict=True):
        items = order[item : item + width * count].reshape(count, width)
        item += items.size
        step = max(1, ITEMS_PER_RUN // width)
        for start in range(0, count, step):
            part = items[start : start + step]
            runs.append(Run(part, slice(cell, cell + part.size * int(width))))
            cell = runs[-1].cells.stop
    return Blocks(runs, row, position, size, cut, cell)


def transposed(matrices: Floats) -> Floats:
    return matrices.swapaxes(-1, -2)


def centred_both_ways(matrices: Floats) -> Floats:
    """The covariance of centred values, from that of the values: [blocks, size, size]."""
    rows = matrices - matrices.mean(axis=2, keepdims=True)
    return np.asarray(rows - rows.mean(axis=1, keepdims=True))
