"""Sandwich covariances, which hold when the noise varies between rows or is shared in groups.

The covariance is H⁻¹MH⁻¹, where H is the Hessian and M sums the outer products of each row's score,
or of each cluster's total score. Scores are whitened, which makes H the identity.
"""

import math
import operator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gradproof.errors import InputError
from gradproof.numeric import validation
from gradproof.numeric.result import row_values
from gradproof.numeric.result.families import HUBER, SQUARES
from gradproof.numeric.result.fitted import Fit
from gradproof.numeric.result.record import FitRecord, Robust
from gradproof.tables.rows import Chunk, Floats, Rows

# The power of 1 − leverage that divides each score.
_POWERS = {"HC0": 0.0, "HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
_LEAST_SLACK = 1e-9


def covariance_type(cov_type: object, clustered: bool, error_bars: bool) -> str | None:
    """Check the options together. None stands for the usual standard errors."""
    if cov_type is not None:
        names = {name.lower(): name for name in ("nonrobust", *_POWERS, "cluster")}
        spelled = names.get(cov_type.lower(), cov_type) if isinstance(cov_type, str) else cov_type
        cov_type = validation.choice("cov_type", spelled, names.values())
    if cov_type == "cluster" and not clustered:
        raise InputError("Name the column of groups: --cluster COL (cluster= in Python).")
    if clustered and cov_type not in (None, "cluster"):
        raise InputError(
            f"Give cluster or cov_type={cov_type!r}, not both. Clustered standard errors already "
            "allow for noise that varies between rows."
        )
    chosen = "cluster" if clustered else None if cov_type in (None, "nonrobust") else str(cov_type)
    if chosen and error_bars:
        raise InputError(
            "sigma says that the noise is known, and robust standard errors estimate it. Keep one, "
            "or give 1/sigma² as the sample_weight."
        )
    return chosen


def with_covariance(fit: Fit, rows: Rows, cov_type: str | None) -> Fit:
    """The fit, after one more pass over the rows if its standard errors need one."""
    if fit.cost_function is not None:
        return _of_own_cost(fit, cov_type)
    if (cov_type is None and fit.family is not HUBER) or fit.no_statistics:
        return fit
    if cov_type is None:
        return replace(fit, robust=_huber(fit, rows))
    if fit.spare_rows <= 0:
        raise InputError("Robust standard errors need more rows than parameters. Add rows.")
    if fit.family is not SQUARES and cov_type in ("HC1", "HC2", "HC3"):
        note = f"With the {fit.loss} loss, {cov_type} is the same as HC0, as in statsmodels."
        fit, cov_type = replace(fit, notes=(*fit.notes, note)), "HC0"
    return replace(fit, robust=_sandwich(fit, rows, cov_type))


def _of_own_cost(fit: Fit, cov_type: str | None) -> Fit:
    """The sandwich holds for any cost of independent rows, and whatever its scale."""
    from gradproof.numeric.nonlinear.cost_surface import CostSurface

    if cov_type not in (None, "HC0"):
        raise InputError(f"With a cost of your own, cov_type is HC0 or nonrobust, not {cov_type}.")
    if fit.certified and np.isnan(fit.spread.whitener).all():
        return replace(fit, irregular_cost="the cost has a kink at its minimum, and so no Hessian")
    if fit.no_statistics:
        return fit
    assert fit.run is not None
    surface = fit.run.solution.surface
    assert isinstance(surface, CostSurface)
    point = fit.bounds.values
    if (order := surface.order_in_rows(point)) is None:
        reason = "a term that does not grow with the rows, such as a penalty, biases the estimates"
        return replace(fit, irregular_cost=reason)
    if cov_type is None and order == 0:
        raise InputError(
            "Nonrobust standard errors need a negative log-likelihood, which is a sum over the "
            "rows, and this cost is a mean. Write sum for mean, or leave out cov_type."
        )
    if cov_type is None:
        return fit
    if surface.model.couples_rows:
        reason = (
            "the rows' terms depend on each other, so the sandwich does not hold (for a "
            "likelihood, give cov_type='nonrobust')"
        )
        return replace(fit, irregular_cost=reason)
    middle = surface.score_products(point, fit.spread.whitener.T)
    return replace(fit, robust=Robust(cov_type, _square_root(middle)))


def _huber(fit: FitRecord, rows: Rows) -> Robust:
    """Huber's estimate for independent errors, H1 in statsmodels: a multiple of (XᵀWX)⁻¹."""
    gram, sums = row_values.over_rows(rows, fit, _huber_sums, _added)
    weight, curvature, curvature_squares, squares = sums
    mean = curvature / weight
    correction = 1 + (1 - fit.spare_rows / fit.rows) * (curvature_squares / curvature / mean - 1)
    scale = correction * math.sqrt(squares / fit.spare_rows) / mean
    # A parameter on a bound leaves a direction that no row moves.
    gram += np.diag(gram.diagonal() == 0)
    return Robust("H1", scale * np.linalg.inv(np.linalg.cholesky(gram)))


def _huber_sums(fit: FitRecord, chunk: Chunk) -> tuple[Floats, Floats]:
    weights = row_values.weights_of(chunk)
    slopes = row_values.whitened(fit, row_values.inputs_of(chunk)) * np.sqrt(weights)[:, None]
    (first,), ((second,),) = row_values.loss_derivatives(fit, chunk)
    sums = [weights.sum(), weights @ second, weights @ second**2, weights @ first**2]
    return slopes.T @ slopes, np.array(sums)


def _added(first: tuple[Floats, Floats], second: tuple[Floats, Floats]) -> tuple[Floats, Floats]:
    return first[0] + second[0], first[1] + second[1]


def _sandwich(fit: FitRecord, rows: Rows, cov_type: str) -> Robust:
    """With the small-sample corrections of statsmodels."""
    if cov_type != "cluster":
        middle = row_values.over_rows(rows, fit, partial(_outer_products, cov_type), operator.add)
        correction = fit.rows / fit.spare_rows if cov_type == "HC1" else 1.0
        return Robust(cov_type, _square_root(middle * correction))
    totals = row_values.over_rows(rows, fit, _cluster_totals, _Totals.merge).totals
    if (count := len(totals)) < 2:
        raise InputError(
            "Every row is in the same cluster, and clustered standard errors need several, "
            "preferably dozens. Choose another column, or give cov_type='HC1' (--cov-type HC1)."
        )
    correction = count / (count - 1) * (fit.rows - 1) / fit.spare_rows
    return Robust(cov_type, _square_root(totals.T @ totals * correction), count)


def _square_root(matrix: Floats) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    root: Floats = (vectors * np.sqrt(np.maximum(values, 0))).T
    return root


def _outer_products(cov_type: str, fit: FitRecord, chunk: Chunk) -> Floats:
    scores = row_values.scores(fit, chunk)
    if power := _POWERS[cov_type]:
        slack = 1 - row_values.leverage(fit, chunk)
        if slack.min() < _LEAST_SLACK:
            raise InputError(
                f"{cov_type} divides by 1 − leverage, and a row has leverage 1: it alone decides a "
                "parameter, as the only row of a level does. Remove that row, or use HC1."
            )
        scores /= slack[:, None] ** power
    return scores.T @ scores


class _Totals(NamedTuple):
    """The sum of the scores in each cluster."""

    labels: NDArray[Any]
    totals: Floats

    @staticmethod
    def of(labels: NDArray[Any], scores: Floats) -> "_Totals":
        order = labels.argsort(kind="stable")
        distinct, starts = np.unique(labels[order], return_index=True)
        return _Totals(distinct, np.add.reduceat(scores[order], starts))

    def merge(self, other: "_Totals") -> "_Totals":
        return _Totals.of(*map(np.concatenate, zip(self, other, strict=True)))


def _cluster_totals(fit: FitRecord, chunk: Chunk) -> _Totals:
    labels = chunk.cluster
    assert labels is not None
    if labels.dtype.kind == "f" and np.isnan(labels).any():
        raise InputError("The cluster is NaN in some rows. Remove them, or give each a cluster.")
    labels = labels.astype(str) if labels.dtype == object else labels
    return _Totals.of(labels, row_values.scores(fit, chunk))
