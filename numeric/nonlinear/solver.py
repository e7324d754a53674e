"""Descend to a local minimum of a nonlinear problem, and prove how near it is."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from gradproof.derive.errors import InputError, NotCertifiedError
from gradproof.numeric.descent import Path
from gradproof.numeric.nonlinear import diagnosis
from gradproof.numeric.nonlinear.certificate import Proof, prove
from gradproof.numeric.nonlinear.derivatives import NotSmoothError
from gradproof.numeric.nonlinear.derived import intercept_of
from gradproof.numeric.nonlinear.fixed_rate import FixedRate, Run
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.nonlinear.local import EPSILON, Local, column_norms
from gradproof.numeric.nonlinear.marquardt import Marquardt
from gradproof.numeric.nonlinear.route import joined, minimise, polish
from gradproof.numeric.nonlinear.starts import Search
from gradproof.numeric.nonlinear.survey import survey_of
from gradproof.numeric.problem import Problem, Settings
from gradproof.numeric.rows import Floats
from gradproof.numeric.solution import LOOSE_TOLERANCE, Bounds, Solution, Spread

MAX_PARAMETERS = 60
_LARGEST_TARGET = 1e130


@dataclass(frozen=True)
class _Minimum:
    """A path, and the proof that there is a minimum at its end."""

    path: Path
    proof: Proof


@np.errstate(all="ignore")
def solve(problem: Problem, settings: Settings) -> Solution:
    """Raises unless the answer is certified, or `settings` asks for a number of steps."""
    given = settings.start or {}
    landscape = _landscape(problem, given)
    start, notes = _start(landscape, given)
    run = _descend(landscape, start, settings)
    path, minimum = run.path, None
    if settings.steps is None:
        minimum = _proved(landscape, path, refine=settings.method == "preconditioned")
        path = minimum.path
    else:
        try:
            minimum = _minimum_near(landscape, path.end)
        except NotCertifiedError as error:
            notes += (f"No bound is proved, as further descent finds no minimum. {error}",)

    end = landscape.at(path.end)
    bounds = _bounds(landscape, end, minimum)
    enclosure = None if minimum is None else minimum.proof.enclosure
    columns = landscape.survey.sample.columns
    return Solution(
        bounds=bounds,
        minimiser=None if enclosure is None else enclosure.point + enclosure.step,
        intercept=intercept_of(landscape.model),
        cost=end.height / landscape.unit,
        rows=landscape.survey.rows,
        steps=path.length,
        learning_rate=run.learning_rate,
        stable_limit=run.stable_limit,
        history=np.array(path.points),
        history_steps=np.array(path.steps, dtype=np.int64),
        spread=_spread(landscape, end, minimum if bounds.certified else None),
        low=np.array([column.min() for column in columns]),
        high=np.array([column.max() for column in columns]),
        surface=landscape,
        notes=notes + run.notes,
    )


@np.errstate(all="ignore")
def judge(problem: Problem, params: Mapping[str, float]) -> Bounds:
    """Bound the distance from anyone's parameters to the minimum that descent finds from them."""
    landscape = _landscape(problem, params)
    if missing := [name for name in landscape.model.params if name not in params]:
        raise InputError(f"No value was given for {', '.join(map(repr, missing))}. Add one.")
    point, _ = _start(landscape, params)
    try:
        minimum = _minimum_near(landscape, point, precise=True)
    except NotCertifiedError:
        minimum = None
    return _bounds(landscape, landscape.at(point), minimum)


def _landscape(problem: Problem, given: Mapping[str, float]) -> Landscape:
    model = problem.model
    if model is None or problem.exact:
        raise InputError(
            "An exact fit needs a model that is linear in its parameters: a nonlinear minimum is "
            "not a fraction. Leave out --exact (exact=True)."
        )
    size = len(model.params)
    for name in given:
        if name not in model.params:
            raise InputError(f"{name!r} is not a parameter. They are: {', '.join(model.params)}.")
    if size > MAX_PARAMETERS:
        raise InputError(
            f"The model has {size} parameters, and a nonlinear one may have {MAX_PARAMETERS}. "
            "Check that its column names match the data's."
        )
    survey = survey_of(problem, model)
    if survey.rows < size and not problem.ridge:
        raise InputError(
            f"{size} parameters ({', '.join(model.params)}) cannot be told apart with only "
            f"{survey.rows} of the {size} rows that they need. Add rows, or use fewer parameters."
        )
    landscape = Landscape(problem, model, survey)
    largest = np.abs(landscape.derived.target(survey.sample)).max()
    if largest and not 1 / _LARGEST_TARGET < largest < _LARGEST_TARGET:
        raise InputError(
            f"The target reaches {largest:.3g}, and its square is beyond floating point. Change "
            f"its unit to bring it between {1 / _LARGEST_TARGET:g} and {_LARGEST_TARGET:g}."
        )
    return landscape


