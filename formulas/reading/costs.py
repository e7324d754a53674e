"""Read a cost by itself, in index form or in whole matrices."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from gradproof.formulas.matrix_expressions import MatrixCost
from gradproof.formulas.reading.algebra.whole_arrays import NeedsIndices, WholeArrays
from gradproof.formulas.reading.choices import Choices, only_reading
from gradproof.formulas.reading.problem import CostReader
from gradproof.formulas.reading.records import Reading
from gradproof.formulas.reading.sources import Texts
from gradproof.formulas.reading.texts import (
    Source,
    name_nodes,
)
from gradproof.formulas.reading.tree import Node


def read_cost(
    cost: Source,
    *,
    where: Source | Iterable[Source] = (),
    params: Source | Iterable[Source] | None = None,
    columns: Collection[str] = (),
) -> Reading:
    """Read a cost alone. Its written form keeps the names that `where` defines."""
    texts = Texts(cost, where, columns)
    wanted = [] if params is None else name_nodes(params, "params")

    def read(choices: Choices) -> Reading:
        problem = CostReader(texts, choices, wanted, keep_names=True)
        problem.read_cost()
        values = [problem.variable(name) for name in wanted or _sought(problem, texts)]
        return problem.reading([each for value in values for each in problem.components(value)])

    return replace(only_reading(read, lambda reading: reading.cost.expr), maximize=texts.maximize)


def read_matrix_cost(
    cost: Source,
    *,
    where: Source | Iterable[Source] = (),
    params: Source | Iterable[Source] | None = None,
) -> MatrixCost | None:
    """A cost in whole vectors and matrices, or None if it takes indices to write."""
    texts = Texts(cost, where)
    wanted = [] if params is None else name_nodes(params, "params")

    def read(choices: Choices) -> MatrixCost | None:
        problem = CostReader(texts, choices, wanted)
        problem.read_cost()
        return matrix_cost_of(problem, wanted or _sought(problem, texts))

    typed = only_reading(read, lambda found: found)
    return typed and replace(typed, maximize=texts.maximize)


def _sought(problem: CostReader, texts: Texts) -> list[Node]:
    """Under a min over b, the other names are given."""
    names = problem.likely_parameters()
    if not texts.sought <= {each.flat_name for each in names}:
        return names
    return [each for each in names if each.flat_name.startswith(tuple(texts.sought))] or names


def matrix_cost_of(problem: CostReader, names: Sequence[Node]) -> MatrixCost | None:
    shapes = problem.shapes
    values = [problem.variable(name) for name in names]
    arrays = WholeArrays(shapes)
    try:
        expression = arrays.of(problem.cost)
    except NeedsIndices:
        return None
    if expression.shape or any(
        name.flat_name not in shapes.used or v.free for name, v in zip(names, values, strict=True)
    ):
        return None
    return MatrixCost(
        problem.name or "E",
        expression,
        arrays.definitions,
        {name: tuple(axis.length for axis in shape) for name, shape in shapes.used.items()},
        tuple(name.flat_name for name in names),
        shapes.rows.size if shapes.has_rows else None,
        problem.all_facts(),
        problem.all_notes(),
        frozenset(arrays.row_vectors),
    )
