"""Descent's answer beside the closed form, with the proven bounds."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from gradproof.document import Block, Section, TableBlock, Verbatim
from gradproof.numeric.descent import MINI_BATCH_RULES
from gradproof.numeric.digits import bound_as_printed
from gradproof.numeric.result import Fit
from gradproof.reports.content.context import FitContext, has_closed_form, method_of
from gradproof.reports.figures.chart import Chart, ChartAxis, Curve, evenly, figure
from gradproof.reports.figures.descent_charts import MOST_MARKERS
from gradproof.reports.wording import in_full, numeral, typeset
from gradproof.tables.names import counted

_MOST_POINTS = 200
_MOST_PASSES = 12
_MOST_DIGITS = 48
_NOISELESS = 4


def proof_section(fit: Fit, context: FitContext | None = None, *, brief: bool = False) -> Section:
    if has_closed_form(fit):
        title = "Descent beside the closed form"
        how = (
            "The closed form does not supply the answer; it judges it. Each error bound is the "
            "furthest that the exact solution of the normal equations can be from the value that "
            "descent reached, with every rounding counted."
        )
    else:
        held = "exactly one strict local minimum" if fit.local else "exactly one minimum"
        if fit.cost_function:
            # On a kink, the minimum is not shown to be strict.
            held = "a local minimum" if fit.local else "every minimum"
        title = "The proof of a local minimum" if fit.local else "The proof of the minimum"
        how = (
            "With no closed form to compare with, an interval test looks for a small box around "
            f"these values that holds {held}."
            f"{' The cost is convex, so none elsewhere is lower.' * (not fit.local)} Each error "
            "bound is the furthest that this minimum can be from the value shown."
        )
    taken = f"{counted(fit.steps, 'step')} of {method_of(fit)}"
    blocks: list[Block] = [
        f"The fit took {taken} and ended at a cost of {numeral(fit.cost)}. {how}",
        _bounds(fit),
    ]
    if fit.against_floor:
        blocks.append(
            f"As good as zero: {', '.join(fit.against_floor)}. Such a parameter has no leading "
            "digits to speak of, so its digits count from a thousandth of the size at which it "
            "would matter to the predictions."
        )
    if fit.fractions:
        blocks += _exact(fit.fractions)
    if fit.method == "preconditioned" and has_closed_form(fit):
        blocks.append(
            "On a quadratic cost, a preconditioned step is a step of Newton's method: the "
            "first reaches the minimum, and any others remove rounding error."
        )
    elif context is not None and fit.steps and fit.method not in MINI_BATCH_RULES and not brief:
        blocks += _progress(context)
    return Section(title, blocks)


def _bounds(fit: Fit) -> TableBlock:
    closed = fit.run.solution.minimiser if fit.run and has_closed_form(fit) else None
    centres = [] if closed is None else closed.tolist()
    values, bounds = fit.params.values(), fit.error_bound.values()
    columns = {
        "Parameter": list(fit.params),
        "Descent": list(map(in_full, values)),
        "Closed form": list(map(_closed_form, centres, values, bounds)),
        "Error bound": list(map(typeset, map(bound_as_printed, values, bounds))),
        "Digits proven": list(map(str, fit.digits.values())),
    }
    shown = {header: cells for header, cells in columns.items() if cells}
    return TableBlock(list(shown), list(zip(*shown.values(), strict=True)))


def _closed_form(centre: float, value: float, bound: float) -> str:
    """Without the digits that are only noise: those within the radius of its enclosure.

    A bound is the distance from the value to the centre, plus that radius.
    """
    radius = bound - abs(value - centre)
    if not _NOISELESS * math.ulp(centre) < radius < math.inf:
        return in_full(centre)
    return in_full(round(centre, -math.ceil(math.log10(2 * radius))))


def _exact(fractions: dict[str, Fraction]) -> list[Block]:
    lead = "With the data's decimals taken as typed, the minimum is known exactly"
    if any(max(abs(f.numerator), f.denominator) >= 10**_MOST_DIGITS for f in fractions.values()):
        return [
            (lead, ". Its fractions, too long to print here, are in ", Verbatim("fractions"), ".")
        ]
    rows = [[name, typeset(str(value)).replace("/", " / ")] for name, value in fractions.items()]
    return [f"{lead}:", TableBlock(["Parameter", "Exact value"], rows, "lp")]


def _progress(context: FitContext) -> list[Block]:
    solution = context.run.solution
    kept = evenly(
        len(solution.history), _MOST_POINTS if context.cheap_to_evaluate else _MOST_PASSES
    )
    points, steps = solution.history[kept], solution.history_steps[kept].astype(float)
    costs = np.array([solution.surface.cost(point) for point in points])
    across = replace(ChartAxis.around("step", steps), whole=True)
    line = Curve(steps, costs, label=method_of(context.fit), markers=len(steps) <= MOST_MARKERS)
    chart = Chart("The fit's own descent", across, ChartAxis.around("cost", costs), [line])
    return figure([chart], "The cost by step, in the run that gave the answer above.")
