"""A chunk as cache-sized blocks of float64, whatever its own types and layout."""

from typing import NamedTuple

import numpy as np

from gradproof.numeric.rows import Chunk, Floats

_BLOCK_NUMBERS = 50_000
# Wide blocks need enough rows for BLAS to run at speed. Long ones weaken the error bound.
_FEWEST_ROWS, _MOST_ROWS = 512, 16_384


class Blocks(NamedTuple):
    """Each block holds 1, the inputs and the target, with every column contiguous."""

    chunk: Chunk
    width: int
    rows: int
    """The rows in each block but the last."""
    shift: Floats
    shifted_span: slice | None = None

    @classmethod
    def of(cls, chunk: Chunk, width: int) -> "Blocks":
        rows = min(max(_BLOCK_NUMBERS // width // 16 * 16, _FEWEST_ROWS), _MOST_ROWS)
        return cls(chunk, width, min(rows, len(chunk)), np.zeros(width))

    @property
    def count(self) -> int:  # type: ignore[override]
        return -(-len(self.chunk) // self.rows)

    def shifted(self, shift: Floats) -> "Blocks":
        (moved,) = shift.nonzero()
        span = slice(moved[0], moved[-1] + 1) if len(moved) else None
        return self._replace(shift=shift, shifted_span=span)

    def buffer(self) -> Floats:
        return np.empty(self.width * self.rows)

    def shaped(self, rows: slice, buffer: Floats) -> Floats:
        return buffer[: self.width * (rows.stop - rows.start)].reshape(self.width, -1)

    def whole(self) -> Floats:
        return self.load(slice(0, len(self.chunk)), np.empty(self.width * len(self.chunk)))

    def load(self, rows: slice, buffer: Floats) -> Floats:
        columns, inputs = self.shaped(rows, buffer), self.chunk.inputs
        columns[0] = 1.0
        if isinstance(inputs, tuple):
            for index, column in enumerate(inputs, start=1):
                columns[index] = column[rows]
        else:
            columns[1:-1] = inputs[rows].T
        columns[-1] = self.chunk.target[rows]
        return columns

    def subtract_shift(self, columns: Floats) -> None:
        if (span := self.shifted_span) is not None:
            columns[span] -= self.shift[span, None]

    def weight(self, rows: slice) -> Floats | None:
        weight = self.chunk.weight
        return None if weight is None else np.ascontiguousarray(weight[rows], dtype=np.float64)
