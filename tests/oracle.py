"""Least squares in Python's own fractions. It shares no code with the product."""

from fractions import Fraction

import numpy as np


def fractions(values):
    return [Fraction(value) for value in np.asarray(values, dtype=float).tolist()]


def least_squares(terms, target, weights=None, ridge=0, unpenalised="intercept"):
    """The exact minimiser, by name, for `terms` that map each name to a list of fractions."""
    weights = [1] * len(target) if weights is None else fractions(weights)
    rows = []
    for name, term in terms.items():
        weighted = [w * value for w, value in zip(weights, term, strict=True)]
        row = [sum(map(Fraction.__mul__, weighted, other)) for other in (*terms.values(), target)]
        if name != unpenalised:
            row[len(rows)] += Fraction(ridge)
        rows.append(row)
    for k in range(len(rows)):
        pivot = [value / rows[k][k] for value in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[k] = pivot
    return {name: row[-1] for name, row in zip(terms, rows, strict=True)}


def exact_fit(names, X, y, weights=None, ridge=0):
    """The exact minimiser over `names`, which are intercept, x1, x2, … as for an array."""
    X = np.asarray(X).reshape(len(y), -1)
    terms = {
        name: fractions(np.ones(len(y)) if name == "intercept" else X[:, int(name[1:]) - 1])
        for name in names
    }
    return least_squares(terms, fractions(y), weights, ridge)


def outside_bounds(result, exact):
    """The parameters whose exact value the result's bounds fail to hold."""
    return [
        name
        for name, value in exact.items()
        if abs(Fraction(result.params[name]) - value) > Fraction(result.error_bound[name])
    ]
