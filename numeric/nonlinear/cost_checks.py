"""Whether the rows, and the minimum found for them, are as the cost states them to be."""

from functools import partial

import numpy as np

from gradproof.derive.steps.affine import slope
from gradproof.errors import InputError
from gradproof.formulas.cost import Cost
from gradproof.formulas.symbols import scalar
from gradproof.numeric.nonlinear.certificate import Proof
from gradproof.numeric.nonlinear.cost_surface import CostSurface
from gradproof.numeric.nonlinear.derived import columns_of
from gradproof.numeric.nonlinear.formula_surface import SAMPLE_ROWS
from gradproof.tables.rows import Chunk, Floats


def on_open_limit(cost: Cost, proof: Proof) -> str | None:
    """Why there is no minimum, if this one may lie on a limit that was stated with < or >."""
    for name, relation, limit in cost.stated:
        k, where = cost.params.index(name), proof.enclosure
        distance = where.distance_from(np.full(len(cost.params), limit))[k]
        if relation in "<>" and not distance > 2.01 * where.radius[k]:
            return (
                f"The cost keeps falling as {name} nears {limit:g}, so it has no minimum with "
                f"{name} {relation} {limit:g}. To allow that value, write {relation}=."
            )
    return None


def require_as_stated(surface: CostSurface) -> None:
    cost, rows = surface.model, surface.summary.rows
    if cost.paired and rows > SAMPLE_ROWS:
        raise InputError(
            f"The cost sums over pairs of rows, so it may have {SAMPLE_ROWS:,} rows, and the table "
            f"has {rows:,}. Fit a sample of them."
        )
    if cost.rows not in (None, rows):
        raise InputError(
            f"The cost sums over {cost.rows:,} rows, and the table has {rows:,}. Write n for "
            "their number, and give it no value."
        )
    _require_no_free_strength(surface)
    for column, labels in cost.labels:
        if len(others := np.setdiff1d(_values_held(surface, column, labels), labels)):
            raise InputError(
                f"Column {column!r} holds {others[0]:g}, but is stated to be "
                f"{' or '.join(f'{label:g}' for label in labels)}. Recode it, or rewrite the cost."
            )
    for column, classes in cost.classes:
        # A value outside the classes is a baseline, unless a class is then left with no rows.
        others = np.setdiff1d(held := _values_held(surface, column, classes), classes)
        if len(others) and len(empty := np.setdiff1d(classes, held)):
            raise InputError(
                f"The cost numbers its classes {classes[0]:g} to {classes[-1]:g}, but column "
                f"{column!r} holds {others[0]:g} and no {empty[-1]:g}. Recode it, or shift the "
                "comparison, as in 1{y_i = k - 1}."
            )


def _require_no_free_strength(surface: CostSurface) -> None:
    """A parameter that only multiplies a term with no data in it would run to its bound."""
    cost = surface.model
    in_rows = set().union(*(summand.free_symbols for summand in cost.summands))
    limits = surface.problem.objective.limits(cost.params)
    for name, low, high in zip(cost.params, *limits, strict=True):
        strength = scalar(name)
        if low == high or strength in in_rows or (term := slope(cost.outer, strength)) is None:
            continue
        if term.has(*cost.varying) and not term.has(*cost.totals):
            raise InputError(
                f"{name} multiplies a term that holds no data, as a penalty's strength does, so it "
                f"cannot be fitted. Give its value with --where (where=), as in {name} = 0.1."
            )


def _values_held(surface: CostSurface, column: str, expected: tuple[float, ...]) -> Floats:
    """The expected values that some row has, and a few others if there are any."""
    held: Floats = surface.over_rows(
        partial(_in_block, surface.model, column, expected), np.union1d
    )
    return held


def _in_block(cost: Cost, column: str, expected: tuple[float, ...], block: Chunk) -> Floats:
    values = np.unique(columns_of(cost, block)[column])
    return np.append(np.intersect1d(values, expected), np.setdiff1d(values, expected)[:1])
