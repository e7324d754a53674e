"""Enclose the gradient and the Hessian of half the sum of squares, from the model as written.

Nothing here comes from the derivation: the derivatives are taken operation by operation.
"""

from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy
from flint import arb

from gradproof.derive.model import Model
from gradproof.derive.precision import working_precision
from gradproof.derive.symbols import scalar
from gradproof.derive.written import minus, times, unfolded
from gradproof.numeric.balls import Ball
from gradproof.numeric.balls.arbitrary import Arbitrary, from_ball
from gradproof.numeric.balls.ball import Arithmetic, column
from gradproof.numeric.balls.compiler import Compiler
from gradproof.numeric.balls.double_doubles import DoubleDoubles, add
from gradproof.numeric.balls.doubles import Doubles
from gradproof.numeric.balls.program import Program
from gradproof.numeric.balls.uniform import Uniform
from gradproof.numeric.nonlinear.blocks import over_blocks
from gradproof.numeric.nonlinear.derived import WEIGHT, columns_of
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.rows import Chunk, Floats, Rows

ARB_BITS = 256
_SLOW_BLOCK_ROWS = 2048


class NotSmoothError(Exception):
    """On some row, the model or a derivative could not be enclosed."""

    @property
    def row(self) -> dict[str, float]:
        return dict(self.args[0])


@dataclass(frozen=True)
class Region:
    """The box centre ± radius, and the directions in which to differentiate, as columns."""

    centre: Floats
    radius: Floats
    directions: Floats | None
    """None stands for the parameters' own axes, along which most derivatives are zero."""

    @classmethod
    def at(cls, point: Floats, directions: Floats | None = None) -> "Region":
        return cls(point, np.zeros(len(point)), directions)

    @property
    def turned(self) -> bool:
        return self.directions is not None


@dataclass(frozen=True)
class _Task:
    model: Model
    program: Program
    pairs: tuple[tuple[int, int], ...]
    region: Region


def enclose_gradient(
    landscape: Landscape, region: Region, arithmetic: Arithmetic[Any]
) -> tuple[arb, list[arb]]:
    """Σr², and Σ r·∂r for each direction, where r = √weight·(prediction − target)."""
    program, _ = _compiled(landscape.model, landscape.weighted, region.turned, order=1)
    pairs = tuple((0, k) for k in range(len(program.outputs)))
    task = _Task(landscape.model, program, pairs, region)
    squares, *gradient = _summed(task, landscape.problem.rows, arithmetic)
    return squares, gradient


def enclose_hessian(
    landscape: Landscape, region: Region, arithmetic: Arithmetic[Any]
) -> list[list[arb]]:
    """Σ ∂ⱼr·∂ₖr + r·∂ⱼ∂ₖr, at every point of the region."""
    program, bent = _compiled(landscape.model, landscape.weighted, region.turned, order=2)
    size = len(region.centre)
    entries = list(combinations_with_replacement(range(size), 2))
    pairs = [(1 + j, 1 + k) for j, k in entries] + [(0, 1 + size + k) for k in range(len(bent))]
    # Σr² is no part of the Hessian, but is finite only if the model is defined throughout.
    task = _Task(landscape.model, program, (*pairs, (0, 0)), region)
    *sums, _ = _summed(task, landscape.problem.rows, arithmetic)
    hessian = [[arb(0)] * size for _ in range(size)]
    with working_precision(ARB_BITS):
        for (j, k), total in zip((*entries, *bent), sums, strict=True):
            hessian[j][k] = hessian[k][j] = hessian[j][k] + total
    return hessian


def operations(landscape: Landscape) -> int:
    """Roughly how many operations a pass takes, counting each row's apart."""
    program, _ = _compiled(landscape.model, landscape.weighted, False, order=2)
    return landscape.survey.rows * len(program.steps)


def _direction(parameter: int, direction: int) -> str:
    return f"\0direction {parameter} {direction}"


@lru_cache(maxsize=64)
def _compiled(
    model: Model, weighted: bool, turned: bool, order: int
) -> tuple[Program, tuple[tuple[int, int], ...]]:
    """A program for r, its first derivatives, and the second ones of the pairs returned."""
    compiler = Compiler({*model.inputs, model.target_column, WEIGHT.name})
    formula = minus(unfolded(model.written), model.target)
    residual = compiler.value(times(sympy.sqrt(WEIGHT), formula) if weighted else formula)
    params = [compiler.value(scalar(name)) for name in model.params]
    zero, one = compiler.value(sympy.S.Zero), compiler.value(sympy.S.One)
    slopes: list[dict[int, int | None]] = [
        {each: compiler.value(scalar(_direction(k, j))) for k, each in enumerate(params)}
        if turned
        else {params[j]: one}
        for j in range(len(params))
    ]
    firsts = [compiler.derivative(residual, along) or zero for along in slopes]
    seconds = {}
    if order == 2:
        for j, k in combinations_with_replacement(range(len(params)), 2):
            if (second := compiler.derivative(firsts[j], slopes[k])) is not None:
                seconds[j, k] = second
    return compiler.program([residual, *firsts, *seconds.values()]), tuple(seconds)


def _summed(task: _Task, rows: Rows, arithmetic: Arithmetic[Any]) -> list[arb]:
    total = rows.reduce(partial(over_blocks, partial(_block_sums, task, arithmetic), add), add)
    with working_precision(ARB_BITS):
        return from_ball(total)


def _block_sums(task: _Task, arithmetic: Arithmetic[Any], block: Chunk) -> Ball:
    if not isinstance(arithmetic, Uniform | Doubles) and len(block) > _SLOW_BLOCK_ROWS:
        starts = range(0, len(block), _SLOW_BLOCK_ROWS)
        pieces = (block[start : start + _SLOW_BLOCK_ROWS] for start in starts)
        return reduce(add, (_block_sums(task, arithmetic, piece) for piece in pieces))
    if isinstance(arithmetic, Arbitrary):
        with working_precision(ARB_BITS):
            sums, reached = _attempt(task, arithmetic, block)
    else:
        sums, reached = _attempt(task, arithmetic, block)
    if reached is None:
        return sums
    if isinstance(arithmetic, Arbitrary):
        row = columns_of(task.model, block)
        raise NotSmoothError({name: row[name][reached.argmin()] for name in row})
    # Only the rows out of this arithmetic's reach go on to a more careful one.
    careful = Doubles() if isinstance(arithmetic, Uniform) else Arbitrary()
    sums = _block_sums(task, careful, block[~reached])
    return add(sums, _block_sums(task, arithmetic, block[reached])) if reached.any() else sums


def _attempt(task: _Task, arithmetic: Arithmetic[Any], block: Chunk) -> tuple[Ball, Any]:
    """The sums, and None; or if some row is not finite, a mask of those that are."""
    region = task.region
    inputs = {name: arithmetic.given(each) for name, each in columns_of(task.model, block).items()}
    for name, centre, radius in zip(task.model.params, region.centre, region.radius, strict=True):
        inputs[name] = arithmetic.given(centre, radius)
    if region.directions is not None:
        for (k, j), entry in np.ndenumerate(region.directions):
            inputs[_direction(k, j)] = arithmetic.given(entry)
    values = task.program.run(arithmetic, inputs)
    sums = arithmetic.products(values, task.pairs, len(block))
    if DoubleDoubles().finite(sums).all():
        return sums, None
    reached = np.all([column(arithmetic.finite(value), len(block)) for value in values], axis=0)
    return sums, None if reached.all() else reached
