"""Join the lines of one equation, and cut apart the equations of one line."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import replace

from gradproof.verify.steps.margins import (
    CARRIES_ON,
    LONGEST_REASON,
    LOOP,
    QUALIFIER,
    REASON_IN_WORDS,
    without_lead,
    without_reason,
)
from gradproof.verify.steps.relations import (
    COMPARISON,
    has_own_relation,
)
from gradproof.verify.steps.rows import Row, unwrapped

_NEXT_EQUATION = re.compile(
    r"""(?: (?: \\(?:(?:Right|Longright|Leftright|Longleftright|right|longright)arrow|implies|iff
                   |therefore|because|q?quad)(?![a-z])
              | \\hspace\{[^{}]*\} | [⇒⟹⇔∴∵] | <?=>
              | \\(?:text\w*|mbox)\s*\{[\s,]*(?:and|where|with)[\s,]*\} )
            (?: \s | \\[,;\ ] )* )+""",
    re.VERBOSE,
)
_ASIDE = re.compile(r"where|with|because|∵")


def joined(pieces: Iterable[Row], skipped: list[Row], prose: Sequence[int]) -> list[Row]:
    """Each row without its reason, and with the lines that only carry it on.

    `prose` has the numbers of the lines with words on them, in order.
    """
    rows: list[Row] = []
    last = 0
    for piece in pieces:
        whole = text = without_lead(LOOP.sub(" ", piece.text)).rstrip(" \\:")
        skipped.append(Row(piece.number, piece.text.partition(text)[0] if text else ""))
        if "cases}" not in text or "&&" in text:
            text = without_reason(text)
            reason = whole[len(text) :]
            # A formula in a further column is no reason, and may belong to the equation.
            has_maths = reason.startswith("&&") and re.search(
                r"\w", REASON_IN_WORDS.sub("", reason)
            )
            skipped.append(Row(piece.number, f"{text} = {reason}" if has_maths else reason))
            tail = QUALIFIER.search(text, max(len(text) - LONGEST_REASON, 0))
            if (
                tail
                and has_own_relation(text[: tail.start()])
                and not _is_open(text[: tail.start()])
            ):
                text = text[: tail.start()]
                if COMPARISON.match(tail[0]):
                    compared = equations_in(Row(piece.number, text + tail[0]))[-1].text
                    skipped.append(Row(piece.number, compared, is_remark=True))
                else:
                    skipped.append(Row(piece.number, tail[0]))
        if not re.sub(r"[\s&{}]|\\[,;: ]|\\q?quad", "", text):
            continue
        aside, text = whole[len(text) :], unwrapped(text).strip()
        before = rows[-1].text if rows else ""
        is_adjacent = bisect_left(prose, piece.number) <= bisect_right(prose, last)
        starts_with_equals = re.match(r"(?:[\s&]|\\q?quad|\\[,;: ])*=", text)
        carries_on = (_is_open(before) or CARRIES_ON.match(text)) and not has_own_relation(text)
        completes = starts_with_equals and not has_own_relation(before)
        if rows and starts_with_equals and before.endswith("="):
            rows[-1] = replace(rows[-1], text=before[:-1])
            before = rows[-1].text
            completes = not has_own_relation(before)
        is_cut_short = re.search(r"[-+−*/·=]$", before) and (
            before.endswith("=") or not has_own_relation(text)
        )
        if rows and (completes or ((is_cut_short or carries_on) and is_adjacent)):
            rows[-1] = replace(rows[-1], text=f"{before} {text}", aside=rows[-1].aside + aside)
        else:
            is_remark = piece.in_passing or bool(_ASIDE.search(piece.text.partition(text)[0]))
            rows.append(replace(piece, text=text, aside=aside, in_passing=is_remark))
        last = piece.number
    return rows


def equations_in(row: Row) -> list[Row]:
    """A row cut where an arrow, a wide space or an "and" stands between two equations."""
    found, start, text = [], 0, row.text
    marks = list(_NEXT_EQUATION.finditer(text))
    for mark, following in zip(marks, [*marks[1:], None], strict=False):
        before, after = (
            text[start : mark.start()],
            text[mark.end() : following and following.start()],
        )
        # After a mere space, a sign may start the next term. After an arrow it starts a side.
        starts = "=" if re.search(r"arrow|impl|iff|there|[⇒⟹⇔∴>]", mark[0]) else "[-+=]"
        is_new = has_own_relation(after) and not re.match(rf"[\s&]*{starts}", after)
        if is_new and has_own_relation(before) and not _is_open(before) and "cases}" not in before:
            found.append(replace(row, text=before.rstrip(" ,;:")))
            row = replace(row, in_passing=row.in_passing or bool(_ASIDE.search(mark[0])))
            start = mark.end()
    found.append(replace(row, text=text[start:]))
    return [replace(each, text=unwrapped(without_lead(each.text))) for each in found]


def _is_open(text: str) -> bool:
    return sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
