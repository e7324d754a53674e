"""Seeded guesses at parameters, sized so that each part of the formula does something.

A guess works down the formula. It asks the argument of a function to be of order one on some
row, the terms of a sum to cancel there or to be of like size, and so on, until only a parameter
is left to take the value asked for. Many guesses are made at once, each on rows of its own.
"""

from functools import lru_cache

import numpy as np
import sympy
from sympy.core.relational import Relational
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from gradproof.derive.model import Model
from gradproof.numeric.balls.compiler import Compiler
from gradproof.numeric.balls.doubles import Doubles
from gradproof.numeric.balls.program import Program
from gradproof.numeric.rows import Chunk, Floats


def guesses(
    model: Model, sample: Chunk, targets: Floats, known: dict[str, float], count: int
) -> Floats:
    """A row of parameters for each guess. Those in `known` are left as they are."""
    guesser = _Guesser(dict(zip(model.inputs, sample.columns, strict=True)), len(sample), count)
    guesser.values |= {name: np.full(count, value) for name, value in known.items()}
    guesser.aim(model.prediction, targets[guesser.some_rows()])
    return np.column_stack([guesser.values.get(name, np.ones(count)) for name in model.params])


@lru_cache(maxsize=256)
def _program(expr: sympy.Expr) -> Program:
    compiler = Compiler(())
    return compiler.program([compiler.value(expr)])


class _Guesser:
    def __init__(self, columns: dict[str, Floats], rows: int, count: int) -> None:
        self._columns, self._rows, self._count = columns, rows, count
        self._random = np.random.default_rng(0)
        self.values: dict[str, Floats] = {}

    def some_rows(self) -> np.typing.NDArray[np.int64]:
        return self._random.integers(self._rows, size=self._count)

    def aim(self, expr: sympy.Basic, wanted: Floats) -> None:
        """Choose the open parameters of `expr` so that it is about `wanted`, where that can be."""
        if not self._is_open(expr):
            return
        if expr.is_Symbol:
            self.values[expr.name] = wanted
        elif expr.is_Add:
            self._aim_sum(expr.args, wanted)
        elif expr.is_Mul:
            self._aim_product(expr.args, wanted)
        elif expr.is_Pow:
            self._aim_power(expr.base, expr.exp, wanted)
        elif isinstance(expr, Relational | sympy.Max | sympy.Min):
            self.aim(expr.args[0] - expr.args[1], self._signed(0.3, 10))
        elif isinstance(expr, sympy.exp):
            self.aim(expr.exp, self._either(self._signed(0.2, 10), np.log(np.abs(wanted)), 0.8))
        elif isinstance(expr, TrigonometricFunction):
            self.aim(expr.args[0], self._size(0.5, 2 * self._rows))
        for argument in reversed(expr.args):
            self.aim(argument, self._signed(0.2, 10))

    def _aim_sum(self, terms: tuple[sympy.Expr, ...], wanted: Floats) -> None:
        for term in sorted(terms, key=lambda term: not self._varies(term)):
            settled = [each for each in terms if not self._is_open(each)]
            if not settled:
                self.aim(term, wanted)
            elif self._is_open(term):
                rest = self._somewhere(sympy.Add(*settled))
                balancing = self._either(-rest, wanted - rest, 0.7)
                self.aim(term, self._either(balancing, rest * self._signed(0.03, 30, 0.8), 0.55))

    def _aim_product(self, factors: tuple[sympy.Expr, ...], wanted: Floats) -> None:
        # A bare parameter is free to take any size, so it goes last and makes up the difference.
        def bare(factor: sympy.Expr) -> bool:
            return bool(factor.as_base_exp()[0].is_Symbol and not self._varies(factor))

        *others, last = sorted(filter(self._is_open, factors), key=bare)
        for factor in others:
            self.aim(factor, self._signed(0.2, 5, 0.8))
        if self._is_open(last):
            rest = sympy.Mul(*(factor for factor in factors if factor is not last))
            # Calendar years are large, but what matters about them is how far apart they are.
            here, there = self._somewhere(rest), self._somewhere(rest)
            size = np.where(here == there, here, self._either(here, np.abs(here - there), 0.5))
            self.aim(last, wanted / size)

    def _aim_power(self, base: sympy.Expr, exponent: sympy.Expr, wanted: Floats) -> None:
        self.aim(exponent, self._signed(0.2, 5, 0.7))
        sign = np.sign(wanted) if exponent.is_odd else 1.0
        self.aim(base, sign * np.abs(wanted) ** (1 / self._somewhere(exponent)))

    def _is_open(self, expr: sympy.Basic) -> bool:
        return any(
            each.name not in self.values and each.name not in self._columns
            for each in expr.free_symbols
        )

    def _varies(self, expr: sympy.Basic) -> bool:
        return any(each.name in self._columns for each in expr.free_symbols)

    def _somewhere(self, expr: sympy.Expr) -> Floats:
        """The value of a settled expression, for each guess on a row drawn anew."""
        rows, arithmetic = self.some_rows(), Doubles(shared=False)
        values = {name: each[rows] for name, each in self._columns.items()} | self.values
        inputs = {each.name: arithmetic.given(values[each.name]) for each in expr.free_symbols}
        value: Floats = _program(expr).run(arithmetic, inputs)[0].middle
        return value

    def _either(self, first: Floats, second: Floats, chance: float) -> Floats:
        return np.where(self._random.random(self._count) < chance, first, second)

    def _size(self, least: float, most: float) -> Floats:
        return np.exp(self._random.uniform(np.log(least), np.log(most), self._count))

    def _signed(self, least: float, most: float, positive: float = 0.5) -> Floats:
        size = self._size(least, most)
        return self._either(size, -size, positive)
