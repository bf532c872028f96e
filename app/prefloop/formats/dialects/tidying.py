"""A container's rows as a dialect expects them: its spelling of names, and nested cells."""

import re
from contextlib import suppress
from dataclasses import dataclass, field

from prefloop.formats.chat import as_chat
from prefloop.formats.containers.json_rows import parse_json
from prefloop.formats.containers.recognising import Container
from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.dialect import Dialect
from prefloop.formats.dialects.own import NATIVE
from prefloop.formats.spelling import is_blank

_CHAT = re.compile(r"""\[?\s*\{\s*(["'])(?:role|content|from|value)\1\s*:""")
_SHAPES_KEPT = 256


@dataclass
class Tidier:
    dialect: Dialect
    container: Container
    _spellings: dict[tuple[str, ...], list[str] | None] = field(default_factory=dict)

    def tidy(self, row: Row) -> Row:
        names = tuple(row)
        if names not in self._spellings:
            self._learn(names)
        if spelt := self._spellings[names]:
            row = dict(zip(spelt, row.values(), strict=True))
        if self.container in ("csv", "excel"):
            for name, cell in row.items():
                if cell and cell[0] in "[{":
                    row[name] = self._unfolded(name, cell)
        if self.dialect is NATIVE and self.container != "json":
            # A table has every column in every row, where a line would leave the field out.
            return {name: _trimmed(name, v) for name, v in row.items() if not is_blank(v)}
        return row

    def _learn(self, names: tuple[str, ...]) -> None:
        # A proper native line keeps the user's own fields as they are, such as `Name`.
        proper = self.dialect is NATIVE and self.container == "json" and _is_proper(set(names))
        spelt = list(names) if proper else self.dialect.spell(names)
        if complaint := self.dialect.complaint(spelt):
            raise ValueError(complaint)
        if len(self._spellings) >= _SHAPES_KEPT:
            self._spellings.clear()
        self._spellings[names] = None if tuple(spelt) == names else spelt

    def _unfolded(self, name: str, cell: str) -> object:
        """Text that merely looks like JSON stays text."""
        chat = _CHAT.match(cell)
        if chat and chat[1] == "'" and cell[0] == "[":
            raise ValueError(
                f"{name} holds messages as Python prints them; save the data as JSON or Parquet"
            )
        with suppress(ValueError):
            if name in self.dialect.nested.split():
                return parse_json(cell)
            if chat and as_chat(messages := parse_json(cell)):
                return messages
        return cell


def _is_proper(names: set[str]) -> bool:
    return names >= {"id", "responses"} or names >= {"id", "prompt_id", "a", "b", "winner"}


def _trimmed(name: str, value: object) -> object:
    return value.strip() if isinstance(value, str) and name not in ("prompt", "comment") else value
