"""How a fit's report opens: the equation, what it means, and what is proved about it."""

import math
from collections.abc import Sequence

import numpy as np
import sympy

from gradproof.derive.derivation import Derivation
from gradproof.derive.model import Model
from gradproof.derive.printing import textbook
from gradproof.derive.symbols import scalar
from gradproof.derive.written import Digits, plus, replaced, times
from gradproof.numeric.digits import FLOAT_DIGITS, rounded
from gradproof.numeric.result import Fit
from gradproof.numeric.result.predictor import evaluate
from gradproof.numeric.rows import Floats
from gradproof.numeric.tables.names import counted
from gradproof.reports.content.study import response_of, slopes_of, straight_line
from gradproof.reports.document import (
    Block,
    Callout,
    Equation,
    Equations,
    Paragraph,
    Section,
    Strong,
    Table,
    Text,
    paragraph,
    say,
    text,
)
from gradproof.reports.wording import NAME_LENGTH, numeral, shortened

_TERMS_SHOWN = 30
_USUAL_DIGITS, _MEANT_DIGITS = 6, 4
_PROMINENT_WIDTH = 44


def answer_section(fit: Fit, derivation: Derivation, pictures: Sequence[Block]) -> Section:
    equation = _equation(fit)
    return Section(
        text("The answer"),
        [
            Equations([equation], prominent=len(equation.right_latex(_PROMINENT_WIDTH)) == 1),
            _coefficients(fit, derivation),
            _proven(fit),
            _uncertainty(fit),
            *pictures,
        ],
    )


def _digits_needed(fit: Fit) -> int:
    """Where large terms cancel, as with timestamps, six digits would predict nonsense."""
    sizes = np.abs(fit.bounds.values * fit.spread.term_std)
    largest = np.fmax.reduce(sizes, initial=abs(fit.intercept))
    lost = np.log10(largest * math.sqrt(fit.rows) / fit.spread.total_norm)
    needed = _MEANT_DIGITS + math.ceil(lost) if np.isfinite(lost) and fit.certified else 0
    return min(max(needed, _USUAL_DIGITS), FLOAT_DIGITS)


def _equation(fit: Fit) -> Equation:
    digits = _digits_needed(fit)
    values = {name: Digits(rounded(value, digits)) for name, value in fit.params.items()}
    if fit.model is not None:
        numbers = {scalar(name): values.get(name, Digits("0")) for name in fit.model.params}
        return Equation(fit.model.target, "=", replaced(fit.model.written, numbers))
    terms = [
        value if name == fit.intercept_name else times(value, scalar(shortened(name, NAME_LENGTH)))
        for name, value in values.items()
    ]
    if len(terms) > _TERMS_SHOWN:
        terms = [*terms[:3], scalar("…"), terms[-1]]
    return Equation(scalar(shortened(fit.target, NAME_LENGTH)), "=", plus(*terms))


def _coefficients(fit: Fit, derivation: Derivation) -> Table:
    errors, digits = fit.stderr or {}, _digits_needed(fit)
    proviso = ", other things being equal" * (len(slopes_of(fit)) > 1)
    header = ["Parameter", "Value", *["Standard error"] * bool(errors), "What it means" + proviso]
    rows = [
        [
            text(name),
            text(numeral(value, digits)),
            *([text(numeral(errors[name], 3))] if errors else []),
            _meaning(fit, derivation, name),
        ]
        for name, value in fit.params.items()
    ]
    return Table(list(map(text, header)), rows, "lrrp" if errors else "lrp")


def _meaning(fit: Fit, derivation: Derivation, name: str) -> Text:
    response, slopes = response_of(fit), slopes_of(fit)
    if (line := straight_line(fit)) is not None:
        if name == fit.intercept_name:
            return say("The predicted {} where {} is 0.", response, line[1])
        return _rate_of_change(fit, name, line[1])
    if fit.model is None:
        if name != fit.intercept_name:
            return _rate_of_change(fit, name, name)
        return say("The predicted {}{}.", response, " where every feature is 0" * bool(slopes))
    if name == fit.intercept_name:
        return say("Added to every predicted {}.", response)
    if fit.local and fit.run is not None and fit.params[name]:
        return _sensitivity(fit, fit.model, name, np.asarray(fit.run.sample.inputs))
    assert derivation.prediction_gradient is not None
    term: sympy.Expr = textbook(derivation.prediction_gradient[name])
    if fit.local:
        return say("The predicted {} changes at the rate {} per unit of {}.", response, term, name)
    return say("What one unit of {} adds to the predicted {}.", term, response)


