"""Compile formulas in sums and indices to vectorised NumPy."""

from gradproof.numeric.lambdify.functions import NumpyFunctions, to_numpy
from gradproof.numeric.lambdify.program import Program, vectorise, vectorise_all

__all__ = ["NumpyFunctions", "Program", "to_numpy", "vectorise", "vectorise_all"]
