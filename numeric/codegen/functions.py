"""A derivation's cost and gradient as NumPy functions."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import sympy

from gradproof.derive.derivation import Derivation
from gradproof.derive.matrices.algebra import named
from gradproof.derive.matrices.backward import BackwardPass, gradient_name
from gradproof.errors import InputError
from gradproof.formulas.facts import Fact, SumsToOne
from gradproof.formulas.indices import base_of, summed
from gradproof.formulas.matrix_expressions import element
from gradproof.formulas.symbols import count
from gradproof.formulas.written import evaluated
from gradproof.numeric.codegen.arguments import Arguments
from gradproof.numeric.codegen.layout import IndexLayout
from gradproof.numeric.codegen.lowering import lowered
from gradproof.numeric.codegen.matrices import axes_for, layout_of, matrix_routine
from gradproof.numeric.codegen.numpy_printer import NumpyPrinter
from gradproof.numeric.codegen.operations import Routine
from gradproof.numeric.codegen.program import compiled, module_source
from gradproof.numeric.codegen.stable import without_overflow
from gradproof.tables.rows import Floats

# Wide enough for data that were stored in single precision.
_FACT_TOLERANCE = 1e-6
_RIDGE_NAMES = ("ridge", "lam", "λ")


class NumpyFunctions:
    """The formulas of a derivation, compiled.

    `params` maps names to numbers or arrays, and the gradient then does too. Or it is a sequence in
    the order of `derivation.params`, an array's entries in its place, and the gradient one vector.
    `data` is a data frame, or maps names to arrays and constants.
    """

    def __init__(self, derivation: Derivation) -> None:
        backward = derivation.backward_pass
        found = _by_indices(derivation) if backward is None else _by_matrices(backward)
        self.arguments, *self._routines = found
        self.facts = [] if backward is None else backward.facts_used
        """What the gradient's formula takes for granted."""
        self._fact_places = [(fact, self.arguments.symbols.index(fact.name)) for fact in self.facts]
        self._cost, self._gradient = map(compiled, self._routines)

    @property
    def inputs(self) -> tuple[str, ...]:
        """The names that `data` must supply."""
        return self.arguments.inputs

    def cost(self, params: Any, data: Any) -> float:
        return float(self._run(self._cost, params, data)[0])

    def gradient(self, params: Any, data: Any) -> Any:
        return self.arguments.like(params, self._run(self._gradient, params, data))

    @cached_property
    def source(self) -> str:
        """A module with the same two functions, which take each parameter and column by name.

        Its gradient is one vector or, if a parameter is a matrix, a tuple of arrays.
        """
        cost, gradient = self._routines
        is_joined = all(result.rank < 2 for result in gradient.results)
        slopes = NumpyPrinter(gradient, "joined" if is_joined else "tuple")
        return module_source({"cost": NumpyPrinter(cost, "only"), "gradient": slopes})

    def _run(self, program: Callable[..., Any], params: Any, data: Any) -> list[Floats]:
        values = self.arguments.values(params, data)
        for fact, place in self._fact_places if program is self._gradient else ():
            _require(fact, values[place])
        with np.errstate(all="ignore"):
            found = program(*values)
        results: list[Floats] = []
        taken = set(map(id, values))
        for each in found:
            # A caller may step in place, so no result shares memory with anything else.
            is_own = type(each) is np.ndarray and each.base is None and id(each) not in taken
            results.append(each if is_own and each.dtype == float else np.array(each, dtype=float))
            taken.add(id(each))
        # Bad data matter only if they spoil a result. The shorter of the two passes is first.
        columns = values[len(values) - len(self.inputs) :]
        if not any(map(_is_finite, sorted((results, columns), key=_entries))):
            spoilt = (n for n, c in zip(self.inputs, columns, strict=True) if not _is_finite([c]))
            raise InputError(
                f"{[*spoilt][-1]} holds NaN or infinity. Remove or fill in those rows."
            )
        return results


def _is_finite(arrays: list[Floats]) -> bool:
    return all(np.isfinite(each).all() for each in arrays)


def _entries(arrays: list[Floats]) -> int:
    return sum(each.size for each in arrays)


def _require(fact: Fact, values: Floats) -> None:
    if isinstance(fact, SumsToOne):
        # A product with ones is many times faster than a sum along a short axis.
        totals = values.swapaxes(fact.axis, -1) @ np.ones(values.shape[fact.axis])
        gap, what = np.abs(totals - 1).max(), f"does not add up to 1 along axis {fact.axis}"
    else:
        gap, what = (
            np.abs(values - values.T).max() / (np.abs(values).max() or 1),
            "is not symmetric",
        )
    if gap > _FACT_TOLERANCE:
        raise InputError(
            f"{fact.name} {what}, which the gradient relies on. Correct it, or leave that fact "
            "out of where."
        )


def _by_indices(derivation: Derivation) -> tuple[Arguments, Routine, Routine]:
    # Many named weights are one matrix product, which the derivation for p weights gives.
    general = derivation.general or derivation
    cost = _over_all_rows(general.cost, general)
    arguments = Arguments(
        {parameter.name: base_of(parameter.symbol) for parameter in general.parameters},
        general.data | general.constants,
        IndexLayout([cost]),
        derivation.params,
        {general.ridge: _RIDGE_NAMES, general.row_weights: ("sample_weight",)},
    )
    components = [
        (
            without_overflow(_over_all_rows(general.gradient[parameter.name], general)),
            parameter.indices,
        )
        for parameter in general.parameters
    ]
    objective = general.objective
    logarithm = (
        cost
        if objective.expanded == objective.cost
        else _over_all_rows(evaluated(objective.expanded), general)
    )
    stable = [(without_overflow(logarithm), ())]
    gradient = lowered(components, arguments.symbols, objective.symbols)
    return arguments, lowered(stable, arguments.symbols), gradient


def _by_matrices(backward: BackwardPass) -> tuple[Arguments, Routine, Routine]:
    forward, learned = backward.forward, backward.problem.parameters
    inputs = {name: forward.inputs[name] for name in (*learned, *forward.inputs)}
    symbols = {n: base_of(element(n, shape, axes_for(shape))) for n, shape in inputs.items()}
    arguments = Arguments(
        {name: symbols[name] for name in learned},
        {name: symbol for name, symbol in symbols.items() if name not in learned},
        layout_of(inputs),
        learned,
        {symbols.get("lambda"): _RIDGE_NAMES},
    )
    gradients = {gradient_name(name): backward.short[name] for name in backward.lines}
    labels = {gradient_name(name): f"d{name}" for name in backward.lines}
    results = [named(gradient_name(name), inputs[name]) for name in learned]
    return (
        arguments,
        matrix_routine([forward.cost], forward.definitions, inputs, {}),
        matrix_routine(results, {**forward.definitions, **gradients}, inputs, labels),
    )


def _over_all_rows(expr: sympy.Expr, derivation: Derivation) -> sympy.Expr:
    """The cost of one example is added up over as many examples as are given."""
    if derivation.row is None or derivation.rows is not None:
        return expr
    return summed(expr, (derivation.row, sympy.S.One, count("rows")))


def to_numpy(derivation: Derivation) -> NumpyFunctions:
    """Compile a derivation to `.cost(params, data)`, `.gradient(params, data)` and `.source`."""
    if not isinstance(derivation, Derivation):
        raise InputError(
            f"to_numpy takes the result of derive(), not a {type(derivation).__name__}."
        )
    return NumpyFunctions(derivation)
