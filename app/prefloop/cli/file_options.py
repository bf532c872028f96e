"""Options that every command which reads or writes files shares."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_args

import typer
from pydantic import BaseModel, ValidationError

from prefloop.cli.terminal import progress_bar
from prefloop.formats.errors import explain
from prefloop.formats.options import ExportFormat, ExportOptions, Pairs, ReadOptions, Split
from prefloop.formats.saving import save


def _option(model: type[BaseModel], field: str, *names: str, **more: Any) -> Any:
    panel = "Reading" if model is ReadOptions else "Writing"
    described = model.model_fields[field].description
    return typer.Option(*names, help=described, rich_help_panel=panel, **more)


Files = Annotated[list[Path], typer.Argument(help="Files of any format, in any order.")]
From = Annotated[str | None, _option(ReadOptions, "format", "--from", metavar="FORMAT")]
Encoding = Annotated[str, _option(ReadOptions, "encoding")]
Columns = Annotated[
    list[str] | None, _option(ReadOptions, "columns", "--column", metavar="ROLE=COLUMN")
]

_LAYOUTS = f"One of {', '.join(get_args(ExportFormat))}."
To = Annotated[
    ExportFormat,
    typer.Option("--to", "--format", metavar="FORMAT", help=_LAYOUTS, rich_help_panel="Writing"),
]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", dir_okay=False, help="Else standard output.")
]
History = Annotated[bool, _option(ExportOptions, "history", "--history")]
PairsFrom = Annotated[Pairs, _option(ExportOptions, "pairs")]
MinConfidence = Annotated[float, _option(ExportOptions, "min_confidence")]
SplitPart = Annotated[Split, _option(ExportOptions, "split")]
TestShare = Annotated[float, _option(ExportOptions, "test_share")]
Beta = Annotated[float | None, _option(ExportOptions, "beta")]
Criterion = Annotated[str, _option(ExportOptions, "criterion")]


def read_options(format: str | None, encoding: str, columns: list[str] | None) -> ReadOptions:
    """From the values of From, Encoding and Columns."""
    named = {}
    for given in columns or ():
        role, equals, column = given.partition("=")
        if not equals:
            raise typer.BadParameter(f"write --column ROLE=COLUMN, not {given!r}")
        named[role.strip().lower()] = column
    try:
        return ReadOptions(format=format, encoding=encoding, columns=named)
    except ValidationError as error:
        raise typer.BadParameter(explain(error)) from None


def export_options(**fields: Any) -> ExportOptions:
    """From the values of the writing options, by the names of ExportOptions' fields."""
    try:
        return ExportOptions(**fields)
    except ValidationError as error:
        raise typer.BadParameter(explain(error)) from None


def check_output(out: Path | None, format: str) -> None:
    """Refuse a name that promises another kind of file."""
    is_csv = format.endswith("-csv")
    others = (".parquet", ".xlsx", ".tsv", ".gz", ".jsonl" if is_csv else ".csv")
    if out and out.suffix.lower() in others:
        kind = "CSV" if is_csv else "JSON Lines; votes-csv and rewards-csv are CSV"
        raise typer.BadParameter(f"{out.name} would mislead: {format} is {kind}")


def keep_inputs(out: Path | None, files: Iterable[Path]) -> None:
    if out and out.resolve() in {file.resolve() for file in files}:
        raise typer.BadParameter(f"{out} is an input, and would be overwritten")


def write_output(parts: Iterable[bytes], out: Path | None) -> int:
    """Returns the number of bytes."""
    if out:
        with progress_bar("Writing"):
            return save(parts, out).stat().st_size
    written = sum(map(sys.stdout.buffer.write, parts))
    sys.stdout.buffer.flush()
    return written
