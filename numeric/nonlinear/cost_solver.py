"""Descend to a minimum of a cost of the user's own, and prove how near it is."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np

from gradproof.errors import InputError, NotCertifiedError
from gradproof.formulas.cost import Cost
from gradproof.formulas.written import negated
from gradproof.numeric.balls.ball import TINY
from gradproof.numeric.descent import FIXED_RATE_RULES, Path
from gradproof.numeric.nonlinear import diagnosis
from gradproof.numeric.nonlinear.absolute_values import tests_in, with_cases_as_maxima
from gradproof.numeric.nonlinear.certificate import Proof, precise_level, prove
from gradproof.numeric.nonlinear.convexity import is_convex
from gradproof.numeric.nonlinear.cost_checks import on_open_limit, require_as_stated
from gradproof.numeric.nonlinear.cost_descent import DampedNewton, starts
from gradproof.numeric.nonlinear.cost_surface import CostExpansion, CostSurface
from gradproof.numeric.nonlinear.derivatives import (
    NotSmoothError,
    Region,
    enclose_gradient,
)
from gradproof.numeric.nonlinear.derived import columns_of
from gradproof.numeric.nonlinear.diagnosis import assignments
from gradproof.numeric.nonlinear.expansion import EPSILON, column_norms
from gradproof.numeric.nonlinear.formula_surface import summarise
from gradproof.numeric.nonlinear.kink_descent import MOST_KINKS, KinkDescent
from gradproof.numeric.nonlinear.kinks import Settled, settled
from gradproof.numeric.nonlinear.solver import solution_of
from gradproof.numeric.problem import Problem, Settings
from gradproof.numeric.solution import LOOSE_TOLERANCE, NEAR_ZERO, Solution, Spread
from gradproof.tables.names import listing
from gradproof.tables.rows import Floats

MAX_PARAMETERS = 200
_FEWEST_STARTS, _MOST_STARTS, _FEW_DRAWS = 6, 24, 4
_RECENTRINGS, _PRECISE_STEPS = 3, 8
_LEAST_FLOOR = 1e-200
# The least eigenvalue of a Hessian that is scaled to a diagonal of ones.
_FLAT, _NEARLY_FLAT = 1e-13, 1e-6


def minimise(problem: Problem, cost: Cost, settings: Settings) -> Solution:
    """The minimum that the default method reaches, or else where it stops, with the reason."""
    if (size := len(cost.params)) > MAX_PARAMETERS:
        raise InputError(
            f"The cost has {size} parameters, and may have {MAX_PARAMETERS}. Use fewer features, "
            "or one of the built-in losses."
        )
    cost = with_cases_as_maxima(cost)
    surface, given = CostSurface(problem, cost, summarise(problem, cost)), settings.start or {}
    columns = columns_of(cost, surface.summary.sample)
    require_as_stated(surface)
    ranges = {name: (float(each.min()), float(each.max())) for name, each in columns.items()}
    convex = is_convex(cost, ranges)
    path = _descended(surface, given, convex)
    found = settled(surface, path, _newton, partial(_proved, precise=settings.steps == 0))
    if found.proof is None and (solution := _on_kinks(surface, found.path, convex)):
        if settings.method in FIXED_RATE_RULES and settings.steps is None:
            raise NotCertifiedError(
                f"The minimum is on a kink, which {settings.method} descent steps across for ever. "
                "Use the default method, or give a number of steps with --steps (steps=)."
            )
        return solution
    failure = on_open_limit(cost, found.proof) if found.proof else _why_not(surface, found.path)
    if failure:
        found = found._replace(proof=None)
    root, floor = found.smooth.at(found.path.end).newton, _floor(found.smooth, found.path.end)
    solution = solution_of(surface, found, floor, _spread(root, size), local=not convex)
    return replace(solution, failure=failure)


def _spread(root: Floats | None, size: int) -> Spread:
    root, zeros = np.full((size, size), np.nan) if root is None else root, np.zeros(size)
    return Spread(np.nan, np.nan, True, column_norms(root.T), root.T, zeros, zeros)


def _on_kinks(surface: CostSurface, path: Path, convex: bool) -> Solution | None:
    """A minimum that lies on kinks of abs, max or min."""
    descent = KinkDescent(surface)
    for onward, enclosure in descent.minima(path) if descent.applies else ():
        point, proof = enclosure.centre, Proof(enclosure, np.nan)
        width = descent.typical_width(point)
        floor = _floor(descent.rounded(width), np.append(point, width))[:-1]
        failure = on_open_limit(surface.model, proof)
        found = Settled(surface, onward, None if failure else proof)
        solution = solution_of(surface, found, floor, _spread(None, len(point)), local=not convex)
        if failure or solution.bounds.certified:
            return replace(solution, cost=surface.cost(point), failure=failure)
    return None


def _newton(surface: CostSurface, start: Floats) -> Path:
    return DampedNewton(surface).run(start)


def _descended(surface: CostSurface, given: Mapping[str, float], convex: bool) -> Path:
    """From several starts on a sample, and from the lowest minimum among those on every row."""
    sample, paths = surface.sampled, []
    ends: list[CostExpansion] = []
    guesses, most = starts(sample, given), _MOST_STARTS
    if convex:
        # Any start leads to the minimum. Only rounding, or a kink, stops descent short of it.
        guesses = chain(islice(starts(sample, given, _FEW_DRAWS), 1), guesses)
        most = 1 if any(tests_in(surface.model)) else 3
    for start in islice(guesses, most):
        paths.append(_newton(sample, start))
        ends.append(sample.at(paths[-1].end))
        if (convex or len(ends) >= _FEWEST_STARTS) and any(end.converged for end in ends):
            break
    if not paths:
        raise _undefined(surface, given)
    best = min(ends, key=lambda end: (not end.converged, end.cost))
    # Of ends that differ only by rounding, the first came from the best start.
    path = next(p for p, end in zip(paths, ends, strict=True) if _is_as_good(end, best))
    for k in np.flatnonzero(path.end < 0) if not given else ():
        # A scale that the cost only ever squares is meant to be positive.
        mirrored = [np.where(np.arange(len(point)) == k, -point, point) for point in path.points]
        are_inside = all(surface.within_bounds(point) is point for point in mirrored)
        if are_inside and sample.cost(mirrored[-1]) == sample.cost(path.end):
            path = Path(mirrored, path.steps)
    if sample is surface:
        return path
    if not sample.at(path.end).converged or surface.at(path.end).cost == np.inf:
        # A sample can lack the few rows that decide a parameter, or that limit the domain.
        if (first := next(starts(surface, given), None)) is None:
            raise _undefined(surface, given)
        path = Path([first], [0])
    return path.then(_newton(surface, path.end))


def _is_as_good(end: CostExpansion, best: CostExpansion) -> bool:
    return end is best or (end.converged and end.cost <= best.cost + best.noise)


def _floor(surface: CostSurface, point: Floats) -> Floats:
    """A thousandth of the standard error that one row would leave, with the others known."""
    here = surface.at(point)
    pulls = surface.score_products(point, np.diag(1 / here.sizes)).diagonal()
    noise = NEAR_ZERO * np.sqrt(pulls * surface.summary.rows)
    # A perfect fit has no noise but the rounding of its largest term.
    rounding = EPSILON * np.abs(point * here.sizes).max()
    floor: Floats = np.fmax(np.fmax(noise, rounding) / here.sizes, _LEAST_FLOOR)
    return floor


def _proved(surface: CostSurface, path: Path, *, precise: bool) -> tuple[Path, Proof | None]:
    """Where rounding kept descent short of the minimum, the path goes on to the enclosure."""
    end = surface.at(path.end)
    if (basis := end.newton) is None or not end.converged:
        return path, None
    further, (_, lengths, axes) = path, np.linalg.svd(basis * end.sizes[:, None])
    if lengths[0] ** 2 > 1 / _NEARLY_FLAT:
        # Along the principal axes, the valley's length does not leak into the other directions.
        basis = basis if end.held.any() else basis @ axes.T
        further = _polished(surface, path, basis)
    floor = _floor(surface, path.end)
    for _ in range(_RECENTRINGS):
        allowed = LOOSE_TOLERANCE * np.maximum(np.abs(further.end), floor)
        if (proof := prove(surface, further.end, basis, allowed / 2, precise=precise)) is None:
            break
        if (proof.enclosure.distance_from(further.end) <= allowed).all():
            return further, proof
        centre = surface.within_bounds(proof.enclosure.centre)
        further = further.then(Path([further.end, centre], [0, 1]))
    return path, None


def _polished(surface: CostSurface, path: Path, basis: Floats) -> Path:
    """Along a nearly flat valley, Newton's method goes on with a gradient of twice the digits."""
    arithmetic, last = precise_level(surface).gradient, np.inf
    with suppress(NotSmoothError):
        for _ in range(_PRECISE_STEPS):
            gradient = enclose_gradient(surface, Region.at(path.end), arithmetic)[1]
            pull = np.array(gradient, dtype=np.float64) @ basis
            if not pull @ pull < last / 4:
                break
            there, last = surface.within_bounds(path.end - basis @ pull), float(pull @ pull)
            path = path.then(Path([path.end, there], [0, 1]))
    return path


