"""Read NIST's nonlinear reference sets: the model, two starts, and the certified values."""

import re
from dataclasses import dataclass

import numpy as np

SETS = """Bennett5 BoxBOD Chwirut1 Chwirut2 DanWood ENSO Eckerle4 Gauss1 Gauss2 Gauss3 Hahn1 Kirby2
Lanczos1 Lanczos2 Lanczos3 MGH09 MGH10 MGH17 Misra1a Misra1b Misra1c Misra1d Nelson Rat42 Rat43
Roszman1 Thurber""".split()  # noqa: SIM905


@dataclass(frozen=True)
class Reference:
    model: str
    data: dict
    starts: tuple
    params: dict
    stderr: dict
    squares: float


def read_reference(folder, name):
    text = (folder / "nist" / "nonlinear" / f"{name}.dat").read_text()
    lines = text.splitlines()
    formula = re.search(r"^ +((?:log\[y\]|y) +=.*?)\+ +e\s*$", text, re.DOTALL | re.MULTILINE)[1]
    rows = re.findall(r"^ +(b\d) += +(\S+) +(\S+) +(\S+) +(\S+)", text, re.MULTILINE)
    first, second, params, stderr = ({row[0]: float(row[k]) for row in rows} for k in range(1, 5))
    return Reference(
        model=" ".join(formula.replace("[", "(").replace("]", ")").split()),
        data=dict(zip(lines[59].split()[1:], np.loadtxt(lines[60:]).T, strict=True)),
        starts=(first, second),
        params=params,
        stderr=stderr,
        squares=float(re.search(r"Residual Sum of Squares: +(\S+)", text)[1]),
    )


def correct_digits(found, reference):
    error = max(abs(found[name] / value - 1) for name, value in reference.items())
    return -np.log10(max(error, 1e-15))
