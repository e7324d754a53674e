"""Compile formulas in sums and indices to vectorised NumPy."""

from gradproof.numeric.lambdify.program import Program, vectorise, vectorise_all

__all__ = ["Program", "vectorise", "vectorise_all"]
