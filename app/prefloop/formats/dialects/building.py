"""Records for layouts that have no ids. An id comes from content, so it is the same each time."""

import hashlib
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from pydantic_core import to_json

from prefloop.feedback.comparison import Choice
from prefloop.formats.chat import Chat, wording
from prefloop.formats.dialects.dialect import JudgeVote, Mark
from prefloop.formats.dialects.values import name_of
from prefloop.formats.native import read_judgement
from prefloop.formats.records import JudgementRecord, PromptRecord, ResponseRecord
from prefloop.formats.spelling import is_blank, is_missing

_LONGEST_REMEMBERED = 10_000


class Candidate(NamedTuple):
    text: str | None
    source: object = None
    id: object = None
    scores: dict[str, float] | None = None
    media: Sequence[str] = ()


def digest(*content: object) -> str:
    return hashlib.sha256(to_json(content)).hexdigest()[:16]


def prompt_record(
    prompt: str | Chat,
    candidates: Sequence[Candidate | str],
    id: object = None,
    extra: dict[str, Any] | None = None,
    media: Sequence[str] = (),
) -> PromptRecord:
    uses: dict[str, int] = {}
    responses = []
    for given in candidates:
        response = _response(Candidate(given) if isinstance(given, str) else given)
        # Equal texts are voted on too, and a response cannot be judged against itself.
        uses[response.id] = count = uses.get(response.id, 0) + 1
        if count > 1:
            response = response.model_copy(update={"id": f"{response.id}-{count}"})
        responses.append(response)
    key = name_of(id) or (digest(wording(prompt), media) if media else digest(wording(prompt)))
    own = {"id": key, "prompt": prompt, "responses": responses, "media": media}
    return PromptRecord.model_validate(extra | own if extra else own)


def _response(candidate: Candidate) -> ResponseRecord:
    text, source, id = candidate.text, name_of(candidate.source), name_of(candidate.id)
    if media := list(candidate.media):
        return ResponseRecord(
            id=id or digest(source, text, media), text=text, source=source, media=media
        )
    if candidate.scores or len(text or "") > _LONGEST_REMEMBERED:
        return _new_response(text, source, id, candidate.scores)
    return _remembered_response(text, source, id)


def _new_response(
    text: str | None, source: str | None, id: str | None, scores: dict[str, float] | None = None
) -> ResponseRecord:
    if id is None and source:
        id = source if text is None else f"{source[:200]}-{digest(text)[:10]}"
    return ResponseRecord(id=id or digest(text), text=text, source=source, scores=scores or None)


# A table of votes repeats each response in many rows.
_remembered_response = lru_cache(maxsize=1024)(_new_response)


def judgement(
    record: PromptRecord, kind: str, positions: Sequence[int] | None = None, **fields: object
) -> JudgementRecord:
    """On the record's responses, or those at `positions`. `fields` are those of a native line."""
    shown = record.responses if positions is None else [record.responses[at] for at in positions]
    line: dict[str, Any] = {"prompt_id": record.id}
    if kind == "comparison":
        line["a"], line["b"] = (response.id for response in shown)
    else:
        line |= {"kind": kind, "responses": [response.id for response in shown]}
    for name, value in fields.items():
        if name in ("labeller", "id", "criterion"):
            value = name_of(value)
        if not (is_missing if name in ("seconds", "at") else is_blank)(value):
            line[name] = value
    return read_judgement(line)


def vote(record: PromptRecord, winner: object, **fields: object) -> JudgementRecord:
    return judgement(record, "comparison", None, winner=winner, **fields)


def mark(record: PromptRecord, position: int, value: float, **fields: object) -> Mark:
    return Mark(judgement(record, "rating", [position], value=0, scale=[0, 1], **fields), value)


def judge_vote(record: PromptRecord, judge: object, choice: Choice) -> JudgeVote:
    return JudgeVote(record, name_of(judge) or "judge", {"a": 0.0, "b": 1.0}.get(choice, 0.5))


def preference(record: PromptRecord, **fields: object) -> JudgementRecord:
    """The first response was chosen, on whichever side it stood."""
    return vote(record, "a", **fields | {"sides_known": False})
