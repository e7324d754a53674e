"""Recognise what the user passed as data."""

import os
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from gradproof.numeric.tables.arrays import array_table, mapping_table
from gradproof.numeric.tables.options import FileOptions
from gradproof.numeric.tables.table import Table


def is_dask(data: object) -> bool:
    return hasattr(type(data), "__dask_graph__") and type(data).__module__.startswith("dask")


def open_table(data: Any, options: FileOptions, expected: Set[str]) -> Table:
    """`expected` are folded names that the header is likely to hold."""
    if isinstance(data, Mapping):
        return mapping_table(data)
    if isinstance(data, np.ndarray | list | tuple | range):
        return array_table(data)
    if isinstance(data, str | os.PathLike) or callable(getattr(data, "read", None)):
        from gradproof.numeric.tables.files.formats import file_table

        return file_table(data, options, expected)
    if is_dask(data):
        from gradproof.numeric.tables.cluster import DaskTable

        return DaskTable(data)
    from gradproof.numeric.tables.frames import FrameTable, as_frame

    frame = as_frame(data)
    return array_table(data) if frame is None else FrameTable(frame)
