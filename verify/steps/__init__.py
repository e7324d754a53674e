"""Verdicts on written derivations, line by line."""

from gradproof.verify.steps.checking import verify_steps
from gradproof.verify.steps.result import Line, StepsVerdict

__all__ = ["Line", "StepsVerdict", "verify_steps"]
