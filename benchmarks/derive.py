"""How long a derivation takes, and how fast its compiled gradient runs."""

import subprocess
import sys
from collections.abc import Callable, Iterator

import numpy as np

from benchmarks.timing import Row, race
from gradproof.derive import derive
from gradproof.numeric import to_numpy

_ROWS = 1_000_000
# A fresh process each time, since SymPy and the prover remember what they have worked out.
_TIMED = """
import time
import gradproof.derive.story.telling
from gradproof.derive import derive
start = time.perf_counter()
derivation = derive({options})
assert derivation.checked and derivation.story.checked and str(derivation)
print(time.perf_counter() - start)
"""


def _first_call(options: str) -> float:
    command = [sys.executable, "-c", _TIMED.format(options=options)]
    return min(float(subprocess.check_output(command)) for _ in range(3))


def _beside_numpy(work: str, compiled: Callable[[], object], typed: Callable[[], object]) -> Row:
    np.testing.assert_allclose(compiled(), typed(), rtol=1e-9)
    seconds = race({"compiled": compiled, "typed": typed}, repeats=9)
    ratio = seconds["compiled"] / seconds["typed"]
    return Row(work, "hand-written NumPy", "at most 1.5× the time", f"{ratio:.2f}× the time")


def measure() -> Iterator[Row]:
    for work, options, target in (("the line", "", 0.3), ("200 weights", "weights=200", 1)):
        measured = f"{_first_call(options):.2f} s"
        yield Row(f"Derive, check and print {work}", "", f"under {target} s", measured)

    random = np.random.default_rng(0)
    x, y, table = random.random(_ROWS), random.random(_ROWS), random.random((_ROWS, 20))
    weights = random.random(21)
    line, decay = to_numpy(derive()), to_numpy(derive("a*exp(-b*x)"))
    many = to_numpy(derive(weights="p"))

    def typed_line() -> list[float]:
        residual = 0.5 + 2.0 * x - y
        return [residual.mean(), residual @ x / _ROWS]

    def typed_decay() -> list[float]:
        curve = np.exp(-2.0 * x)
        weighted = (0.5 * curve - y) * curve
        return [weighted.mean(), -0.5 * (weighted @ x) / _ROWS]

    def typed_many() -> list[float]:
        residual = table @ weights[:-1] + weights[-1] - y
        return [*(residual @ table / _ROWS), residual.mean()]

    data = {"x": x, "y": y}
    yield _beside_numpy(
        "Gradient of the line, 1,000,000 rows", lambda: line.gradient([0.5, 2.0], data), typed_line
    )
    yield _beside_numpy(
        "Gradient of a·exp(−bx), 1,000,000 rows",
        lambda: decay.gradient([0.5, 2.0], data),
        typed_decay,
    )
    yield _beside_numpy(
        "Gradient of 20 weights, 1,000,000 rows",
        lambda: many.gradient(weights, {"X": table, "y": y}),
        typed_many,
    )
