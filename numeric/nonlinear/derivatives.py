"""Enclose the gradient and the Hessian of a cost, or of half a model's sum of squares, as written.

Nothing here comes from the derivation: the derivatives are taken operation by operation.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import lru_cache, partial, reduce
from itertools import combinations_with_replacement, starmap
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb

from gradproof.formulas.cost import ROWS, Cost, of_outer_row, total
from gradproof.formulas.model import Model
from gradproof.formulas.precision import working_precision
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import minus, times, unfolded
from gradproof.numeric.balls import Ball
from gradproof.numeric.balls.arbitrary import Arbitrary, from_ball, to_ball
from gradproof.numeric.balls.ball import Arithmetic, column
from gradproof.numeric.balls.compiler import Compiler
from gradproof.numeric.balls.double_doubles import DoubleDoubles, add
from gradproof.numeric.balls.doubles import Doubles
from gradproof.numeric.balls.limits import LimitCompiler
from gradproof.numeric.balls.program import Program
from gradproof.numeric.balls.sigmoids import FermiCompiler, SaturatingCompiler
from gradproof.numeric.balls.uniform import Uniform
from gradproof.numeric.nonlinear.derived import WEIGHT, columns_of
from gradproof.numeric.nonlinear.formula_surface import FormulaSurface
from gradproof.tables.rows import Chunk, Floats

ARB_BITS = 256
_SLOW_BLOCK_ROWS = 2048
# Every derivative is held at once, for as many rows as this allows.
_MOST_VALUES = 16_000_000

AnySurface = FormulaSurface[Any]
Pairs = tuple[tuple[int, int], ...]
_Kind = Callable[[Collection[str]], Compiler]
_Method = tuple[Arithmetic[Any], _Kind]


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
    def rotated(self) -> bool:
        return self.directions is not None


class _Formulas(NamedTuple):
    """For each formula of a row: it, its first derivatives, and its second ones by `curved`.

    A model has one formula, the residual r. A cost has its summands, which follow the number 1.
    """

    model: Model | Cost
    weighted: bool
    rotated: bool
    curved: tuple[Pairs, ...] = ()
    chosen: tuple[int, ...] = (0,)
    """The formulas that a pass is to compute."""
    steps: int = 0
    """How many operations they all take for one row."""


class _Task(NamedTuple):
    formulas: _Formulas
    pairs: Pairs
    """The formulas whose products are to be summed over the rows."""
    region: Region
    rows: int
    shared: Mapping[str, tuple[float, ...]] = {}
    """Further inputs that are the same on every row: the parts of each, and last its radius."""


def enclose_gradient(
    surface: AnySurface, region: Region, arithmetic: Arithmetic[Any]
) -> tuple[arb, list[arb]]:
    """A cost and its slope in each direction. For a model, Σr² and Σ r·∂r."""
    formulas = _Formulas(surface.model, surface.weighted, region.rotated)
    if isinstance(surface.model, Cost):
        value, *gradient = _of_totals(surface, formulas, region, arithmetic)
    else:
        pairs = tuple((0, k) for k in range(1 + len(region.centre)))
        value, *gradient = _summed(surface, formulas, pairs, region, arithmetic)
    return value, gradient


def enclose_hessian(
    surface: AnySurface, region: Region, arithmetic: Arithmetic[Any]
) -> list[list[arb]]:
    """At every point of the region. For a model it is Σ ∂ⱼr·∂ₖr + r·∂ⱼ∂ₖr."""
    formulas = _second_order(surface.model, surface.weighted, region.rotated)
    size = len(region.centre)
    entries = list(combinations_with_replacement(range(size), 2))
    if isinstance(surface.model, Cost):
        sums = _of_totals(surface, formulas, region, arithmetic)[1 + size :]
    else:
        (curved,) = formulas.curved
        pairs = [(1 + j, 1 + k) for j, k in entries]
        pairs += [(0, 1 + size + k) for k in range(len(curved))]
        # Σr² is no part of the Hessian, but is finite only if the model is defined throughout.
        *sums, _ = _summed(surface, formulas, (*pairs, (0, 0)), region, arithmetic)
        entries += curved
    hessian = [[arb(0)] * size for _ in range(size)]
    with working_precision(ARB_BITS):
        for (j, k), entry in zip(entries, sums, strict=True):
            hessian[j][k] = hessian[k][j] = hessian[j][k] + entry
    return hessian


def operations(surface: AnySurface) -> int:
    """Roughly how many operations a pass takes, counting each row's apart."""
    model, rows = surface.model, surface.summary.rows
    steps = _second_order(model, surface.weighted, False).steps
    return rows * steps * (rows if isinstance(model, Cost) and model.paired else 1)


