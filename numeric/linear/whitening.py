"""L⁻¹, where LLᵀ is a normal matrix, in floats or in the midpoints of balls."""

import numpy as np
from flint import arb, arb_mat

from gradproof.numeric.descent import Vector
from gradproof.numeric.linear.equations import midpoints


def whitener_of(matrix: Vector) -> Vector:
    """Raises `LinAlgError` unless the matrix is positive definite at the working precision."""
    if matrix.dtype != object:
        return np.linalg.inv(np.linalg.cholesky(matrix))
    if len(matrix) <= 1:
        if not (matrix > 0).all():
            raise np.linalg.LinAlgError
        return midpoints(matrix**-0.5)
    # Working by halves leaves the O(p³) part to FLINT's matrix product.
    half = len(matrix) // 2
    first = whitener_of(matrix[:half, :half])
    projection = product(matrix[half:, :half], first.T)
    second = whitener_of(midpoints(matrix[half:, half:] - product(projection, projection.T)))
    whitener = np.full(matrix.shape, arb(0), dtype=object)
    whitener[:half, :half], whitener[half:, half:] = first, second
    whitener[half:, :half] = -product(second, product(projection, first))
    return whitener


def product(left: Vector, right: Vector) -> Vector:
    """An approximate matrix product. For balls, FLINT's is far faster than NumPy's."""
    if left.dtype != object:
        floats: Vector = left.dot(right)
        return floats
    balls = (arb_mat(left.tolist()) * arb_mat(right.tolist())).mid()
    return np.array(balls.entries(), dtype=object).reshape(len(left), -1)
