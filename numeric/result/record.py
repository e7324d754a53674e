"""The data of a fit, and the figures that follow from it."""

import math
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from gradproof.errors import InputError
from gradproof.formulas.model import INTERCEPT, Model
from gradproof.numeric.deferred import defer
from gradproof.numeric.design.matrix import TermMatrix
from gradproof.numeric.result.bounded import Bounded
from gradproof.numeric.result.families import MULTINOMIAL, SQUARES, Family, family_of
from gradproof.numeric.solution import Spread
from gradproof.tables import Encoding
from gradproof.tables.names import counted
from gradproof.tables.rows import Floats, SparseInputs


@dataclass(frozen=True)
class Robust:
    """A covariance of noise²·RᵀR in whitened coordinates, where the usual one has R = I."""

    cov_type: str
    root: Floats
    clusters: int | None = None


@dataclass(frozen=True, eq=False, repr=False)
class FitRecord(Bounded):
    """What summaries, forecasts and saved files are made from. Every field is stored."""

    target: str
    model: Model | None
    encoding: Encoding
    intercept_name: str | None
    low: Floats
    high: Floats
    """The range of each of `inputs` in the data."""
    ridge: float
    method: str
    weighted: bool
    cost: float
    rows: int
    steps: int
    spread: Spread
    fractions: dict[str, Fraction] | None
    """The exact minimiser, if `exact=True` asked for it."""
    history: Floats | None
    """The parameters at each step, thinned when there are very many. A file does not keep it."""
    sources: tuple[Path, ...] = ()
    """The data files, which no output may replace."""
    loaded: bool = False
    """Whether this was read from a file, so that its proof is on record but was not run here."""
    log_weights: float | None = None
    """Σ log(weight). Version 0.1 did not record it."""
    error_bars: bool = False
    """Whether the weights are 1/sigma², so that the noise is known and not estimated."""
    robust: Robust | None = None
    classes: tuple[str, ...] = ()
    """The target's classes. The first is the baseline, so that of two, the second is class 1."""
    delta: float | None = None
    """Where Huber's loss turns from a square to a line."""
    lasso: float = 0.0
    at_bound: tuple[str, ...] = ()
    """The parameters that lie on one of their bounds."""
    irregular_cost: str = ""
    """Why a cost of the user's own has no standard errors, if its form rules them out."""

    def require_prediction(self) -> None:
        if self.cost_function is not None:
            raise InputError(
                "A cost does not say what it predicts, so this fit has no predictions, residuals "
                "or leverage. Put its params into your own formula, or fit with a model or a loss."
            )

    @property
    def inputs(self) -> tuple[str, ...]:
        return self.encoding.inputs

    @property
    def family(self) -> Family:
        return family_of(self.loss, len(self.classes))

    @property
    def term_names(self) -> tuple[str, ...]:
        """The parameters of one class's prediction, whether they were kept or not."""
        if self.cost_function is not None:
            return self.bounds.names
        if self.model is not None:
            return self.model.params
        return self.inputs if self.intercept_name is None else (INTERCEPT, *self.inputs)

    @property
    def names_by_class(self) -> list[list[str]]:
        """`term_names` as `params` spells them, for each class if there are over two."""
        prefixes = [f"{label}:" for label in self.classes] if len(self.classes) > 2 else [""]
        return [[prefix + name for name in self.term_names] for prefix in prefixes]

    @property
    def slope_terms(self) -> dict[str, str]:
        """Each of `params` that is no intercept, with the one of `term_names` that it is for."""
        terms, classes = self.term_names, self.names_by_class
        term_of = {name: term for names in classes for name, term in zip(names, terms, strict=True)}
        return {n: term_of[n] for n in self.bounds.names if term_of[n] != self.intercept_name}

    @property
    def _params_by_class(self) -> list[dict[str, float]]:
        """Each class's parameters under `term_names`. One that is absent counts as zero."""
        params = self.params
        if len(self.classes) <= 2:
            return [params]
        pairs = (zip(self.term_names, names, strict=True) for names in self.names_by_class)
        return [{term: params.get(name, 0.0) for term, name in each} for each in pairs]

    @property
    def intercept(self) -> Any:
        """The constant term, or zero if there is none. With over two classes, one for each."""
        name = self.intercept_name
        values = [params.get(name, 0.0) if name else 0.0 for params in self._params_by_class]
        return np.array(values) if len(values) > 1 else values[0]

    @property
    def coef(self) -> Floats:
        """Every other parameter, with zero for one left out. A row for each of over two classes."""
        names = [name for name in self.term_names if name != self.intercept_name]
        rows = [[params.get(name, 0.0) for name in names] for params in self._params_by_class]
        return np.array(rows if len(rows) > 1 else rows[0])

    def _ratios(self, kind: str) -> dict[str, float] | None:
        """A penalty gives every class coefficients, so that none is a baseline to compare with."""
        has_baseline = set(self.bounds.names).isdisjoint(self.names_by_class[0])
        if self.family.ratio != kind or (self.family is MULTINOMIAL and not has_baseline):
            return None
        with np.errstate(over="ignore"):
            return self.by_name(np.exp(self.bounds.values))

    @property
    def odds_ratios(self) -> dict[str, float] | None:
        """For classes: the factor on the odds against the baseline, for one more of each term."""
        return self._ratios("odds")

    @property
    def rate_ratios(self) -> dict[str, float] | None:
        """For counts: the factor on their mean, for one more of each term."""
        return self._ratios("rate")

    @property
    def formula(self) -> str | None:
        """How an R formula was read: every term written out, and the intercept as 1 or 0."""
        return self.encoding.design.formula if self.encoding.design else None

    @property
    def predicted(self) -> str:
        """What is predicted: the target, a function of it such as log(y), or a probability."""
        if len(self.classes) == 2:
            return f"P({self.target} = {self.classes[1]})"
        return self.target if self.model is None else str(self.model.target)

    @property
    def verdict(self) -> str:
        digits = counted(min(self.digits.values(), default=0), "digit")
        if self.certified:
            claim = f"every parameter matches {self._minimum} to at least {digits}.{self._scope}"
            if self.loaded:
                return f"Certified when it was saved, and not proved again on loading: {claim}"
            return f"Certified: {claim}"
        if not np.isfinite(self.bounds.error_bound).all():
            return f"Not certified: these values are not proved to be near {self._minimum}."
        return (
            f"Not certified: after {counted(self.steps, 'step')} this is not yet the minimum. The "
            f"bounds show how far it may be from {self._minimum}."
        )

    @property
    def spare_rows(self) -> int:
        """The residual degrees of freedom."""
        return self.rows - len(self.bounds.names) + len(self.at_bound)

    @property
    def unexplained_share(self) -> float | None:
        """1 − R², or None if the target has no spread to explain."""
        if not 0 < self.spread.total_norm < math.inf:
            return None
        ratio = float(self.spread.residual_norm) / float(self.spread.total_norm)
        return share if math.isfinite(share := ratio * ratio) else None

    @property
    def r_squared(self) -> float | None:
        """The share of the target's variation explained: about zero, unless `spread.centred`."""
        share = self.unexplained_share
        return None if share is None else 1 - share

    @property
    def no_statistics(self) -> str | None:
        """Why standard errors, tests and intervals do not apply, if they do not."""
        if self.ridge or self.lasso:
            penalty = "lasso" if self.lasso else "ridge"
            return f"{penalty} biases the estimates on purpose, so the usual formulas do not hold"
        if self.irregular_cost:
            return self.irregular_cost
        if self.spare_rows <= 0 and not (self.error_bars or self.family.ratio):
            return "there are no spare rows from which to estimate the noise"
        if not self.certified:
            return "they hold only at the minimum, and this fit is not certified"
        misfit = self.spread.residual_norm if self.family is SQUARES else self.cost
        if not all(map(math.isfinite, (misfit, *self.spread.unit_stderr))):
            return "the data does not determine them within the range of float64"
        return None

    @property
    def includes_null_model(self) -> bool:
        """Whether zero slopes leave the model that R² compares with, as the F test needs."""
        if self.model is None:
            return True
        from gradproof.numeric.result.predictor import has_offset

        return not self.local and not has_offset(self.model)

    @property
    def noise(self) -> float:
        """The standard deviation of a row of weight 1, if the covariance needs that estimate."""
        if self.error_bars or self.family is not SQUARES:
            return 1.0
        return float(self.spread.residual_norm) / math.sqrt(self.spare_rows)

    @property
    def covariance_root(self) -> Floats:
        """A matrix L for which the covariance is LᵀL, if the fit has statistics."""
        root = self.spread.whitener.copy()
        if self.spread.shift.any():  # The shift moved only the constant term.
            root[:, self.bounds.names.index(str(self.intercept_name))] -= root @ self.spread.shift
        return self.noise * (root if self.robust is None else self.robust.root @ root)

    @property
    def covariance(self) -> Floats | None:
        """The covariance of the estimates, in the order of `params`."""
        if self.no_statistics:
            return None
        with np.errstate(all="ignore"):
            root = self.covariance_root
            return root.T @ root

    @property
    def stderr(self) -> dict[str, float] | None:
        """Each parameter's standard error, or None for the reason in `no_statistics`."""
        if self.no_statistics:
            return None
        if self.robust is not None:
            return self.by_name(np.hypot.reduce(self.covariance_root, axis=0, initial=0.0))
        with np.errstate(over="ignore"):
            return self.by_name(self.noise * self.spread.unit_stderr)

    @np.errstate(all="ignore")
    def predict_encoded(self, inputs: Floats | SparseInputs) -> Floats:
        """The prediction for each row of a matrix whose columns are `inputs`."""
        return self.family.mean(self.right_side(inputs))

    @np.errstate(all="ignore")
    def right_side(self, inputs: Floats | SparseInputs) -> Floats:
        """η: the prediction, its log or its log-odds. With over two classes, a column for each."""
        self.require_prediction()
        if inputs.dtype == object and self.fractions:
            from gradproof.numeric.result.predictor import evaluate_exactly

            return evaluate_exactly(self.model, self.fractions, self.inputs, inputs)
        if isinstance(inputs, TermMatrix) and len(self.spread.remainders):
            rest = self.by_name(self.spread.remainders[0])
            names = (self.intercept_name, *self.inputs)
            parts = ([part.get(str(name), 0.0) for name in names] for part in (self.params, rest))
            return inputs.precise_product(*map(np.array, parts))
        if self.model is None:
            values: Floats = inputs @ self.coef.T + self.intercept
            return values
        from gradproof.numeric.result.predictor import evaluate, evaluate_precisely

        inputs = np.asarray(inputs)
        if len(self.spread.remainders):
            return evaluate_precisely(self.model, self.params, self.spread.remainders, inputs)
        columns = np.hstack([evaluate(self.model, each, inputs) for each in self._params_by_class])
        return columns if self.family is MULTINOMIAL else columns[:, 0]


defer(FitRecord, "cost")
defer(FitRecord, "spread")
