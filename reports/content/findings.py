"""What a fit's numbers and residuals show, in words."""

import math
from collections.abc import Iterator

from gradproof.document import Block, Bullets, Callout, Strong, Text, listed, say
from gradproof.numeric.result import Fit, row_values
from gradproof.reports.content.context import FitContext, response_of
from gradproof.reports.content.residuals import MOST_OUTLIERS, Residuals
from gradproof.reports.wording import numeral
from gradproof.tables.names import counted

_LEVEL = 0.05
_NAMES_LISTED, _ROWS_LISTED = 8, 5
_FEWEST_TO_JUDGE = 10


def divergence(context: FitContext) -> list[Block]:
    fit, solution = context.fit, context.run.solution
    if fit.certified or not fit.steps:
        return []
    first, last = (solution.surface.cost(point) for point in solution.history[[0, -1]])
    rate, limit = solution.learning_rate, solution.stable_limit
    if last <= first:
        return []
    end = numeral(last, 4) if math.isfinite(last) else "more than float64 can hold"
    words = f" The cost went from {numeral(first, 4)} to {end}, so these values mean nothing."
    if rate and limit and rate > limit:
        words += f" The rate {numeral(rate, 4)} is past the stable limit, {numeral(limit, 4)}."
    remedy = " Lower the learning rate, or use the default method."
    return [Callout("bad", (Strong("Descent diverged."), words, remedy))]


def findings(fit: Fit, context: FitContext | None, residuals: Residuals | None) -> list[Block]:
    found = [*_explained(fit), *_doubtful_effects(fit)]
    if context and residuals and fit.certified and not residuals.only_rounding:
        faults = [*_outliers(residuals), *_pattern(context, residuals)]
        if not faults and fit.spare_rows >= _FEWEST_TO_JUDGE:
            tested = "outlier" if len(fit.classes) > 2 else "bend or outlier"
            faults = [f"The residuals show no clear {tested}."]
        found += [*faults, *_beyond_delta(residuals)]
    return [Bullets(found)] * bool(found)


def _explained(fit: Fit) -> Iterator[Text]:
    if (share := fit.r_squared) is None:
        return
    # Only a perfect fit is rounded to 100%.
    percent = "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")
    about = "variation about its mean" if fit.spread.centred else "sum of squares"
    worse = "The fit is worse than a constant."
    yield worse if share < 0 else f"The fit accounts for {percent} of the target's {about}."


def _doubtful_effects(fit: Fit) -> Iterator[Text]:
    if (statistics := fit.statistics) is None or not (chances := statistics.p_values):
        return
    if not (names := [name for name in fit.slope_terms if chances.get(name, 0) > _LEVEL]):
        return
    if len(names) > _NAMES_LISTED:
        names[_NAMES_LISTED - 1 :] = [f"{len(names) - _NAMES_LISTED + 1} others"]
    is_typed = fit.model or fit.cost_function
    lead = "A parameter may be zero." if is_typed else "An effect may be nothing."
    template = "{} For {}, the 95% interval includes zero. That does not show that it is zero."
    yield say(template, Strong(lead), listed(names))


def _outliers(residuals: Residuals) -> Iterator[Text]:
    fit, worst, count = residuals.fit, residuals.worst, residuals.outliers
    if not count:
        return
    shown = worst.rows[: min(count, _ROWS_LISTED)]
    if fit.classes:
        size = (
            f"the fit gives the observed class a probability of {_chance(worst.sizes[count - 1])}"
        )
        size += " or less" * (count > 1)
        values = [fit.classes[int(code)] for code in shown.target]
    else:
        multiple = worst.sizes[count - 1] / residuals.typical[count - 1]
        size = "every other row lies on the fit"
        if multiple < 1e6:
            times = f"{'at least ' * (count > 1)}{math.floor(multiple):,} times"
            size = f"the residual is {times} the other rows' standard deviation"
        pairs = zip(row_values.observed(fit, shown), row_values.fitted(fit, shown), strict=True)
        values = [f"{numeral(seen, 4)} for a predicted {numeral(due, 4)}" for seen, due in pairs]
    rows = [f"{place + 1:,} ({value})" for place, value in zip(worst.places, values, strict=False)]
    number = f"{counted(count, 'outlier')}{' or more' * (count == MOST_OUTLIERS)}."
    which = "row" if count == 1 else "rows" if count <= _ROWS_LISTED else "the worst are rows"
    among = "in the sample drawn" if worst.count < fit.rows else "that were fitted"
    template = "{} Counting the rows {}: {} {}. There, {}."
    yield say(template, Strong(number), among, which, listed(rows), size)


def _beyond_delta(residuals: Residuals) -> Iterator[Text]:
    if delta := residuals.fit.delta:
        count = int((abs(residuals.observed - residuals.predicted) > delta).sum())
        rows = f"{len(residuals.observed):,}"
        rows = f"an even sample of {rows}" if len(residuals.observed) < residuals.fit.rows else rows
        yield (
            f"In {count:,} of {rows} rows the residual is larger than delta, {numeral(delta)}, so "
            "they pull on the fit less than they would in least squares."
        )


def _chance(deviance_residual: float) -> str:
    return numeral(math.exp(-(deviance_residual**2) / 2), 2)


def _pattern(context: FitContext, residuals: Residuals) -> Iterator[Text]:
    only = context.only_input
    name = only or f"the predicted {response_of(context.fit)}"
    if residuals.bends(residuals.predicted if only is None else context.columns[only]):
        template = (
            "{} Along {}, the residuals curve instead of scattering, so the model has the wrong "
            "shape or lacks a term."
        )
        yield say(template, Strong("A bend."), name)
    elif ratio := residuals.fan:
        size = f"{max(ratio, 1 / ratio):.1f} times {'larger' if ratio > 1 else 'smaller'}"
        statistics = context.fit.statistics
        advice = " The standard errors assume that they are equal: try --cov-type HC3."
        yield (
            Strong("Uneven errors."),
            f" Residuals are {size} in the highest third of the predictions than in the lowest.",
            advice * (statistics is not None and statistics.cov_type == "nonrobust"),
        )
