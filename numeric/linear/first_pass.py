"""The fast path's first pass: ZᵀWZ in plain float64, with a bound on its rounding.

docs/proof.md gives the argument under "The fast path".
"""

from functools import reduce
from typing import NamedTuple

import numpy as np

from gradproof.numeric.linear.blocks import Blocks
from gradproof.numeric.linear.equations import (
    LARGEST,
    SLACK,
    UNIT_ROUNDOFF,
    Equations,
    NeedsPrecisionError,
    Survey,
    require_float_range,
    storage_rounding,
)
from gradproof.numeric.linear.second_pass import SecondPass
from gradproof.numeric.problem import Problem
from gradproof.numeric.rows import Chunk, Floats
from gradproof.numeric.threads import map_blocks

_SAMPLE_ROWS = 256
# BLAS takes longer to set up a symmetric product this narrow than to form it row by row.
_NARROW = 5


class _Sums(NamedTuple):
    gram: Floats
    low: Floats
    high: Floats
    block_squares: Floats
    """The largest unweighted sum of squares that each column has in any one block."""

    def merge(self, other: "_Sums") -> "_Sums":
        return _Sums(
            self.gram + other.gram,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
            np.maximum(self.block_squares, other.block_squares),
        )


def two_pass_equations(problem: Problem, chunk: Chunk, *, intercept: bool) -> Equations:
    """Make the first pass. Each call of the result's `residual` makes a second."""
    blocks = Blocks.of(chunk, len(problem.inputs) + 2)
    if intercept and len(chunk) > _SAMPLE_ROWS:
        sample = Blocks.of(chunk[:: len(chunk) // _SAMPLE_ROWS], blocks.width).whole()
        blocks = blocks.shifted(_shift_for(sample.min(axis=1), sample.max(axis=1)))
    sums = _first_pass(blocks)
    peak = np.maximum(sums.high - blocks.shift, blocks.shift - sums.low)
    if not peak.max() <= LARGEST:
        chunk.require_finite(problem.inputs, problem.target)
        raise NeedsPrecisionError("the data is too large for float64 sums")
    if intercept and (len(chunk) <= _SAMPLE_ROWS or not _shifts_exactly(blocks.shift, sums)):
        shift = _shift_for(sums.low, sums.high)
        if (shift != blocks.shift).any():
            blocks = blocks.shifted(shift)
            sums = _first_pass(blocks)
            peak = np.maximum(sums.high - shift, shift - sums.low)
    norms = np.sqrt(sums.gram.diagonal())
    require_float_range(norms[peak > 0])
    # Each entry is a dot product over one block, then a sum over blocks. Weighting both factors
    # by √w adds four roundings.
    gram_error = SLACK * UNIT_ROUNDOFF * (blocks.rows + blocks.count + 4)
    survey = Survey(len(chunk), sums.low[1:], sums.high[1:], storage_rounding(chunk))
    second_pass = SecondPass.after(blocks, norms, peak, np.sqrt(sums.block_squares))
    return Equations(sums.gram, gram_error, blocks.shift, survey, second_pass)


def _shift_for(low: Floats, high: Floats) -> Floats:
    """The middle of each column that lies far from zero, and zero for the others."""
    with np.errstate(all="ignore"):
        middle = (low + high) / 2
        shift = np.where(high - low <= np.abs(middle) / 2, middle, 0.0)
    shift[0] = 0.0
    return shift


def _shifts_exactly(shift: Floats, sums: _Sums) -> bool:
    """Sterbenz's lemma: x − c is exact when x lies between c/2 and 2c."""
    half, double = shift / 2, shift * 2
    inside = (np.minimum(half, double) <= sums.low) & (sums.high <= np.maximum(half, double))
    return bool((inside | (shift == 0)).all())


def _first_pass(blocks: Blocks) -> _Sums:
    def walk(run: list[slice]) -> list[_Sums]:
        buffer = blocks.buffer()
        return [reduce(_Sums.merge, (_block_sums(blocks, rows, buffer) for rows in run))]

    return reduce(_Sums.merge, map_blocks(walk, len(blocks.chunk), blocks.rows))


def _block_sums(blocks: Blocks, rows: slice, buffer: Floats) -> _Sums:
    columns = blocks.load(rows, buffer)
    low, high = np.minimum.reduce(columns, axis=1), np.maximum.reduce(columns, axis=1)
    blocks.subtract_shift(columns)
    weight = blocks.weight(rows)
    if weight is None:
        gram = _gram(columns)
        return _Sums(gram, low, high, gram.diagonal())
    squares = np.vecdot(columns, columns)
    columns *= np.sqrt(weight)
    return _Sums(_gram(columns), low, high, squares)


def _gram(columns: Floats) -> Floats:
    if len(columns) <= _NARROW and columns.shape[1] > _SAMPLE_ROWS:
        return np.array([columns.dot(column) for column in columns])
    gram: Floats = columns.dot(columns.T)
    return gram
