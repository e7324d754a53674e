"""A fit beside its data and its derivation: what every part of its report starts from."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import sympy

from gradproof.derive.derivation import Derivation
from gradproof.derive.explanation.lesson import Lesson
from gradproof.derive.from_cost import derivation_for_table
from gradproof.derive.least_squares import LeastSquares
from gradproof.formulas.printing import text as plain
from gradproof.formulas.reading.r_factors import columns_in
from gradproof.formulas.symbols import scalar
from gradproof.numeric.descent import METHOD_NAMES
from gradproof.numeric.design.rows import new_terms
from gradproof.numeric.result import Fit, Run, row_values
from gradproof.numeric.result.families import LOGISTIC, MULTINOMIAL, POISSON, SQUARES
from gradproof.tables.rows import Floats


def derivation_of(fit: Fit) -> Derivation:
    """The derivation of this fit's cost, in the notation that suits it best.

    For the other built-in losses than squares, only what it says of the prediction applies.
    """
    if (own := fit.cost_function) is not None:
        return derivation_for_table(own.text, own.where, (*fit.inputs, fit.target))
    cost = LeastSquares(fit.loss if fit.family is SQUARES else "sse", fit.ridge > 0, fit.weighted)
    if fit.model is not None:
        return cost.of_model(fit.model)
    weights: Literal["p"] | None = None if len(slopes_of(fit)) == 1 else "p"
    return cost.of_weights(weights, intercept=fit.intercept_name is not None)


def slopes_of(fit: Fit) -> list[str]:
    """Every parameter but the intercept. With over two classes, without a class's prefix."""
    return list(dict.fromkeys(fit.slope_terms.values()))


def shared_columns(fit: Fit) -> dict[str, list[str]]:
    """The terms of an R formula that cannot change alone, with the columns that others hold too."""
    if (design := fit.encoding.design) is None:
        return {}
    held = [
        {name for k in each.factors for name in columns_in(design.factors[k].expression)}
        for each in design.interactions
    ]
    shared: dict[str, list[str]] = {}
    for each, own in zip(design.interactions, held, strict=True):
        is_polynomial = any(len(design.factors[k].polynomials) > 1 for k in each.factors)
        names = sorted(name for name in own if is_polynomial or sum(name in h for h in held) > 1)
        if names:
            shared |= dict.fromkeys(replace(design, interactions=(each,)).names, names)
    return shared


def is_constrained(fit: Fit) -> bool:
    """Whether the cost's gradient need not be zero at its minimum."""
    return bool(fit.lasso or fit.at_bound or (fit.run and fit.run.problem.objective.bounds))


def is_derived_whole(fit: Fit) -> bool:
    """Whether `derivation_of` gives the fit's cost."""
    return fit.family is SQUARES or fit.cost_function is not None


def has_closed_form(fit: Fit) -> bool:
    return fit.family is SQUARES and not fit.local and not is_constrained(fit)


def straight_line(fit: Fit) -> tuple[str, str] | None:
    """The slope's name and its column's, if the prediction is a straight line."""
    slopes = slopes_of(fit)
    if len(slopes) != 1 or fit.cost_function:
        return None
    if fit.model is None:
        return slopes[0], slopes[0]
    constant = sympy.S.Zero if fit.intercept_name is None else scalar(fit.intercept_name)
    for column in fit.inputs:
        if fit.model.prediction == constant + scalar(slopes[0]) * scalar(column):
            return slopes[0], column
    return None


def response_of(fit: Fit) -> str:
    """What is predicted: the target, a function of it such as its logarithm, or a probability."""
    if fit.family is MULTINOMIAL:
        return "probability"
    if fit.model is None or fit.model.target.is_Symbol:
        return fit.predicted
    return plain(fit.model.target)


def right_side_of(fit: Fit) -> str:
    """What the parameters add up to."""
    if fit.family is LOGISTIC:
        return f"log-odds that {fit.target} is {fit.classes[1]}"
    return f"log of mean {fit.target}" if fit.family is POISSON else response_of(fit)


def method_of(fit: Fit) -> str:
    return METHOD_NAMES.get(fit.method, f"{fit.method} descent")


def slots_of(fit: Fit, derivation: Derivation) -> list[str]:
    """The fit's name for each of the derivation's parameters, a vector's entries included."""
    if fit.model is not None:
        return list(derivation.params)
    constant = [] if fit.intercept_name is None else [fit.intercept_name]
    if derivation.parameters[0].size is None:
        return constant + slopes_of(fit)
    return slopes_of(fit) + constant


@dataclass(frozen=True)
class FitContext:
    fit: Fit
    run: Run
    derivation: Derivation

    @cached_property
    def lesson(self) -> Lesson:
        """The derivation's letters for the rate and the eigenvalues, which are no parameter's."""
        return Lesson(self.derivation)

    @property
    def cheap_to_evaluate(self) -> bool:
        """A quadratic cost needs only moments. Any other reads every row, every time."""
        if (cost := self.run.problem.cost) and cost.paired:
            return False
        return len(self.run.sample) == self.fit.rows or self.run.solution.surface.quadratic

    @cached_property
    def columns(self) -> dict[str, Floats]:
        return dict(zip(self.fit.inputs, self.run.sample.columns, strict=True))

    @cached_property
    def observed(self) -> Floats:
        """The sample's targets, on the scale of the predictions."""
        return row_values.observed(self.fit, self.run.sample)

    @property
    def used_inputs(self) -> list[str]:
        return slopes_of(self.fit) if self.fit.model is None else list(self.fit.inputs)

    @cached_property
    def only_input(self) -> str | None:
        """The input on which the prediction depends, if just one: x in `y ~ x + I(x^2)` too."""
        names = self.used_inputs
        if len(names) > 1 and self.fit.formula and set(self.fit.encoding.columns) <= set(names):
            names = list(self.fit.encoding.columns)
        return names[0] if len(names) == 1 else None

    def predicted_along(self, values: Floats) -> Floats:
        """The predictions at these values of `only_input`."""
        if (design := self.fit.encoding.design) is None or len(self.used_inputs) == 1:
            return self.fit.predict_encoded(np.tile(values[:, None], len(self.fit.inputs)))
        return self.fit.predict_encoded(new_terms(design, [str(self.only_input)], values[:, None]))

    def in_slots(self, values: Floats) -> Floats:
        """Rows in the order of the fit's parameters, put in the derivation's. One left out is 0."""
        by_name = dict(zip(self.fit.params, values, strict=True))
        absent = np.zeros_like(values[0])
        return np.array([by_name.get(name, absent) for name in slots_of(self.fit, self.derivation)])
