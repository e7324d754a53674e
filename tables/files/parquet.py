"""Parquet files, read a slice of rows at a time."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise

import narwhals as nw
import polars as pl

from gradproof.errors import InputError
from gradproof.tables.files.source import Source
from gradproof.tables.forks import polars_is_safe
from gradproof.tables.frames import FrameBlock, stored_index
from gradproof.tables.summary_rows import NEAR_ROWS
from gradproof.tables.table import Block, Column, Table

BLOCK_CELLS = 4_000_000
_PREVIEW_ROWS = 2000


class ParquetTable(Table):
    def __init__(self, source: Source) -> None:
        if not polars_is_safe():
            raise InputError(
                f"Cannot read {source.name} in a forked process, where Polars would hang. Start "
                'the workers with multiprocessing.get_context("spawn").'
            )
        self._source = source
        self.path = source.path
        with self._scan() as scan:
            self.headings = tuple(scan.collect_schema().names())
            self._rows = int(scan.select(pl.len()).collect().item())
        with source.binary() as stream:
            self.index = stored_index(pl.read_parquet_metadata(stream).get("pandas"))
        self.preview = self._slice(0, _PREVIEW_ROWS, range(len(self.headings)))

    def blocks(self, columns: Sequence[Column]) -> Iterator[Block]:
        if self.preview.last:
            yield self.preview
            return
        positions = sorted({column.position for column in columns})
        step = max(1, BLOCK_CELLS // len(positions))
        # The foot of the table, totals and all, stays in one block.
        edges = [0, *range(step, self._rows - NEAR_ROWS, step), self._rows]
        for start, stop in pairwise(edges):
            yield self._slice(start, stop - start, positions)

    def _slice(self, start: int, rows: int, positions: Sequence[int]) -> Block:
        with self._scan() as scan:
            frame = scan.select(pl.nth(positions)).slice(start, rows).collect()
        block = FrameBlock(nw.from_native(frame), self.headings, start)
        block.last = start + rows >= self._rows
        block.progress = 1 if block.last else (start + rows) / self._rows
        return block

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        try:
            with self._source.binary() as stream:
                yield pl.scan_parquet(stream)
        except pl.exceptions.PolarsError as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"Cannot read {self._source.name} as Parquet: {cause}.") from None
