"""The verdicts on the lines of a written derivation."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from gradproof.verify.steps.documents import ParsedNotes, Position
from gradproof.verify.steps.rows import Row
from gradproof.verify.verdict import Status, Verdict, overall

_MOST_LISTED = 12


@dataclass(frozen=True)
class Line:
    number: int
    """From 1, as in the list, the file or the notebook's cell."""
    text: str
    verdict: Verdict
    carried: bool = False
    """The line is wrong only because an earlier one is."""
    is_definition: bool = False
    cell: int | None = None
    """From 1, among all the cells of a notebook."""
    file: str | None = None
    """The included file that has the line, if the document's own does not."""
    is_worked: bool = False
    """It works out a derivative, an update or a solution, and does not just restate something."""
    repairs: tuple[str, ...] = ()
    """The sides that have a slip of notation, as they were read."""

    @property
    def position(self) -> Position:
        return Position(self.cell, self.number, self.file)

    @property
    def outcome(self) -> str:
        if self.is_definition:
            return "defined"
        return "carried" if self.carried else str(self.verdict.status)

    def to_dict(self) -> dict[str, Any]:
        own = {"number": self.number, "cell": self.cell, "text": self.text, "carried": self.carried}
        return own | {"file": self.file, "outcome": self.outcome} | self.verdict.to_dict()


@dataclass(frozen=True)
class Outcome:
    """What became of one side of an equation. A row gets the worst of its sides'."""

    verdict: Verdict
    source: int | None = None
    """The row whose error this one carries."""
    is_definition: bool = False
    is_worked: bool = False
    is_doubted: bool = False
    """It is wrong as it was read, but may be meant otherwise."""

    @classmethod
    def defined(cls, name: str) -> "Outcome":
        return cls(Verdict(Status.PROVED, f"This defines {name}."), is_definition=True)

    @classmethod
    def unreadable(cls, reason: Exception | str) -> "Outcome":
        return cls(Verdict(Status.UNREADABLE, str(reason)))

    def severity(self) -> tuple[int, bool, bool]:
        order = (Status.REFUTED, Status.UNREADABLE, Status.UNDECIDED, Status.PROVED)
        return order.index(self.verdict.status), self.source is not None, self.is_definition

    def as_line(self, row: Row, document: ParsedNotes) -> Line:
        verdict, (cell, number, file) = self.verdict, document.position(row.number)
        if self.source is not None:
            fault = (
                f"No new error: this line carries the error of {document.position(self.source)}."
            )
            verdict = replace(verdict, explanation=fault)
        if repairs := tuple(dict.fromkeys(document.repairs.get(row, ()))):
            verdict = replace(verdict, explanation=f"{verdict.explanation} {_read_as(repairs)}")
        is_carried = self.source is not None
        line = Line(number, row.text, verdict, is_carried, self.is_definition, cell, file)
        return replace(line, is_worked=self.is_worked, repairs=repairs)


@dataclass(frozen=True)
class StepsVerdict:
    lines: tuple[Line, ...]
    skipped_positions: tuple[Position, ...] = ()
    unchecked_positions: tuple[Position, ...] = ()

    @property
    def skipped(self) -> tuple[int, ...]:
        """The numbers of the lines that have an equals sign but were passed over."""
        return tuple(position.line for position in self.skipped_positions)

    @property
    def unchecked(self) -> tuple[int, ...]:
        """Those of them that are about the cost or its parameters, which rules out a proof."""
        return tuple(position.line for position in self.unchecked_positions)

    @property
    def verdicts(self) -> tuple[Verdict, ...]:
        return tuple(line.verdict for line in self.lines)

    @property
    def status(self) -> Status:
        doubts = [Status.UNDECIDED] * len(self.unchecked)
        return overall([*doubts, *(verdict.status for verdict in self.verdicts)])

    @property
    def ok(self) -> bool:
        return self.status is Status.PROVED

    def __bool__(self) -> bool:
        return self.ok

    @property
    def errors(self) -> tuple[Line, ...]:
        """The wrong lines that do not just carry an earlier error."""
        return tuple(line for line in self.lines if line.outcome == "refuted")

    @property
    def first_wrong_line(self) -> int | None:
        return self.errors[0].number if self.errors else None

    @property
    def counts(self) -> dict[str, int]:
        """How many lines have each outcome."""
        counts = Counter(line.outcome for line in self.lines)
        outcomes = ("proved", "refuted", "carried", "undecided", "unreadable", "defined")
        return {outcome: counts[outcome] for outcome in outcomes}

    @property
    def explanation(self) -> str:
        def having(outcome: str) -> list[Position]:
            return [line.position for line in self.lines if line.outcome == outcome]

        first = [str(position).removeprefix("line ") for position in having("refuted")[:1]]
        sentences = [f"The first wrong line is {place}." for place in first]
        sentences += _listed("Carrying an earlier error", having("carried"))
        sentences += _listed("New errors", having("refuted")[1:])
        if not first:
            proved = self.counts["proved"]
            steps = len(self.lines) - self.counts["defined"]
            none_wrong = f"No error was found, and {proved} of {steps} steps are proved."
            sentences.append("Every step is proved." if self.ok else none_wrong)
        sentences += _listed("Undecided", having("undecided"))
        sentences += _listed("Unreadable", having("unreadable"))
        harmless = [each for each in self.skipped_positions if each not in self.unchecked_positions]
        sentences += _listed("About the cost, and not checked", self.unchecked_positions)
        return " ".join([*sentences, *_listed("Not checked", harmless)])

    def to_dict(self) -> dict[str, Any]:
        return {
            "status": str(self.status),
            "ok": self.ok,
            "first_wrong_line": self.first_wrong_line,
            "explanation": self.explanation,
            "counts": self.counts,
            "errors": [line.position._asdict() for line in self.errors],
            "verdicts": [line.to_dict() for line in self.lines],
            "skipped": list(self.skipped),
            "unchecked": list(self.unchecked),
            "skipped_positions": [each._asdict() for each in self.skipped_positions],
            "unchecked_positions": [each._asdict() for each in self.unchecked_positions],
        }

    def summary(self) -> str:
        """The errors in full, then each line with its outcome, and why any was left open."""
        shown = []
        for line in self.errors:
            heading = f"{line.position.heading} is wrong: {line.text}"
            shown += [heading, *(f"  {each}" for each in str(line.verdict).splitlines()), ""]
        labels = [line.position.label for line in self.lines]
        width = max(map(len, labels))
        for label, line in zip(labels, self.lines, strict=True):
            shown.append(f"{label:>{width}}  {line.outcome:<10}  {line.text}")
            if line.outcome in ("undecided", "unreadable"):
                shown += [
                    " " * (width + 14) + each for each in line.verdict.explanation.splitlines()
                ]
            elif line.repairs:
                shown.append(" " * (width + 14) + _read_as(line.repairs))
        return "\n".join([*shown, self.explanation])

    def __str__(self) -> str:
        return self.summary()


def _read_as(repairs: Sequence[str]) -> str:
    return f"A slip of notation was repaired, to give: {'; '.join(map(str.strip, repairs))}"


def _listed(label: str, positions: Sequence[Position]) -> list[str]:
    """A notebook's lines are listed by their cells."""
    if not positions:
        return []
    numbers = list(dict.fromkeys(str(each.cell or each.label) for each in positions))
    unit = ("cell" if positions[0].cell else "line") + "s" * (len(numbers) > 1)
    more = f" and {len(numbers) - _MOST_LISTED} more" * (len(numbers) > _MOST_LISTED)
    return [f"{label}: {unit} {', '.join(numbers[:_MOST_LISTED])}{more}."]
