"""`gradproof verify`: judge a claim, a written derivation or a table of answers."""

import argparse
import json
import os
import shutil
import sys
from pathlib import Path
from typing import Any

from gradproof.cli.options import (
    add_json,
    add_report,
    check_outputs,
    check_report,
    keywords,
    save_report,
)
from gradproof.cli.output import Exit, notice, show, show_json
from gradproof.cli.table_options import CELL_OPTIONS, add_cell_options
from gradproof.errors import InputError

_WITHOUT_A_TERMINAL = (1000, 24)
_TABLES = (".csv", ".json")
_EXITS = {"proved": Exit.PROVED, "refuted": Exit.FAILED, "undecided": Exit.UNDECIDED}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group(required=True).add_argument
    add("claim", nargs="?", metavar="CLAIM", help="a gradient, an update rule or a solution")
    add("--steps", metavar="PATH", help="notes, a notebook, or a folder of them; - for stdin")
    add("--batch", metavar="FILE", help="a table with a column named claim; - for stdin")
    add = parser.add_argument
    add("--cost", metavar="C", help="default: 1/(2T) sum((a1 + a2*x_i - y_i)^2)")
    add("--wrt", metavar="NAME", help="the parameter, unless the claim's left side names it")
    add(
        "--where",
        action="append",
        default=[],
        metavar="DEF",
        help="a definition or a fact; may be repeated",
    )
    add(
        "--maximize",
        action=argparse.BooleanOptionalAction,
        help="whether updates should go uphill (default: on a likelihood or a concave objective)",
    )
    add("--csv", action="store_true", help="print marks as CSV (-o writes them as .csv or .json)")
    add_json(parser)
    add_report(parser)
    add_cell_options(parser.add_argument_group("reading a batch that is ambiguous"))


def run(options: argparse.Namespace) -> Exit:
    is_folder = options.steps not in (None, "-") and os.path.isdir(
        os.path.expanduser(options.steps)
    )
    if options.csv and options.json:
        raise InputError("Give --csv or --json, not both. -o can write the other one.")
    cells = {name: getattr(options, name) for name in CELL_OPTIONS}
    question = keywords(options, "claim", "steps", "batch", *cells)
    if options.batch is not None:
        return _mark_table(options, question, cells)
    if (options.csv and not is_folder) or any(value is not None for value in cells.values()):
        raise InputError("--csv and the options for reading a table go with --batch.")
    if options.steps is not None and options.wrt is not None:
        raise InputError("--wrt does not go with --steps: each line names its own derivative.")
    if is_folder:
        return _mark_folder(options)
    if options.steps is not None and options.maximize is not None:
        raise InputError("--maximize does not go with --steps. Start --cost with max_w or min_w.")
    check_report(options.output, options.steps)
    result = _judged(options, question)
    show_json(result.to_dict()) if options.json else show(str(result))
    save_report(result, options.output)
    return _EXITS[result.status]


def _judged(options: argparse.Namespace, question: dict[str, Any]) -> Any:
    from gradproof import verify
    from gradproof.atomic_writes import STANDARD_INPUT, as_path

    if options.steps is None:
        return verify.verify(options.claim, **question)
    lines = _standard_input() if options.steps == STANDARD_INPUT else as_path(options.steps)
    return verify.verify_steps(lines, cost=options.cost, where=options.where)


def _standard_input() -> str:
    # A byte that is not UTF-8 becomes a character that the grammar refuses, with a caret.
    return sys.stdin.buffer.read().decode("utf-8-sig", errors="replace") if sys.stdin else ""


def _mark_table(
    options: argparse.Namespace, question: dict[str, Any], cells: dict[str, Any]
) -> Exit:
    from gradproof.tables import FileOptions
    from gradproof.verify.batch import verify_batch
    from gradproof.verify.batch.listing import listing

    check_outputs([options.output], [options.batch])
    if options.output is not None and Path(options.output).suffix.lower() not in _TABLES:
        raise InputError(
            f"Cannot write a batch to {options.output}. End the name in .csv or .json."
        )
    marks = verify_batch(options.batch, **question, options=FileOptions(**cells))
    return _give_marks(marks, listing, options, options.output)


def _mark_folder(options: argparse.Namespace) -> Exit:
    """-o names a folder for the table and the pages, or the table, with the pages beside it."""
    from gradproof.atomic_writes import as_path
    from gradproof.reports import write_report
    from gradproof.verify.batch import verify_folder
    from gradproof.verify.batch.listing import folder_listing

    pages = table = None if options.output is None else as_path(options.output)
    if table is not None and table.suffix.lower() in _TABLES:
        check_outputs([options.output])
        pages = table.with_name(f"{table.stem}-feedback")
    elif table is not None:
        if table.suffix and not table.is_dir():
            raise InputError(f"Cannot write marks to {table}. Name a folder, a .csv or a .json.")
        table /= "marks.csv"
    marks = verify_folder(options.steps, cost=options.cost, where=options.where)
    for each in marks.submissions if pages else ():
        page = Path(str(pages), f"{each.name}.html")
        try:
            page.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"Cannot make the folder {page.parent}: {error.strerror}. Choose another."
            ) from None
        write_report(each.result, page)
    status = _give_marks(marks, folder_listing, options, table)
    notice(
        f"Wrote a feedback page for each in {pages}"
        if pages
        else "-o FOLDER writes a feedback page for each."
    )
    return status


def _give_marks(
    marks: Any, listing: Any, options: argparse.Namespace, path: str | Path | None
) -> Exit:
    from gradproof.atomic_writes import write_atomically

    if options.json:
        show_json(marks.to_dict())
    elif options.csv:
        show(marks.to_csv().removesuffix("\n"))
        notice(marks.summary())
    else:
        show(listing(marks, shutil.get_terminal_size(_WITHOUT_A_TERMINAL).columns))
    if path is not None and Path(path).suffix.lower() == ".csv":
        # Without the byte order mark, Excel would garble every Σ.
        notice(f"Wrote {write_atomically(path, marks.to_csv().encode('utf-8-sig'))}")
    elif path is not None:
        document = json.dumps(marks.to_dict(), indent=2, allow_nan=False) + "\n"
        notice(f"Wrote {write_atomically(path, document.encode())}")
    return _EXITS[marks.status]
