"""Verdicts on formulas: gradients, update rules, closed-form solutions and equations."""
