"""The limit on the work for one document. It is counted, so no verdict depends on the machine."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from gradproof.verify.verdict import Status, Verdict

# A unit is about a millisecond.
MOST_WORK = 15_000
MOST_WORK_IN_A_LINE = 4_000
_YOUNG_OBJECTS = 200_000

NOT_REACHED = Verdict(
    Status.UNDECIDED,
    "Not checked: the document has reached its limit of work. Split it, and check the parts.",
)
_TOO_HARD = Verdict(
    Status.UNDECIDED,
    "Not checked: this line has reached its limit of work. Check it by itself, with its cost.",
)


class OutOfWork(Exception):
    """It is no InputError, since no other reading of the line may be tried."""

    def __init__(self, verdict: Verdict) -> None:
        self.verdict = verdict


class Work:
    def __init__(self) -> None:
        self.spent = self._before_line = 0.0

    def start_line(self) -> None:
        self._before_line = self.spent
        self.check()

    def add(self, units: float) -> None:
        """Work that is done is never lost: only the next piece is refused."""
        self.spent += units

    def check(self) -> None:
        if self.spent > MOST_WORK:
            raise OutOfWork(NOT_REACHED)
        if self.spent - self._before_line > MOST_WORK_IN_A_LINE:
            raise OutOfWork(_TOO_HARD)


@contextmanager
def fewer_collections() -> Iterator[None]:
    """A document's trees stay alive, and searching them for cycles would take a fifth of the time.

    The threshold belongs to the whole process, so only the call that raised it puts it back.
    """
    young, *older = gc.get_threshold()
    if is_raised := 0 < young < _YOUNG_OBJECTS:
        gc.set_threshold(_YOUNG_OBJECTS, *older)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(young, *older)
