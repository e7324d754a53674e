"""What the summary of a fit says, in order."""

import math
from collections.abc import Iterator

from gradproof.document import Block, Strong, TableBlock, say
from gradproof.formulas.display.terminal import WIDTH
from gradproof.numeric.descent import METHOD_NAMES
from gradproof.numeric.digits import fraction_text, interval_ends, rounded
from gradproof.numeric.result.families import LOGISTIC, MULTINOMIAL, POISSON
from gradproof.numeric.result.long_tables import abridged
from gradproof.numeric.result.record import FitRecord
from gradproof.numeric.result.saving import formula_of
from gradproof.numeric.result.statistics import Statistics, statistics_of
from gradproof.tables.names import counted, listing, quoted

_TERMS_SHOWN = 24
_FEW_CLUSTERS = 20
_FROM_SANDWICH = (
    "The standard errors assume many independent rows. If the cost is a negative log-likelihood, "
    "--cov-type nonrobust (cov_type='nonrobust') gives the usual ones, from its Hessian."
)
_FROM_HESSIAN = (
    "The standard errors come from the Hessian. They assume that the cost is the data's negative "
    "log-likelihood, give or take a constant, and not a multiple of it."
)


def equation_pieces(fit: FitRecord) -> list[str]:
    """The fitted equation, cut where a line may break."""
    if fit.cost_function is not None:
        return f"Minimise {fit.cost_function.text}".split()
    if fit.model is not None:
        text = fit.model.text
        return (text if "=" in text or "~" in text else f"{fit.predicted} = {text}").split()
    if fit.family is MULTINOMIAL:
        return f"P({fit.target}) = softmax of a weighted sum for each class".split()
    left = {LOGISTIC: f"logit {fit.predicted}", POISSON: f"log(mean {fit.target})"}
    pieces = [f"{left.get(fit.family, fit.target)} ="]
    for name, value in fit.params.items():
        if fit.lasso and not value:
            continue
        term = rounded(abs(value)) + ("" if name == fit.intercept_name else f"*{name}")
        minus, plus = ("-", "") if len(pieces) == 1 else ("- ", "+ ")
        pieces.append((minus if value < 0 else plus) + term)
    return pieces if len(pieces) > 1 else [*pieces, "0"]


def probability(p: float) -> str:
    return "<1e-99" if p < 1e-99 else f"{p:.1e}" if p < 1e-4 else f"{p:.4f}"


def _ratio(value: float) -> str:
    return f"{round(value, 2) + 0.0:.2f}" if abs(value) < 1e5 else f"{value:.2e}"


def _share(value: float) -> str:
    """R² to four decimals, or to more where it would otherwise pass for a perfect 1."""
    decimals = next((d for d in range(4, 13) if round(value, d) != 1), 4)
    return f"{round(value, decimals) + 0.0:.{decimals}f}" if value > -1e4 else rounded(value, 4)


def setting(fit: FitRecord) -> str:
    kind = " ".join(["weighted"] * fit.weighted + ["nonlinear"] * fit.local + [fit.family.title])
    kind = fit.family.title if fit.cost_function else kind
    kind += f" (delta {fit.delta:g})" if fit.delta else ""
    penalties = [
        f"{name} {getattr(fit, name):g}" for name in ("ridge", "lasso") if getattr(fit, name)
    ]
    penalty = f" with {' and '.join(penalties)}" if penalties else ""
    skipped = f" ({fit.rows_skipped:,} skipped)" if fit.rows_skipped else ""
    method = METHOD_NAMES.get(fit.method)
    return (
        f"{kind[0].upper()}{kind[1:]}{penalty} on {counted(fit.rows, 'row')}{skipped}, by "
        f"{counted(fit.steps, 'step')} of {method or f'{fit.method} gradient descent'}."
    )


def right_side_meaning(fit: FitRecord) -> list[Block]:
    """What the right side predicts, where it is not the left side as it is."""
    if fit.family is LOGISTIC and (fit.spread.reference_costs or (0, 0))[1] > 0:
        return [f"The right side is the log-odds of {fit.target}, which is read as proportions."]
    if fit.family is POISSON and fit.model is not None:
        return [f"The right side is the logarithm of the mean of {fit.target}."]
    if fit.family is LOGISTIC and fit.model is not None:
        return [f"The right side is the log-odds that {fit.target} is {quoted(fit.classes[1])}."]
    if fit.family is MULTINOMIAL:
        first, classes = quoted(fit.classes[0]), f"The classes are {listing(fit.classes)}."
        if fit.odds_ratios is None:
            return [f"{classes} Only the differences between their coefficients matter."]
        return [f"{classes} The coefficients give the log-odds of each against {first}."]
    return []