def _sensitivity(fit: Fit, model: Model, name: str, inputs: Floats) -> Text:
    """A nonlinear parameter has no one effect, so the range over the rows is given."""
    nudged = fit.params | {name: 1.01 * fit.params[name]}
    changes = evaluate(model, nudged, inputs)[:, 0] - fit.predict_encoded(inputs)
    # What is a thousandth of the largest change reads better as none.
    changes[np.abs(changes) < 1e-3 * np.abs(changes).max()] = 0
    ends = dict.fromkeys(numeral(float(end), 2) for end in (changes.min(), changes.max()))
    return say(
        "Making it 1% larger changes the predicted {} by {}.", response_of(fit), " to ".join(ends)
    )


def _rate_of_change(fit: Fit, name: str, column: str) -> Text:
    """Said for a round step of the column's own size: one more kilometre means little."""
    spread = fit.by_name(fit.spread.term_std)[name]
    step = 10.0 ** math.floor(math.log10(spread)) if 0 < spread < math.inf else 1.0
    step = 1.0 if 0.1 <= step <= 10 else step
    change = fit.params[name] * step
    if change == 0:
        return say("The predicted {} does not change with {}.", response_of(fit), column)
    return say(
        "When {} rises by {}, the predicted {} {} by {}.",
        column,
        f"{step:,.0f}" if 1 <= step < 1e10 else numeral(step),
        response_of(fit),
        "rises" if change > 0 else "falls",
        numeral(abs(change), _MEANT_DIGITS),
    )


def _proven(fit: Fit) -> Callout:
    fewest = min(fit.digits.values())
    goal = "a strict local minimum of the cost" if fit.local else "the exact minimum of the cost"
    if not fit.certified:
        known = (
            f"Only {counted(fewest, 'digit')} of every parameter can be proved to match {goal}."
            if fewest
            else f"The values cannot be proved to match {goal} to even one digit."
        )
        stopped = f"Descent was stopped after {counted(fit.steps, 'step')}."
        return Callout("unsure", say("{} {} {}", Strong("Not certified."), stopped, known))
    where, when = ", at a local minimum" * fit.local, " when the fit was saved" * fit.loaded
    headline = f"{counted(fewest, 'digit')} proven{when}{where}."
    return Callout(
        "good",
        say(
            "{} Every parameter matches {} for these rows to at least that many digits, though "
            "it is shown rounded here.{} This is a fact about the arithmetic, not statistical "
            "certainty: other rows would give other values.",
            Strong(headline),
            goal,
            " A lower minimum elsewhere is not ruled out." * fit.local,
        ),
    )


def _uncertainty(fit: Fit) -> Paragraph:
    errors = (
        f"Standard errors are not given: {fit.no_statistics}."
        if fit.no_statistics
        else "Each standard error estimates how much a parameter would vary from one sample of "
        "rows to another, if the model is right and its errors are independent."
    )
    if fit.r_squared is None:
        return paragraph("{}", errors)
    about = "variation about its mean" if fit.spread.centred else "sum of squares"
    explained = say(
        "The fit accounts for {} of the target's {} ($R^2$ = {}).",
        _percent(fit.r_squared),
        about,
        numeral(fit.r_squared),
    )
    worse = say("The fit is worse than a constant ($R^2$ = {}).", numeral(fit.r_squared))
    return paragraph("{} {}", errors, explained if fit.r_squared >= 0 else worse)


def _percent(share: float) -> str:
    """Only a perfect fit is rounded to 100%."""
    return "over 99.9%" if 0.9995 <= share < 1 else f"{share:.1%}".replace(".0%", "%")
