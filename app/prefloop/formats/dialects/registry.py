"""Every layout, and which one a file has."""

from functools import lru_cache

from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.alpaca_eval import ALPACA_EVAL
from prefloop.formats.dialects.arena import ARENA
from prefloop.formats.dialects.argilla import ARGILLA
from prefloop.formats.dialects.dialect import Columns, Dialect
from prefloop.formats.dialects.helpsteer import HELPSTEER
from prefloop.formats.dialects.label_studio import LABEL_STUDIO
from prefloop.formats.dialects.llamafactory import LLAMAFACTORY_DPO, LLAMAFACTORY_KTO
from prefloop.formats.dialects.mturk import MTURK
from prefloop.formats.dialects.oasst import OASST
from prefloop.formats.dialects.openai_dpo import OPENAI_DPO
from prefloop.formats.dialects.own import NATIVE, VOTES_CSV
from prefloop.formats.dialects.roles import find_column
from prefloop.formats.dialects.summaries import SUMMARIES
from prefloop.formats.dialects.table import PROMPTS, TABLE, has_roles
from prefloop.formats.dialects.trl import TRL_PREFERENCE, TRL_UNPAIRED
from prefloop.formats.dialects.ultrafeedback import ULTRAFEEDBACK

# The first that fits is taken, so the more particular come first.
_IN_ORDER = (
    NATIVE,
    VOTES_CSV,
    OASST,
    ARGILLA,
    LABEL_STUDIO,
    MTURK,
    SUMMARIES,
    ARENA,
    HELPSTEER,
    ULTRAFEEDBACK,
    ALPACA_EVAL,
    OPENAI_DPO,
    LLAMAFACTORY_DPO,
    LLAMAFACTORY_KTO,
    TRL_PREFERENCE,
    TRL_UNPAIRED,
    PROMPTS,
    TABLE,
)
DIALECTS = {dialect.name: dialect for dialect in _IN_ORDER}


def recognise(row: Row, columns: Columns) -> Dialect | None:
    """From a file's first row. Named columns apply to those files that have them all."""
    found = next((dialect for dialect in _IN_ORDER if dialect.fits(row)), None)
    if not columns or (found not in (None, TABLE) and found and found.takes_columns):
        return found
    if not absent_columns(row, columns):
        return TABLE if has_roles(tuple(row), columns) else None
    return None if found in (PROMPTS, TABLE) else found


def absent_columns(row: Row, columns: Columns) -> list[str]:
    return [name for _, name in columns if name and not find_column(tuple(row), name)]


def lacking(first: Row, later: Row) -> str | None:
    """What the first row lacks, where only a later one shows which layout the file has."""
    return _lacking(tuple(first), tuple(later))


@lru_cache(maxsize=256)
def _lacking(first: tuple[str, ...], later: tuple[str, ...]) -> str | None:
    dialect = recognise(dict.fromkeys(later), ())
    return dialect.complaint(dialect.spell(first)) if dialect else None
