"""pandas and polars frames, to and from Arrow. Neither library is imported until it is needed."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any, Literal, TypeAlias

import pyarrow as pa

Frame: TypeAlias = Any
"""A DataFrame of pandas or of polars. They share no type, and a user may have only one of them."""

Library: TypeAlias = Literal["pandas", "polars"]

BATCH_BYTES = 4 << 20


def library_of(data: object) -> Library:
    """The library in which answers about `data` come back."""
    is_polars = type(data).__module__.startswith("polars.")
    return "polars" if is_polars or not find_spec("pandas") else "pandas"


def to_arrow(frame: Frame) -> pa.Table:
    """Without the index of a pandas frame, which is no feature."""
    if hasattr(frame, "to_arrow"):
        return frame.to_arrow()
    if not hasattr(frame, "iloc") or frame.ndim != 2:
        raise TypeError(f"expected a DataFrame of pandas or polars, not {type(frame).__name__}")
    return pa.table([_column(values) for _, values in frame.items()], names=[str(name) for name in frame.columns])


def _column(values: Any) -> pa.Array:
    """Values that Arrow has no plain type for, such as numbers among words or the ranges of `pd.cut`, go as text."""
    try:
        column = pa.array(values, from_pandas=True)
        is_ranges = pa.types.is_dictionary(column.type) and isinstance(column.type.value_type, pa.ExtensionType)
        if not is_ranges:
            return column
    except (pa.ArrowInvalid, pa.ArrowTypeError, OverflowError):
        pass
    return pa.array(values.astype("string"), from_pandas=True)


def from_arrow(table: pa.Table, like: Frame) -> Frame:
    """A frame with the library of `like`, and with its index."""
    if library_of(like) == "polars":
        import polars

        return polars.from_arrow(table)
    frame = table.to_pandas()
    if hasattr(like, "iloc"):
        frame.index = like.index
    return frame


def from_rows(rows: list[dict[str, Any]], library: Library) -> Frame:
    if library == "polars":
        import polars

        return polars.json_normalize(rows, infer_schema_length=None, strict=False)
    import pandas

    return pandas.json_normalize(rows)


class ArrowFile:
    """A table as the pieces of an Arrow file, for the body of a request. They share the table's memory."""

    closed = False

    def __init__(self, table: pa.Table) -> None:
        self._pieces: list[memoryview] = []
        rows_in_batch = max(1, table.num_rows * BATCH_BYTES // max(1, table.nbytes))
        # A file has one dictionary for each column.
        table = table.unify_dictionaries()
        with pa.ipc.new_file(self, table.schema) as writer:
            writer.write_table(table, max_chunksize=rows_in_batch)

    def write(self, piece: bytes) -> None:
        self._pieces.append(memoryview(piece))

    def __len__(self) -> int:
        return sum(piece.nbytes for piece in self._pieces)

    def __iter__(self) -> Iterator[memoryview]:
        return iter(self._pieces)
