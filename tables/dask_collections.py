"""Dask arrays and data frames: the same block code runs on each partition, on the workers.

Every task is a pure function of its partition and the results merge in a fixed tree. If a worker
is lost, Dask runs its tasks again, and no row can be missed or counted twice.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import dask
import numpy as np

from gradproof.errors import InputError
from gradproof.tables.arrays import ArrayBlock, as_matrix, as_vector, is_dask
from gradproof.tables.assembly import Assembly, require_length
from gradproof.tables.column_types import may_number_rows
from gradproof.tables.frames import FrameBlock, as_frame, index_columns, with_index
from gradproof.tables.names import numbered
from gradproof.tables.passes import Job, LocalWalk, Summary, Walk
from gradproof.tables.progress import on_terminal, progress
from gradproof.tables.reader import NeedsOtherRowsError, Plan, Reader
from gradproof.tables.rows import Result
from gradproof.tables.table import Block, Column, Table
from gradproof.tables.tally import TOTALS, Tally

BLOCK_CELLS, _PARTS_AT_ONCE = 4_000_000, 4
_SHUFFLE = re.compile(r"(?:disk|task|p2p)shuffle|shuffle.(?:p2p|transfer)|hash.?join")


class DaskTable(Table):
    def __init__(self, data: Any) -> None:
        if getattr(data, "ndim", None) not in (1, 2):
            raise InputError("Dask data must be a data frame, or an array of rows by columns.")
        self.named = self.skips_missing = not _is_array(data)
        self.labels: list[Any] | None = None
        if self.named:
            self.data = data.to_frame() if data.ndim == 1 else data
            self.headings = tuple(map(str, self.data.columns))
            if self.data.index.dtype.kind == "O":
                self.data = self.data.map_partitions(with_index)
            self.labels = list(self.data.columns)
            self.row_labels = index_columns(len(self.labels) - len(self.headings))
        else:
            matrix = data[:, None] if data.ndim == 1 else data
            self.data = matrix.rechunk({1: -1}) if matrix.numblocks[1] > 1 else matrix
            self.headings = numbered(self.data.shape[1])
        empty = self.data._meta if self.named else np.empty((0, len(self.headings)))
        self.preview = _block(empty, self.labels)
        # Where the types say all there is to know, nothing is computed.
        for position in range(len(self.headings)):
            if self.preview.kind(position) is None or may_number_rows(self.headings, position):
                self.preview = _block(_parts(self.data)[0].compute(), self.labels)
                break
        self.preview.last = False

    def paired(
        self, columns: Sequence[Column], values: Any, role: str
    ) -> Iterator[tuple[Block, Any]]:
        if self.labels is None:
            return
        parts = _parts(self.data[[self.labels[column.position] for column in columns]])
        first = dask.compute(parts[0], _parts(values)[0] if is_dask(values) else values)
        yield _block(first[0], self.labels), np.asarray(first[1]).ravel()
        for pair in zip(parts, _cut(role, values, _sizes(self.data, parts)), strict=True):
            part, vector = dask.compute(*pair)
            yield _block(part, self.labels), np.asarray(vector).ravel()

    def blocks(self, columns: Sequence[Column]) -> Iterator[Block]:
        """Small partitions are joined, so a frame that fits in a block is read as in pandas."""
        parts, held, first_row = _parts(self.data), [], 0
        for start in range(0, len(parts), _PARTS_AT_ONCE):
            number = min(start + _PARTS_AT_ONCE, len(parts))
            held += dask.compute(*parts[start:number])
            if number == len(parts) or sum(part.size for part in held) >= BLOCK_CELLS:
                block = _block(_joined(held), self.labels, first_row)
                block.last, block.progress = number == len(parts), number / len(parts)
                yield block
                held, first_row = [], first_row + len(block)


class _UnevenPartitionsError(InputError):
    """A partition of the target or the weights has another length than that of the data."""


class ClusterWalk(Walk):
    """The target and the weights are paired with the rows by position, whatever their index."""

    def __init__(self, table: DaskTable, apart: Mapping[str, Any]) -> None:
        self._table = table
        self._apart = apart
        self._pairs_partitions = True
        self._in_order: Walk | None = None
        """What makes the passes instead, once the frame is known to have summary rows."""
        self._kept: Tally | None = None
        """The labelled rows, once they are known to be data."""
        self._needs_two_passes = bool(apart) and _are_computed_apart(table, apart)

    def run(self, assembly: Assembly, job: Job[Result]) -> Summary[Result]:
        if self._needs_two_passes:  # Rows that pair by chance will not pair the same way again.
            self._needs_two_passes = False
            super().run(assembly, Job(len, max))
        return super().run(assembly, job)

    def _run(self, assembly: Assembly, job: Job[Result]) -> Summary[Result]:
        if self._in_order is not None:
            return self._in_order.run(assembly, job)
        if self._kept is not None:
            assembly = replace(assembly, plan=replace(assembly.plan, labels=()))
        partitions = self._partitions(assembly)
        count = len(partitions[0])
        # One node holds the instructions, which Dask would otherwise copy into every task.
        summarise = partial(_summarise, assembly, job, self._table.labels, (*self._apart,), count)
        first, join = (dask.delayed(task, traverse=False) for task in (summarise, job.join))
        level = leaves = [
            dask.delayed(call)(first, number, *parts)
            for number, parts in enumerate(zip(*partitions, strict=True))
        ]
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            unpaired = level[len(level) // 2 * 2 :]
            level = [dask.delayed(call)(join, *pair) for pair in pairs] + unpaired
        try:
            tally, result = _compute(level[0], leaves)
            return (self._kept or Tally()) + tally, result
        except _UnevenPartitionsError:
            if not self._pairs_partitions:
                raise
            self._pairs_partitions = False
        except NeedsOtherRowsError:
            self._check_labels(assembly.plan)
        return self._run(assembly, job)

    def _check_labels(self, plan: Plan) -> None:
        """A summary row is checked against the other rows, so one reader must see them in order."""
        reader = Reader(plan)
        tally = sum((reader.read(block).tally for block in self._table.blocks(())), Tally())
        if TOTALS not in tally.counts:
            self._kept = Tally(tally.counts, tally.places)
        elif not self._apart:
            self._in_order = LocalWalk(self._table, {})
        else:
            raise InputError(
                f"The row at {tally.places[TOTALS][0]} is a statistic of others, such as a total. "
                "Remove it, name the target as a column, or if it is data, give keep_totals=True."
            )

    def _partitions(self, assembly: Assembly) -> list[list[Any]]:
        """The partitions of the data, the target and the weights, cut at the same rows."""
        data, labels = self._table.data, self._table.labels
        given = list(self._apart.values())
        if labels is not None:
            data = data[list(dict.fromkeys(labels[c.position] for c in assembly.plan.fetched))]
        # Left unoptimised, the data and the target share the tasks that both come from. Two runs
        # of a shuffle could order the rows differently.
        parts = _parts(data, optimise=labels is not None and not any(map(is_dask, given)))
        # Counting the rows takes a pass, so first try the partitions as they are.
        if self._pairs_partitions and all(map(is_dask, given)):
            apart = [_parts(values) for values in given]
            if all(len(others) == len(parts) for others in apart):
                return [parts, *apart]
        lengths = _sizes(data, parts)
        return [parts, *(_cut(name, values, lengths) for name, values in self._apart.items())]


def _are_computed_apart(table: DaskTable, apart: Mapping[str, Any]) -> bool:
    """Whether the data and the values may each come from their own run of a frame's steps.

    Dask rewrites those steps to make an array, so frame.y.values shares none with its frame.
    """
    own, is_apart = _task_names(table.data), False
    for role, values in apart.items():
        other = _task_names(values) if is_dask(values) else set()
        if any(map(_SHUFFLE.search, own ^ other)):
            raise InputError(
                f"Dask does not keep the order of rows that it has sorted, merged or shuffled, so "
                f"the {role} cannot be paired with the data. Name it as a column of the frame, or "
                "call .persist() on the frame before taking the two from it."
            )
        is_apart |= any("values-" in name for name in own ^ other)
        is_apart |= table.named and own.isdisjoint(other)
    return is_apart


def _task_names(collection: Any) -> set[str]:
    return {str(key[0] if isinstance(key, tuple) else key) for key in _parts(collection)[0].dask}


def _summarise(
    assembly: Assembly,
    job: Job[Result],
    labels: list[Any] | None,
    roles: tuple[str, ...],
    count: int,
    number: int,
    part: Any,
    *given: Any,
) -> Summary[Result]:
    block = _block(part, labels, within=f" of partition {number}")
    block.last = number + 1 == count
    batch = Reader(assembly.plan, count).read(block)
    apart = {}
    for name, values in zip(roles, given, strict=True):
        if len(values) != batch.rows:
            raise _UnevenPartitionsError(
                f"The data or the {name} changed its length between two passes. Call "
                ".persist() on both first."
            )
        apart[name] = assembly.given(values, name)
    return job.run(*assembly.select(batch, apart))


def _is_array(collection: object) -> bool:
    return hasattr(type(collection), "chunks")


def _block(part: Any, labels: list[Any] | None, first_row: int = 0, within: str = "") -> Block:
    frame = None if labels is None else as_frame(part)
    if frame is None or labels is None:
        return ArrayBlock(list(as_matrix(part).T))
    return FrameBlock(frame, labels, first_row, within)


def _joined(parts: list[Any]) -> Any:
    if not hasattr(parts[0], "iloc"):
        return (np.ma if any(map(np.ma.is_masked, parts)) else np).concatenate(parts)
    from dask.dataframe.dispatch import concat

    return concat(parts)


def _parts(collection: Any, optimise: bool = False) -> list[Any]:
    parts = collection.to_delayed(optimize_graph=optimise)
    return list(parts.ravel() if _is_array(collection) else parts)


def _sizes(data: Any, parts: list[Any]) -> tuple[int, ...]:
    """The number of rows in each of the data's parts."""
    if not is_dask(data):
        return (len(data),)
    if _is_array(data) and not np.isnan(data.shape[0]):
        return tuple(data.chunks[0])
    return tuple(dask.compute(*map(dask.delayed(len), parts)))


