"""Parquet, a batch of rows at a time. A row's number stands for its line."""

from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic_core import from_json, to_json

from prefloop.formats.containers.arrow_cells import converter
from prefloop.formats.containers.source import Row, Source
from prefloop.formats.errors import damaged
from prefloop.formats.limits import MIB, check_length, check_unpacked

_KIND = "Parquet file"
_ROWS_AT_ONCE = 1024
_BYTES_AT_ONCE = 8 * MIB
_BYTES_A_VALUE = 8


def parquet_rows(source: Source) -> Iterator[Row]:
    with source.random_access() as file:
        with damaged(_KIND):
            metadata = pq.read_metadata(file)
            stated = _stated_size(metadata)
            converters = {
                column.name: convert
                for column in metadata.schema.to_arrow_schema()
                if (convert := converter(column.type, partial(_left_out, source, column.name)))
            }
        check_unpacked(stated, source.size)
        source.share_read = lambda: (source.line or 0) / max(metadata.num_rows, 1)
        line = unpacked = 0
        for batch, size in _batches(file, metadata):
            source.line = line + 1
            check_length(size)
            unpacked += size
            # A text that many votes share is stored once, so here any ratio is innocent.
            check_unpacked(unpacked, packed=unpacked)
            with damaged(_KIND):
                rows = batch.to_pylist()
            for number, row in enumerate(rows, line + 1):
                source.line = number
                for name, convert in converters.items():
                    row[name] = convert(row[name])
            with damaged(_KIND):
                rows = from_json(to_json(rows, inf_nan_mode="null", fallback=str))
            for row in rows:
                source.line = line = line + 1
                yield row


def _left_out(source: Source, column: str, kind: str) -> None:
    source.notes.add(f"a value in {column!r} is left out, since it is not {kind}", source.line)


def _stated_size(metadata: Any) -> int:
    groups = (metadata.row_group(number) for number in range(metadata.num_row_groups))
    chunks = (group.column(number) for group in groups for number in range(group.num_columns))
    return sum(max(c.total_uncompressed_size, c.num_values * _BYTES_A_VALUE) for c in chunks)


def _batches(file: IO[bytes], metadata: Any) -> Iterator[tuple[Any, int]]:
    """Texts stay in their dictionaries until it is known how much room they need."""
    with damaged(_KIND):
        texts = [column.path for column in metadata.schema if column.physical_type == "BYTE_ARRAY"]
        reader = pq.ParquetFile(file, read_dictionary=texts, buffer_size=MIB, pre_buffer=False)
        # A batch of nested dictionaries cannot span two row groups.
        for group in range(metadata.num_row_groups):
            for batch in reader.iter_batches(_ROWS_AT_ONCE, [group], use_threads=False):
                yield from _in_parts(batch)


def _in_parts(batch: Any) -> Iterator[tuple[Any, int]]:
    size = sum(map(_size, batch.columns))
    if size <= _BYTES_AT_ONCE or len(batch) == 1:
        yield batch, size
        return
    yield from _in_parts(batch.slice(0, len(batch) // 2))
    yield from _in_parts(batch.slice(len(batch) // 2))


def _size(array: Any) -> int:
    size = len(array) * _BYTES_A_VALUE
    if isinstance(array, pa.DictionaryArray):
        lengths = pc.binary_length(array.dictionary).take(array.indices)
        return size + int(pc.sum(lengths).as_py() or 0)
    if isinstance(array, pa.StructArray):
        return size + sum(map(_size, array.flatten()))
    if isinstance(array, pa.MapArray):
        return size + _size(array.values)
    if isinstance(array, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
        return size + _size(array.flatten())
    return max(size, int(array.nbytes))
