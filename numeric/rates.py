"""What the curvature at a minimum says about descent at a fixed rate, linear or not.

With λ the eigenvalues of the Hessian, a run's pace is its learning rate times the largest, and
the cost's flatness is the least over the largest.
"""

import math

from gradproof.numeric.problem import Settings

# A run is planned to shrink the error by this much, which leaves room under the tolerance.
_SHRINKAGE = 1e-10
_STANDARDIZE = "--standardize (standardize=True)"


def critical_inertia(pace: float, flatness: float) -> float:
    """The inertia that damps the flattest direction critically."""
    return (1 - math.sqrt(min(pace * flatness, 1))) ** 2


def stable_pace(inertia: float) -> float:
    """From this pace on, the error grows in the steepest direction."""
    return 2 * (1 + inertia)


def steps_needed(pace: float, flatness: float, inertia: float) -> float:
    decay = min(_decay(pace * share, inertia) for share in (1, flatness))
    return 1 - math.log(_SHRINKAGE) / decay if decay > 0 else math.inf


def _decay(pace: float, inertia: float) -> float:
    """The share of the error that a step removes: it follows the roots of z² − (1+β−αλ)z + β."""
    gap = 1 - inertia + pace
    discriminant = gap * gap - 4 * pace
    if discriminant <= 0:
        return 1 - math.sqrt(inertia)
    # One less the largest root's size, in a form that does not cancel when that is tiny.
    root = math.sqrt(discriminant)
    return min(2 * pace / (gap + root), 2 - (gap + root) / 2)


def unstable(settings: Settings, rate: float, limit: float) -> str:
    remedy = "" if settings.standardize else f", or use {_STANDARDIZE}"
    return (
        f"Descent diverges: the learning rate {rate:g} is past the stable limit {limit:.4g} for "
        f"this data. Lower it, or leave it out for a safe one{remedy}."
    )


def too_slow(settings: Settings, pace: float, needed: float, most: int) -> str:
    remedies = ["the default method, preconditioned"]
    if settings.learning_rate is not None and pace > 0 and not 0.5 < pace < 1.5:
        remedies.insert(0, f"a learning rate near {settings.learning_rate / pace:.3g}")
    if not settings.standardize:
        remedies.insert(0, _STANDARDIZE)
    amount = f"about {needed:.1e}" if needed < math.inf else "more than 1e+300"
    return (
        f"{settings.method.capitalize()} descent would need {amount} steps on this data, and "
        f"the limit is {most:,}: its steps are tiny in the cost's flattest direction. "
        f"Use {', or '.join(remedies)}."
    )
