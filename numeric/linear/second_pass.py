"""The fast path's second pass: ZᵀWr to about 75 bits, from ordinary BLAS calls.

Each factor is split into a head on a coarse grid and a small tail. Products of heads are exact,
so only products with a tail are rounded. docs/proof.md derives the bound under "The fast path".
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from gradproof.numeric.balls.double_doubles import two_product
from gradproof.numeric.linear.blocks import Blocks
from gradproof.numeric.linear.equations import (
    LARGEST,
    SLACK,
    SMALLEST,
    UNIT_ROUNDOFF,
    NeedsPrecisionError,
    Residual,
)
from gradproof.numeric.rows import Floats
from gradproof.numeric.threads import map_blocks

# The dot product of two vectors whose norms are at most this many units of their grids is under
# 2⁵³ units, by Cauchy–Schwarz. So is each partial sum: it is exact in any order.
_HEAD_UNITS = 1.4 * 2.0**26
# Adding and then subtracting this many units rounds a number to a whole unit.
_ROUNDER = 1.5 * 2.0**52
# Added to sizes and bounds, this covers every underflow within the range that the pass accepts.
_FLOOR = 2.0**-400
_LARGEST_SUM = 2.0**300
_LARGEST_WEIGHT = math.sqrt(LARGEST)


class _BlockSums(NamedTuple):
    exact: Floats
    rounded: Floats
    squares: float
    """rᵀWr."""
    weighted_squares: float
    """‖Wr‖²."""
    tail_squares: float
    """‖tail of Wr‖²."""


class SecondPass(NamedTuple):
    blocks: Blocks
    norms: Floats
    """‖√W z‖ for each shifted column z."""
    peak: Floats
    """The largest size of each shifted column."""
    block_norms: Floats
    """The largest norm of each shifted column within a block."""
    unit: Floats
    """The grid of each column's head."""

    @classmethod
    def after(cls, blocks: Blocks, norms: Floats, peak: Floats, largest: Floats) -> "SecondPass":
        weight = blocks.chunk.weight
        if weight is not None and not float(weight.max()) <= _LARGEST_WEIGHT:
            raise NeedsPrecisionError("the weights are too large for float64 sums")
        unit = np.ldexp(1.0, np.frexp((largest + _FLOOR) / _HEAD_UNITS)[1])
        return cls(blocks, norms, peak, largest, unit)

    def __call__(self, coefficients: Floats) -> Residual:
        blocks, unit = self.blocks, self.unit
        shifted, leftover = _for_shifted_columns(coefficients, blocks)
        sizes = np.abs(shifted)
        # No row's sum of head·head products can pass twice this.
        largest_sum = float(sizes.dot(self.peak + unit))
        if not largest_sum <= _LARGEST_SUM:
            raise NeedsPrecisionError("the parameters are too large for float64 sums")
        grid = _power_above(SLACK * 2.0**-52 * (largest_sum + SMALLEST)) / unit
        head = np.rint(shifted / grid) * grid
        tail = shifted - head
        tail[0] += leftover

        def walk(run: list[slice]) -> list[_BlockSums]:
            buffers = blocks.buffer(), blocks.buffer()
            rounder = (_ROUNDER * unit)[:, None]
            return [self._block(rows, buffers, rounder, shifted, head, tail) for rows in run]

        sums = _total(map_blocks(walk, len(blocks.chunk), blocks.rows))
        products = sums.exact + sums.rounded

        # The weighted norm of r's rounded part, and then of the error in r.
        column_tails = unit * (self.norms[0] / 2)
        rounded_part = float(sizes.dot(column_tails) + np.abs(tail).dot(self.norms + column_tails))
        rounded_part += abs(leftover) * float(self.norms[0])
        residual_norm = math.sqrt(abs(sums.squares))
        residual_error = _FLOOR + UNIT_ROUNDOFF * (
            (blocks.width + 8) * rounded_part + 4 * UNIT_ROUNDOFF * residual_norm
        )
        # The two products with a tail: column head by tail of Wr, and column tail by Wr.
        column_tail = unit * (math.sqrt(len(blocks.chunk)) / 2)
        column_head = self.block_norms * math.sqrt(blocks.count) + column_tail
        depth = UNIT_ROUNDOFF * (blocks.rows + blocks.count + 4)
        radius = SLACK * (
            self.norms * residual_error
            + column_head * (depth * (math.sqrt(sums.tail_squares) + _FLOOR))
            + column_tail * (depth * (math.sqrt(sums.weighted_squares) + _FLOOR))
            + np.abs(products) * UNIT_ROUNDOFF
        )
        return Residual(products, radius, sums.squares, residual_error**2)

    def _block(
        self,
        rows: slice,
        buffers: tuple[Floats, Floats],
        rounder: Floats,
        coefficients: Floats,
        coefficient_head: Floats,
        coefficient_tail: Floats,
    ) -> _BlockSums:
        blocks = self.blocks
        tails = blocks.load(rows, buffers[0])
        blocks.subtract_shift(tails)
        heads = np.add(tails, rounder, out=blocks.shaped(rows, buffers[1]))
        heads -= rounder
        tails -= heads

        exact = coefficient_head.dot(heads)
        small = coefficient_tail.dot(heads)
        small += coefficients.dot(tails)
        residual = weighted = exact + small
        if (weight := blocks.weight(rows)) is not None:
            exact, lost = two_product(weight, exact)
            small *= weight
            small += lost
            weighted = exact + small

        residual_rounder = _ROUNDER * _power_above(
            (math.sqrt(exact.dot(exact)) + _FLOOR) / _HEAD_UNITS
        )
        head = exact + residual_rounder
        head -= residual_rounder
        exact -= head
        small += exact
        weighted_squares = weighted.dot(weighted)
        return _BlockSums(
            heads.dot(head),
            heads.dot(small) + tails.dot(weighted),
            weighted_squares if weight is None else weighted.dot(residual),
            weighted_squares,
            small.dot(small),
        )


def _power_above(size: float) -> float:
    return math.ldexp(1.0, math.frexp(size)[1])


def _for_shifted_columns(coefficients: Floats, blocks: Blocks) -> tuple[Floats, float]:
    """The same combination of the shifted columns, and what its constant lost in rounding."""
    if blocks.shifted_span is None:
        return coefficients, 0.0
    if not np.abs(coefficients).max() <= _LARGEST_SUM:
        raise NeedsPrecisionError("the parameters are too large for float64 sums")
    constant = Fraction(coefficients[0]) + sum(
        Fraction(shift) * Fraction(coefficient)
        for shift, coefficient in zip(blocks.shift.tolist(), coefficients.tolist(), strict=True)
        if shift
    )
    shifted = coefficients.copy()
    shifted[0] = float(constant)
    return shifted, float(constant - Fraction(shifted[0]))


def _total(sums: list[_BlockSums]) -> _BlockSums:
    """Add the blocks' sums. The exact ones cancel, so they are added without error."""
    if len(sums) == 1:
        return sums[0]
    exact, rounded, *squares = zip(*sums, strict=True)
    columns = np.array([*exact, np.sum(rounded, axis=0)]).T.tolist()
    products = np.array([math.fsum(column) for column in columns])
    return _BlockSums(products, np.zeros_like(products), *map(sum, squares))
