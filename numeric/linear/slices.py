"""Nearly exact moments from BLAS, by cutting each number into short whole-number slices.

docs/proof.md derives the bound under "Sliced moments".
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce

import numpy as np
from flint import fmpq
from numpy.typing import NDArray

from gradproof.derive.errors import InputError
from gradproof.derive.printing import text, textbook
from gradproof.numeric.balls import Ball, enclose
from gradproof.numeric.balls.double_doubles import two_product
from gradproof.numeric.linear.equations import NeedsPrecisionError, Survey, storage_rounding
from gradproof.numeric.linear.moments import Exponents, Moments, Truncation
from gradproof.numeric.linear.terms import Terms
from gradproof.numeric.rows import Chunk, Floats
from gradproof.numeric.threads import map_blocks

MOST_BITS = 950
# Relative to a column's scale, this covers whatever underflows while it is scaled and weighted.
_UNDERFLOW = 2.0**-1000
_TINY = np.finfo(np.float64).smallest_subnormal
_NARROW, _NARROW_ROWS, _WIDE_ROWS = 12, 8192, 2048


def sliced_moments(terms: Terms, names: tuple[str, ...], bits: int, chunk: Chunk) -> Moments:
    """The chunk's moments, with each column good to `bits`. `names` are the inputs and target."""
    block_rows = _NARROW_ROWS if terms.width <= _NARROW else _WIDE_ROWS

    def walk(run: list[slice]) -> list[Moments]:
        sums: list[_Sum] = []
        for rows in run:
            block = chunk[rows]
            raw = np.array([*block.columns, block.target], dtype=np.float64)
            survey = Survey(len(block), raw.min(axis=1), raw.max(axis=1), storage_rounding(block))
            if not (np.isfinite(survey.low).all() and np.isfinite(survey.high).all()):
                chunk.require_finite(names[:-1], names[-1])
                raise InputError("The data holds a number too large for float64. Rescale it.")
            parts, radius = _columns(terms, dict(zip(names, raw, strict=True)), raw, bits)
            weight = None if block.weight is None else block.weight.astype(np.float64)
            # Scaled by these powers of two, every part and radius is under 1/2, each weight under 1.
            size = _exponents(np.maximum(np.abs(parts).max(axis=(0, 2)), radius)) + 1
            heaviest = 0 if weight is None else int(_exponents(weight.max()))
            scales = _Scales(size, heaviest, _slice_bits(block_rows, len(parts), weight))
            if not sums or not sums[-1].scales.covers(scales):
                sums.append(_Sum(scales.with_room(sums[-1].scales if sums else scales), survey))
            else:
                sums[-1].survey = sums[-1].survey.merge(survey)
            sums[-1].add(parts, radius, weight, bits)
        return [total.moments() for total in sums]

    return reduce(Moments.merge, map_blocks(walk, len(chunk), block_rows))


def _columns(
    terms: Terms, values: dict[str, Floats], raw: Floats, bits: int
) -> tuple[Floats, Floats]:
    """Z as parts × columns × rows. The parts add up to within each column's radius of it."""
    balls: Sequence[Ball] = (
        [Ball((column,), 0.0) for column in raw]
        if terms.formulas is None
        else enclose(terms.formulas, values, bits)
    )
    parts = np.zeros((max(len(ball.parts) for ball in balls), terms.width, raw.shape[1]))
    radius = np.zeros(terms.width)
    parts[0, 0] = 1.0
    for column, ball in enumerate(balls, start=1):
        parts[: len(ball.parts), column] = ball.parts
        radius[column] = np.max(ball.radius)
    if terms.formulas is not None:
        for formula, ball in zip(terms.formulas, balls, strict=True):
            finite = np.isfinite(sum(ball.parts) + ball.radius)
            if not finite.all():
                row = int(finite.argmin())
                _refuse(formula, {name: column[row : row + 1] for name, column in values.items()})
    return parts, radius


def _refuse(formula: object, row: dict[str, Floats]) -> None:
    (ball,) = enclose([formula], row, MOST_BITS)
    if np.isfinite(sum(ball.parts) + ball.radius).all():
        raise NeedsPrecisionError("a term is too close to the edge of its domain")
    used = sorted(symbol.name for symbol in formula.free_symbols)  # type: ignore[attr-defined]
    place = " and ".join(f"{name} = {row[name][0]:g}" for name in used)
    raise InputError(
        f"{text(textbook(formula))} is undefined, or too large for float64"
        f"{f', where {place}' if place else ''}. Remove such rows, or change the model."
    )


