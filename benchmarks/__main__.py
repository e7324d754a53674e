"""Run the benchmarks. With no topic named, run them all and write docs/benchmarks.md."""

import argparse
import os
import platform
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from multiprocessing import get_context
from pathlib import Path

import numpy  # noqa: F401  (loads the BLAS that `machine` describes)
from threadpoolctl import threadpool_info

from benchmarks.timing import Row, rows_of

TOPICS = {
    "solver": "Linear fits",
    "sparse": "R formulas, sparse matrices and wide tables",
    "losses": "Other losses, and penalties",
    "command": "The command, as a whole process",
    "files": "Large files",
    "nonlinear": "Nonlinear fits",
    "own_costs": "Costs of your own",
    "derive": "Derivations",
    "lambdify": "Compiled gradients",
    "networks": "Networks",
    "verify": "Verdicts on formulas",
    "batch": "A class's answers",
    "code_checks": "Checks of code",
    "reports": "Reports",
    "page": "The live page",
}
PEERS = ("numpy", "scipy", "scikit-learn", "statsmodels", "pandas", "sympy")
PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
METHOD = """\
# Benchmarks

`make benchmarks` writes this page. Peers take turns with gradproof in the same run, and each time
is the best of several. A ratio such as 5× means that gradproof is five times as fast, proof
included. Every timed fit is certified. "Everyday columns" are years, timestamps, skewed prices,
rare flags and correlated columns, and a third of them have no effect. Rows that use NIST's data
need `GRADPROOF_REFERENCE_DATA`, and glum is a peer only where it is installed. Ratios move by a
tenth or more between runs.
"""


def machine() -> str:
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    kernel = (
        f"{blas['internal_api']} {blas['version']}, {blas.get('architecture', 'default')} kernel"
    )
    libraries = ", ".join(f"{name} {version(name)}" for name in PEERS)
    return (
        f"Measured on {os.cpu_count()} {platform.machine()} cores ({kernel}),\n"
        f"with Python {platform.python_version()}, {libraries}.\n"
    )


def table(title: str, rows: list[Row]) -> str:
    lines = [("Work", "Beside", "Measured"), ("---",) * 3, *rows]
    return f"## {title}\n\n" + "".join(f"| {' | '.join(line)} |\n" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help=", ".join(TOPICS))
    chosen = parser.parse_args().topics
    sections = [METHOD, machine()]
    for topic in chosen or TOPICS:
        # A process for each topic, so that none gains from another's caches.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            sections.append(table(TOPICS[topic], process.submit(rows_of, topic).result()))
        print(sections[-1], flush=True)
    if not chosen:
        PAGE.write_text("\n".join(sections), encoding="utf-8")


if __name__ == "__main__":
    main()
