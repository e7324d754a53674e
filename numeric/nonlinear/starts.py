"""Find a start from the data: screen many guesses, and descend a little from the best few."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sympy
from sympy.functions.elementary.trigonometric import TrigonometricFunction

from gradproof.derive.symbols import scalar
from gradproof.numeric.descent import Path
from gradproof.numeric.nonlinear.guesses import guesses
from gradproof.numeric.nonlinear.landscape import Landscape
from gradproof.numeric.nonlinear.local import Local, nonzero
from gradproof.numeric.nonlinear.marquardt import Marquardt
from gradproof.numeric.nonlinear.survey import thinned
from gradproof.numeric.rows import Floats

_SCREENING_ROWS, _BATCH = 200, 128
_GUESSES_PER_PARAMETER, _MOST_GUESSES, _PERIODIC_GUESSES = 150, 1000, 4000
_TRIAL_STEPS, _TRIAL_GOAL = 60, 1e-6
# A true minimum is preferred to a slope that leads nowhere, unless it costs this much more.
_HANDICAP = 1.02
_ROUGHNESS = 1e-4


def linear_parameters(landscape: Landscape, among: Iterable[int]) -> tuple[int, ...]:
    """A set of parameters in which the prediction is linear, all at once."""
    bent = {frozenset(pair) for pair in landscape.derived.bent_pairs}
    chosen: list[int] = []
    for candidate in among:
        if not any(frozenset((candidate, other)) in bent for other in (*chosen, candidate)):
            chosen.append(candidate)
    return tuple(chosen)


class Search:
    """The parameters that were not given are guessed, or solved for if they enter linearly."""

    def __init__(self, landscape: Landscape, given: Mapping[str, float]) -> None:
        self._landscape, model = landscape, landscape.model
        missing = [k for k, name in enumerate(model.params) if name not in given]
        self._linear = linear_parameters(landscape, missing)
        self._guessed = [k for k in missing if k not in self._linear]
        self._rows = thinned(landscape.survey.sample, _SCREENING_ROWS)

        count = min(_GUESSES_PER_PARAMETER * len(self._guessed), _MOST_GUESSES) or 1
        symbols = [scalar(model.params[k]) for k in self._guessed]
        if any(wave.has(*symbols) for wave in model.prediction.atoms(TrigonometricFunction)):
            count = _PERIODIC_GUESSES
        known = {model.params[k]: 1.0 for k in self._linear} | dict(given)
        targets = landscape.derived.target(self._rows)
        self.guesses = guesses(model, self._rows, targets, known, count)

    def best(self) -> Floats | None:
        """A rough fit in the deepest valley found, or None if no guess is defined on every row."""
        landscape = self._landscape
        linear = linear_parameters(landscape, range(len(landscape.model.params)))
        trials: list[tuple[Local, Path]] = []
        for start in self._starts(trials):
            path = Marquardt(landscape, _TRIAL_GOAL, linear).run(start, _TRIAL_STEPS)
            if (end := landscape.at(path.end)).height < np.inf:
                trials.append((end, path))
        if not trials:
            return None
        end, path = self._preferred(trials)
        rough = 2 * end.height + _ROUGHNESS * landscape.survey.target.squares
        return next(point for point in path.points if landscape.at(point).height <= rough)

    def _starts(self, trials: list[tuple[Local, Path]]) -> Iterator[Floats]:
        ranked = self._ranked(self.guesses)
        yield from self._spread_out(ranked, 2 + 2 * len(self._guessed))
        # In a sum of peaks or waves no guess is right about all of them, so each is guessed
        # afresh while the others are held at their best values so far.
        groups = self._groups()
        for group in 2 * groups if len(groups) > 1 else ():
            if trials:
                mixed = np.tile(self._preferred(trials)[0].point, (len(self.guesses), 1))
                mixed[:, group] = self.guesses[:, group]
                yield from self._spread_out(self._ranked(mixed), 2)

    def _groups(self) -> list[list[int]]:
        """The guessed parameters of each term of the model."""
        model = self._landscape.model
        groups = (
            tuple(k for k in self._guessed if term.has(scalar(model.params[k])))
            for term in sympy.Add.make_args(model.prediction)
        )
        return [list(group) for group in dict.fromkeys(groups) if group]

    def _ranked(self, points: Floats) -> Floats:
        """The points at which the model is defined, best first, their linear parameters solved."""
        points = points.copy()
        batches = (points[first : first + _BATCH] for first in range(0, len(points), _BATCH))
        costs = np.concatenate([self._solve_linear(batch) for batch in batches])
        return points[np.argsort(costs)[: np.isfinite(costs).sum()]]

    def _solve_linear(self, points: Floats) -> Floats:
        linear = list(self._linear)
        points[:, linear] = 0.0
        lines = self._landscape.derived.slopes(points, self._rows, self._linear)
        if self._rows.weight is not None:
            lines *= np.sqrt(self._rows.weight)
        residuals, terms = lines[0], lines[1:].swapaxes(0, 1)
        gram = np.vecdot(terms[:, :, None], terms[:, None])
        norms = nonzero(np.sqrt(np.diagonal(gram, axis1=1, axis2=2)))
        # A little damping makes every system solvable, and counts against cancelling terms.
        gram = np.nan_to_num(gram / norms[:, None] / norms[..., None]) + 1e-12 * np.eye(len(linear))
        pull = np.vecdot(terms, residuals[:, None]) / norms
        solved = -np.linalg.solve(gram, pull[..., None])[..., 0]
        points[:, linear] = solved / norms
        costs = np.vecdot(residuals, residuals) + np.vecdot(solved, pull)
        return np.where(np.isfinite(points).all(axis=1) & np.isfinite(costs), costs, np.inf)

    def _spread_out(self, ranked: Floats, count: int) -> Iterator[Floats]:
        """The best few, passing over any that is much like one already taken."""
        guessed = self._guessed
        pool = np.sort(self.guesses[:, guessed], axis=0)
        ranks = np.zeros((len(ranked), len(guessed)))
        for place, k in enumerate(guessed):
            ranks[:, place] = np.searchsorted(pool[:, place], ranked[:, k]) / len(pool)
        for _ in range(count):
            if len(ranked):
                yield ranked[0]
                apart = (np.abs(ranks - ranks[0]) > 0.1).any(axis=1)
                ranked, ranks = ranked[apart], ranks[apart]

    def _preferred(self, trials: list[tuple[Local, Path]]) -> tuple[Local, Path]:
        """The lowest. Of those that differ only by a symmetry, the one with the plainest values."""

        def height(end: Local) -> float:
            return end.height if end.arrived else _HANDICAP * end.height + 4 * end.noise

        def oddness(trial: tuple[Local, Path]) -> tuple[int, float]:
            point = trial[0].point
            negative = 2 * (point[self._guessed] < 0).sum() + (point[list(self._linear)] < 0).sum()
            return int(negative), float(np.abs(point[self._guessed]).sum())

        lowest = min(height(end) for end, _ in trials)
        tie = lowest * (1 + 1e-6) + 1e-12 * self._landscape.survey.target.squares
        return min((trial for trial in trials if height(trial[0]) <= tie), key=oddness)