def _direction(parameter: int, direction: int) -> str:
    return f"\0direction {parameter} {direction}"


class _Derivatives:
    """Derivatives along the axes, or along directions that are given as inputs."""

    def __init__(self, formulas: _Formulas, kind: _Kind) -> None:
        model = formulas.model
        self.compiler = compiler = kind({*model.inputs, model.target_column, WEIGHT.name})
        params = [compiler.value(scalar(name)) for name in model.params]
        self.slopes: list[dict[int, int | None]] = [
            {each: compiler.value(scalar(_direction(k, j))) for k, each in enumerate(params)}
            if formulas.rotated
            else {params[j]: compiler.value(sympy.S.One)}
            for j in range(len(params))
        ]

    def of(self, value: int, *directions: int) -> int | None:
        """None stands for a derivative that is zero by the very form of the formula."""
        found: int | None = value
        for direction in directions:
            if found is not None:
                found = self.compiler.derivative(found, self.slopes[direction])
        return found

    def take_as_input(self, number: int, orders: Iterable[tuple[int, ...]]) -> None:
        """A total is an input whose derivatives, of these orders, are inputs too."""
        for order in filter(None, orders):
            for along, rest in {(order[0], order[1:]), (order[-1], order[:-1])}:
                names = (_total_name(number, each) for each in (rest, order))
                lower, higher = (self.compiler.value(scalar(name)) for name in names)
                self.slopes[along][lower] = higher

    def program(self, outputs: Iterable[int | None]) -> Program:
        zero = self.compiler.value(sympy.S.Zero)
        return self.compiler.program([zero if each is None else each for each in outputs])


def _of_one_row(formulas: _Formulas) -> tuple[sympy.Expr, ...]:
    if isinstance(model := formulas.model, Cost):
        return model.summands
    residual = minus(unfolded(model.written), model.target)
    return (times(sympy.sqrt(WEIGHT), residual) if formulas.weighted else residual,)


def _orders(formulas: _Formulas, curved: Iterable[tuple[int, int]]) -> list[tuple[int, ...]]:
    """The directions of each derivative, from none to two."""
    return [(), *((j,) for j in range(len(formulas.model.params))), *curved]


def _orders_of(formulas: _Formulas, number: int) -> list[tuple[int, ...]]:
    return _orders(formulas, formulas.curved[number] if formulas.curved else ())


def _wanted(formulas: _Formulas) -> list[tuple[int, tuple[int, ...]]]:
    """Each chosen formula's number, with the directions of each of its derivatives."""
    return [(m, order) for m in formulas.chosen for order in _orders_of(formulas, m)]