def _start(landscape: Landscape, given: Mapping[str, float]) -> tuple[Floats, tuple[str, ...]]:
    names, sample = landscape.model.params, landscape.sampled
    if len(given) == len(names):
        start = np.array([given[name] for name in names], dtype=np.float64)
        if sample.at(start).height == np.inf:
            raise diagnosis.undefined(landscape, start, searched=False)
        return start, ()
    search = Search(landscape, given)
    if (found := search.best()) is None:
        raise diagnosis.undefined(landscape, search.guesses[0], searched=True)
    return found, (f"Started from {diagnosis.assignments(names, found)}, found from the data.",)


def _descend(landscape: Landscape, start: Floats, settings: Settings) -> Run:
    if settings.method == "preconditioned" and settings.steps is not None:
        return Run(
            Marquardt(landscape, EPSILON, project=True).run(start, settings.steps, settle=False)
        )
    path = minimise(landscape, start)
    end = landscape.at(path.end)
    if end.height == np.inf:
        raise diagnosis.undefined(landscape, start, searched=False)
    if settings.method == "preconditioned":
        return Run(path)
    if not end.arrived and settings.steps is None:
        raise diagnosis.failure(landscape, path)
    first = landscape.at(start)
    return FixedRate(landscape, settings, first, end if end.arrived else first).run()


def _minimum_near(landscape: Landscape, point: Floats, *, precise: bool = False) -> _Minimum:
    if landscape.at(point).height == np.inf:
        raise NotCertifiedError("The parameters have left the model's domain, or overflowed.")
    return _proved(landscape, minimise(landscape, point), refine=True, precise=precise)


def _proved(landscape: Landscape, path: Path, *, refine: bool, precise: bool = False) -> _Minimum:
    """A certified minimum at the end of the path, which with `refine` may be taken further."""
    end = landscape.at(path.end)
    if end.newton is None or not (end.arrived or end.level):
        raise diagnosis.failure(landscape, path)
    basis = end.newton
    kink = None
    for refined in (False, True) if refine else (False,):
        further = joined(path, polish(landscape, path.end, basis)) if refined else path
        there = landscape.at(further.end)
        if there.height == np.inf or not (refined or there.arrived):
            continue
        allowed = LOOSE_TOLERANCE * there.scale
        try:
            proof = prove(landscape, there.point, basis, allowed / 2, precise=precise)
        except NotSmoothError as error:
            kink = error.row
            break
        if proof is not None and (proof.enclosure.bound <= allowed).all():
            return _Minimum(further, proof)
    raise diagnosis.failure(landscape, path, kink)


def _bounds(landscape: Landscape, where: Local, minimum: _Minimum | None) -> Bounds:
    bound, scale = np.full(len(where.point), np.inf), np.abs(where.point)
    if minimum is not None:
        enclosure = minimum.proof.enclosure
        bound = enclosure.distance_from(where.point)
        scale = np.maximum(scale, landscape.at(enclosure.point).floor)
    certified = minimum is not None and bool((bound <= LOOSE_TOLERANCE * scale).all())
    return Bounds(landscape.model.params, where.point, bound, scale, certified, {}, local=True)


def _spread(landscape: Landscape, end: Local, minimum: _Minimum | None) -> Spread:
    residual_norm, size = end.residual_norm, len(end.point)
    if minimum is not None and not landscape.problem.ridge:
        residual_norm = math.sqrt(minimum.proof.least_squares)
    root = np.full((size, size), np.nan)
    if end.height < np.inf and end.gauss_newton.any(axis=0).all():
        root = end.gauss_newton
    return Spread(
        residual_norm=residual_norm,
        total_norm=math.sqrt(landscape.survey.target.squares),
        centred=True,
        unit_stderr=column_norms(root.T),
        whitener=root.T,
        shift=np.zeros(size),
        term_std=end.term_std,
    )
