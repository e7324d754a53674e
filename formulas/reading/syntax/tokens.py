"""Tokens, and the place in a text that a scanner has reached."""

import re
from abc import ABC, abstractmethod
from collections.abc import Collection
from typing import NamedTuple

from gradproof.formulas.reading import limits
from gradproof.formulas.reading.conventions import dialect_of
from gradproof.formulas.reading.errors import FormulaError, Place
from gradproof.formulas.reading.syntax.decorations import BLANK


class Token(NamedTuple):
    kind: str
    text: str
    place: Place
    spaced: bool = False

    @property
    def nesting(self) -> int:
        """1 for an opening bracket, -1 for a closing one, and otherwise 0."""
        return (self.kind in ("OPEN", "INDEX", "BEGIN")) - (self.kind in ("CLOSE", "END"))

    @property
    def is_sigma(self) -> bool:
        """Whether a sum's sign was typed as the Greek letter, which may also name a matrix."""
        text, position = self.place
        return self.kind == "SUM" and text.startswith(("Σ", "𝚺", "Sigma", r"\Sigma"), position)

    def then(self, kind: str, text: str = "") -> "Token":
        """Another token at the same place."""
        return Token(kind, text, self.place)


_REMOVED = re.compile(rf"{BLANK}+[^\S\n]*")


def check_length(tokens: list[Token]) -> None:
    if len(tokens) > limits.TOKENS:
        reason = f"A formula may have {limits.TOKENS:,} names, numbers and signs. Shorten this one."
        raise FormulaError(reason, tokens[-1].place)


class Cursor(ABC):
    def __init__(self, source: str, columns: Collection[str]) -> None:
        self.source = source
        self.dialect = dialect_of(source)
        self.columns = columns
        self.tokens: list[Token] = []
        self.position = 0
        """Where in the source the current token starts."""
        self.spaced = False
        self.text, self.at = source, 0
        """What is being read, which may be a rewritten part of the source, and how far."""

    @property
    def place(self) -> Place:
        return Place(self.source, self.position)

    def emit(self, kind: str, text: str = "") -> None:
        self.tokens.append(Token(kind, text, self.place, self.spaced))
        check_length(self.tokens)
        self.spaced = False

    def last(self, back: int = 1) -> str:
        return self.tokens[-back].kind if len(self.tokens) >= back else ""

    def peek(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return pattern.match(self.text, self.at)

    def take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Match the pattern here, and move past it."""
        if match := pattern.match(self.text, self.at):
            self.at = match.end()
        return match

    def read(self, text: str, offset: int) -> None:
        outer, self.text, self.at = (self.text, self.at), text, 0
        while self.at < len(text):
            self.position = min(offset + self.at, len(self.source))
            if not self.take(_REMOVED):
                self.step()
        self.text, self.at = outer

    def braced(self, text: str) -> None:
        self.emit("OPEN", "{")
        self.read(text, self.position)
        self.emit("CLOSE", "{")

    @abstractmethod
    def step(self) -> None:
        """Read one token."""
