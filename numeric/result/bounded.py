"""What a fit and a certificate have in common: parameters, and what is proved about them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from gradproof.derive.losses import LOSSES
from gradproof.document import Block, TableBlock
from gradproof.formulas.cost import CostReading
from gradproof.formulas.display.summary_html import as_html
from gradproof.formulas.display.terminal import as_text
from gradproof.numeric.digits import bound_as_printed, is_negligible, proven_digits
from gradproof.numeric.plain_data import fields_from_plain, to_plain
from gradproof.numeric.released_pickles import IN_RESULTS, PICKLE_FORMAT, migrated, provide
from gradproof.numeric.result.long_tables import abridged
from gradproof.numeric.solution import Bounds
from gradproof.tables.names import listing
from gradproof.tables.rows import Floats

provide(IN_RESULTS)


@dataclass(frozen=True, eq=False, repr=False)
class Bounded(ABC):
    """Mappings are made afresh on each use, so that changing one cannot falsify the record."""

    bounds: Bounds
    unused: Mapping[str, str]
    """The table's columns that never reached the solver, each with the reason."""
    rows_skipped: int
    notes: tuple[str, ...]
    rounded_columns: tuple[str, ...] = field(default=(), kw_only=True)
    """The columns whose decimals or times were rounded to float64 before the proof."""
    rounded_weights: bool = field(default=False, kw_only=True)
    """Whether the weights were computed from error bars, and so rounded too."""
    loss: str = field(default="half_mse", kw_only=True)
    constrained: bool = field(default=False, kw_only=True)
    """Whether the problem had bounds or a lasso."""
    cost_function: CostReading | None = field(default=None, kw_only=True)
    """How a cost of the user's own was read."""

    def __getstate__(self) -> dict[str, Any]:
        """Plain data. A fit's `run` refers to the rows, so it is left behind."""
        kept = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "run"}
        return {"format": PICKLE_FORMAT, **to_plain(kept)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        kind = type(self)
        vars(self).update(vars(kind(**fields_from_plain(kind, migrated(state)))))

    def by_name(self, values: Floats) -> dict[str, float]:
        """An array with an entry for each of `params`, as a mapping."""
        return dict(zip(self.bounds.names, values.tolist(), strict=True))

    def _enclosures(self) -> Iterator[tuple[str, tuple[float, float, float]]]:
        bounds = self.bounds
        columns = (bounds.values.tolist(), bounds.error_bound.tolist(), bounds.scale.tolist())
        return zip(bounds.names, zip(*columns, strict=True), strict=True)

    @property
    def params(self) -> dict[str, float]:
        return self.by_name(self.bounds.values)

    @property
    def error_bound(self) -> dict[str, float]:
        """A proven bound on each parameter's distance from the exact minimiser."""
        return self.by_name(self.bounds.error_bound)

    @property
    def digits(self) -> dict[str, int]:
        """How many significant digits of each parameter are proved correct, up to 15."""
        return {name: proven_digits(*enclosure) for name, enclosure in self._enclosures()}

    @property
    def against_floor(self) -> tuple[str, ...]:
        """The parameters that are as good as zero, whose `digits` count from their floor."""
        return tuple(name for name, enclosure in self._enclosures() if is_negligible(*enclosure))

    @property
    def certified(self) -> bool:
        return bool(self.bounds.certified)

    @property
    def local(self) -> bool:
        """Whether the proof is of a local minimum only, as it is for nonlinear models."""
        return bool(self.bounds.local)

    @property
    def left_out(self) -> dict[str, str]:
        """Each column that was not used, with the reason."""
        return {**self.unused, **self.bounds.left_out}

    @property
    def _minimum(self) -> str:
        if self.local:
            return "a local minimum" if self.cost_function else "a strict local minimum"
        is_plain = self.loss in LOSSES and not self.constrained
        return "the exact least-squares solution" if is_plain else "the global minimum"

    @property
    def _scope(self) -> str:
        """A sentence to follow a verdict, if it is about other numbers than those given."""
        rounded = [f"the decimals or times in {listing(self.rounded_columns)} read as float64"]
        rounded = rounded if self.rounded_columns else []
        if self.rounded_weights:
            rounded.append("the weights 1/sigma² rounded to float64")
        return f" This is for {', and '.join(rounded)}." if rounded else ""

    def proof_blocks(
        self, beside: Mapping[str, Mapping[str, str]] | None = None, *, full: bool = False
    ) -> list[Block]:
        """The verdict, then each value in full with its bound and any columns `beside` it."""
        beside, digits, floored = beside or {}, self.digits, self.against_floor
        rows = [
            [
                name,
                repr(value + 0.0),
                bound_as_printed(value, bound),
                f"{'*' if name in floored else ''}{digits[name]}",
                *(column.get(name, "") for column in beside.values()),
            ]
            for name, (value, bound, _) in self._enclosures()
        ]
        header = ["", "value", "proven error bound", "digits", *beside]
        blocks: list[Block] = [
            self.verdict,
            TableBlock(header, rows if full else abridged(rows, self.params)),
        ]
        if floored and self.cost_function:
            blocks.append(
                "* As good as zero, so its digits count from a thousandth of the standard error "
                "that a single row would leave it."
            )
        elif floored:
            is_link = self.loss not in (*LOSSES, "huber")
            unit = "1, on the log scale" if is_link else "the target's standard deviation"
            blocks.append(
                "* As good as zero, so its digits count from a thousandth of the size at which it "
                f"would move the prediction by {unit}."
            )
        return blocks

    def cost_blocks(self) -> list[Block]:
        """How a cost of the user's own was understood, so that a misreading shows at a glance."""
        if (cost := self.cost_function) is None:
            return []
        names = ", ".join(self.bounds.names), ", ".join(cost.columns)
        rows = zip(("Read as", "Parameters", "Columns"), (cost.formula, *names), strict=True)
        return [TableBlock(["", ""], list(rows), "lp")]

    def _omissions(self) -> Iterator[str]:
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_out.items():
            by_reason.setdefault(reason.rstrip("."), []).append(name)
        for reason, names in by_reason.items():
            yield f"Left out {'each of ' * (len(names) > 1)}{listing(names)}: {reason}."

    @property
    @abstractmethod
    def verdict(self) -> str:
        """What is proved, in a sentence or two."""

    @abstractmethod
    def _blocks(self, full: bool) -> list[Block]: ...

    def summary(self, *, notes: bool = True, full: bool = False) -> str:
        """The result as text of 80 columns, then its `notes`. `full` keeps long tables whole."""
        return as_text([*self._all_blocks(full), *(self.notes if notes else ())])

    def _all_blocks(self, full: bool) -> list[Block]:
        blocks = [*self._blocks(full), *self._omissions()]
        names = [[name] for name in self.bounds.names]
        if not full and len(abridged(names, self.params)) < len(names):
            blocks.append("To list every parameter, give --full (summary(full=True) in Python).")
        return blocks

    def __str__(self) -> str:
        return self.summary()

    def __repr__(self) -> str:
        fields = f"params={self.params}, certified={self.certified}"
        return f"{type(self).__name__}({fields}{', local=True' if self.local else ''})"

    def _repr_html_(self) -> str:
        return as_html([*self._all_blocks(full=False), *self.notes])
