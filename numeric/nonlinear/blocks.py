"""Walk a chunk in blocks that fit the cache, as float64 columns."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from gradproof.numeric.rows import Chunk, Floats, Result
from gradproof.numeric.threads import map_blocks

BLOCK_ROWS = 32_768


def in_floats(chunk: Chunk) -> Chunk:
    def converted(values: Floats) -> Floats:
        return np.ascontiguousarray(values, dtype=np.float64)

    weight = None if chunk.weight is None else converted(chunk.weight)
    return Chunk(tuple(map(converted, chunk.columns)), converted(chunk.target), weight)


def over_blocks(
    summarise: Callable[[Chunk], Result], merge: Callable[[Result, Result], Result], chunk: Chunk
) -> Result:
    def walk(run: list[slice]) -> list[Result]:
        return [summarise(in_floats(chunk[rows])) for rows in run]

    with np.errstate(all="ignore"):
        return reduce(merge, map_blocks(walk, len(chunk), BLOCK_ROWS))
