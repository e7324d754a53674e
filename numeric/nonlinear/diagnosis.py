"""Say why there is no certified fit, and what to do about it."""

from collections.abc import Iterable, Mapping

import numpy as np

from gradproof.derive.errors import InputError, NotCertifiedError
from gradproof.numeric.balls.doubles import Doubles
from gradproof.numeric.descent import Path
from gradproof.numeric.nonlinear import probes
from gradproof.numeric.nonlinear.derivatives import NotSmoothError, Region, enclose_gradient
from gradproof.numeric.nonlinear.derived import WEIGHT
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.rows import Floats

Row = Mapping[str, float]

_ANOTHER_START = "Give other values with --start (start={...}), or none, to have them searched for."


def assignments(names: Iterable[str], values: Iterable[float]) -> str:
    return ", ".join(f"{name} = {value + 0:.6g}" for name, value in zip(names, values, strict=True))


def undefined(landscape: Landscape, point: Floats, *, searched: bool) -> InputError:
    row = _rough_row(landscape, point)
    trouble = "overflows" if row is None else f"is undefined {_on(row)}"
    if searched:
        return InputError(
            f"The model {trouble}, and no start that was tried avoids this. Remove such rows, "
            "change the model, or give a start with --start (start={...})."
        )
    return InputError(
        f"At the start {assignments(landscape.model.params, point)}, the model or its derivative "
        f"{trouble}. {_ANOTHER_START} If no start can help, remove such rows."
    )


def failure(landscape: Landscape, path: Path, kink: Row | None = None) -> NotCertifiedError:
    """`kink` is a row on which the certificate could not enclose the derivatives."""
    end, sample = landscape.at(path.end), landscape.sampled
    names = np.array(landscape.model.params)
    place = assignments(names, end.point)

    def running_off(which: probes.Mask) -> str:
        return (
            f"{_listed(names[which], 'is', 'are')} running off to infinity: the cost was still "
            f"falling at {place}, so there may be no minimum. Use a simpler model, add data where "
            "the curve bends, or hold the parameters in with --ridge (ridge=...)."
        )

    def not_smooth(row: Row) -> str:
        return (
            f"The model is undefined, or has a kink, {_on(row)}, at or next to {place}. A proof "
            "needs two derivatives on every row. Remove that row, or make the model smooth there."
        )

    def told_apart(which: probes.Mask, where: str) -> str:
        return (
            f"The parameters {_listed(names[which], 'cannot', 'cannot')} be told apart {where}: a "
            "change in one can be undone by the others. Replace one by a number, merge them, or "
            "add data that separates them."
        )

    if (row := _rough_row(sample, end.point)) is not None:
        message = not_smooth(row)
    elif (probes.tied(end) | probes.idle(end)).any() and (
        which := probes.always_tied(sample)
    ).any():
        message = told_apart(which, "whatever their values")
    elif probes.is_saddle(sample, end):
        message = (
            f"Descent stopped at a saddle point or a maximum, {place}: the gradient is zero, but "
            f"the cost falls in some direction. {_ANOTHER_START}"
        )
    elif (which := probes.escaping(sample, end.point)).any():
        message = running_off(which)
    elif (which := probes.idle(end)).any():
        message = (
            f"Descent stopped on a plateau at {place}: {_listed(names[which], 'has', 'have')} no "
            f"effect on the predictions there. {_ANOTHER_START} If this is the best fit, the data "
            "do not need that part of the model."
        )
    elif kink is not None:
        message = not_smooth(kink)
    elif end.arrived:
        message = (
            f"No minimum could be proved at {place}: the gradient cannot be shown to vanish there "
            "with a positive definite Hessian. Centre the columns, or use fewer parameters."
        )
    elif (which := probes.still_growing(path)).any():
        message = running_off(which)
    elif (which := probes.tied(end)).any():
        message = told_apart(which, f"near {place}")
    else:
        message = (
            f"Descent stopped after {path.length:,} steps at {place}, which is not a minimum: "
            f"the model may have a kink there, or be undefined beyond. {_ANOTHER_START}"
        )
    return NotCertifiedError(message)


def _rough_row(landscape: Landscape, point: Floats) -> Row | None:
    """A row on which the model or a first derivative is undefined at the point."""
    try:
        enclose_gradient(landscape, Region.at(point), Doubles())
    except NotSmoothError as error:
        return error.row
    return None


def _on(row: Row) -> str:
    shown = {name: value for name, value in row.items() if name != WEIGHT.name}
    return f"on the row where {assignments(shown, shown.values())}"


def _listed(names: Iterable[str], singular: str, plural: str) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last} {plural}" if others else f"{last} {singular}"