def _exponents(sizes: Floats) -> Exponents:
    """The least e with size < 2^e."""
    exponents: Exponents = np.frexp(np.maximum(sizes, _TINY))[1].astype(np.int64)
    return exponents


def _slice_bits(rows: int, parts: int, weight: Floats | None) -> int:
    """A slice of P parts is at most P·2^(bits−1). Sums of their products must stay within 2⁵³."""
    products = rows * parts * (parts if weight is None else 2 * parts)
    return (55 - math.ceil(math.log2(products))) // 2


@dataclass(frozen=True)
class _Scales:
    size: Exponents
    weight: int
    slice_bits: int

    def covers(self, other: "_Scales") -> bool:
        fits = (self.size >= other.size).all() and self.weight >= other.weight
        return bool(fits and self.slice_bits <= other.slice_bits)

    def with_room(self, earlier: "_Scales") -> "_Scales":
        """Scales that later blocks will seldom outgrow."""
        size = np.maximum(self.size + 2, earlier.size)
        return _Scales(size, max(self.weight, earlier.weight), self.slice_bits)


@dataclass
class _Sum:
    """The moments of blocks that share their scales, as digits in base 2^slice_bits."""

    scales: _Scales
    survey: Survey
    digits: list[NDArray[np.int64]] = field(default_factory=list)
    """Digit d counts units of 2^−((d + 1)·slice_bits)."""
    error: Floats | float = 0.0
    most_parts: int = 1

    def add(self, parts: Floats, radius: Floats, weight: Floats | None, bits: int) -> None:
        scales, step = self.scales, self.scales.slice_bits
        scaled = np.ldexp(parts, (-scales.size).astype(np.int32)[:, None], out=parts)
        if weight is None:
            right, cut = _cut(scaled, step, bits)
            left = right
        else:
            weighted = np.concatenate(two_product(np.ldexp(weight, -scales.weight), scaled))
            (left, left_cut), (right, cut) = _cut(weighted, step, bits), _cut(scaled, step, bits)
            cut = np.maximum(cut, left_cut)
        self.error = np.maximum(self.error, cut + np.ldexp(radius, -scales.size) + _UNDERFLOW)
        self.most_parts = max(self.most_parts, len(parts))

        width = parts.shape[1]
        while len(self.digits) < len(left) + len(right):
            self.digits.append(np.zeros((width, width), np.int64))
        for s, left_slice in enumerate(left):
            # Unweighted, pair (t, s) is the transpose of pair (s, t), which `moments` adds back.
            for t in range(s if weight is None else 0, len(right)):
                product = left_slice.dot(right[t].T).astype(np.int64)
                if weight is None and t > s:
                    product *= 2
                self.digits[s + t + 1] += product & ((1 << step) - 1)
                self.digits[s + t] += product >> step

    def moments(self) -> Moments:
        scales, step = self.scales, self.scales.slice_bits
        whole = reduce(
            lambda total, digit: (total << step) + digit, (d.astype(object) for d in self.digits)
        )
        size = np.array([fmpq(2) ** int(exponent) for exponent in scales.size], dtype=object)
        unit = fmpq(2) ** (scales.weight - step * len(self.digits) - 1)
        sums = (whole + whole.T) * np.outer(size * unit, size)
        # One more bit covers the roundings in forming the error.
        error = _exponents(np.asarray(self.error) * (self.most_parts + 1)) + 1
        return Moments(
            sums, Truncation(error + scales.size, scales.size, scales.weight), self.survey
        )


def _cut(parts: Floats, step: int, bits: int) -> tuple[list[Floats], Floats]:
    """Slices h with Σ parts = Σ hₛ·2^−((s + 1)·step) + rest, and a bound on each column's rest.

    Every operation is exact, and uses up `parts`.
    """
    slices: list[Floats] = []
    while not slices or (len(slices) * step < bits and parts.any()):
        parts *= 2.0**step
        whole = np.rint(parts)
        parts -= whole
        slices.append(whole[0] if len(whole) == 1 else whole.sum(axis=0))
    rest: Floats = np.abs(parts).max(axis=2).sum(axis=0) * 2.0 ** (-step * len(slices))
    return slices, rest
