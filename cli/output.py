"""What commands print, and the status with which they end."""

import json
import re
import sys
from collections.abc import Mapping
from enum import IntEnum

# Control characters other than the line feed, and those that reorder text.
_UNSAFE = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


class Exit(IntEnum):
    PROVED = 0
    FAILED = 1
    """Refuted, diverged or not certified."""
    BAD_INPUT = 2
    UNDECIDED = 3
    BUG = 70
    INTERRUPTED = 130
    PIPE_CLOSED = 141


def _harmless(text: str) -> str:
    """Users' text must not steer the terminal."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def show(text: str = "") -> None:
    """Print a result on standard output."""
    print(_harmless(text))


def show_json(document: Mapping[str, object]) -> None:
    """Print one object as strict JSON, which has no NaN and no infinity."""
    print(json.dumps(document, indent=2, allow_nan=False))


def notice(text: str) -> None:
    """Print a remark on standard error, after the results so far."""
    if sys.stdout:
        sys.stdout.flush()
    if sys.stderr:
        print(_harmless(text), file=sys.stderr)
