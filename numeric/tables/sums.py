"""The arithmetic that tells whether one row is the total of others."""

from collections.abc import Sequence

import numpy as np

from gradproof.numeric.rows import Floats
from gradproof.numeric.tables.values import Mask

# Cells are saved as they are shown, rounded, so their sum or mean may be a little off.
ROUNDED_SUM, ROUNDED_MEAN, EXACT = 1e-3, 1e-2, 1e-12
_RECENT_ROWS = 1000


def row_of(columns: Sequence[Floats], row: int) -> Floats:
    return np.array([column[row] for column in columns])


def sums_of(columns: Sequence[Floats], start: int, stop: int) -> Floats:
    """Two rows: each column's sum over a group of rows, and how many values it has there."""
    sums = np.zeros((2, len(columns)))
    for position, column in enumerate(columns):
        part = column[start:stop]
        if np.isnan(total := part.sum()):
            part = part[~np.isnan(part)]
            total = part.sum()
        sums[:, position] = total, len(part)
    return sums


def is_total_of(values: Floats, group: Floats, fewest_rows: int) -> bool:
    """Most values are the group's sums or means, or a large one is its sum to the last digit."""
    sums, counts = group
    is_sum = is_close(values, sums, ROUNDED_SUM) & (counts >= fewest_rows) & (values != 0)
    agree = is_sum | is_close(values, sums / counts, ROUNDED_MEAN)
    if is_sum.any() and 2 * agree.sum() > np.isfinite(values).sum():
        return True
    return bool((is_close(values, sums, EXACT) & (counts > 1) & (np.abs(values) > 100)).any())


def largest_above(columns: Sequence[Floats], row: int) -> Floats:
    recent = slice(max(0, row - _RECENT_ROWS), row)
    return np.array([np.fmax.reduce(np.abs(column[recent]), initial=0) for column in columns])


def is_close(values: Floats, expected: Floats, tolerance: float | Floats) -> Mask:
    return np.abs(values - expected) <= tolerance * np.abs(values)
