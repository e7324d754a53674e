"""Nearly exact moments from BLAS, by cutting each number into short whole-number slices.

docs/proof.md derives the bound under "Sliced moments".
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from operator import add

import numpy as np
import sympy
from flint import fmpq
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.formulas.printing import text, textbook
from gradproof.numeric.balls import Ball, enclose
from gradproof.numeric.balls.double_doubles import two_product
from gradproof.numeric.blocks import Blocks
from gradproof.numeric.descent import Vector
from gradproof.numeric.linear.equations import MOST_BITS, ColumnRanges, NeedsPrecisionError
from gradproof.numeric.linear.moments import Exponents, Moments, Truncation
from gradproof.numeric.linear.terms import Terms
from gradproof.numeric.threads import map_blocks
from gradproof.tables.rows import Chunk, Floats

# Relative to a column's scale, this covers whatever underflows while it is scaled and weighted.
_UNDERFLOW = 2.0**-1000
_TINY = np.finfo(np.float64).smallest_subnormal
_NARROW, _NARROW_ROWS, _WIDE_ROWS = 12, 8192, 2048


def sliced_moments(terms: Terms, names: tuple[str, ...], bits: int, chunk: Chunk) -> Moments:
    """The chunk's moments, with each column good to `bits`. `names` are the inputs and target."""
    block_rows = _NARROW_ROWS if terms.width <= _NARROW else _WIDE_ROWS
    blocks = Blocks(chunk)
    survey = survey_of(chunk, names)
    # Scaled by these powers of two, each weight is under 1, and each part and radius under 1/2.
    heaviest = 0 if chunk.weight is None else int(_exponents(np.array(chunk.weight.max(), float)))
    known_size = None
    if terms.formulas is None:
        known_size = _exponents(np.append(1.0, np.maximum(survey.high, -survey.low))) + 1

    def walk(run: list[slice]) -> list[_Sum]:
        sums: list[_Sum] = []
        for rows in run:
            parts, radius = _columns(terms, names, blocks.copy(rows), bits)
            weight = blocks.weight(rows)
            size = known_size
            if size is None:
                size = _exponents(np.maximum(np.abs(parts).max(axis=(0, 2)), radius)) + 1
            step = _slice_bits(block_rows, len(parts), weight)
            if not sums:
                sums.append(_Sum(size, heaviest, step))
            elif (size > sums[-1].size).any() or step < sums[-1].step:
                # The extra bit is room that later blocks will seldom outgrow.
                sums.append(_Sum(np.maximum(size + 1, sums[-1].size), heaviest, step))
            sums[-1].add(parts, radius, weight, bits)
        return sums

    sums = map_blocks(walk, len(chunk), block_rows)
    truncation = reduce(Truncation.merge, (part.truncation() for part in sums))
    return Moments(reduce(np.add, (part.rationals() for part in sums)), truncation, survey)


def survey_of(chunk: Chunk, names: tuple[str, ...]) -> ColumnRanges:
    """The range of each input and of the target, which must be finite."""
    ends = np.array(Blocks(chunk).reduce(lambda z, _: [(z[1:].min(1), z[1:].max(1))], add))
    if not np.isfinite(ends).all():
        chunk.require_finite(names[:-1], names[-1])
        raise InputError("The data holds a number too large for float64. Rescale it.")
    return ColumnRanges.of(chunk, ends[:, 0].min(axis=0), ends[:, 1].max(axis=0))


def _columns(terms: Terms, names: tuple[str, ...], raw: Floats, bits: int) -> tuple[Floats, Floats]:
    """Z as parts × columns × rows. The parts add up to within each column's radius of it."""
    radius = np.zeros(terms.width)
    if terms.formulas is None:
        return raw[None], radius
    balls = enclose_terms(terms.formulas, dict(zip(names, raw[1:], strict=True)), bits)
    parts = np.zeros((max(len(ball.parts) for ball in balls), terms.width, raw.shape[1]))
    parts[0, 0] = 1.0
    for column, ball in enumerate(balls, start=1):
        parts[: len(ball.parts), column] = ball.parts
        radius[column] = np.max(ball.radius)
    return parts, radius


def enclose_terms(
    formulas: tuple[sympy.Expr, ...], values: dict[str, Floats], bits: int
) -> list[Ball]:
    """Each formula on each row. Names a row on which one is undefined."""
    balls = enclose(map(closed, formulas), values, bits)
    require_defined(dict(zip(formulas, balls, strict=True)), values)
    return balls


