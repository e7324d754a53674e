"""How often `check_gradient` blames a right gradient, or passes a wrong one."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
from scipy.optimize import check_grad

from benchmarks.timing import Row
from gradproof.verify import check_gradient
from tests.right_gradients import PROBLEMS

SEEDS = range(100, 110)
# SciPy gives a distance and no verdict. This is a customary threshold for it.
RELATIVE_TOLERANCE = 1e-4


def _scipy_passes(cost, gradient, x0) -> bool:
    try:
        with np.errstate(all="ignore"):
            size = np.linalg.norm(gradient(x0.copy()))
            return bool(check_grad(cost, gradient, x0.copy()) <= RELATIVE_TOLERANCE * size)
    except (ArithmeticError, RuntimeError, ValueError):
        return False


def _outcomes(factor: float) -> tuple[Counter, int]:
    """Our statuses, and how many SciPy passes, with the first component multiplied by `factor`."""
    statuses, passed = Counter(), 0
    for make in PROBLEMS.values():
        for seed in SEEDS:
            cost, right, x0 = make(np.random.default_rng(seed))

            def gradient(x, right=right):
                return right(x) * np.r_[factor, np.ones(len(x) - 1)]

            statuses[str(check_gradient(cost, gradient, x0).status)] += 1
            passed += _scipy_passes(cost, gradient, x0)
    return statuses, passed


def measure() -> Iterator[Row]:
    total = len(PROBLEMS) * len(SEEDS)
    peer = f"`scipy.optimize.check_grad` at {RELATIVE_TOLERANCE:g} relative"
    statuses, passed = _outcomes(1.0)
    yield Row(
        f"`check_gradient` on {total} right gradients of awkward costs",
        f"{peer}: {total - passed} false alarms",
        "no false alarm",
        f"{statuses['refuted']} false alarms, {statuses['undecided']} undecided",
    )
    statuses, passed = _outcomes(1.001)
    yield Row(
        "The same, with one component 0.1% too large",
        f"{peer}: {passed} missed",
        "none missed",
        f"{statuses['agrees']} missed, {statuses['undecided']} undecided",
    )
