"""Read formulas, and derive their gradients as checked steps."""

from gradproof.derive.derivation import Derivation
from gradproof.derive.errors import GradproofError, InputError
from gradproof.derive.request import derive
from gradproof.derive.steps.step import Rule, Step

__all__ = ["Derivation", "GradproofError", "InputError", "Rule", "Step", "derive"]