@lru_cache(maxsize=256)
def closed(formula: sympy.Expr) -> sympy.Expr:
    """The same function, with arcsine and arccosine given their values at ±1 outright.

    A ball about x/100 strays outside their domain at x = 100, whatever the precision.
    """

    def with_ends(call: sympy.Expr) -> sympy.Expr:
        (ratio,) = call.args
        end = sympy.sign(ratio, evaluate=False) * sympy.pi / 2
        value = end if isinstance(call, sympy.asin) else sympy.pi / 2 - end
        # Squaring clears a root from a product, but would bury the fractions of a sum.
        units = (ratio, -ratio) if ratio.is_Add else (ratio**2,)
        ends = ((value, sympy.Eq(unit, 1, evaluate=False)) for unit in units)
        return sympy.Piecewise(*ends, (call, True), evaluate=False)

    return formula.xreplace(
        {call: with_ends(call) for call in formula.atoms(sympy.asin, sympy.acos)}
    )


def _finite(ball: Ball) -> NDArray[np.bool_]:
    finite: NDArray[np.bool_] = np.isfinite(sum(ball.parts, ball.radius))
    return finite


def require_defined(balls: Mapping[sympy.Expr, Ball], columns: Mapping[str, Floats]) -> None:
    for formula, ball in balls.items():
        if not (finite := _finite(ball)).all():
            row = int(finite.argmin())
            _refuse(formula, {name: np.array([float(v[row])]) for name, v in columns.items()})


def _refuse(formula: sympy.Expr, row: dict[str, Floats]) -> None:
    (ball,) = enclose([closed(formula)], row, MOST_BITS)
    if _finite(ball).all():
        raise NeedsPrecisionError("a term is too close to the edge of its domain")
    used = sorted(symbol.name for symbol in formula.free_symbols)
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


@dataclass
class _Sum:
    """The moments of blocks that share their scales, as digits in base 2^step."""

    size: Exponents
    heaviest: int
    step: int
    digits: list[NDArray[np.int64]] = field(default_factory=list)
    """Digit d counts units of 2^−((d + 1)·step)."""
    error: Floats | float = 0.0
    most_parts: int = 1

    def add(self, parts: Floats, radius: Floats, weight: Floats | None, bits: int) -> None:
        step = self.step
        scaled = np.ldexp(parts, (-self.size).astype(np.int32)[:, None], out=parts)
        if weight is None:
            right, cut = _cut(scaled, step, bits)
            left = right
        else:
            weighted = np.concatenate(two_product(np.ldexp(weight, -self.heaviest), scaled))
            (left, left_cut), (right, cut) = _cut(weighted, step, bits), _cut(scaled, step, bits)
            cut = np.maximum(cut, left_cut)
        self.error = np.maximum(self.error, cut + np.ldexp(radius, -self.size) + _UNDERFLOW)
        self.most_parts = max(self.most_parts, len(parts))

        width = parts.shape[1]
        while len(self.digits) < len(left) + len(right):
            self.digits.append(np.zeros((width, width), np.int64))
        for s, left_slice in enumerate(left):
            # Unweighted, pair (t, s) is the transpose of pair (s, t), which `rationals` adds back.
            for t in range(s if weight is None else 0, len(right)):
                product = left_slice.dot(right[t].T).astype(np.int64)
                if weight is None and t > s:
                    product *= 2
                self.digits[s + t + 1] += product & ((1 << step) - 1)
                self.digits[s + t] += product >> step

    def rationals(self) -> Vector:
        whole = np.zeros(self.digits[0].shape, object)
        for digit in self.digits:
            whole = (whole << self.step) + (digit + digit.T).astype(object)
        size = np.array([fmpq(2) ** int(exponent) for exponent in self.size], dtype=object)
        unit = fmpq(2) ** (self.heaviest - self.step * len(self.digits) - 1)
        sums: Vector = whole * np.outer(size * unit, size)
        return sums

    def truncation(self) -> Truncation:
        # One more bit covers the roundings in forming the error.
        error = _exponents(np.asarray(self.error) * (self.most_parts + 1)) + 1
        return Truncation(error + self.size, self.size, self.heaviest)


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
