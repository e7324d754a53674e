"""Costs of the user's own, proof included, beside the routines that are written for each."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import statsmodels.api as sm
from scipy import stats

from benchmarks.timing import Row, race
from gradproof.numeric import fit

ROWS, FEATURES, PATIENTS = 100_000, 5, 500

PROBIT = {
    "cost": "-sum(y*log(p) + (1 - y)*log(1 - p))",
    "where": ["p = Phi(X w)", "Phi(z) = (1 + erf(z/sqrt(2)))/2"],
}
WEIBULL = "-sum(log(k/s) + (k - 1)*log(t/s) - (t/s)^k)"
COX = r"-\sum_i (b x_i - \log \sum_j 1\{t_j \ge t_i\} \exp(b x_j))"


def measure() -> Iterator[Row]:
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, FEATURES))
    y = X @ np.linspace(0.1, 0.5, FEATURES) + random.normal(size=ROWS)
    t, x = 900 * random.weibull(1.7, ROWS), X[:PATIENTS, 0]
    survived = random.exponential(np.exp(-x))
    races = [
        (
            f"Weibull likelihood, {ROWS:,} rows",
            "`weibull_min.fit`",
            partial(fit, {"t": t}, cost=WEIBULL),
            partial(stats.weibull_min.fit, t, floc=0),
        ),
        (
            f"Probit, {ROWS:,} × {FEATURES}",
            "statsmodels' `Probit`",
            partial(fit, X, 1.0 * (y > 0), **PROBIT),
            lambda: sm.Probit(1.0 * (y > 0), X).fit(disp=0),
        ),
        (
            f"Least absolute deviations, {ROWS:,} × {FEATURES}",
            "statsmodels' `QuantReg`",
            partial(fit, X, y, cost="sum(abs(y - X w))"),
            lambda: sm.QuantReg(y, X).fit(),
        ),
        (
            f"Cox's partial likelihood, {PATIENTS} rows",
            "statsmodels' `PHReg`",
            partial(fit, {"x": x, "t": survived}, cost=COX),
            lambda: sm.PHReg(survived, x[:, None]).fit(),
        ),
    ]
    for work, beside, ours, peer in races:
        times = race({"ours": ours, "peer": peer}, repeats=3)
        ratio = times["peer"] / times["ours"]
        yield Row(work, beside, f"{ratio:.2g}× ({1e3 * times['ours']:,.0f} ms)")
