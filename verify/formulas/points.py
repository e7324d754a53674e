"""Inputs at which to try a claim, the easiest to check by hand first."""

import math
import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, cycle, product
from typing import Any

import sympy
from flint import arb, fmpq

from gradproof.formulas.domain import Condition
from gradproof.formulas.facts import PositiveDefinite
from gradproof.formulas.indices import entries, free_symbols
from gradproof.formulas.inverse import OfSquareMatrix
from gradproof.verify.formulas.draws import Draw
from gradproof.verify.formulas.evaluation import (
    LARGEST_ORDER,
    Evaluator,
    IndexValues,
    Undefined,
    Unsure,
    Value,
)
from gradproof.verify.formulas.setting import Setting
from gradproof.verify.verdict import Counterexample

MOST_STEPS = 600_000
"""Of evaluation, for one claim: a second or two."""
MOST_ROWS = 300
MOST_LANDMARKS = 12
LONGEST_LISTED = 16
"""A longer axis is shown only as far as its entries differ."""

_SPARE_SIZES = (2, 3, 4, 5, 6, 7)
_POSITIVE = (1, 2, 3)
_SIGNED = (-3, -2, -1, 1, 2, 3)
_TIES = (-1, 0, 1)
_FRACTIONS = (fmpq(1, 4), fmpq(1, 2), fmpq(3, 4))
_MIXED = (*range(-5, 6), fmpq(1, 2), fmpq(-1, 2), fmpq(3, 2), fmpq(1, 4), fmpq(1, 8))
_EXTREME = (-1000, -100, -10, fmpq(-1, 64), fmpq(1, 1024), fmpq(1, 64), 1, 10, 100, 1000)
_UNREMARKABLE = tuple(fmpq(numerator, 64) for numerator in range(9, 160, 2))

Entry = tuple[sympy.Basic, tuple[int, ...]]
"""A name, and a place in it if it is an array."""


class Sampler:
    """Draws points for one claim, the same ones every time, and counts the work done at them."""

    def __init__(self, setting: Setting, formulas: Sequence[sympy.Expr]) -> None:
        self.setting = setting
        self.random = random.Random(0)
        self.steps_left = MOST_STEPS
        self._formulas = sympy.Tuple(*formulas)
        sizes = free_symbols(sympy.Tuple(self._formulas, *setting.free.values())).union(
            *(free_symbols(sympy.Tuple(*shape)) for shape in setting.shapes.values())
        )
        self.sizes = sorted(
            {s for s in sizes if s.is_Symbol and s.is_integer} - {setting.rows, *setting.free},
            key=str,
        )
        """Every size but the number of rows."""
        # X[i, 3] presumes at least three columns.
        self.least: dict[sympy.Expr, int] = {}
        for entry, _ in entries(self._formulas):
            for index, size in zip(entry.indices, setting.shapes.get(entry.base, ()), strict=False):
                if index.is_Integer:
                    self.least[size] = max(self.least.get(size, 1), int(index))
        self.longest = max(
            (int(n) for shape in setting.shapes.values() for n in shape if n.is_Integer), default=0
        )
        self.distinct = self._distinct() if self.longest > max(_SPARE_SIZES) else sys.maxsize
        """Where a stated size is large, the entry at this place repeats to the end of each axis."""

    def _distinct(self) -> int:
        """Past every literal index, and far enough along for a square matrix to have full rank."""
        orders = [each.args[2] for each in self._formulas.atoms(OfSquareMatrix)]
        definite = (fact for fact in self.setting.facts if isinstance(fact, PositiveDefinite))
        orders += [size for fact in definite for size in self.setting.shapes.get(fact.name, ())]
        ranks = (int(order) if order.is_Integer else max(_SPARE_SIZES) for order in orders)
        return max([3, *self.least.values(), *ranks]) + 1

    def spend(self) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise Unsure

    def easy_points(self) -> Iterator["Point"]:
        """No two sizes are equal, or a transpose could pass for its matrix."""
        for pool, rows in product((_POSITIVE, _SIGNED), (3, 3) if self.sizes else (2, 2, 3)):
            yield Point(self, rows, 2, pool)

    def searching_points(self) -> Iterator["Point"]:
        """Ties, zeros, extremes, and sizes and values next to the numbers in the formulas."""
        landmarks = sorted({abs(number) for number in self._formulas.atoms(sympy.Rational)})
        near = [
            side * (number + step)
            for landmark in landmarks[-MOST_LANDMARKS:]
            if (number := fmpq(landmark.p, landmark.q)).height_bits() < 50
            for step, side in product((0, 1, -1, number), (1, -1))
        ]
        pools = (_POSITIVE, _SIGNED, _TIES, _FRACTIONS, _MIXED, _EXTREME, near or _MIXED)
        small = [(1, 1), (2, 1), (1, 2), (2, 3), (3, 2), (4, 2), (5, 3), (4, 4), (7, 5)]
        for (rows, columns), pool in product(small, pools):
            # Each size gets its turn to be the smallest.
            self.sizes = self.sizes[1:] + self.sizes[:1]
            yield Point(self, rows, columns, pool)
        for pool, _ in product(pools, range(12)):
            yield Point(self, self.random.randint(1, 3), 2, pool)
        counts = {int(number.p) for number in near if number.q == 1 and 5 < number <= MOST_ROWS}
        for size in sorted({13, *counts}):
            yield Point(self, size, 2, _MIXED)
            yield Point(self, 2, size, _POSITIVE)

    def general_points(self, rows: int, columns: int) -> Iterator["Point"]:
        """Points at which different formulas are unlikely to agree by accident."""
        signed = _UNREMARKABLE + tuple(-value for value in _UNREMARKABLE)
        small = tuple(value / 4 for value in _UNREMARKABLE)
        extra = max(self.least.values(), default=1) - 1
        # XᵀX has an inverse only if X has as many rows as columns.
        orders = (each.args[2] for each in self._formulas.atoms(OfSquareMatrix))
        rows = max([rows, *(int(n) + 1 for n in orders if n.is_Integer and n <= LARGEST_ORDER)])
        for pool in (signed, signed, _UNREMARKABLE, _UNREMARKABLE, small, small):
            yield Point(self, rows + extra, columns + extra, pool)


