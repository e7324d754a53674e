"""Prove that a minimum lies near a point, in the cheapest arithmetic that is tight enough."""

from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from flint import arb, arb_mat

from gradproof.formulas.precision import working_precision
from gradproof.numeric.active_set import Mask
from gradproof.numeric.balls.arbitrary import Arbitrary
from gradproof.numeric.balls.ball import TINY, Arithmetic
from gradproof.numeric.balls.double_doubles import DoubleDoubles
from gradproof.numeric.balls.doubles import Doubles
from gradproof.numeric.balls.uniform import Uniform
from gradproof.numeric.linear.equations import as_balls
from gradproof.numeric.linear.moments import rounded_balls
from gradproof.numeric.nonlinear.derivatives import (
    ARB_BITS,
    AnySurface,
    NotSmoothError,
    Region,
    enclose_gradient,
    enclose_hessian,
    operations,
)
from gradproof.numeric.nonlinear.krawczyk import (
    entrywise,
    exactly,
    krawczyk,
    magnitudes,
)
from gradproof.numeric.solution import Enclosure
from gradproof.tables.rows import Floats

# By the operations in a pass: up to which proofs start in Arb, up to which they start in
# double-double, and past which they never go on to Arb.
_FEW_OPERATIONS, _MODEST_OPERATIONS, _MOST_OPERATIONS = 20_000, 100_000, 20_000_000
# The box is this many times as wide as Newton's step could be.
_INFLATION = 4.0


class PrecisionLevel(NamedTuple):
    gradient: Arithmetic[Any]
    hessians: tuple[Arithmetic[Any], ...]
    rotated: bool
    """Whether each row is differentiated along the basis. That costs more, but errors then grow
    with the condition number of the Jacobian, and not with its square."""


_FAST = (
    PrecisionLevel(Uniform(), (Uniform(), Doubles()), False),
    PrecisionLevel(Doubles(), (Doubles(),), True),
)
_PRECISE = tuple(
    PrecisionLevel(DoubleDoubles(), (Doubles(),), rotated) for rotated in (False, True)
)
_ARB = tuple(PrecisionLevel(Arbitrary(), (Arbitrary(),), rotated) for rotated in (False, True))


class Proof(NamedTuple):
    enclosure: Enclosure
    squares: float
    """Σ weight·residual² at the minimum, if there is no penalty."""


def prove(
    surface: AnySurface, point: Floats, basis: Floats, aim: Floats, *, precise: bool
) -> Proof | None:
    """Enclose the minimum next to `point`, raising the precision until it is placed within `aim`.

    Any `basis` is sound. It helps if it turns the Hessian into about the identity. A parameter
    whose row and column are zero in it is held on its bound.
    """
    work = operations(surface)
    levels: list[PrecisionLevel] = []
    if work > _MODEST_OPERATIONS and not precise:
        levels += _FAST
    if work > _FEW_OPERATIONS:
        levels += _PRECISE
    if work <= _MOST_OPERATIONS:
        levels += _ARB
    for level in levels:
        # The next level's box may be narrow enough to miss a kink or the edge of the domain.
        with suppress(NotSmoothError):
            if (proof := attempt(surface, point, basis, aim, level)) is not None:
                return proof
    return None


def precise_level(surface: AnySurface) -> PrecisionLevel:
    return _PRECISE[0] if operations(surface) > _FEW_OPERATIONS else _ARB[0]


def attempt(
    surface: AnySurface, point: Floats, basis: Floats, aim: Floats, level: PrecisionLevel
) -> Proof | None:
    directions = basis if level.rotated else None
    squares, slopes = enclose_gradient(surface, Region.at(point, directions), level.gradient)
    held = (np.abs(basis).sum(axis=0) + np.abs(basis).sum(axis=1) == 0) & bool(surface.corners)
    if held.all():
        there = Enclosure(point, np.zeros(len(point)))
        return Proof(there, float(squares)) if _stays(surface, there, held, level) else None
    with working_precision(ARB_BITS):
        frame, penalty = exactly(free := basis[:, ~held]), exactly(np.diag(surface.penalty))
        # Sums along the axes have yet to be rotated into the basis.
        rotation = exactly(np.eye(len(point))[:, ~held]) if level.rotated else frame
        gradient = rotation.transpose() * arb_mat(len(point), 1, slopes)
        gradient += frame.transpose() * penalty * exactly(point)
        uncertainty = np.abs(free) @ entrywise(lambda each: float(each.rad()), gradient).ravel()
        radius = _INFLATION * np.abs(free) @ (magnitudes(gradient).ravel() + TINY) + TINY
    if surface.corners is not None:
        # Room for the minimum to be pushed back from just beyond a bound.
        radius += aim * 1e-3 * ~held
    if not ((uncertainty <= aim).all() and np.isfinite(radius).all()):
        return None

    # A stiff direction can leak into a slack one, so that the box has to be wider after all.
    boxes = (radius, 16 * radius) if level.rotated else (radius,)
    for box, arithmetic in product(boxes, level.hessians):
        curvature = enclose_hessian(surface, Region(point, box, directions), arithmetic)
        with working_precision(ARB_BITS):
            hessian = rotation.transpose() * arb_mat(curvature) * rotation
            hessian += frame.transpose() * penalty * frame
            found = krawczyk(point, box, frame, gradient, hessian, surface.corners)
        tight = found and (found[0].radius <= np.abs(found[0].centre - point) + aim).all()
        if found and tight and _stays(surface, found[0], held, level):
            # A difference that is lost in rounding is zero.
            least = float(squares) - found[1]
            return Proof(found[0], least if least > 1e-9 * float(squares) else 0.0)
    return None


def stays_on_bounds(surface: AnySurface, where: Enclosure) -> bool:
    """Whether the cost rises as any parameter that is known to be on a bound leaves it."""
    assert surface.corners is not None
    held = ~surface.corners.face(where.centre).free & (where.radius == 0)
    levels = (_PRECISE[0], _ARB[0])[: 1 + (operations(surface) <= _MOST_OPERATIONS)]
    with suppress(NotSmoothError):
        return any(_stays(surface, where, held, level) for level in levels)
    return False


def _stays(surface: AnySurface, where: Enclosure, held: Mask, level: PrecisionLevel) -> bool:
    """Whether, throughout the enclosure, the cost rises as any held parameter leaves its bound."""
    if surface.corners is None or not held.any():
        return True
    # On a kink, the slope at the bound is not the slope beside it. So the box needs some width.
    around = Region(where.centre, where.radius + TINY, None)
    _, slopes = enclose_gradient(surface, around, level.gradient)
    with working_precision(ARB_BITS):
        box = as_balls(where.centre) + [arb(0, radius) for radius in where.radius]
        gradient = rounded_balls(np.array(slopes, dtype=object) + box * surface.penalty)
    on_bound = ~surface.corners.face(where.centre).free
    return bool((on_bound & (surface.corners.unproved(where.centre, *gradient) == 0))[held].all())
