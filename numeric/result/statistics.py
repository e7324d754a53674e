"""Standard errors, tests and intervals, for independent errors of variance σ²/weight."""

import math
from dataclasses import dataclass

from gradproof.numeric.result.distributions import f_tail, t_reach, t_tails
from gradproof.numeric.solution import Spread
from gradproof.numeric.validation import confidence_level

# Residuals this small beside the target's own spread are the rounding of the data, not noise.
_PERFECT_FIT = 1e-15


def unexplained_share(spread: Spread) -> float | None:
    """1 − R², or None if the target has no spread to explain."""
    if not 0 < spread.total_norm < math.inf:
        return None
    ratio = float(spread.residual_norm) / float(spread.total_norm)
    return share if math.isfinite(share := ratio * ratio) else None


@dataclass(frozen=True)
class Statistics:
    """What the noise in the data leaves uncertain. None marks a figure that does not apply."""

    params: dict[str, float]
    stderr: dict[str, float]
    t_values: dict[str, float] | None
    p_values: dict[str, float] | None
    """Two-sided, for the hypothesis that the parameter is zero."""
    residual_error: float
    degrees_of_freedom: int
    adjusted_r_squared: float | None
    model_degrees: int | None
    f_statistic: float | None
    f_p_value: float | None

    @classmethod
    def of(cls, params: dict[str, float], spread: Spread, rows: int, nested: bool) -> "Statistics":
        """`nested`: the model is linear, and includes the one that R² compares it with."""
        spare = rows - len(params)
        sigma = float(spread.residual_norm) / math.sqrt(spare)
        units = zip(params, spread.unit_stderr.tolist(), strict=True)
        stderr = {name: sigma * unit for name, unit in units}
        share = unexplained_share(spread)
        t_values = p_values = adjusted = slopes = f = f_p = None
        if share is not None and nested:
            adjusted = 1 - share * (rows - spread.centred) / spare
        if share is not None and share > _PERFECT_FIT**2 and all(stderr.values()):
            t_values = {name: value / stderr[name] for name, value in params.items()}
            p_values = {name: t_tails(t, spare) for name, t in t_values.items()}
            if nested and len(params) > spread.centred:
                slopes = len(params) - spread.centred
                f = max(1 - share, 0.0) / share * spare / slopes
                f_p = f_tail(f, slopes, spare)
        return cls(params, stderr, t_values, p_values, sigma, spare, adjusted, slopes, f, f_p)

    def reach(self, level: float) -> float:
        """How many standard errors an interval at `level` extends to either side."""
        return t_reach(confidence_level(level), self.degrees_of_freedom)

    def confidence_intervals(self, level: float = 0.95) -> dict[str, tuple[float, float]]:
        reach = self.reach(level)
        return {
            name: (value - reach * self.stderr[name], value + reach * self.stderr[name])
            for name, value in self.params.items()
        }
