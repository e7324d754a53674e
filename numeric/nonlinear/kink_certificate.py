"""Enclose a minimum at which some absolute values are zero. docs/proof-nonlinear.md argues it.

The cost is Φ(θ, σ), smooth in both, with each σ the sign of a test t(θ).
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from flint import arb_mat
from numpy.typing import NDArray

from gradproof.formulas.precision import working_precision
from gradproof.numeric.active_set import Mask
from gradproof.numeric.balls.ball import SLACK, TINY, upward
from gradproof.numeric.linear.equations import whitening
from gradproof.numeric.nonlinear.certificate import precise_level
from gradproof.numeric.nonlinear.cost_surface import CostSurface
from gradproof.numeric.nonlinear.derivatives import (
    ARB_BITS,
    NotSmoothError,
    Region,
    enclose_gradient,
    enclose_hessian,
)
from gradproof.numeric.nonlinear.krawczyk import entrywise, exactly, magnitudes
from gradproof.numeric.solution import Enclosure, nonzero
from gradproof.tables.rows import Floats

_DEPENDENT = 1e-13
_MOST_STEPS, _MOST_BOXES = 10, 4


class _Slopes(NamedTuple):
    """As balls or as their middles."""

    curvature: Any
    """∂²Φ/∂θ²."""
    jumps: Any
    """∂²Φ/∂σ∂θ: half of what the gradient gains across each kink."""
    normals: Any
    """∂t/∂θ."""


class _Frame(NamedTuple):
    """θ = centre + across·u + along·v. These are guesses, which the balls then check."""

    across: Floats
    """Each column moves one of the `leading` tests by 1, and leaves the others."""
    along: Floats
    """These leave every test as it is, and make the Hessian about the identity."""
    leading: NDArray[np.intp]
    weights: Floats
    """How much the cost has of each |t|."""


class KinkProof:
    def __init__(self, cost: CostSurface, tests: CostSurface, size: int) -> None:
        """The two formulas of `absolute_values.signed`, for a cost of `size` parameters."""
        self._cost, self._tests, self._size = cost, tests, size
        self._level = precise_level(cost)

    def enclosure(self, point: Floats, signs: Floats, held: Mask) -> Enclosure | None:
        """From a point near the minimum, and a guess at each kink's multiplier.

        The centre keeps the point's `held` entries, and the cost falls inwards without taking
        any of them further from the centre. So they may lie on bounds.
        """
        with suppress(NotSmoothError, np.linalg.LinAlgError):
            return self._enclosure(point, signs, held)
        return None

    def _enclosure(self, point: Floats, signs: Floats, held: Mask) -> Enclosure | None:
        last = np.inf
        for _ in range(_MOST_STEPS):
            gradient, tests = self._values(point, signs)
            slopes = self._slopes(point, np.zeros(self._size), len(signs))
            middles = _Slopes(*(entrywise(float, each) for each in slopes))
            if (frame := _frame(middles, signs)) is None:
                return None
            step, shift = _newton_step(middles, frame, gradient, tests)
            step[held], frame.along[held] = 0.0, 0.0
            length = np.abs(middles.normals @ step).sum() + np.abs(step @ middles.curvature @ step)
            if (np.abs(step) <= 4 * np.spacing(np.abs(point))).all() or not length < last / 4:
                break
            point, signs, last = point + step, np.clip(signs + shift, -1, 1), length
        else:
            return None
        box = np.zeros(self._size)
        for _ in range(_MOST_BOXES):
            if (reach := _reach(slopes, frame, signs, step, gradient, tests)) is None:
                break
            if (reach <= box).all():
                return Enclosure(point, reach)
            box = np.maximum(box, 8 * reach)
            slopes = self._slopes(point, box, len(signs))
        return None

    def _values(self, point: Floats, signs: Floats) -> tuple[arb_mat, arb_mat]:
        """∂Φ/∂θ and the tests, as columns."""
        there, size = Region.at(np.append(point, signs)), self._size
        gradient = enclose_gradient(self._cost, there, self._level.gradient)[1][:size]
        tests = enclose_gradient(self._tests, there, self._level.gradient)[1][size:]
        return arb_mat(size, 1, gradient), arb_mat(len(signs), 1, tests)

    def _slopes(self, point: Floats, radius: Floats, kinks: int) -> _Slopes:
        """Throughout point ± radius, and for every σ from −1 to 1."""
        region = Region(np.append(point, np.zeros(kinks)), np.append(radius, np.ones(kinks)), None)
        size, (arithmetic,) = self._size, self._level.hessians
        of_cost, of_tests = (
            [row[:size] for row in enclose_hessian(surface, region, arithmetic)]
            for surface in (self._cost, self._tests)
        )
        return _Slopes(arb_mat(of_cost[:size]), arb_mat(of_cost[size:]), arb_mat(of_tests[size:]))


def _frame(slopes: _Slopes, signs: Floats) -> _Frame | None:
    """The leading tests are independent, and have multipliers as far from ±1 as can be."""
    curvature, jumps, normals = slopes
    sizes = nonzero(np.abs(normals).max(axis=0))
    lengths = nonzero(np.linalg.norm(normals / sizes, axis=1))
    units = normals / sizes / lengths[:, None]
    weights = np.maximum((units * jumps / sizes).sum(axis=1) / lengths, 0)
    room = (1 - np.abs(signs)) * (weights > 0)
    _, triangle, order = scipy.linalg.qr(units.T * room, pivoting=True)
    leading = order[: np.count_nonzero(np.abs(triangle.diagonal()) > _DEPENDENT)]
    if not len(leading):
        return None
    columns = scipy.linalg.qr(units[leading], pivoting=True)[2]
    solved, free = columns[: len(leading)], columns[len(leading) :]
    across = np.zeros((len(sizes), len(leading)))
    across[solved] = np.linalg.inv(normals[np.ix_(leading, solved)])
    along = np.eye(len(sizes))[:, free] - across @ normals[np.ix_(leading, free)]
    root = whitening(along.T @ curvature @ along) if len(free) else np.zeros((0, 0))
    return None if root is None else _Frame(across, along @ root, leading, weights)


def _newton_step(
    slopes: _Slopes, frame: _Frame, gradient: arb_mat, tests: arb_mat
) -> tuple[Floats, Floats]:
    """Onto the kinks and to the lowest point along them; and the multipliers that balance there."""
    pull = entrywise(float, gradient).ravel()
    step = -frame.across @ entrywise(float, tests).ravel()[frame.leading]
    step -= frame.along @ (frame.along.T @ (pull + slopes.curvature @ step))
    across = frame.across / frame.weights[frame.leading]
    excess = (pull + slopes.curvature @ step) @ across
    return step, np.linalg.lstsq((slopes.jumps @ across).T, -excess)[0]


def _reach(
    slopes: _Slopes, frame: _Frame, signs: Floats, step: Floats, gradient: arb_mat, tests: arb_mat
) -> Floats | None:
    """How far the set ‖u‖₁ ≤ U, |v| ≤ ζ reaches, if the cost rises through each of its faces.

    Its centre is a `step` from the point, and so nearer to the kinks than any float64 need be.
    """
    weights, leading, count = frame.weights, frame.leading, len(frame.leading)
    margins = (weights * (1 - np.abs(signs)) / SLACK)[leading]
    basis = np.hstack([frame.across / margins, frame.along])
    if not (np.isfinite(basis).all() and (np.abs(signs) <= 1).all()):
        return None
    with working_precision(ARB_BITS):
        axes = exactly(basis)
        gradient = gradient + slopes.curvature * exactly(step)
        tests = tests + slopes.normals * exactly(step)
        pull = magnitudes(axes.transpose() * gradient).ravel()
        is_along = np.arange(len(basis)) >= count
        bending = magnitudes(
            axes.transpose() * slopes.curvature * axes - exactly(np.diag(1.0 * is_along))
        )
        normals, jumps = slopes.normals * axes, slopes.jumps * axes
        crooked = magnitudes(jumps - exactly(np.diag(weights)) * normals)[:, :count].sum(axis=0)
        leaks, tilts = magnitudes(jumps)[:, count:].sum(axis=0), magnitudes(normals)[:, count:]
        chosen = exactly(np.eye(len(signs))[leading] * margins[:, None])
        skew = magnitudes(chosen * normals - exactly(np.eye(count, len(basis))))[:, :count]
        misses = magnitudes(tests).ravel()

    def needed(width: float, widths: Floats) -> tuple[float, Floats]:
        """What U and ζ must exceed."""
        drift = pull + bending[:, :count].max(axis=1) * width + bending[:, count:] @ widths
        shortfall = skew.sum(axis=0).max() + (drift[:count] + 2 * crooked).max()
        slack = 3 * weights @ (misses + tilts @ widths)
        return upward(shortfall * width + slack), upward(drift[count:] + 2 * leaks)

    width, widths = TINY, np.zeros(len(basis) - count)
    for _ in range(12):
        least, leasts = needed(width, widths)
        width, widths = 1.25 * least, 1.25 * leasts
    least, leasts = needed(width, widths)
    if not (least < width < np.inf and (leasts < widths).all()):
        return None
    sizes = np.abs(basis)
    spans = sizes[:, :count].max(axis=1) * width + sizes[:, count:] @ widths
    reach: Floats = upward(np.abs(step) + spans)
    return reach
