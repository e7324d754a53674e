"""Verdicts on other people's formulas, derivations and code."""

from gradproof.verify.code import assert_gradient, check_gradient, check_update

__all__ = ["assert_gradient", "check_gradient", "check_update"]
