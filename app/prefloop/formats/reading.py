"""From a file's bytes to records: a container gives rows, and a dialect reads them."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

from prefloop.formats.containers.recognising import Container, open_rows
from prefloop.formats.containers.source import Row, Source, open_source
from prefloop.formats.dialects.dialect import Columns, Dialect, DivergingError, JudgeVote, Note
from prefloop.formats.dialects.pooling import Pool
from prefloop.formats.dialects.registry import DIALECTS, absent_columns, lacking, recognise
from prefloop.formats.dialects.table import PROMPTS, TABLE, advice
from prefloop.formats.dialects.tidying import Tidier
from prefloop.formats.errors import FileError, explain
from prefloop.formats.options import AS_RECOGNISED, ReadOptions
from prefloop.formats.records import Record

log = logging.getLogger(__name__)

TEXT = "text"
"""The format that reads each line as a prompt, whatever it looks like."""
READ_FORMATS = (*DIALECTS, TEXT)


@dataclass(frozen=True)
class Input:
    """A file, and the name that its errors go by."""

    path: Path
    name: str


@dataclass
class Reading:
    """Iterate for (line, record). Only FileError is raised for a bad file."""

    file: Input
    options: ReadOptions = AS_RECOGNISED
    format: str = ""
    """Known from the first record on."""
    notes: list[str] = field(default_factory=list)
    """What was left out, by line. Known at the end, and logged as warnings too."""
    _source: Source | None = None
    _finished: bool = False

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return min(self._source.share_read(), 1) if self._source else float(self._finished)

    def __iter__(self) -> Iterator[tuple[int, Record]]:
        try:
            with open_source(self.file.path, self.options.encoding, self._is_header) as source:
                self._source = source
                yield from self._records(source)
                self.notes = source.notes.sentences(self.file.name)
        except ValueError as error:
            line = self._source.line if self._source else None
            noted = self._source.notes.on(line) if self._source else []
            raise FileError(self.file.name, line, "; ".join([explain(error), *noted])) from None
        except (OSError, EOFError, zlib.error) as error:
            cause = getattr(error, "strerror", None) or error
            raise FileError(self.file.name, None, f"cannot be read: {cause}") from None
        finally:
            self._source = None
        self._finished = True
        for note in self.notes:
            log.warning("%s", note)

    @property
    def _columns(self) -> Columns:
        return self.options.roles

    def _is_header(self, names: Sequence[str]) -> bool:
        return recognise(dict.fromkeys(names), self._columns) is not None

    def _records(self, source: Source) -> Iterator[tuple[int, Record]]:
        if self.options.format not in (None, *READ_FORMATS):
            known = ", ".join(sorted(READ_FORMATS))
            raise ValueError(f"there is no format {self.options.format!r}; there are {known}")
        container, rows = open_rows(source, as_text=self.options.format == TEXT)
        first = next(rows, None)
        if first is None:
            self.format = "empty"
            source.notes.add("there is nothing in it to read")
            return
        dialect = self._dialect(first, container)
        self.format = TEXT if container == "text" else dialect.name
        columns = self._columns if dialect.takes_columns else ()
        if self._columns and not columns:
            source.notes.add(f"it is read as {self.format}, without the columns that were named")
        tidier, pool = Tidier(dialect, container), Pool()
        read_any, diverging = False, None
        guessed = dialect in (PROMPTS, TABLE) and not (self.options.format or self._columns)
        first_line = source.line
        for row in chain([first], rows):
            line = source.line or 0
            if guessed and row.keys() > first.keys() and (lack := lacking(first, row)):
                raise FileError(self.file.name, first_line, f"{lack} (line {line} is one)")
            try:
                for item in dialect.read(tidier.tidy(row), columns):
                    if isinstance(item, Record):
                        yield line, item
                    elif isinstance(item, Note):
                        source.notes.add(item.text, line if item.by_line else None)
                    else:
                        pool.add(line, item)
                        if isinstance(item, JudgeVote):
                            source.notes.add(_judge_note(item.judge))
                read_any = True
            except DivergingError as error:
                source.notes.add(str(error), line)
                diverging = diverging or FileError(self.file.name, line, f"{error}, as in all rows")
        if diverging and not read_any:
            raise diverging
        yield from pool.records()

    def _dialect(self, first: Row, container: Container) -> Dialect:
        named = DIALECTS.get(self.options.format or "")
        if container == "text" and named not in (None, DIALECTS["prompts"]):
            raise ValueError(
                f"this is neither JSON nor a table with a {self.options.format} header"
            )
        if dialect := named or recognise(first, self._columns):
            return dialect
        absent = absent_columns(first, self._columns)
        cause = f"there is no column {absent[0]!r}" if absent else "the layout is not recognised"
        otherwise = ". If each line is a prompt, use --from text" if container == "csv" else ""
        raise ValueError(f"{cause}; {advice(tuple(first))}{otherwise}")


def _judge_note(judge: str) -> str:
    return (
        f"the choices of {judge!r} are read as a model's scores, not as judgements; "
        "if people made them, use --from table"
    )


def read_records(file: Input, options: ReadOptions = AS_RECOGNISED) -> Reading:
    return Reading(file, options)