def _undefined(surface: CostSurface, given: Mapping[str, float]) -> InputError:
    names = surface.model.params
    point = surface.within_bounds(np.array([given.get(name, 0.5) for name in names]))
    row = diagnosis.undefined_row(surface, Region.at(point))
    on_row = "" if row is None else f", {diagnosis.on_row(row)}"
    place = f"at {assignments(names, point)}{on_row}"
    tried = "" if len(given) == len(names) else " No other start that was tried avoids this."
    return InputError(
        f"The cost or its derivative is undefined, or overflows, {place}.{tried} Remove any rows "
        "that it cannot take, or give another start with --start (start={...})."
    )


def _tied(end: CostExpansion, names: tuple[str, ...]) -> list[str]:
    """The parameters that move along a flat valley, if descent has ended in one."""
    if end.cost == np.inf:
        return []
    curvatures, axes = np.linalg.eigh(end.hessian / np.outer(end.sizes, end.sizes))
    is_flat = np.abs(curvatures) < _FLAT
    pull = (end.gradient / end.sizes) @ axes
    if (pull**2 / np.maximum(curvatures, _FLAT)).sum() > 1e3 * end.noise or curvatures[0] < -_FLAT:
        return []
    tied = [
        name for name, row in zip(names, axes, strict=True) if row[is_flat] @ row[is_flat] > 1e-4
    ]
    return tied if len(tied) > 1 else []


