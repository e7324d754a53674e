"""Choose the strength of a penalty by five-fold cross-validation. None of this is proved.

Squares need one pass: a fold's cost is a quadratic, and any strength is then tried on those.
For a large table in memory, that is also the first pass of the final fit. With many rows, other
losses are expanded to quadratics too, afresh whenever the fit has moved.
"""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from gradproof.errors import InputError
from gradproof.numeric.glm.newton import Newton
from gradproof.numeric.glm.setup import Setup, on_our_threads, set_up
from gradproof.numeric.glm.surface import LossSurface
from gradproof.numeric.linear.equations import NeedsPrecisionError
from gradproof.numeric.linear.first_pass import Folds, SummedRows, equations_by_fold
from gradproof.numeric.problem import FitObjective, Problem
from gradproof.tables.rows import Chunk, Floats, Result, Rows, SparseInputs

FOLDS = 5
# The rows of a fold are copied this many numbers at a time.
_COPIED_NUMBERS = 2_000_000
# Strengths are tried this many decades apart, and then ever closer about the best.
_SPACINGS, _MOST_DECADES = (2, 1, 1 / 2, 1 / 4, 1 / 8, 1 / 16), 40
_GOAL, _MOST_STEPS = 1e-4, 30
# With this many rows, in all and for each parameter, the folds' fits are so close together that
# the cost is all but quadratic between them.
_MANY_ROWS, _ROWS_EACH = 10_000, 200


def cross_validated(problem: Problem, chosen: Collection[str], seed: int) -> Problem:
    """The problem, with each `chosen` strength the one at which held-out rows cost least."""
    with on_our_threads(problem):
        setup = set_up(problem)
        parts, rows = _from_first_pass(setup, seed) or (None, problem.rows)
        objective = _search(setup, chosen, seed, parts)
    return replace(
        problem, objective=objective, rows=problem.rows if objective.has_corners else rows
    )


class _Part(NamedTuple):
    """One fold's cost to second order about some point, or a stack of all the folds'."""

    cost: Any
    gradient: Floats
    hessian: Floats


def _from_first_pass(setup: Setup, seed: int) -> tuple[list[_Part], Rows] | None:
    """Each fold's squares from the pass that least squares begins with, and rows that keep it."""
    problem, design = setup.problem, setup.surface.design
    plain = setup.surface.quadratic and problem.model is None and problem.unrounded is None
    if not plain or (whole := problem.rows.whole) is None:
        return None
    if isinstance(whole.inputs, SparseInputs) or len(whole) == len(setup.summary.sample):
        return None
    with suppress(NeedsPrecisionError):
        folds = Folds(FOLDS, seed)
        equations, grams = equations_by_fold(problem, whole, folds)
        # The working columns and the residual, as combinations of that pass's shifted columns.
        kept, shift = list(design.kept), equations.shift
        columns = np.eye(len(shift))[kept]
        columns[:, 0] += shift[kept] - design.shift
        residual = setup.guess @ columns
        residual[[0, -1]] -= shift[-1], 1.0
        parts = [
            _Part(
                residual @ gram @ residual,
                2 * columns @ (gram @ residual),
                2 * columns @ gram @ columns.T,
            )
            for gram in grams
        ]
        return parts, SummedRows(whole, [equations])
    return None


def _search(
    setup: Setup, chosen: Collection[str], seed: int, parts: list[_Part] | None
) -> FitObjective:
    if setup.summary.rows < FOLDS:
        raise InputError(
            f"Cross-validation needs {FOLDS} rows, and there are {setup.summary.rows}. "
            "Give the strength as a number."
        )
    folds, objective = _Folds(setup, seed, parts), setup.problem.objective
    ranges = folds.ranges()
    if len(chosen) > 1:
        objective = replace(objective, ridge=float(10 ** ranges["ridge"][0]))
    for name in chosen if len(chosen) == 1 else ("lasso", "ridge", "lasso"):
        low, high = ranges[name]
        exponents, costs = np.arange(high, max(low, high - _MOST_DECADES), -_SPACINGS[0]), {}
        for spacing in (*_SPACINGS[1:], 0):
            for strength in (float(f"{10**each:.3g}") for each in exponents):
                if strength not in costs:
                    costs[strength] = folds.cost(_with(objective, name, strength))
            best = min(costs, key=costs.__getitem__)
            exponents = np.log10(best) + np.array([spacing, -spacing])
        objective = _with(objective, name, best)
    return objective


def _with(objective: FitObjective, name: str, strength: float) -> FitObjective:
    change: dict[str, Any] = {name: strength}
    return replace(objective, **change)


class _Choice(NamedTuple):
    """The rows that are dealt to one fold, or all the others."""

    fold: int
    inside: bool
    seed: int
    by_class: bool


@dataclass(frozen=True)
class _ChosenRows:
    rows: Rows
    choice: _Choice
    whole = None

    def reduce(
        self, summarise: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result]
    ) -> Result:
        pick = partial(_summarise_fold, self.choice, summarise, merge)
        found: list[Result] = self.rows.reduce(pick, partial(_merged, merge))
        if not found:
            raise InputError("Cross-validation left a fold with no rows. Use fewer partitions.")
        return found[0]


