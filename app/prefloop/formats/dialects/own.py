"""Prefloop's own files: native lines in any container, and the spreadsheet of votes."""

from collections.abc import Iterator

from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.dialect import Columns, Dialect, Item, Note
from prefloop.formats.dialects.roles import by_role
from prefloop.formats.dialects.table import holds_only_prompts, read_cells
from prefloop.formats.native import read_line
from prefloop.formats.spelling import find_truth
from prefloop.formats.spreadsheet import original_text


def _is_native(row: Row) -> bool:
    if "prompt_id" in row and row.keys() & {"a", "b", "kind"}:
        # One table may hold both kinds of line. With no `responses`, a and b are texts.
        return "prompt" not in row or row.keys() >= {"id", "responses"}
    if not row.keys() >= {"id", "prompt"}:
        return False
    listed = row.get("responses")
    if isinstance(listed, list) and listed:
        return isinstance(listed[0], dict)
    return "responses" in row or holds_only_prompts(row)


NATIVE = Dialect(
    "native",
    lambda row, _: (read_line(row),),
    optional="id prompt prompt_id a b winner kind labeller labeler sides_known criterion comment "
    "rule seconds at replaced excluded strength settles best good value label name moment",
    nested="responses ranks scale curve marks weights",
    confirm=_is_native,
)


def _read_votes(row: Row, columns: Columns) -> Iterator[Item]:
    if not row["winner"] or find_truth(row.get("replaced")) or find_truth(row.get("excluded")):
        yield Note("left out: this layout brings back only votes that count; native keeps all")
        return
    cells = by_role({n: original_text(v) if isinstance(v, str) else v for n, v in row.items()}, ())
    if not any(cells.get(role) for role in ("prompt", "a", "b")):
        del cells["a"], cells["b"]
    yield from read_cells(cells)


VOTES_CSV = Dialect(
    "votes-csv", _read_votes, ("prompt_id id_a id_b response_a response_b kind winner",)
)
