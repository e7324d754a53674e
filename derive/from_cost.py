"""From the text of a cost to its derivation, in indices or by a backward pass."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from itertools import product

import sympy
from sympy import Expr

from gradproof.derive.derivation import Derivation, derivation_of
from gradproof.derive.explanation.matrix_lesson import MatrixLesson, lifted_lesson
from gradproof.derive.from_text import Names
from gradproof.derive.matrices.backward import BackwardPass
from gradproof.derive.matrices.forward import taken_names
from gradproof.derive.matrix_derivation import MatrixDerivation
from gradproof.derive.notation import Notation, notation_named
from gradproof.derive.objective import CostText, Objective, Parameter, names_of, unused
from gradproof.derive.steps.affine import depends
from gradproof.formulas.cost import CostRequest
from gradproof.formulas.functions import sigmoid_argument
from gradproof.formulas.indices import base_of
from gradproof.formulas.inverse import OfSquareMatrix
from gradproof.formulas.printing.spelling import Spelling
from gradproof.formulas.reading import Reading, read_cost, read_matrix_cost
from gradproof.formulas.reading.table_costs import TableCost
from gradproof.formulas.symbols import array, count, scalar
from gradproof.formulas.undefined_names import check_defined, is_prediction
from gradproof.formulas.written import Named, nodes, plus, replaced

_USUAL_CONSTANTS = {"lambda", "lam", "delta", "epsilon", "eps"}


def derivation_from(
    cost: str | Expr, params: Names, where: str | Sequence[str], notation: Notation
) -> Derivation:
    """By a backward pass for weights that are typed as arrays, for matrices and for networks."""
    source = CostText(cost, (where,) if isinstance(where, str | sympy.Basic) else tuple(where))
    in_indices = partial(objective_from, source, params, notation)
    typed = read_matrix_cost(cost, where=source.where, params=params)
    if typed is not None and any(typed.inputs[name] for name in typed.parameters):
        learned = _learned(typed.parameters) if params is None else typed.parameters
        name = _cost_name(typed.name, taken_names(replace(typed, name="")), notation)
        backward = BackwardPass(replace(typed, name=name, parameters=learned))
        # A network is slow to write in indices, and its layers are defined.
        if not backward.deltas or any(map(is_prediction, typed.inputs)):
            _reading(source, params)
        return MatrixDerivation(MatrixLesson(backward, Spelling(str(source))), in_indices)
    objective = in_indices()
    has_matrix = any(len(parameter.indices) > 1 for parameter in objective.parameters)
    if (has_matrix or _has_layers(objective)) and (lesson := lifted_lesson(objective)):
        return MatrixDerivation(lesson, in_indices)
    return derivation_of(objective)


def derivation_for_table(cost: str, where: Sequence[str], columns: Sequence[str]) -> Derivation:
    """By every name that is not a column, as a fit reads the cost."""
    read = TableCost(CostRequest(cost, tuple(where), None), columns)
    source = CostText(cost, tuple(read.where), tuple(columns))
    names = dict.fromkeys(base_of(each).name for each in read.reading.params)
    # The θ₀ of a sum from zero comes with its θ.
    firsts = {f"{name}0" for name in names} if "x0" in read.vectors else ()
    params = [f"`{name}`" for name in names if name not in firsts]
    if read.written.has(OfSquareMatrix):
        return derivation_from(cost, params, source.where, notation_named(None))
    return derivation_of(objective_from(source, params, notation_named(None)))


def _learned(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(name for name in names if name not in _USUAL_CONSTANTS) or tuple(names)


def _cost_name(own: str, taken: Collection[str], notation: Notation) -> str:
    """The reader calls a cost E if its author gave it no name."""
    return unused(taken, *([] if own in ("", "E") else [own]), notation.cost, "J", "E", "L", "C")


def _has_layers(objective: Objective) -> bool:
    """Whether an activation function holds another one, and a parameter besides."""

    def activations(expr: Expr) -> list[Expr]:
        insides = (
            plus(*node.args) if isinstance(node, sympy.tanh | sympy.Max) else sigmoid_argument(node)
            for node in nodes(expr)
        )
        return [each for each in insides if each is not None and depends(each, objective.symbols)]

    def parameters(expr: Expr) -> set[Expr]:
        return {symbol for symbol in objective.symbols if depends(expr, [symbol])}

    return any(
        parameters(outer) - parameters(inner)
        for outer in activations(objective.cost.value)
        for inner in activations(outer)
    )


def _reading(source: CostText, params: Names) -> Reading:
    """The columns of a table are constant, and the parameters that are listed are independent."""
    reading = read_cost(source.cost, where=source.where, params=params, columns=source.columns)
    if not source.columns:
        names = set(map(base_of, reading.wrt))
        check_defined(reading, names, () if params is None else set(product(names, names)))
    return reading


def objective_from(source: CostText, params: Names, notation: Notation) -> Objective:
    reading = _reading(source, params)
    written = reading.cost.written
    names = names_of(written)
    indices = [count(unused(names, *wishes)) for wishes in ("krs", "lqt", "u", "v")]
    parameters = [
        Parameter(symbol.base[indices[: symbol.rank]], reading.arrays[symbol.base][0])
        if symbol.is_Indexed
        else Parameter(symbol)
        for symbol in reading.wrt
    ]
    wanted = tuple(one.name for one in parameters)
    learned = _learned(wanted) if params is None else wanted
    parameters = [one for one in parameters if one.name in learned]
    limits = [
        limit for node in nodes(written) if isinstance(node, sympy.Sum) for limit in node.limits
    ]
    sizes = {limit[0]: limit[2] for limit in limits} | dict(reading.cost.free)
    row = next((index for index, size in sizes.items() if size.has(reading.rows)), None)
    written = _with_logistic_named(written, [one.symbol for one in parameters], row)
    return Objective(
        cost=Named(scalar(_cost_name(reading.cost_name, names, notation)), written),
        parameters=tuple(parameters),
        data={base.name: base for base in reading.arrays if base.name not in learned},
        row=row,
        rows=reading.rows if written.has(reading.rows) else None,
        notation=replace(
            notation, rows_above=notation.rows_above or f"^{{({row})}}" in str(source)
        ),
        constants={
            symbol.name: symbol
            for symbol in reading.params
            if symbol.is_Symbol and symbol.name not in learned
        },
        source=source,
        facts=reading.facts,
        notes=tuple(reading.notes),
        maximize=reading.maximize,
    )


def _with_logistic_named(cost: Expr, symbols: Sequence[Expr], row: sympy.Symbol | None) -> Expr:
    """A sigmoid as pᵢ, in which its derivative is short."""
    if row is None or cost.has(Named):
        return cost
    found = [node for node in nodes(cost) if sigmoid_argument(node) is not None]
    if len({sigmoid_argument(node) for node in found}) != 1:
        return cost
    indices = {symbol for symbol in found[0].free_symbols if symbol.is_integer}
    sizes = {node.limits[0][2] for node in nodes(found[0]) if isinstance(node, sympy.Sum)}
    if indices - sizes != {row} or not depends(found[0], symbols):
        return cost
    named = Named(array(unused(names_of(cost), "p", "s", "q"))[row], found[0])
    return replaced(cost, dict.fromkeys(found, named))
