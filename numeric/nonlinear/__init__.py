"""Nonlinear least squares: descent to a local minimum, and a proof that it is one."""

from gradproof.numeric.nonlinear.solver import judge, solve

__all__ = ["judge", "solve"]
