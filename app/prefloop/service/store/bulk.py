"""Many rows in few statements, so that the lock is held briefly.

With a statement for each row, the writer would queue for the interpreter after every one.
"""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import sqlalchemy as sa

from prefloop.service.store.database import batched

SQLITE_ROWS = 500  # it takes 32,766 values in a statement


def insert_many(
    connection: sa.Connection,
    table: sa.Table,
    rows: Sequence[Mapping[Any, Any]],
    on_conflict: str = "",
) -> None:
    """The rows have the same columns, and no defaults are filled in."""
    if not rows:
        return
    dialect = connection.dialect
    columns = [table.c[name] for name in rows[0]]
    values = []
    for column in columns:
        convert = column.type.dialect_impl(dialect).bind_processor(dialect)
        given = [row[column.name] for row in rows]
        values.append([v if v is None else convert(v) for v in given] if convert else given)
    names = ", ".join(map(dialect.identifier_preparer.format_column, columns))

    def insert(source: str, parameters: tuple[Any, ...]) -> None:
        statement = f"INSERT INTO {table.name} ({names}) {source} {on_conflict}"
        connection.exec_driver_sql(statement, parameters)

    if dialect.name == "sqlite":
        marks = f"({', '.join('?' * len(columns))})"
        for batch in batched(zip(*values, strict=True), SQLITE_ROWS):
            insert("VALUES " + ", ".join([marks] * len(batch)), tuple(chain(*batch)))
    else:
        arrays = ", ".join(f"%b::{column.type.compile(dialect)}[]" for column in columns)
        insert(f"SELECT * FROM unnest({arrays})", tuple(values))