def _why_not(surface: CostSurface, path: Path) -> str:
    sample, end, cost = surface.sampled, surface.at(path.end), surface.model
    place = assignments(cost.params, end.point)
    near = Region(end.point, 1e-6 * np.abs(end.point) + TINY, None)
    row = diagnosis.undefined_row(surface, near)
    opposite = CostSurface(sample.problem, replace(cost, outer=negated(cost.outer)), sample.summary)
    opposite = opposite.sampled
    for start in islice(starts(opposite, {}), _FEWEST_STARTS):
        top = opposite.at(_newton(opposite, start).end)
        is_inside = top.converged and not top.held.any()
        if is_inside and _proved(opposite, Path([top.point], [0]), precise=False)[1]:
            return (
                f"No minimum was found, but the cost has a maximum at about "
                f"{assignments(cost.params, top.point)}. A fit minimises: if this is a likelihood "
                "or a log-likelihood, negate it: write its formula inside -(...)."
            )
    first = surface.at(path.points[0])
    has_run_off = np.abs(end.point).max() > 1e3 * max(np.abs(first.point).max(), 1)
    if end.cost < -10 * abs(first.cost) and not end.converged and (has_run_off or row is None):
        return (
            f"The cost seems to have no lower bound: it had fallen to {end.cost:.3g} at {place}. "
            "Check its signs. Every name that is not a column is fitted, so give a constant its "
            "value with --where (where=), and limit a parameter there, as in 0 < p < 1."
        )
    is_level = any(tests_in(cost)) and not end.hessian.any()
    if (row is not None or is_level) and not has_run_off:
        on_row = f", {diagnosis.on_row(row)}," if row else ""
        return (
            f"The cost is undefined, or has a kink{on_row} at or near "
            f"{place}. A minimum on the kinks of abs, max or min is proved only if it is unique, "
            "as the median of an even number of rows need not be, and lies on at most "
            f"{MOST_KINKS} of them{', none in a sum over pairs' * bool(cost.paired)}. Add a "
            "penalty, write log(cosh(r)) for abs(r), or keep away with --bounds (bounds=)."
        )
    if tied := _tied(end, cost.params):
        return (
            f"{listing(tied)} cannot be told apart: they can change together and leave the cost at "
            f"{end.cost:.6g}, as softmax's weights can. Add a penalty, or rescale large columns "
            f"beside a weak one, or fix some with --bounds (bounds={{{tied[0]!r}: (0, 0)}})."
        )
    return (
        f"No minimum could be proved: descent stopped at {place}, at a cost of {end.cost:.6g}. "
        "It may have no lower bound, it may fall for ever towards one, as when classes are "
        "separated, or some parameters cannot be told apart. Add a penalty, limit the parameters "
        "with --bounds (bounds=), use fewer, or try --start (start={...})."
    )
