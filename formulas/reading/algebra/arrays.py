"""The functions that act on whole vectors and matrices."""

from collections.abc import Sequence
from dataclasses import replace

import sympy
from sympy import Expr

from gradproof.formulas.functions import absolute, exp, log
from gradproof.formulas.inverse import Determinant, Inverse
from gradproof.formulas.matrix_expressions import Operation
from gradproof.formulas.reading.algebra.dimensions import Dimension
from gradproof.formulas.reading.algebra.products import matrix_product, outer, product
from gradproof.formulas.reading.algebra.shapes import Shapes
from gradproof.formulas.reading.algebra.tensors import (
    Frame,
    Origin,
    Positions,
    Tensor,
    diagonal_matrix,
    elementwise,
    multiplied,
    squeezed,
    summed_along,
    summed_whole,
    transposed,
    widened,
)
from gradproof.formulas.reading.errors import ShapeError
from gradproof.formulas.reading.tree import Node
from gradproof.formulas.written import minus, over, power, times


def length_of(axes: Sequence[Dimension]) -> Tensor:
    return Tensor(
        (), lambda frame, at: times(*(axis.length for axis in axes)), {}, Origin(Operation.NUMBER)
    )


def averaged(total: Tensor, axes: Sequence[Dimension], node: Node) -> Tensor:
    return elementwise(lambda s, n: multiplied(over(1, n), s), [total, length_of(axes)], node)


def norm(value: Tensor, order: int, exponent: Expr, node: Node) -> Tensor:
    """A norm raised to a power, written so that a squared norm has no root in it."""
    entries = elementwise(absolute if order == 1 else lambda z: power(z, 2), [value], node)
    total = summed_whole(entries)
    if order == 2:
        total, exponent = total.made_by(Operation.SQUARED_NORM, value), exponent / 2
    return total if exponent == 1 else elementwise(lambda s: power(s, exponent), [total], node)


def square_axis(matrix: Tensor, action: str, shapes: Shapes, node: Node) -> Dimension:
    if matrix.rank != 2 or not matrix.axes[0].unify(matrix.axes[1]):
        shapes.name_sizes()
        reason = f"Only a square matrix has {action}, and this is {shapes.described(matrix)}."
        raise ShapeError(f"{reason} Check the transposes.", node.place)
    return matrix.axes[0]


def _bound_entry(matrix: Tensor, frame: Frame, node: Node) -> tuple[Expr, tuple[Expr, Expr], Expr]:
    """The arguments of an inverse or a determinant."""
    axis = matrix.axes[0]
    if axis.listed:
        raise node.error("Only a matrix whose rows are numbered from 1 to a size can be inverted.")
    row, frame = frame.fresh(axis)
    column, frame = frame.fresh(axis)
    return matrix.entry(frame, (row, column)), (row, column), axis.size


def inverse(matrix: Tensor, shapes: Shapes, node: Node) -> Tensor:
    if not matrix.axes:
        return elementwise(lambda z: power(z, -1), [matrix], node)
    axis = square_axis(matrix, "an inverse", shapes, node)
    if matrix.diagonal:
        reciprocals = elementwise(lambda z: power(z, -1), [matrix.diagonal], node)
        return diagonal_matrix(reciprocals, axis)

    if axis.adapts:
        raise node.error("Nothing shows how large this matrix is. Write it with one of the cost's.")

    def entry(frame: Frame, at: Positions) -> Expr:
        return Inverse(*_bound_entry(matrix, frame, node), *at)

    return Tensor(matrix.axes, entry, matrix.free).made_by(Operation.INVERSE, matrix)


def determinant(matrix: Tensor, shapes: Shapes, node: Node) -> Tensor:
    square_axis(matrix, "a determinant", shapes, node)
    value = Tensor((), lambda f, at: Determinant(*_bound_entry(matrix, f, node)), matrix.free)
    return value.made_by(Operation.DETERMINANT, matrix)


def _diagonal_of(matrix: Tensor, action: str, shapes: Shapes, node: Node) -> Tensor:
    axis = square_axis(matrix, action, shapes, node)
    return Tensor((axis,), lambda frame, at: matrix.entry(frame, at * 2), matrix.free)


