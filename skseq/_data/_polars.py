"""A polars table of Python objects. Imported only once a polars table has been seen."""

from typing import Any

import polars as pl


class ObjectTable(pl.DataFrame):
    """Can be sent to a worker or a cache, although polars cannot pickle a column of objects."""

    def __reduce__(self) -> tuple[Any, ...]:
        columns = {c.name: c.to_list() if c.dtype == pl.Object else c for c in self}
        return object_table, (columns,)


def object_table(columns: dict[str, Any]) -> ObjectTable:
    """A table of these columns. The items of a list are kept as they are."""
    return ObjectTable(
        [
            pl.Series(name, rows, pl.Object) if isinstance(rows, list) else rows
            for name, rows in columns.items()
        ]
    )