def _cut(name: str, values: Any, lengths: tuple[int, ...]) -> list[Any]:
    if not is_dask(values):
        values = as_vector(values, f"The {name}")
    if values.ndim > 1 and values.shape[1:] != (1,):
        raise InputError(f"The {name} has several columns, but must hold one value for each row.")
    pieces = _parts(values) if is_dask(values) else [values]
    edges = np.cumsum([0, *(_sizes(values, pieces))])
    require_length(name, int(edges[-1]), sum(lengths))
    cuts = []
    for start, stop in pairwise(np.cumsum([0, *lengths])):
        first = min(int(edges.searchsorted(start, "right")), len(pieces)) - 1
        last = max(int(edges.searchsorted(stop)), first + 1)
        rows = slice(int(start - edges[first]), int(stop - edges[first]))
        cuts.append(
            dask.delayed(_rows)(rows, *pieces[first:last]) if is_dask(values) else values[rows]
        )
    return cuts


def _rows(rows: slice, *pieces: Any) -> Any:
    return _joined([as_vector(piece, "A partition") for piece in pieces])[rows]


def _compute(root: Any, leaves: Sequence[Any]) -> Any:
    """Run on whichever scheduler the user has chosen."""
    if not on_terminal():
        return root.compute()
    from dask.callbacks import Callback

    scheduler: Any = getattr(dask.base.get_scheduler(), "__self__", None)
    with progress("Reading") as report:
        if hasattr(scheduler, "scheduler_info"):  # A distributed client.
            from distributed import as_completed

            *futures, result = scheduler.compute([*leaves, root])
            for done, _ in enumerate(as_completed(futures), 1):
                report(done / len(leaves))
            return result.result()

        def after_task(_key: Any, _result: Any, _graph: Any, state: Any, _worker: Any) -> None:
            done = len(state["finished"])
            report(done / (done + sum(len(state[k]) for k in ("ready", "waiting", "running"))))

        with Callback(posttask=after_task):
            return root.compute()