def log_sum_exp(value: Tensor, slot: int, node: Node) -> Tensor:
    total = summed_along(elementwise(exp, [value], node), slot)
    return elementwise(log, [total], node).made_by(Operation.LOG_SUM_EXP, value, axis=slot)


def softmax(value: Tensor, slot: int, node: Node) -> Tensor:
    growth = elementwise(exp, [value], node)
    shares = elementwise(over, [growth, widened(summed_along(growth, slot), slot)], node)
    return replace(shares, turned=value.turned).made_by(Operation.SOFTMAX, value, axis=slot)


def _centred(value: Tensor, node: Node) -> Tensor:
    return elementwise(minus, [value, averaged(summed_whole(value), value.axes, node)], node)


def _covariance(first: Tensor, second: Tensor, node: Node, lost: int = 0) -> Tensor:
    """Divided by the number of entries, less the degrees of freedom that are `lost`."""
    if first.rank != 1 or second.rank != 1:
        raise node.error(f"{node.text} takes whole columns, as in {node.text}(x).")
    products = elementwise(multiplied, [_centred(first, node), _centred(second, node)], node)
    parts = [summed_whole(products), length_of(products.axes)]
    return elementwise(
        lambda s, n: multiplied(over(1, minus(n, sympy.Integer(lost)) if lost else n), s),
        parts,
        node,
    )


def spread(value: Tensor, lost: int, node: Node) -> Tensor:
    """The variance for var(...), and otherwise its root."""
    variance = _covariance(value, value, node, lost)
    if node.text == "var":
        return variance
    return elementwise(lambda v: power(v, sympy.S.Half), [variance], node)


def array_function(values: Sequence[Tensor], shapes: Shapes, node: Node) -> Tensor:
    match node.text, values:
        case "inner", (left, right) if left.rank == 2 and not shapes.notation.is_code(node):
            return summed_whole(elementwise(multiplied, values, node))
        case "inner", (left, right):
            return product(left, transposed(right) if right.rank == 2 else right, "@", shapes, node)
        case "outer", (left, right) if left.rank == right.rank == 1:
            return outer(left, right, node)
        case "outer", (left, right) if squeezed(left).rank == squeezed(right).rank == 1:
            return outer(squeezed(left), squeezed(right), node)
        case "inv", (matrix,):
            return inverse(matrix, shapes, node)
        case "det", (matrix,):
            return determinant(matrix, shapes, node)
        case "pinv", (matrix,) if matrix.rank == 2 and matrix.axes[0] == matrix.axes[1]:
            return inverse(matrix, shapes, node)
        case "pinv", (matrix,) if matrix.rank == 2 and matrix.axes[0] == shapes.rows:
            gram = matrix_product(transposed(matrix), matrix, node)
            return matrix_product(inverse(gram, shapes, node), transposed(matrix), node)
        case "trace", (value,) if not squeezed(value).axes:
            return squeezed(value)
        case "trace", (matrix,):
            total = summed_along(_diagonal_of(matrix, "a trace", shapes, node), 0)
            return total.made_by(Operation.TRACE, matrix)
        case "diag", (vector,) if squeezed(vector).rank == 1:
            return diagonal_matrix(squeezed(vector), squeezed(vector).axes[0])
        case "diag", (matrix,) if matrix.rank == 2:
            return _diagonal_of(matrix, "a diagonal", shapes, node)
        case "len", (value,) if value.axes:
            return length_of(value.axes[:1])
        case "size", (value,) if value.axes:
            return length_of(value.axes)
        case "array", (value,):
            return value
        case "flatten", (value,) if squeezed(value).rank < 2:
            return replace(squeezed(value), turned=False)
        case (("var" | "std"), (value,)):
            return spread(value, 0, node)
        case "corr", (first, second):
            parts = [
                _covariance(first, second, node),
                spread(first, 0, node),
                spread(second, 0, node),
            ]
            return elementwise(lambda c, s, t: over(c, times(s, t)), parts, node)
        case "np.cov", (first, second):
            return _covariance(first, second, node, 1)
        case "cov", (first, second) if "np.cov" not in node.place.text:
            return _covariance(first, second, node)
    shapes.name_sizes()
    given = " and ".join(map(shapes.described, values)) or "nothing"
    raise node.error(f"{node.text} cannot be applied to {given}. Check its arguments.")
