"""Products of columns, such as x⁵ or u·v², to any precision and without a loop over the rows.

Polynomials in years or timestamps need more than two floats for each term. A product of floats is
a sum of floats exactly, so it is enough to keep that sum's leading parts and bound the rest.
"""

from collections.abc import Mapping

import numpy as np
import sympy

from gradproof.numeric.balls.ball import Ball, Reals, upward
from gradproof.numeric.balls.double_doubles import two_product, two_sum

_HIGHEST_DEGREE = 64


def factors_of(expr: sympy.Expr) -> tuple[str, ...] | None:
    """The names that multiply to give `expr`, with repeats, or None if it is anything else."""
    names: list[str] = []
    for factor in sympy.Mul.make_args(expr):
        base, exponent = factor.as_base_exp()
        if not (base.is_Symbol and exponent.is_Integer and 0 < exponent <= _HIGHEST_DEGREE):
            return None
        names += [base.name] * int(exponent)
    return tuple(names)


class Products:
    """Encloses products of `columns` in at most `parts` floats. Each reuses the shorter ones."""

    def __init__(self, columns: Mapping[str, Reals], parts: int):
        self._columns, self._parts = columns, parts
        self._known: dict[tuple[str, ...], Ball] = {
            (name,): Ball((column,), 0.0) for name, column in columns.items()
        }

    def of(self, factors: tuple[str, ...]) -> Ball:
        for count in range(2, len(factors) + 1):
            if factors[:count] not in self._known:
                earlier = self._known[factors[: count - 1]]
                self._known[factors[:count]] = self._times(earlier, factors[count - 1])
        return self._known[factors]

    def _times(self, ball: Ball, name: str) -> Ball:
        factor = self._columns[name]
        pieces = [piece for part in ball.parts for piece in two_product(part, factor)]
        parts: list[Reals] = []
        while pieces and len(parts) < self._parts:
            # Add from the smallest up. What each addition loses takes the place of its terms.
            total, lost = pieces.pop(), []
            for piece in reversed(pieces):
                total, error = two_sum(piece, total)
                lost.append(error)
            parts.append(total)
            pieces = [error for error in reversed(lost) if error.any()]
        dropped = sum(np.abs(piece) for piece in pieces)
        return Ball(tuple(parts), upward(ball.radius * np.abs(factor) + dropped))
