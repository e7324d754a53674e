"""What one fact says about one name."""

from dataclasses import dataclass

from gradproof.formulas import facts
from gradproof.formulas.reading.tree import Node


@dataclass(frozen=True)
class StatedShape:
    name: Node
    sizes: tuple[str, ...]
    """Each as it was written, or empty where only the number of axes is stated."""
    is_exact: bool = True
    """Otherwise there may be more axes before these."""
    is_square: bool = False


class StatedDiagonal(StatedShape):
    """A square matrix with nothing off its diagonal."""


@dataclass(frozen=True)
class StatedRole:
    """What a name is for, such as a label or a bias, which assumes nothing."""

    name: Node


@dataclass(frozen=True)
class StatedValue:
    name: Node
    kind: type[facts.Fact]
    details: tuple[object, ...] = ()
    """The fact's other fields. An axis counts from the end, and None is that of the classes."""


Said = StatedShape | StatedValue | StatedRole
