"""What the float64 arithmetics take from NumPy: elementary functions, and sums of products."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from gradproof.numeric.balls.ball import ROUNDOFF, TINY, Ball, Reals, column, upward

# The error allowed to the maths library. It is at least 16 units in the last place.
LIBRARY_ERROR = 2.0**-48
# Sums are taken a group at a time, so that no term meets more than a few hundred roundings.
_GROUP = 128


class Function(NamedTuple):
    """How an error passes through a function, and what the library adds to it."""

    evaluate: Callable[[Reals], Reals]
    relative_in: bool
    """Whether the argument's error is measured as a share of the argument."""
    relative_out: bool
    own_relative: float = 0.0
    own_absolute: float = 0.0
    slope: float = 1.0

    def errors(self, error: Reals) -> tuple[Reals, Reals]:
        """The error of the result: a share of its size, and an amount on top of that."""
        if self.relative_in or self.relative_out:
            # e/(1 − e) bounds |1/(1 ± e) − 1|, |√(1 ± e) − 1|, |exp(±e) − 1| and |log(1 ± e)|.
            error = error / np.maximum(1 - upward(error), 0.0)
        if self.relative_out:
            # The result may have underflowed, and then the true one is larger than it shows.
            return upward(error + self.own_relative), error * TINY
        return self.own_relative, self.slope * error + self.own_absolute


def _erf(values: Reals) -> Reals:
    from scipy.special import erf

    return erf(values)


FUNCTIONS = {
    "Abs": Function(np.abs, False, False),
    "reciprocal": Function(lambda values: 1 / values, True, True, ROUNDOFF),
    "sqrt": Function(np.sqrt, True, True, ROUNDOFF),
    "exp": Function(np.exp, False, True, LIBRARY_ERROR),
    "log": Function(np.log, True, False, LIBRARY_ERROR),
    "atan": Function(np.arctan, False, False, LIBRARY_ERROR),
    "sin": Function(np.sin, False, False, own_absolute=LIBRARY_ERROR),
    "cos": Function(np.cos, False, False, own_absolute=LIBRARY_ERROR),
    # Of exp's relative error at most a quarter comes through. If it overflows, zero is right.
    "fermi": Function(lambda u: 1 / (1 + np.exp(u)), False, False, 0.0, LIBRARY_ERROR, slope=0.25),
    "erf": Function(_erf, False, False, own_absolute=LIBRARY_ERROR, slope=1.13),
}


def norm(values: Reals, rows: int) -> Reals:
    """An upper bound on the Euclidean norm over the rows."""
    squares = values.dot(values) if np.ndim(values) else rows * (values * values)
    return upward(np.sqrt(upward(squares * (1 + 2 * rows * ROUNDOFF))))


def products(
    middles: Sequence[Reals],
    norms: Reals,
    doubts: Reals,
    pairs: Sequence[tuple[int, int]],
    rows: int,
) -> Ball:
    """Sums of products of columns. `norms` bounds their norms, and `doubts` their errors' norms."""
    groups = [column(middle, rows, _GROUP).reshape(-1, _GROUP) for middle in middles]
    sums = np.array([np.vecdot(groups[j], groups[k]) for j, k in pairs]).sum(axis=1)
    # By Cauchy and Schwarz, Σ|a||b| ≤ ‖a‖‖b‖, and likewise with an error for a or b.
    left, right = np.array(pairs).T
    roundings = (_GROUP + len(groups[0])) * ROUNDOFF
    inherited = norms[left] * doubts[right] + doubts[left] * (norms[right] + doubts[right])
    radius = inherited + roundings * (norms[left] * norms[right])
    return Ball((sums,), upward(radius * (1 + 2 * roundings)))
