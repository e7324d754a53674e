"""Say why no minimum could be proved where descent stopped. None of this is part of a proof."""

from collections.abc import Iterable, Mapping

import numpy as np

from gradproof.derive.errors import InputError, NotCertifiedError
from gradproof.numeric.descent import Path
from gradproof.numeric.nonlinear.derived import WEIGHT, columns_of, mended
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.nonlinear.local import Local, nonzero
from gradproof.numeric.nonlinear.starts import Search
from gradproof.numeric.rows import Chunk, Floats

_ANOTHER_START = "Give other values with --start (start={...}), or none, to have them searched for."
# Below this, a singular value or an effect on the predictions is taken for rounding.
_NEGLIGIBLE = 1e-11
_PROBES = 40


def assignments(names: Iterable[str], values: Iterable[float]) -> str:
    return ", ".join(f"{name} = {value:.6g}" for name, value in zip(names, values, strict=True))


def undefined(landscape: Landscape, point: Floats, *, searched: bool) -> InputError:
    model = landscape.model

    def first_undefined(chunk: Chunk) -> list[dict[str, float]]:
        with np.errstate(all="ignore"):
            finite = np.isfinite(mended(landscape.derived.first_order(point, chunk))).all(axis=0)
        row = finite.argmin()
        return [] if finite[row] else [{k: v[row] for k, v in columns_of(model, chunk).items()}]

    found = first_undefined(landscape.survey.sample)
    where = f"on the row where {_row(found[0])}" if found else "on some row"
    if searched:
        return InputError(
            f"The model is undefined, or overflows, {where}, for every start that was tried. "
            "Remove such rows, change the model, or give a start with --start (start={...})."
        )
    return InputError(
        f"The model or its derivative is undefined, or overflows, {where}, at the start "
        f"{assignments(model.params, point)}. Remove such rows, or start elsewhere. {_ANOTHER_START}"
    )


def not_smooth(landscape: Landscape, point: Floats, row: Mapping[str, float]) -> NotCertifiedError:
    return NotCertifiedError(
        f"The model is undefined, or has a kink, on the row where {_row(row)}, at or next to "
        f"{assignments(landscape.model.params, point)}. A proof needs two derivatives on every "
        "row. Remove that row, or write the model so that it is smooth there."
    )


def failure(landscape: Landscape, path: Path) -> NotCertifiedError:
    end, names = landscape.at(path.end), np.array(landscape.model.params)
    place = assignments(names, end.point)
    if (tied := _always_tied(landscape.sampled, end)).any():
        return NotCertifiedError(_tied(names[tied], "whatever their values"))
    if _is_saddle(end):
        return NotCertifiedError(
            f"Descent stopped at a saddle point or a maximum, {place}: the gradient is zero, but "
            f"the cost falls in some direction. {_ANOTHER_START}"
        )
    idle = end.norms * nonzero(np.abs(end.point)) <= _NEGLIGIBLE * end.target_norm
    if (escaping := _escaping(path, end)).any():
        return NotCertifiedError(
            f"{_listed(names[escaping], 'is', 'are')} running off to infinity: the cost was still "
            f"falling at {place}, so there may be no minimum. Use a simpler model, add data where "
            "the curve bends, or hold the parameters in with --ridge (ridge=...)."
        )
    if (idle & (end.point != 0)).any() or not end.norms.all():
        return NotCertifiedError(
            f"Descent stopped on a plateau at {place}: {_listed(names[idle], 'has', 'have')} no "
            f"effect on the predictions there. {_ANOTHER_START} If this is the best fit, the "
            "data do not need that part of the model."
        )
    if (tied := _null_space(end.factor, _NEGLIGIBLE**0.5)).any() and not end.arrived:
        return NotCertifiedError(_tied(names[tied], f"near {place}"))
    if not end.arrived:
        return NotCertifiedError(
            f"Descent stopped after {path.length:,} steps at {place}, which is not a minimum: "
            f"the model may have a kink there, or be undefined beyond. {_ANOTHER_START}"
        )
    return NotCertifiedError(
        f"No minimum could be proved at {place}: the gradient cannot be shown to vanish, or the "
        "Hessian to be positive definite. Centre and rescale the columns, or use fewer parameters."
    )


def _row(row: Mapping[str, float]) -> str:
    shown = {name: value for name, value in row.items() if name != WEIGHT.name}
    return assignments(shown, shown.values())


def _listed(names: Iterable[str], singular: str, plural: str) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last} {plural}" if others else f"{last} {singular}"


def _tied(names: Iterable[str], where: str) -> str:
    return (
        f"Parameters {_listed(names, '', '')}cannot be told apart {where}: a change in one can be "
        "undone by the others. Replace one by a number, merge them, or add data that separates them."
    )


def _null_space(factor: Floats, limit: float) -> np.typing.NDArray[np.bool_]:
    """Which parameters take part in a combination that leaves the predictions as they are."""
    norms = np.hypot.reduce(factor, axis=0, initial=0.0)
    _, singular, directions = np.linalg.svd(factor / nonzero(norms))
    involved: np.typing.NDArray[np.bool_] = (np.abs(directions[singular < limit]) > 1e-3).any(
        axis=0
    )
    return involved & (norms > 0)


def _always_tied(sample: Landscape, end: Local) -> np.typing.NDArray[np.bool_]:
    """The parameters that are tied together at all of many unrelated points."""
    tied = np.ones(len(end.point), dtype=bool)
    guesses = Search(sample, {}).guesses[:_PROBES]
    guesses = guesses * np.random.default_rng(0).uniform(0.9, 1.1, guesses.shape)
    usable = [local for local in (end, *map(sample.at, guesses)) if local.height < np.inf]
    usable = [local for local in usable if local.norms.all()]
    for local in usable:
        tied &= _null_space(local.factor, _NEGLIGIBLE)
    return tied & (len(usable) > 1)


def _is_saddle(end: Local) -> bool:
    if not (end.level and np.isfinite(end.bend).all()):
        return False
    sizes = nonzero(np.abs(end.point))
    return bool(
        np.linalg.eigvalsh(end.hessian * np.outer(sizes, sizes))[0]
        < -1e-4 * end.height - 1e4 * end.noise
    )


def _escaping(path: Path, end: Local) -> np.typing.NDArray[np.bool_]:
    """The parameters that have grown a good deal, and were still growing."""
    sizes = np.abs(path.points)
    grown = (sizes[-1] > 2 * sizes[0]) & (sizes[-1] > sizes[(len(sizes) - 1) * 3 // 4])
    effect = end.norms * sizes[-1] / end.target_norm
    escaping: np.typing.NDArray[np.bool_] = grown & (not end.arrived) & (effect >= 0)
    return escaping