@lru_cache(maxsize=64)
def _second_order(model: Model | Cost, weighted: bool, rotated: bool) -> _Formulas:
    """With every second derivative that is not zero by the very form of the model."""
    formulas = _Formulas(model, weighted, rotated)
    derivatives = _Derivatives(formulas, Compiler)
    pairs = list(combinations_with_replacement(range(len(model.params)), 2))
    outputs: list[int | None] = []
    for number, formula in enumerate(_of_one_row(formulas)):
        value = derivatives.compiler.value(formula)
        found = {order: derivatives.of(value, *order) for order in _orders(formulas, pairs)}
        curved = tuple(pair for pair in pairs if found[pair] is not None)
        formulas = formulas._replace(curved=(*formulas.curved, curved))
        outputs += found.values()
        if isinstance(model, Cost) and any(number in inner for inner in model.inner):
            derivatives.take_as_input(number, _orders_of(formulas, number))
    return formulas._replace(steps=len(derivatives.program(outputs).steps))


@lru_cache(maxsize=128)
def _compiled(formulas: _Formulas, kind: _Kind) -> Program:
    derivatives, model = _Derivatives(formulas, kind), formulas.model
    if isinstance(model, Cost):
        for number in {k for m in formulas.chosen for k in model.inner[m]}:
            derivatives.take_as_input(number, _orders_of(formulas, number))
    values = {m: derivatives.compiler.value(_of_one_row(formulas)[m]) for m in formulas.chosen}
    one = [derivatives.compiler.value(sympy.S.One)] * isinstance(model, Cost)
    outputs = (derivatives.of(values[m], *order) for m, order in _wanted(formulas))
    return derivatives.program([*one, *outputs])


def _total_name(number: int, order: tuple[int, ...]) -> str:
    return " ".join([total(number).name, *map(str, sorted(order))])


@lru_cache(maxsize=64)
def _compiled_outer(formulas: _Formulas) -> Program:
    """A cost and its derivatives, from its totals and theirs."""
    cost = formulas.model
    assert isinstance(cost, Cost)
    derivatives = _Derivatives(formulas, Compiler)
    for number in range(len(cost.summands)):
        derivatives.take_as_input(number, _orders_of(formulas, number))
    pairs = combinations_with_replacement(range(len(cost.params) if formulas.curved else 0), 2)
    outer = derivatives.compiler.value(cost.outer)
    return derivatives.program([derivatives.of(outer, *each) for each in _orders(formulas, pairs)])


def _of_totals(
    surface: AnySurface, formulas: _Formulas, region: Region, arithmetic: Arithmetic[Any]
) -> list[arb]:
    """A cost, its gradient and, if any are `curved`, the upper triangle of its Hessian."""
    cost, totals = surface.model, dict[str, arb]()
    for numbers in cost.passes:
        chosen = formulas._replace(chosen=numbers)
        totals |= _totals(surface, chosen, region, arithmetic, totals)
    with working_precision(ARB_BITS):
        inputs = _shared_inputs(_Task(formulas, (), region, surface.summary.rows), Arbitrary())
        found: list[arb] = _compiled_outer(formulas).run(Arbitrary(), inputs | totals)
    if not all(each.is_finite() for each in (*totals.values(), *found)):
        raise NotSmoothError({})
    return found


def _totals(
    surface: AnySurface,
    formulas: _Formulas,
    region: Region,
    arithmetic: Arithmetic[Any],
    known: Mapping[str, arb],
) -> dict[str, arb]:
    """The chosen totals and their derivatives, by name."""
    cost, names = surface.model, list(starmap(_total_name, _wanted(formulas)))
    paired = tuple(sorted(cost.paired & {k for m in formulas.chosen for k in cost.inner[m]}))
    if not paired:
        pairs = tuple((0, 1 + k) for k in range(len(names)))
        sums = _summed(surface, formulas, pairs, region, arithmetic, known)
        return dict(zip(names, sums, strict=True))
    # Each row has inner sums of its own, each of which takes a pass.
    program, sums = _compiled(formulas, Compiler), [arb(0)] * len(names)
    shared = _shared_inputs(_Task(formulas, (), region, surface.summary.rows), Arbitrary())
    for values in zip(*columns_of(cost, surface.summary.sample).values(), strict=True):
        row = dict(zip(cost.columns, map(arb, values), strict=True))
        around = {**known, **{of_outer_row(name).name: value for name, value in row.items()}}
        inner = _totals(surface, formulas._replace(chosen=paired), region, arithmetic, around)
        with working_precision(ARB_BITS):
            _, *terms = program.run(Arbitrary(), shared | around | row | inner)
            sums = [before + term for before, term in zip(sums, terms, strict=True)]
    return dict(zip(names, sums, strict=True))


