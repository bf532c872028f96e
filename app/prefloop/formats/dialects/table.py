"""Any table whose columns have roles: votes on pairs, marks on responses, or prompts alone."""

import re
from collections.abc import Iterator
from functools import lru_cache

from prefloop.formats.chat import Chat, as_chat, chat_of, message, simplest
from prefloop.formats.containers.source import Row
from prefloop.formats.dialects.building import (
    Candidate,
    judgement,
    mark,
    preference,
    prompt_record,
    vote,
)
from prefloop.formats.dialects.dialect import Columns, Dialect, Item, Note
from prefloop.formats.dialects.roles import by_role, find_roles
from prefloop.formats.dialects.splitting import prompt_and_replies
from prefloop.formats.dialects.values import list_of, name_of, parsed, text_of
from prefloop.formats.media import names_media
from prefloop.formats.options import SIDES
from prefloop.formats.records import PromptRecord
from prefloop.formats.spelling import (
    RESPONSE_WORDS,
    as_choice,
    as_number,
    as_truth,
    find_choice,
    is_blank,
    is_missing,
    shown,
    squash,
)

_DETAILS = ("labeller", "id", "criterion", "comment", "seconds", "at", "sides_known")
_VERDICTS = frozenset({"winner", "chosen", "good", "rating"})
_RESPONSES = frozenset({"a", "chosen", "response", "responses", "source_a", "id_a", "media_a"})
_PARTNERS = (("media_a", "media_b"), ("a", "b"), ("chosen", "rejected"), ("id_a", "id_b"))
_LIKE_A_VERDICT = re.compile("winn|prefer|vote|choice|chos|reject|better|best|verdict|pick|select")
_LIKE_A_RESPONSE = re.compile(f"(?<!con)(?:{RESPONSE_WORDS})(?!id|type|len)")


def read(row: Row, columns: Columns) -> Iterator[Item]:
    """For a table of no known layout, where a guess must not lose votes unnoticed."""
    unread = _unread_columns(tuple(row), columns)
    cells = by_role(row, columns)
    if cells.keys() & _RESPONSES:
        if unread:
            yield Note(f"columns with no role are left out: {', '.join(unread)}", by_line=False)
        for side in SIDES[2:]:
            if (source := cells.get(f"source_{side}")) and is_blank(cells.get(side)):
                yield Note(f"no response from {source}, since its cell is empty")
        yield from read_cells(cells)
        return
    roles = find_roles(tuple(row), columns)
    used = {roles.get(role) for role in ("prompt", "prompt_id", "system", "input")}
    extra = {name: v for name, v in row.items() if name not in used and not is_blank(v)}
    if sum(isinstance(value, str) and " " in value for value in extra.values()) > 1:
        yield Note(
            "it has no responses; if there is a column for each model, use --column models=A,B",
            by_line=False,
        )
    if _media(cells, "media"):
        del extra[roles["media"]]
    elif "media" in extra:
        extra["media_label"] = extra.pop("media")
    if "id" in extra:  # often a row number, which another file would repeat
        extra["row_id"] = extra.pop("id")
    yield record_of(cells, extra)


def read_by_role(row: Row, columns: Columns) -> Iterator[Item]:
    return read_cells(by_role(row, columns))


def read_cells(cells: Row) -> Iterator[Item]:
    """`cells` are by role."""
    record = record_of(cells)
    # Without texts or sources, ids refer to responses that another file holds.
    if "id_a" not in cells or cells.keys() & {"a", "chosen", "source_a"}:
        yield record
    yield from read_verdict(record, cells)


def read_verdict(record: PromptRecord, cells: Row) -> Iterator[Item]:
    details = {name: cells[name] for name in _DETAILS if name in cells}
    if "chosen" in cells and len(record.responses) == 2:
        yield preference(record, **details)
        return
    size = len(record.responses)
    role = "winner" if size > 1 else "rating" if "rating" in cells else "good"
    if role not in cells or not size:
        return
    if is_missing(value := cells[role]):
        yield Note(f"no judgement, since the {role} cell is empty")
    elif role == "rating":
        yield mark(record, 0, parsed(role, value, as_number), **details)
    elif role == "good":
        yield judgement(record, "good_bad", None, good=parsed("label", value, as_truth), **details)
    elif size == 2:
        strength = (name_of(cells.get("strength")) or "").lower()
        yield vote(record, _winner(record, value), strength=strength, **details)
    else:
        yield judgement(record, "best", None, best=position_of(record, value), **details)


def record_of(cells: Row, extra: Row | None = None) -> PromptRecord:
    prompt, sides = _prompt(cells), _sides(cells)
    if not sides and cells.keys() & {"source_a", "id_a"}:
        texts: list[str | None] = [None, None]
        prompt = prompt_and_replies(prompt or "", [])[0]
    elif not sides and prompt is None:
        raise ValueError("the prompt is empty")
    else:
        if prompt is None and "chosen" not in cells and not isinstance(sides[0], list):
            if "prompt" in cells and is_blank(cells.get("prompt_id")):
                raise ValueError("the prompt is empty; if cells are merged, repeat it in each row")
            prompt = ""
        if not sides and isinstance(prompt, list) and as_chat(prompt)[-1].role == "assistant":
            prompt, sides = None, [prompt]
        prompt, replies = prompt_and_replies(prompt, sides)
        texts = [*replies]
    candidates = [_candidate(cells, at, text, len(texts)) for at, text in enumerate(texts)]
    asked = _with_system(prompt, cells)
    return prompt_record(asked, candidates, cells.get("prompt_id"), extra, _media(cells, "media"))


def _media(cells: Row, role: str) -> tuple[str, ...]:
    """A prompt's column of this name may hold something else, such as a kind of outlet."""
    given = cells.get(role)
    listed = given if isinstance(given, list) else [] if is_blank(given) else [given]
    return tuple(map(str, listed)) if role != "media" or names_media(listed) else ()