class Point:
    """Sizes, and a value for each input, drawn from `pool` when it is first asked for."""

    def __init__(self, sampler: Sampler, rows: int, columns: int, pool: Sequence[Any]) -> None:
        self._sampler = sampler
        self._columns, self._pool = columns, pool
        spare = cycle(size for size in _SPARE_SIZES if size not in (rows, columns))
        self._sizes = dict(zip(sampler.sizes, chain([columns], spare), strict=False))
        self._sizes[sampler.setting.rows] = rows
        self._inputs: dict[Entry, fmpq] = {}
        self._evaluation = Evaluator(self._lookup, sampler.spend, sampler.distinct)

    def value(
        self, expr: sympy.Expr, requires: Iterable[Condition] = (), scope: IndexValues | None = None
    ) -> Value:
        """Raises Undefined or Unsure."""
        if not all(map(self._evaluation.satisfies, requires)):
            raise Undefined
        return self._evaluation.value(expr, scope)

    def value_with(
        self, expr: sympy.Expr, moved: Mapping[Entry, Value], requires: Iterable[Condition] = ()
    ) -> Value:
        """With other values for some of the inputs."""

        def lookup(name: sympy.Basic, place: tuple[int, ...]) -> Value:
            return moved[name, place] if (name, place) in moved else self._lookup(name, place)

        evaluation = Evaluator(lookup, self._sampler.spend, self._sampler.distinct)
        if not all(map(evaluation.satisfies, requires)):
            raise Undefined
        return evaluation.value(expr)

    def places(self, name: sympy.Basic) -> list[Entry]:
        """The entries that may differ. The last along a long axis stands for all the rest."""
        shape = self._sampler.setting.shapes.get(name, ())
        sizes = [min(int(self.value(sympy.S(size))), self._sampler.distinct) for size in shape]
        return [(name, place) for place in product(*(range(1, size + 1) for size in sizes))]

    def value_if_any(self, expr: sympy.Expr, requires: Iterable[Condition] = ()) -> Value | None:
        try:
            return self.value(expr, requires)
        except (Undefined, Unsure):
            return None

    def satisfies(self, condition: Condition) -> bool:
        return self.value_if_any(sympy.S.One, [condition]) is not None

    def counterexample(self, expected: Value, got: Value | None) -> Counterexample:
        digits = next(
            (d for d in (6, 17, 40) if got is None or _decimal(expected, d) != _decimal(got, d)),
            110,
        )
        texts = _text(expected, digits), _text(got, digits)
        claimed = None if got is None else as_json(got)
        found = Counterexample(self.inputs(), as_json(expected), claimed, texts)
        if self._sampler.longest > max(self._sampler.distinct, LONGEST_LISTED):
            found["note"] = "The last entry along each axis repeats up to the stated size."
        return found

    def _lookup(self, name: sympy.Basic, indices: tuple[int, ...]) -> fmpq:
        if (name, indices) in self._inputs:
            return self._inputs[name, indices]
        setting, distinct = self._sampler.setting, self._sampler.distinct
        if not (facts := [fact for fact in setting.facts if fact.name == name]):
            # An entry that repeats is small, or its hundreds of copies would saturate a sigmoid.
            scale = 10 ** len(str(self._sampler.longest)) if distinct in indices else 1
            return self._inputs.setdefault((name, indices), fmpq(self._drawn(name)) / scale)
        shape = [int(self.value(size)) for size in setting.shapes.get(name, ())]
        is_inside = all(map(lambda i, n: 0 < i <= n, indices, shape))
        if math.prod(min(n, distinct) for n in shape) > MOST_ROWS**2 or not is_inside:
            raise Unsure
        pool = [self._drawn(name)] if name.is_Symbol and name.is_integer else self._pool
        drawn = Draw(facts, shape, distinct, self.value).entries(pool, self._sampler.random)
        self._inputs |= {(name, place): value for place, value in drawn.items()}
        return self._inputs[name, indices]

    def _drawn(self, name: sympy.Basic) -> Any:
        sampler = self._sampler
        if name in sampler.setting.free:
            size = int(self.value(sampler.setting.free[name]).p)
            return sampler.random.randint(1, min(size, sampler.distinct - 1))
        if isinstance(name, sympy.Symbol) and name.is_integer:
            return max(self._sizes.get(name, self._columns), sampler.least.get(name, 1))
        return sampler.random.choice(self._pool)

    def inputs(self) -> dict[str, Any]:
        """Listing them is no part of the search, whose steps may all be spent."""
        left, self._sampler.steps_left = self._sampler.steps_left, MOST_STEPS
        try:
            return self._shown()
        finally:
            self._sampler.steps_left = left

    def _shown(self) -> dict[str, Any]:
        """Sizes, arrays as whole lists, then the rest. An entry outside its array goes alone."""
        scalars = {n: v for n, v in self._sampler.setting.solved.items() if n.is_Symbol}
        solved = {str(name): self.value_if_any(value) for name, value in scalars.items()}
        arrays: dict[str, Any] = {}
        listed = set()
        for name in sorted({name for name, indices in self._inputs if indices}, key=str):
            if shape := self._sampler.setting.shapes.get(name):
                lengths = (int(self.value(sympy.S(size)).p) for size in shape)
                distinct = self._sampler.distinct
                axes = [
                    [min(place, distinct) for place in range(1, 1 + n)]
                    for n in (n if n <= LONGEST_LISTED else min(n, distinct) for n in lengths)
                ]
                arrays[str(name)] = self._nested(name, axes, ())
                listed |= {(name, indices) for indices in product(*axes)}
        sizes: dict[str, Any] = {}
        others: dict[str, Any] = {}
        for name, indices in sorted(self._inputs.keys() - listed, key=str):
            label = f"{name}{list(indices)}" if indices else str(name)
            is_size = not indices and name.is_integer and name not in self._sampler.setting.free
            (sizes if is_size else others)[label] = as_json(self._inputs[name, indices])
        return sizes | arrays | others | {n: as_json(v) for n, v in solved.items() if v is not None}

    def _nested(self, name: sympy.Basic, axes: list[list[int]], indices: tuple[int, ...]) -> Any:
        if not axes:
            return as_json(self._lookup(name, indices))
        return [self._nested(name, axes[1:], (*indices, position)) for position in axes[0]]


def as_json(value: Value) -> int | float | str:
    """A number, or its text if a float cannot hold it."""
    if isinstance(value, fmpq) and value.q == 1 and abs(value) < 2**53:
        return int(value.p)
    rounded = float(arb(value))
    if math.isinf(rounded) or (rounded == 0 and (value > 0 or value < 0)):
        return _text(value, 17)
    return rounded


def _text(value: Value | None, digits: int) -> str:
    if value is None:
        return "no value"
    if isinstance(value, fmpq) and value.height_bits() <= 3 * digits + 2:
        return str(value)
    return _decimal(value, digits)


def _decimal(value: Value, digits: int) -> str:
    ball = arb(value)
    return "0" if ball.contains(0) else str(ball.mid().str(digits, radius=False))