def _reading(fit: FitRecord) -> list[Block]:
    """How the model's text was understood, so that a misreading shows at a glance."""
    if (design := fit.encoding.design) is not None:
        rows = [("Read as", design.formula), ("Categories", ", ".join(design.categories))]
        return [TableBlock(["", ""], [row for row in rows if row[1]], "lp")]
    if (model := fit.model) is None:
        return fit.cost_blocks()
    params, columns = (", ".join(names) or "none" for names in (model.params, model.inputs))
    rows = [("Read as", formula_of(model)), ("Parameters", params), ("Columns", columns)]
    return [TableBlock(["", ""], rows, "lp")]


def _table(fit: FitRecord, columns: dict[str, dict[str, str]], full: bool) -> TableBlock:
    """A row for each name in the first column."""
    names = next(iter(columns.values()))
    rows = [[name, *(cells.get(name, "") for cells in columns.values())] for name in names]
    return TableBlock(["", *columns], rows if full else abridged(rows, fit.params))


def _estimates(fit: FitRecord, statistics: Statistics | None, full: bool) -> TableBlock:
    columns = {"estimate": {name: rounded(value) for name, value in fit.params.items()}}
    if statistics is not None:
        errors = {name: rounded(error, 4) for name, error in statistics.stderr.items()}
        columns["std. error"] = errors | dict.fromkeys(fit.at_bound, "on a bound")
        if statistics.t_values and statistics.p_values:
            ratio = "t" if statistics.distribution == "t" else "z"
            columns[ratio] = {name: _ratio(t) for name, t in statistics.t_values.items()}
            columns["p"] = {name: probability(p) for name, p in statistics.p_values.items()}
            columns["95% interval"] = _interval_texts(fit, statistics.confidence_intervals())
    return _table(fit, columns, full)


def _ratios(fit: FitRecord, statistics: Statistics | None, full: bool) -> list[Block]:
    ratios = fit.odds_ratios or fit.rate_ratios
    if not ratios or not (slopes := fit.slope_terms):
        return []
    columns = {f"{fit.family.ratio} ratio": {name: rounded(ratios[name]) for name in slopes}}
    if statistics is not None:
        intervals = statistics.ratio_intervals()
        columns["95% interval"] = _interval_texts(fit, {name: intervals[name] for name in slopes})
    return [_table(fit, columns, full)]


def _interval_texts(fit: FitRecord, intervals: dict[str, tuple[float, float]]) -> dict[str, str]:
    ends = {n: interval_ends(*pair) for n, pair in intervals.items() if n not in fit.at_bound}
    width = max((len(high) for _, high in ends.values()), default=0)
    return {name: f"{low} to {high:>{width}}" for name, (low, high) in ends.items()}


def _inference(s: Statistics) -> Iterator[tuple[str, str]]:
    spare = f"{counted(s.degrees_of_freedom, 'degree')} of freedom"
    if s.chi_squared is not None:
        test = ""
        if s.reduced_chi_squared is not None and s.chi_squared_p_value is not None:
            reduced, p = rounded(s.reduced_chi_squared, 4), probability(s.chi_squared_p_value)
            test = f" (reduced {reduced}, p {p})"
        yield "Chi-squared", f"{rounded(s.chi_squared)} on {spare}{test}"
    elif s.residual_error is not None:
        yield "Residual error", f"{rounded(s.residual_error)} on {spare}"
    if s.f_statistic is not None and s.f_p_value is not None:
        second = s.clusters - 1 if s.clusters else s.degrees_of_freedom
        degrees = f"{s.model_degrees} and {second:,} degrees of freedom"
        yield "F", f"{_ratio(s.f_statistic)} on {degrees} (p {probability(s.f_p_value)})"
    if s.deviance is not None:
        null = "" if s.null_deviance is None else f" (null {rounded(s.null_deviance)})"
        yield "Deviance", f"{rounded(s.deviance)} on {spare}{null}"
    if s.pseudo_r_squared is not None:
        yield "Pseudo R-squared", f"{_share(s.pseudo_r_squared)} (McFadden)"
    if s.likelihood_ratio is not None and s.likelihood_ratio_p_value is not None:
        degrees = counted(s.model_degrees or 0, "degree")
        p = probability(s.likelihood_ratio_p_value)
        yield "Likelihood ratio", f"{_ratio(s.likelihood_ratio)} on {degrees} of freedom (p {p})"
    if s.log_likelihood is not None and s.aic is not None and s.bic is not None:
        yield "Log-likelihood", f"{s.log_likelihood:.2f} (AIC {s.aic:.2f}, BIC {s.bic:.2f})"
    if s.clusters:
        few = ", too few to trust the tests" * (s.clusters < _FEW_CLUSTERS)
        yield "Std. errors", f"clustered in {s.clusters:,} groups{few}"
    elif s.cov_type.startswith("HC"):
        yield "Std. errors", f"robust ({s.cov_type})"
    elif s.chi_squared is not None:
        yield "Std. errors", "absolute, from the error bars"