def _shared_inputs(task: _Task, arithmetic: Arithmetic[Any]) -> dict[str, Any]:
    """Those that are the same on every row."""
    region, names = task.region, task.formulas.model.params
    inputs = {ROWS.name: arithmetic.given(np.float64(task.rows))}
    for name, centre, radius in zip(names, region.centre, region.radius, strict=True):
        inputs[name] = arithmetic.given(centre, radius)
    if region.directions is not None:
        for (k, j), entry in np.ndenumerate(region.directions):
            inputs[_direction(k, j)] = arithmetic.given(entry)
    for name, (high, low, radius) in task.shared.items():
        inputs[name] = arithmetic.given(high)
        if low or radius:
            inputs[name] = arithmetic.add(inputs[name], arithmetic.given(low, radius))
    return inputs


def _summed(
    surface: AnySurface,
    formulas: _Formulas,
    pairs: Pairs,
    region: Region,
    arithmetic: Arithmetic[Any],
    known: Mapping[str, arb] | None = None,
) -> list[arb]:
    with working_precision(ARB_BITS):
        balls = {name: to_ball(value, 2) for name, value in (known or {}).items()}
    shared = {name: (*ball.parts, ball.radius) for name, ball in balls.items()}
    task = _Task(formulas, pairs, region, surface.summary.rows, shared)
    sums = surface.over_rows(partial(_block_sums, task, _methods(arithmetic)), add)
    with working_precision(ARB_BITS):
        return from_ball(sums)


def _methods(arithmetic: Arithmetic[Any]) -> list[_Method]:
    """How to enclose a row, and what to try in turn if it is out of reach."""
    if isinstance(arithmetic, Arbitrary):
        return [(arithmetic, Compiler), (arithmetic, LimitCompiler)]
    if isinstance(arithmetic, Uniform):
        return [(arithmetic, FermiCompiler), *_methods(Doubles())]
    # Limits rest on products with zero being exact, which in double-double they are not.
    limits = [(arithmetic, LimitCompiler)] if isinstance(arithmetic, Doubles) else []
    return [(arithmetic, SaturatingCompiler), *limits, *_methods(Arbitrary())]


def _block_sums(task: _Task, methods: Sequence[_Method], block: Chunk) -> Ball:
    (arithmetic, kind), *later = methods
    most = max(_MOST_VALUES // len(task.pairs), 1)
    most = most if isinstance(arithmetic, Uniform | Doubles) else min(most, _SLOW_BLOCK_ROWS)
    if len(block) > most:
        pieces = (block[start : start + most] for start in range(0, len(block), most))
        return reduce(add, (_block_sums(task, methods, piece) for piece in pieces))
    program, columns = _compiled(task.formulas, kind), columns_of(task.formulas.model, block)
    with working_precision(ARB_BITS) if isinstance(arithmetic, Arbitrary) else nullcontext():
        inputs = {name: arithmetic.given(each) for name, each in columns.items()}
        values = program.run(arithmetic, inputs | _shared_inputs(task, arithmetic))
        sums = arithmetic.products(values, task.pairs, len(block))
    if DoubleDoubles().finite(sums).all():
        return sums
    reached = np.all([column(arithmetic.finite(value), len(block)) for value in values], axis=0)
    if reached.all():
        return sums
    if not later:
        raise NotSmoothError({name: each[reached.argmin()] for name, each in columns.items()})
    sums = _block_sums(task, later, block[~reached])
    return add(sums, _block_sums(task, methods, block[reached])) if reached.any() else sums
