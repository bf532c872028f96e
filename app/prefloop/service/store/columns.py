"""The metadata that all tables join, and the column types that they share."""

from collections.abc import Iterable
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)

Id = sa.BigInteger().with_variant(sa.Integer, "sqlite")
Time = sa.Double  # Unix time
Json = sa.JSON(none_as_null=True)
Row = sa.Row[*tuple[Any, ...]]


class AnyText(sa.TypeDecorator[str]):
    """Text from users. PostgreSQL cannot store NUL, so a noncharacter escapes it."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\uffff", "\uffff1").replace("\0", "\uffff0")

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and value.replace("\uffff0", "\0").replace("\uffff1", "\uffff")


def numbered_table(name: str, *columns: sa.schema.SchemaItem) -> sa.Table:
    """A table whose ids are never used twice, so that a stale reference finds nothing."""
    key = sa.Column("id", Id, primary_key=True)
    return sa.Table(name, metadata, key, *columns, sqlite_autoincrement=True)


def required(name: str, kind: Any, default: Any = None) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, default=default)


def owner(name: str, table: str) -> sa.Column[int]:
    return sa.Column(name, Id, sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False)


def partial_index(name: str, *columns: str, where: str, unique: bool = False) -> sa.Index:
    """A query uses this only if it spells out the same condition, with no parameters."""
    condition = sa.text(where)
    return sa.Index(
        name, *columns, unique=unique, sqlite_where=condition, postgresql_where=condition
    )


class Broad(sa.sql.functions.FunctionElement[bool]):
    """A condition that many rows meet. SQLite, having no statistics, would expect ten."""

    inherit_cache = True


@compiles(Broad)
def _as_it_is(condition: Broad, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(condition.clauses, **options)})"


@compiles(Broad, "sqlite")
def _with_a_hint(condition: Broad, compiler: SQLCompiler, **options: Any) -> str:
    return f"likelihood({compiler.process(condition.clauses, **options)}, 0.1)"


class _Among(sa.sql.functions.FunctionElement[bool]):
    inherit_cache = True


def among(column: sa.ColumnElement[int], ids: Iterable[int]) -> sa.ColumnElement[bool]:
    """IN for any number of ids. With a parameter for each, sending them takes longest of all."""
    return _Among(column, sa.literal(join_ids(ids), sa.Text))


@compiles(_Among)
def _any_of_an_array(condition: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(one, **options) for one in condition.clauses)
    return f"({column} = ANY(string_to_array({ids}, ',')::bigint[]))"


@compiles(_Among, "sqlite")
def _in_a_json_list(condition: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, ids = (compiler.process(one, **options) for one in condition.clauses)
    return f"({column} IN (SELECT value FROM json_each('[' || {ids} || ']')))"


def join_ids(ids: Iterable[int]) -> str:
    return ",".join(map(str, ids))


def split_ids(joined: str) -> list[int]:
    return [int(part) for part in joined.split(",") if part]