def _quality(fit: FitRecord, statistics: Statistics | None) -> Iterator[tuple[str, str]]:
    r_squared = fit.r_squared
    if r_squared is not None and (fit.ridge or fit.lasso or fit.spare_rows > 0):
        remarks = [] if fit.spread.centred else ["uncentred, as there is no intercept"]
        if statistics is not None and statistics.adjusted_r_squared is not None:
            remarks.append(f"adjusted {_share(statistics.adjusted_r_squared)}")
        yield "R-squared", _share(r_squared) + (f" ({'; '.join(remarks)})" if remarks else "")
    if statistics is not None:
        yield from _inference(statistics)
    if math.isfinite(fit.cost):
        yield "Cost", rounded(fit.cost) + ("" if fit.cost_function else f" ({fit.loss})")


def _fractions(fit: FitRecord) -> Iterator[Block]:
    if not fit.fractions:
        return
    rows = [(name, fraction_text(value)) for name, value in fit.fractions.items()]
    if sum(max(map(len, column)) for column in zip(*rows, strict=True)) + 2 <= WIDTH:
        yield TableBlock(["", "exact solution"], rows)
    else:
        yield "The exact solution is too long to show here: see fractions, or --json."


def _is_overdispersed(fit: FitRecord, statistics: Statistics) -> bool:
    """The deviance of Poisson counts is about its degrees of freedom d, give or take √(2d)."""
    spare = max(fit.spare_rows, 1)
    usual = 1.5 * spare + 3 * math.sqrt(2 * spare)
    return fit.family is POISSON and not fit.robust and (statistics.deviance or 0) > usual


def statistics_blocks(fit: FitRecord, full: bool) -> list[Block]:
    """The tables and their caveats, which a report shows too."""
    statistics = statistics_of(fit)
    found: list[Block] = [_estimates(fit, statistics, full), *_ratios(fit, statistics, full)]
    if facts := list(_quality(fit, statistics)):
        found.append(TableBlock(["", ""], facts, "lp"))
    if statistics is None:
        found.append(f"There are no standard errors or tests: {fit.no_statistics}.")
    elif statistics.t_values is None:
        found.append("There are no tests or intervals: the fit is perfect, so there is no noise.")
    elif fit.cost_function is not None:
        found.append(_FROM_SANDWICH if fit.robust else _FROM_HESSIAN)
    elif _is_overdispersed(fit, statistics):
        found.append(
            "The counts vary far more than Poisson counts do, so the standard errors and intervals "
            "are too small. Give --cov-type HC0 (cov_type='HC0' in Python)."
        )
    return found


def blocks(fit: FitRecord, full: bool = False) -> list[Block]:
    pieces = equation_pieces(fit)
    if not (fit.model or fit.cost_function) and len(pieces) > _TERMS_SHOWN:
        pieces[3:-1] = ["+ ..."]
    heading = say(" ".join(["{}"] * len(pieces)), *map(Strong, pieces))
    found: list[Block] = [heading, *_reading(fit), *right_side_meaning(fit), setting(fit)]
    found += statistics_blocks(fit, full)
    found += fit.proof_blocks(full=full)
    if fit.cost_function and fit.certified:
        found.append(
            "The proof is local: the cost was not shown to be convex, so it may be lower elsewhere."
            if fit.local
            else "The cost is proved to be convex, so it is lower nowhere else."
        )
    elif fit.local and fit.certified:
        found.append(
            "The proof is local: a lower minimum may exist elsewhere. The statistics come from "
            "the model's linear approximation at this one."
        )
    return [*found, *_fractions(fit)]
