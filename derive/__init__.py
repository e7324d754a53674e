"""Read formulas, and derive their gradients as checked steps."""

from gradproof.derive.errors import GradproofError, InputError

__all__ = ["GradproofError", "InputError"]
