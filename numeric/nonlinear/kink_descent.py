"""Descend to a minimum on the kinks of abs, max and min, by rounding them off less and less."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial
from operator import add
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sympy import Expr

from gradproof.formulas.cost import ROWS, Cost
from gradproof.formulas.symbols import scalar
from gradproof.formulas.written import evaluated
from gradproof.numeric.active_set import Mask
from gradproof.numeric.codegen import lambdified
from gradproof.numeric.descent import Path
from gradproof.numeric.nonlinear.absolute_values import (
    WIDTH,
    KinkedRow,
    signed,
    smoothed,
    tests_in,
    with_walls,
)
from gradproof.numeric.nonlinear.cost_descent import DampedNewton
from gradproof.numeric.nonlinear.cost_surface import CostSurface
from gradproof.numeric.nonlinear.kink_certificate import KinkProof
from gradproof.numeric.solution import Enclosure
from gradproof.tables.rows import Chunk, Floats, MappedRows

MOST_KINKS = 200
_NARROWING, _MOST_NARROWINGS = 10.0, 17
# A test that is zero at the minimum is μ·s/√(1 − s²) on the way there, for its multiplier s.
_NEAR = 300.0


class _Kinks(NamedTuple):
    """The tests that are near zero: those that hold no column, and those on rows."""

    own: tuple[Expr, ...]
    rows: tuple[KinkedRow, ...]


class OnKinks(NamedTuple):
    path: Path
    enclosure: Enclosure


class KinkDescent:
    def __init__(self, surface: CostSurface) -> None:
        self._surface, cost = surface, surface.model
        self._own, of_rows = tests_in(cost)
        self._of_rows = () if cost.paired else of_rows
        self.applies = bool(self._own or self._of_rows)

    def rounded(self, width: float) -> CostSurface:
        problem = self._surface.problem
        bounds = (*problem.objective.bounds, (WIDTH, width, width))
        problem = replace(problem, objective=replace(problem.objective, bounds=bounds))
        return CostSurface(problem, _smoothed(self._surface.model), self._surface.summary)

    def typical_width(self, point: Floats) -> float:
        """The mean size of the largest test."""
        shared, sample = self._shared(point), self._surface.summary.sample
        sizes = np.abs(_tests(self._surface.model, (*self._own, *self._of_rows), shared, sample))
        return float(sizes.mean(axis=1).max()) or 1.0

    def minima(self, path: Path) -> Iterator[OnKinks]:
        """Each time that two widths agree on which tests are near zero, those are tried."""
        width = max(map(self.typical_width, (path.points[0], path.end)))
        start, before, tried = path.end, None, set()
        for _ in range(_MOST_NARROWINGS):
            surface = self.rounded(width)
            leg = DampedNewton(surface).run(np.append(start, width))
            if (end := surface.at(leg.end)).cost == np.inf:
                return
            path = path.then(Path([path.end, *(p[:-1] for p in leg.points[1:])], leg.steps))
            point, near = leg.end[:-1], self._near(leg.end[:-1], width)
            slopes = np.where(end.held, end.gradient, 0.0)[:-1]
            if near and near[0] == before and (attempt := (before, *(slopes != 0))) not in tried:
                tried.add(attempt)
                if found := self._enclosure(point, *near, slopes):
                    yield OnKinks(path.then(Path([path.end, found.centre], [0, 1])), found)
            before, start, width = near and near[0], point, width / _NARROWING
            if end.newton is not None:
                # The minimum moves along a nearly straight line as the width falls.
                drift = -end.newton @ (end.hessian[-1] @ end.newton)
                ahead = self._surface.within_bounds(point + drift[:-1] * (width - leg.end[-1]))
                start = min(ahead, point, key=self._surface.cost)

    def _shared(self, point: Floats) -> list[float]:
        return [*point, *self._surface.totals(point), float(self._surface.summary.rows)]

    def _near(self, point: Floats, width: float) -> tuple[_Kinks, Floats] | None:
        """With the multiplier of each."""
        cost, shared, limit = self._surface.model, self._shared(point), _NEAR * width
        own = _tests(cost, self._own, shared, self._surface.summary.sample[:1]).ravel()
        per_block = partial(_rows_near, cost, self._of_rows, shared, limit)
        rows = self._surface.over_rows(per_block, _first_distinct)
        of_rows = _tests(cost, self._of_rows, shared, _chunk(rows)).T
        values = np.concatenate([own, of_rows.ravel()])
        if not 0 < len(values := values[np.abs(values) <= limit]) <= MOST_KINKS:
            return None

        def chosen(tests: Sequence[Expr], sizes: Floats) -> tuple[Expr, ...]:
            return tuple(test for test, t in zip(tests, sizes, strict=True) if abs(t) <= limit)

        kinked = map(KinkedRow, map(tuple, rows), map(partial(chosen, self._of_rows), of_rows))
        return _Kinks(chosen(self._own, own), tuple(kinked)), values / np.hypot(values, width)

    def _enclosure(
        self, point: Floats, kinks: _Kinks, signs: Floats, slopes: Floats
    ) -> Enclosure | None:
        """A parameter that presses on a bound, by its entry of `slopes`, is on one more kink."""
        names, held = self._surface.model.params, slopes != 0
        walls = {names[k]: (point[k], slopes[k]) for k in np.flatnonzero(held)}
        cost, tests = with_walls(self._surface.model, walls)
        proof = self._proof(cost, kinks._replace(own=(*tests, *kinks.own)))
        signs = np.append(np.zeros(len(tests)), signs)
        while found := proof.enclosure(point, signs, held):
            if not (touching := self._touches_bounds(found) & ~held).any():
                return found
            # A kink that lies on a bound holds its parameter with no wall.
            point = np.where(held, point, self._surface.within_bounds(found.centre))
            held = held | touching
        return None

    def _touches_bounds(self, where: Enclosure) -> Mask:
        low, high = self._surface.problem.objective.limits(self._surface.model.params)
        touching: Mask = np.minimum(where.centre - low, high - where.centre) <= 2 * where.radius
        return touching

    def _proof(self, model: Cost, kinks: _Kinks) -> KinkProof:
        (own, rows), surface = kinks, self._surface
        values = [row.values for row in rows]
        counts = surface.over_rows(partial(_counts, values), add)
        mark = partial(_marked, values)
        problem = replace(surface.problem, rows=MappedRows(surface.problem.rows, mark))
        summary = replace(surface.summary, sample=mark(surface.summary.sample))
        cost, tests = (
            CostSurface(problem, f, summary) for f in signed(model, own, rows, counts.tolist())
        )
        return KinkProof(cost, tests, len(surface.model.params))


_smoothed = lru_cache(maxsize=8)(smoothed)


@lru_cache(maxsize=16)
def _compiled(cost: Cost, tests: tuple[Expr, ...]) -> Callable[..., Any]:
    arguments = [*map(scalar, cost.params), *cost.totals, ROWS, *map(scalar, cost.columns)]
    return lambdified(map(evaluated, tests), arguments)


def _tests(cost: Cost, tests: tuple[Expr, ...], shared: Sequence[float], block: Chunk) -> Floats:
    """By test, then by row."""
    lines = _compiled(cost, tests)(*map(np.float64, shared), *block.columns, block.target)
    return np.array([np.broadcast_to(each, len(block)) for each in lines]).reshape(
        len(tests), len(block)
    )


def _chunk(rows: Floats) -> Chunk:
    return Chunk(rows[:, :-1], rows[:, -1])


def _rows_near(
    cost: Cost, tests: tuple[Expr, ...], shared: Sequence[float], limit: float, block: Chunk
) -> Floats:
    near = block[np.flatnonzero((np.abs(_tests(cost, tests, shared, block)) <= limit).any(axis=0))]
    return _first_distinct(np.column_stack([*near.columns, near.target]))


def _first_distinct(*rows: Floats) -> Floats:
    """Adding zero makes −0 and 0 one value."""
    return np.unique(np.vstack(rows) + 0.0, axis=0)[: MOST_KINKS + 1]


def _matches(rows: Sequence[Sequence[float]], chunk: Chunk) -> Iterator[NDArray[np.intp]]:
    """For each of the rows, the places in the chunk that hold exactly its values."""
    for row in rows:
        places = np.arange(len(chunk))
        for column, value in zip((*chunk.columns, chunk.target), row, strict=True):
            part = column if len(places) == len(chunk) else column[places]
            places = places[part.astype(np.float64, copy=False) == value]
        yield places


def _counts(rows: Sequence[Sequence[float]], block: Chunk) -> NDArray[np.intp]:
    return np.array([len(places) for places in _matches(rows, block)], dtype=np.intp)


def _marked(rows: Sequence[Sequence[float]], chunk: Chunk) -> Chunk:
    marks = np.full(len(chunk), -1.0)
    for places in _matches(rows, chunk):
        marks[places] = 1.0
    return replace(chunk, inputs=(*chunk.columns, marks))
