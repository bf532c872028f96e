"""Which column plays which role: as the user names them, or else by their usual names."""

import re
from functools import lru_cache

from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.dialect import Columns
from prefloop.formats.options import SIDES
from prefloop.formats.spelling import RESPONSE_WORDS, squash

_RESPONSE = f"(?:{RESPONSE_WORDS})"
_SOURCE = "(?:source|model|system|generator)"
_MEDIA = "(?:media|images?|audios?|videos?)"
_ORDINALS = {"a": "|left|first", "b": "|right|second"}


def _side_names(side: str) -> list[str]:
    place = f"(?:{side}|{SIDES.index(side) + 1}{_ORDINALS.get(side, '')})"
    names = [f"(?:{_RESPONSE}|conversation){place}|(?:model)?{place}{_RESPONSE}"]
    return [*names, side + _ORDINALS[side]] if side in _ORDINALS else names


# Patterns of squashed names, the likeliest first.
_USUAL_NAMES: dict[str, list[str]] = {
    "prompt": [
        "prompts?|prompttext",
        "instructions?|questions?|query",
        "messages|conversations?|context|prefix|problem",
        "input",
    ],
    "prompt_id": ["promptid|questionid"],
    "system": ["system(?:prompt|message)?"],
    "input": ["input"],
    "chosen": [f"{_RESPONSE}?(?:chosen|preferred){_RESPONSE}?"],
    "rejected": [f"{_RESPONSE}?(?:rejected|dispreferred){_RESPONSE}?"],
    **{side: _side_names(side) for side in SIDES},
    "source_a": [f"{_SOURCE}(?:a|1|left)|left{_SOURCE}|chosen{_SOURCE}|{_SOURCE}chosen"],
    "source_b": [f"{_SOURCE}(?:b|2|right)|right{_SOURCE}|rejected{_SOURCE}|{_SOURCE}rejected"],
    "media": [_MEDIA],
    "media_a": [f"{_MEDIA}(?:a|1|left)|left{_MEDIA}"],
    "media_b": [f"{_MEDIA}(?:b|2|right)|right{_MEDIA}"],
    "id_a": ["ida|aid"],
    "id_b": ["idb|bid"],
    "responses": ["responses|completions|outputs|generations|candidates"],
    "response": ["response|completion|output|generation|reply", "answer"],
    "source": ["model(?:name)?|generator", "source"],
    "winner": ["winner", "choice|preference|preferred|vote|verdict|better|best|selected"],
    "strength": ["strength"],
    "good": ["good|label|ktotag"],
    "rating": ["rating|stars"],
    "score": ["score|reward"],
    "labeller": ["(?:labell?er|annotator|worker|rater|judge|observer|participant|user)(?:id)?"],
    "id": ["voteid|judge?mentid|assignmentid"],
    "criterion": ["criterion"],
    "comment": ["comments?|reason|rationale|notes?"],
    "seconds": ["seconds|leadtime|worktimeinseconds"],
    "at": ["at|timestamp|tstamp|createdat|submittime|date"],
    "sides_known": ["sidesknown"],
}
_PATTERNS = {role: [re.compile(name) for name in names] for role, names in _USUAL_NAMES.items()}


@lru_cache(maxsize=256)
def find_roles(names: tuple[str, ...], columns: Columns) -> dict[str, str]:
    """Each role's column. Naming an empty column for a role leaves that role out."""
    roles = {role: find_column(names, column) or column for role, column in columns}
    free = {name: _bare(name) for name in names if name not in roles.values()}
    for role, patterns in _PATTERNS.items():
        found = (name for usual in patterns for name, bare in free.items() if usual.fullmatch(bare))
        if role not in roles and (name := next(found, None)):
            roles[role] = name
            del free[name]
    # Beside two responses, a column called `label` or `chosen` says which won.
    if roles.keys() & {"a", "source_a"} and not roles.keys() & {"winner", "rejected"}:
        for role in sorted(roles.keys() & {"chosen", "good"}):
            roles["winner"] = roles.pop(role)
    # As in a native vote, a and b beside a prompt's id, but not its text, are ids.
    bare_sides = "a" in dict(columns) or squash(roles.get("a", "")) == "a"
    if bare_sides and roles.keys() >= {"prompt_id", "a", "b"} and "prompt" not in roles:
        roles |= {"id_a": roles.pop("a"), "id_b": roles.pop("b")}
    return {role: name for role, name in roles.items() if name}


def find_column(names: tuple[str, ...], column: str) -> str | None:
    alike = (name for name in names if squash(column) in (squash(name), _bare(name)))
    return column if column in names else next(alike, None) if squash(column) else None


def by_role(row: Row, columns: Columns) -> Row:
    roles = find_roles(tuple(row), columns)
    cells = {role: row.get(name) for role, name in roles.items()}
    for side in SIDES if columns else ():
        # A column that is both a response and its source is named after the source.
        if side in roles and roles[side] == roles.get(f"source_{side}"):
            cells[f"source_{side}"] = roles[side]
    if "media_a" in cells and not cells.keys() & {"a", "chosen"}:
        cells |= {"a": "", "b": ""}
    return cells


def _bare(name: str) -> str:
    """Mechanical Turk puts a prefix before the requester's own names."""
    return squash(re.sub(r"(?i)^(input\.|answer\.(?=..))", "", name))