def position_of(record: PromptRecord, value: object) -> int:
    """Of the response that is named by its letter, number, source, id or text."""
    word = re.sub(f"^(?:{RESPONSE_WORDS})", "", squash(name_of(value) or ""))
    places = range(len(record.responses))
    named = _named(record, value) or [
        at for at in places if word in (SIDES[at : at + 1], str(at + 1)) and word
    ]
    if len(named) != 1 or str(value).startswith("-"):
        raise ValueError(f"{shown(value)} names none of the {len(places)} responses")
    return named[0]


def _winner(record: PromptRecord, value: object) -> str:
    choice, named = find_choice(value), _named(record, value)
    if len(named) == 1 and choice is None:
        return SIDES[named[0]]
    # Where the responses are "2" and "1", a winner of "1" is still the first.
    if len(named) == 1 and choice != SIDES[named[0]] and record.responses[0].text is None:
        raise ValueError(f"winner: {shown(value)} names one side and the other side's source")
    return choice or parsed("winner", value, as_choice)


def _named(record: PromptRecord, value: object) -> list[int]:
    name = name_of(value)
    return [at for at, r in enumerate(record.responses) if name in (r.source, r.id, r.text)]


def _prompt(cells: Row) -> object:
    prompt = cells.get("prompt")
    if is_blank(prompt) or prompt == []:
        return None
    # As in Alpaca data. Elsewhere `input` often repeats the question.
    if isinstance(prompt, str) and not is_blank(more := cells.get("input")) and more != prompt:
        return f"{prompt}\n{text_of(cells, 'input')}"
    return prompt


def _with_system(prompt: str | Chat, cells: Row) -> str | Chat:
    if is_blank(cells.get("system")) or chat_of(prompt)[0].role == "system":
        return prompt
    return simplest([message("system", text_of(cells, "system")), *chat_of(prompt)])


def _sides(cells: Row) -> list[object]:
    if "chosen" in cells:
        roles = ["chosen", "rejected"]
    elif "a" in cells:
        roles = _filled_sides(cells)
    elif "responses" in cells:
        listed = list_of(cells, "responses")
        return [one["text"] if isinstance(one, dict) and "text" in one else one for one in listed]
    else:
        roles = ["response"] if "response" in cells else []
    for role in roles:
        if cells.get(role) is None:
            raise ValueError(f"{role} is missing")
    return [cells[role] for role in roles]


def _filled_sides(cells: Row) -> list[str]:
    return ["a", "b", *(side for side in SIDES[2:] if not is_blank(cells.get(side)))]


def _candidate(cells: Row, at: int, text: str | None, count: int) -> Candidate:
    if "responses" in cells and not cells.keys() & {"a", "chosen"}:
        listed = list_of(cells, "responses")[at : at + 1]
        own = listed[0] if listed and isinstance(listed[0], dict) else {}
        return Candidate(text, own.get("source") or own.get("model"), own.get("id"))
    if count > 1:
        side = _filled_sides(cells)[at]
        named = cells.get(f"source_{side}"), cells.get(f"id_{side}")
        return Candidate(text, *named, media=_media(cells, f"media_{side}"))
    score = cells.get("score")
    scores = None if is_missing(score) else {"score": parsed("score", score, as_number)}
    return Candidate(text, cells.get("source"), scores=scores)


@lru_cache(maxsize=256)
def _unread_columns(names: tuple[str, ...], columns: Columns) -> list[str]:
    """Raises ValueError where the roles that were found make no sense, or seem to miss votes."""
    roles = find_roles(names, columns)
    unread = [name for name in names if name not in roles.values()]
    paired = roles.keys() & {"a", "source_a", "id_a", "media_a", "responses"}
    if not paired and "winner" in roles:
        unread.append(roles["winner"])
    for one, other in _PARTNERS:
        if (one in roles) != (other in roles):
            there, absent = (one, other) if one in roles else (other, one)
            raise ValueError(f"{roles[there]} needs a column for {absent}; {advice(names)}")
    if columns:
        return unread
    judged = roles.keys() & _VERDICTS and roles.keys() & _RESPONSES
    for name in unread:
        if (
            _LIKE_A_VERDICT.search(squash(name)) and not (judged and name not in roles.values())
        ) or (_LIKE_A_RESPONSE.search(squash(name)) and not roles.keys() & _RESPONSES):
            raise ValueError(f"it is not clear what {shown(name)} holds; {advice(names)}")
    return unread


def advice(names: tuple[str, ...]) -> str:
    listed = ", ".join(name[:40] for name in names[:40])
    return (
        f"the columns are {listed}. Name their roles, as in "
        "--column prompt=NAME --column a=NAME --column b=NAME --column winner=NAME"
    )


def has_roles(names: tuple[str, ...], columns: Columns) -> bool:
    roles = find_roles(names, columns).keys()
    enough = ({"prompt"}, {"a", "b"}, {"chosen"}, {"source_a", "source_b"}, {"id_a", "id_b"})
    return any(roles >= needed for needed in (*enough, {"media_a", "media_b"}))


def holds_only_prompts(row: Row) -> bool:
    roles = find_roles(tuple(row), ()).keys()
    suspect = (_LIKE_A_VERDICT.search(n) or _LIKE_A_RESPONSE.search(n) for n in map(squash, row))
    return "prompt" in roles and not roles & {*_RESPONSES, "b"} and not any(suspect)


TABLE = Dialect(
    "table",
    read,
    nested="responses",
    confirm=lambda row: has_roles(tuple(row), ()),
    takes_columns=True,
)
PROMPTS = Dialect("prompts", read, confirm=holds_only_prompts)
