"""Verdicts on other people's formulas, derivations and code."""
