"""Certified linear fits beside peers that prove nothing."""

import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.linalg import LinAlgWarning
from sklearn.linear_model import LinearRegression, Ridge

from benchmarks.timing import Row, best, race
from gradproof.numeric import CheckedRegressor, fit

# Rows, columns, and the ratios aimed at beside the exact peers and beside Ridge.
SHAPES = [
    (1_000_000, 20, "5×", "1.2×"),
    (200_000, 100, "7×", "1.2×"),
    (50_000, 500, "3×", None),
    (1_000_000, 1, "2×", None),
]
EXACT_PEERS = "faster of `lstsq`, `LinearRegression`"
RIDGE = '`Ridge(solver="cholesky")`'


def gaussian(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(rows + columns)
    X = rng.normal(size=(rows, columns))
    return X, X @ rng.normal(size=columns) + rng.normal(size=rows)


def everyday(rows: int, columns: int) -> tuple[np.ndarray, np.ndarray]:
    """Years, timestamps, skewed prices, rare flags and correlated columns; a third do nothing."""
    rng = np.random.default_rng(rows - columns)
    shared = rng.normal(size=rows)
    kinds = [
        lambda: rng.integers(1990, 2025, rows),
        lambda: 1.7e9 + rng.uniform(0, 3e7, rows),
        lambda: np.round(rng.lognormal(10, 1.2, rows), 2),
        lambda: rng.random(rows) < 0.002,
        lambda: shared + 0.2 * rng.normal(size=rows),
    ]
    X = np.column_stack([kinds[column % len(kinds)]() for column in range(columns)])
    effects = rng.normal(size=columns) * (np.arange(columns) % 3 > 0) / X.std(axis=0)
    return X, X @ effects + rng.normal(size=rows)


def certified(*data: object, **options: object) -> None:
    if not fit(*data, **options).certified:
        raise AssertionError("A timed fit was not certified.")


def against_peers(X, y, ours: Callable[[], object] | None = None, weights=None) -> dict[str, float]:
    """Seconds for our fit and for the peers. `lstsq` gets its matrix ready made."""
    design, target = np.column_stack([np.ones(len(y), y.dtype), X]), y
    if weights is not None:
        design, target = design * np.sqrt(weights)[:, None], y * np.sqrt(weights)
    times = race(
        {
            "ours": ours or partial(certified, X, y, sample_weight=weights),
            "lstsq": partial(np.linalg.lstsq, design, target),
            "sklearn": partial(LinearRegression().fit, X, y, sample_weight=weights),
            RIDGE: partial(Ridge(solver="cholesky").fit, X, y, sample_weight=weights),
        }
    )
    return times | {EXACT_PEERS: min(times["lstsq"], times["sklearn"])}


def compared(work: str, times: dict[str, float], targets: dict[str, str | None]) -> Iterator[Row]:
    for peer, target in targets.items():
        if target is not None:
            ours = times["ours"]
            yield Row(work, peer, target, f"{times[peer] / ours:.1f}× ({1e3 * ours:.3g} ms)")


def shapes() -> Iterator[Row]:
    for rows, columns, exact, ridge in SHAPES:
        times = against_peers(*gaussian(rows, columns))
        yield from compared(f"{rows:,} × {columns}", times, {EXACT_PEERS: exact, RIDGE: ridge})
    for rows, columns, exact in [(1_000_000, 20, "4×"), (200_000, 100, "7×")]:
        times = against_peers(*everyday(rows, columns))
        work = f"{rows:,} × {columns}, everyday columns"
        yield from compared(work, times, {EXACT_PEERS: exact, RIDGE: "1×"})


def forms() -> Iterator[Row]:
    X, y = everyday(1_000_000, 20)
    frame = pd.DataFrame(X).add_prefix("x")
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    variants = {
        "float32": lambda: against_peers(X.astype(np.float32), y.astype(np.float32)),
        "column-major": lambda: against_peers(np.asfortranarray(X), y),
        "a pandas frame": lambda: against_peers(frame, y),
        "row weights": lambda: against_peers(X, y, weights=weights),
        "`CheckedRegressor`": lambda: against_peers(X, y, partial(CheckedRegressor().fit, X, y)),
    }
    for name, times in variants.items():
        yield from compared(f"The everyday 1,000,000 × 20, {name}", times(), {EXACT_PEERS: "4×"})

    x = X[:, 4]
    ours = partial(certified, {"x": x, "y": y}, model="y = a + b*x + c*x^2 + d*x^3")
    times = race({"ours": ours, "`numpy.polyfit`": partial(np.polyfit, x, y, 3)})
    yield from compared("A cubic on 1,000,000 rows", times, {"`numpy.polyfit`": "none"})


def small_fits() -> Iterator[Row]:
    X, y = gaussian(50, 2)

    def looped(work: Callable[[], object]) -> Callable[[], object]:
        return lambda: [work() for _ in range(1000)]

    for name, ours in [
        ("`fit`", lambda: certified(X, y)),
        ("`CheckedRegressor`", lambda: CheckedRegressor().fit(X, y)),
    ]:
        peer = looped(lambda: LinearRegression().fit(X, y))
        times = race({"ours": looped(ours), "`LinearRegression`": peer})
        work = f"50 rows, 1,000 calls of {name}"
        yield from compared(work, times, {"`LinearRegression`": "1×"})


def plain_steps() -> Iterator[Row]:
    X, y = gaussian(1_000_000, 20)

    def by_hand() -> None:
        weights, bias = np.zeros(X.shape[1]), 0.0
        for _ in range(1500):
            residual = X @ weights + bias - y
            weights, bias = weights - 0.1 * (residual @ X) / len(y), bias - 0.1 * residual.mean()

    ours = partial(certified, X, y, method="plain", learning_rate=0.1, steps=1500)
    times = {"ours": best(ours), "a NumPy loop": best(by_hand, 1)}
    yield from compared("1,500 plain steps on 1,000,000 × 20", times, {"a NumPy loop": "100×"})


def time_and_memory(rows: int, columns: int) -> tuple[float, float]:
    """Seconds, and the extra memory as a share of the size of X."""
    X, y = gaussian(rows, columns)
    seconds = best(partial(certified, X, y), 3)
    tracemalloc.start()
    certified(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / X.nbytes


def growth() -> Iterator[Row]:
    for rows, columns, _, ridge in SHAPES:
        shape = f"{rows:,} × {columns}"
        seconds, memory = time_and_memory(rows, columns)
        longer, more_memory = time_and_memory(10 * rows, columns)
        work = f"Time at ten times the rows of {shape}"
        yield Row(work, shape, "about 10× as long", f"{longer / seconds:.1f}× as long")
        work = f"Extra memory at {shape}, and at ten times the rows"
        target = "under 25%" if ridge else "none"
        yield Row(work, "the size of X", target, f"{memory:.1%}, {more_memory:.1%}")


def measure() -> Iterator[Row]:
    # Ridge warns, each time, that the everyday columns are ill-conditioned.
    warnings.simplefilter("ignore", LinAlgWarning)
    for group in (shapes, forms, small_fits, plain_steps, growth):
        yield from group()
