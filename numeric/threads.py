"""Walk the blocks of a chunk on several threads, with BLAS held to one thread in each."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from gradproof.numeric.rows import Result

# BLAS has one thread count for the whole process, so passes take turns with it. Each pass fills
# every core, so little is lost.
_TURN = threading.RLock()
_BLOCKS_PER_THREAD = 4


@cache
def _blas() -> Any:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _cores() -> Iterator[int]:
    """Take over as many cores as the caller has allowed BLAS."""
    with _TURN:
        allowed = [library.num_threads for library in _blas().lib_controllers]
        with _blas().limit(limits=1):
            yield min(allowed, default=os.cpu_count() or 1)


def map_blocks(
    walk: Callable[[list[slice]], list[Result]], rows: int, block_rows: int
) -> list[Result]:
    """Cut the rows into blocks, give each thread a run of them, and join the results in order.

    `walk` gets a whole run, so that it can reuse its buffers. Floating-point warnings are off
    inside it: callers look at the values instead.
    """

    def quietly(run: list[slice]) -> list[Result]:
        with np.errstate(all="ignore"):
            return walk(run)

    blocks = [slice(row, min(row + block_rows, rows)) for row in range(0, rows, block_rows)]
    if len(blocks) < 2 * _BLOCKS_PER_THREAD:
        return quietly(blocks)
    with _cores() as cores:
        threads = min(cores, len(blocks) // _BLOCKS_PER_THREAD)
        edges = [len(blocks) * thread // threads for thread in range(threads + 1)]
        first, *others = (blocks[edges[k] : edges[k + 1]] for k in range(threads))
        with ThreadPoolExecutor(threads) as pool:
            pending = [pool.submit(quietly, run) for run in others]
            return quietly(first) + [result for run in pending for result in run.result()]
