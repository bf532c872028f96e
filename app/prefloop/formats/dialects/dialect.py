"""What every layout defines, and what it may yield for a row."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property

from prefloop.formats.containers.source import Row
from prefloop.formats.records import JudgementRecord, PromptRecord, Record
from prefloop.formats.spelling import squash

Columns = tuple[tuple[str, str], ...]
"""The user's (role, column) pairs."""


@dataclass(frozen=True)
class Note:
    """Tells the user that something was left out, or read in a special way."""

    text: str
    by_line: bool = True


@dataclass(frozen=True)
class JudgeVote:
    """A model's choice between a record's two responses. It becomes a score, never a judgement."""

    prompt: PromptRecord
    judge: str
    b_share: float  # 0 where a wins, 1 where b wins


@dataclass(frozen=True)
class Mark:
    """A rating from a file that does not state its scale. The verdict is set once that is known."""

    judgement: JudgementRecord
    value: float


Item = Record | Note | JudgeVote | Mark


class DivergingError(ValueError):
    """The two sides answer different histories, so the row is left out with a note."""


@dataclass(frozen=True)
class Dialect:
    """Fields are listed with spaces between them."""

    name: str
    read: Callable[[Row, Columns], Iterable[Item]]
    """Raises ValueError for a bad row."""
    signatures: tuple[str, ...] = ()
    """A row of this layout has all the fields of one signature."""
    optional: str = ""
    """Its other fields. All are found in any letter case and spacing."""
    nested: str = ""
    """Those that hold JSON where the container is a flat table."""
    confirm: Callable[[Row], bool] | None = None
    """A further test of a file's first row, or of its header with None for each value."""
    takes_columns: bool = False

    def fits(self, row: Row) -> bool:
        spelt = dict(zip(self.spell(row), row.values(), strict=True))
        return not self.missing(spelt) and (self.confirm is None or self.confirm(spelt))

    def missing(self, names: Iterable[str]) -> list[str]:
        """The fields that the nearest signature still needs."""
        present = set(names)
        gaps = ([f for f in fields.split() if f not in present] for fields in self.signatures)
        return min(gaps, key=len, default=[])

    def complaint(self, names: Iterable[str]) -> str | None:
        if not (missing := self.missing(names)):
            return None
        verb = "is" if len(missing) == 1 else "are"
        return f"{', '.join(missing)} {verb} missing from a {self.name} row"

    def spell(self, names: Iterable[str]) -> list[str]:
        """Each name as this layout spells it, unless that spelling is there as well."""
        given = dict.fromkeys(names)
        spelt = [self._fields.get(squash(name), name) for name in given]
        return [old if new in given else new for old, new in zip(given, spelt, strict=True)]

    @cached_property
    def _fields(self) -> dict[str, str]:
        fields = " ".join((*self.signatures, self.optional, self.nested)).split()
        return {squash(field): field for field in fields}