def _summarise_fold(
    choice: _Choice,
    summarise: Callable[[Chunk], Result],
    merge: Callable[[Result, Result], Result],
    chunk: Chunk,
) -> list[Result]:
    order = np.random.default_rng([choice.seed, len(chunk)]).permutation(len(chunk))
    if choice.by_class:
        order = order[np.argsort(chunk.target[order], kind="stable")]
    dealt = np.zeros(len(chunk), bool)
    dealt[order[choice.fold :: FOLDS]] = True
    rows = np.flatnonzero(dealt == choice.inside)
    step = 1 + _COPIED_NUMBERS // (1 + chunk.width)
    pieces = [summarise(chunk[rows[k : k + step]]) for k in range(0, len(rows), step)]
    return pieces and [reduce(merge, pieces)]


def _merged(
    merge: Callable[[Result, Result], Result], first: list[Result], second: list[Result]
) -> list[Result]:
    return [merge(first[0], second[0])] if first and second else first + second


class _Folds:
    def __init__(self, setup: Setup, seed: int, parts: list[_Part] | None) -> None:
        self._setup, surface = setup, setup.surface

        def fold(k: int, *, inside: bool) -> _ChosenRows:
            return _ChosenRows(surface.rows, _Choice(k, inside, seed, bool(surface.design.classes)))

        bare = replace(surface, penalty=0 * surface.penalty, corners=None, balanced=False)
        self._held_out = [replace(bare, rows=fold(k, inside=True)) for k in range(FOLDS)]
        self._training = [fold(k, inside=False) for k in range(FOLDS)]
        self._expand(setup.guess, parts)
        if not self._parts.cost.sum() < np.inf:
            setup.refuse_overflow()
        self._hessian: Floats = self._parts.hessian.sum(axis=0)
        self._points = [setup.guess * setup.for_parameters(~setup.penalised)] * FOLDS
        self._many_rows = setup.summary.rows > max(_MANY_ROWS, _ROWS_EACH * len(setup.guess))

    def _expand(self, centre: Floats, parts: list[_Part] | None = None) -> None:
        found = (part.at(centre) for part in self._held_out)
        parts = parts or [_Part(each.cost, each.gradient, each.hessian) for each in found]
        self._centre, self._parts = centre, _Part(*map(np.array, zip(*parts, strict=True)))
        self._others = _Part(*(each.sum(axis=0) - each for each in self._parts))

    def ranges(self) -> dict[str, tuple[float, float]]:
        """Logarithms of strengths, from no effect on any coefficient to crushing them all."""
        setup, penalised = self._setup, self._setup.for_parameters(self._setup.penalised)
        # Huber's curvature may be zero at the guess, so the columns' own sizes count too.
        squares = setup.surface.metric.diagonal() * setup.surface.weight
        curvature = np.maximum(np.diagonal(self._hessian), squares / 10)[penalised]
        if not penalised.any():
            raise InputError("There is no coefficient to penalise. Leave out 'cv'.")
        lasso = np.log10(np.sqrt(curvature * curvature / squares[penalised] * setup.surface.weight))
        lasso += np.log10(setup.surface.unit)
        ridge = np.log10(curvature)
        ridge_low = ridge.min() - 3 - np.log10(setup.surface.count)
        return {
            "ridge": (ridge_low, ridge.max() + 3),
            "lasso": (lasso.min() - 2 - np.log10(setup.surface.count) / 2, lasso.max() + 0.5),
        }

    def cost(self, objective: FitObjective) -> float:
        """Of each fold's rows, under the fit to the others. Each fit starts from the last."""
        surface = self._setup.penalised_by(objective.scaled(1 - 1 / FOLDS))
        if not (surface.quadratic or self._many_rows):
            self._points = [
                _fitted(replace(surface, rows=rows), start)
                for rows, start in zip(self._training, self._points, strict=True)
            ]
            pairs = zip(self._held_out, self._points, strict=True)
            total = sum(rows.at(point, hessian=False).cost for rows, point in pairs)
            return total if np.isfinite(total) else np.inf
        moves = self._moves(surface)
        mean = moves.mean(axis=0)
        # An expansion about the fit to all the rows would do no better, unless the folds' fits
        # are further from this one than from each other.
        squares = np.vecdot(moves @ self._hessian, moves).mean()
        if not surface.quadratic and not 2 * mean @ self._hessian @ mean <= squares:
            self._expand(_fitted(self._setup.penalised_by(objective), self._centre))
            moves = self._moves(surface)
        cost, gradient, hessian = self._parts
        total = cost.sum() + np.vdot(moves, gradient + _times(hessian, moves) / 2)
        return float(total) if np.isfinite(total) else np.inf

    def _moves(self, surface: LossSurface) -> Floats:
        """From the centre to each fold's minimum of the other folds' quadratics."""
        starts, hessians = np.array(self._points), self._others.hessian.copy()
        curvature = 2 * self._setup.for_parameters(surface.penalty)
        gradients = self._others.gradient + _times(hessians, starts - self._centre)
        gradients += curvature * starts
        diagonals = np.einsum("kjj->kj", hessians)
        diagonals += curvature
        if surface.corners is None:
            diagonals += 1e-14 * np.maximum(diagonals, self._hessian.diagonal())
            self._points = list(starts - np.linalg.solve(hessians, gradients[..., None])[..., 0])
        else:
            found = map(surface.corners.minimise, starts, gradients, hessians)
            self._points = [
                old if new is None else new for old, new in zip(starts, found, strict=True)
            ]
        return np.array(self._points) - self._centre


def _times(matrices: Floats, vectors: Floats) -> Floats:
    products: Floats = (matrices @ vectors[..., None])[..., 0]
    return products


def _fitted(surface: LossSurface, start: Floats) -> Floats:
    newton = Newton(surface, surface.at(surface.feasible(start)))
    return newton.run(_GOAL, _MOST_STEPS, prove=False).end
