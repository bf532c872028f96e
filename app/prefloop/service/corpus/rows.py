"""Between the records of files and the rows of tables."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import sqlalchemy as sa

from prefloop.feedback.kind import Verdict
from prefloop.feedback.registry import dump_verdict, load_verdict
from prefloop.formats.records import (
    JudgementRecord,
    Message,
    PromptRecord,
    ResponseRecord,
    flatten,
)
from prefloop.service.accounts.tables import UNCOUNTED_STATES, labellers
from prefloop.service.corpus.tables import judgements, prompts, published, responses, scores
from prefloop.service.store.columns import Row, among, join_ids, split_ids


def task_key(kind: str, prompt_id: int, response_ids: Iterable[int]) -> str:
    """Equal for tasks that ask the same thing, in whatever order."""
    return f"{kind}:{prompt_id}:{join_ids(sorted(response_ids))}"


def on_tasks(keys: Collection[str]) -> sa.ColumnElement[bool]:
    """The judgements of these tasks."""
    # Given two lists for one index, a database tries every combination. An expression stops that.
    prompt_ids = {int(key.split(":")[1]) for key in keys}
    return judgements.c.prompt_id.in_(prompt_ids) & (judgements.c.task_key + "").in_(keys)


def prompt_row(record: PromptRecord) -> dict[str, Any]:
    chat = None if isinstance(record.prompt, str) else record.prompt
    return {
        "key": record.id,
        "text": flatten(record.prompt),
        "messages": chat and [turn.model_dump() for turn in chat],
        "media": " ".join(record.media) if record.media else None,
        "extra": record.model_extra or None,
    }


def response_row(record: ResponseRecord) -> dict[str, Any]:
    return {
        "key": record.id,
        "text": record.text,
        "source": record.source,
        "reference": record.reference,
        "media": " ".join(record.media) if record.media else None,
        "extra": record.model_extra or None,
    }


def verdict_row(verdict: Verdict, prompt_id: int, response_ids: Sequence[int]) -> dict[str, Any]:
    asked = response_ids[:-1] if verdict.writes else response_ids
    return {
        "prompt_id": prompt_id,
        "task_key": task_key(verdict.kind, prompt_id, asked),
        "kind": verdict.kind,
        "responses": join_ids(response_ids),
        "verdict": dump_verdict(verdict),
    }


def prompt_of(
    text: str, messages: list[dict[str, Any]] | None, *, bare: bool = False
) -> str | list[Message]:
    """`bare` leaves out the user's own fields of a message, which may name a model."""
    if messages is None:
        return text
    return [
        Message(role=m["role"], content=m["content"]) if bare else Message(**m) for m in messages
    ]


def prompt_records(
    connection: sa.Connection, rows: Sequence[Row], *only: sa.ColumnElement[bool]
) -> list[tuple[PromptRecord, list[int]]]:
    """For rows of `prompts`: each as a record, with the ids of its responses."""
    theirs = sa.and_(
        among(responses.c.prompt_id, (r.id for r in rows)), published(responses), *only
    )
    newest_scores = dict(
        connection.execute(
            sa.select(scores.c.response_id, scores.c.named)
            .join(responses)
            .where(theirs, published(scores))
            .order_by(scores.c.id)
        ).all()
    )
    by_prompt: dict[int, dict[int, ResponseRecord]] = defaultdict(dict)
    query = sa.select(
        *responses.c["id", "prompt_id", "key", "text", "source", "reference", "extra", "media"]
    )
    found = connection.execute(query.where(theirs).order_by(responses.c.id)).all()
    for response_id, prompt_id, key, text, source, reference, extra, media in found:
        by_prompt[prompt_id][response_id] = ResponseRecord(
            id=key,
            text=text,
            source=source,
            reference=reference,
            scores=newest_scores.get(response_id),
            **_with_media(extra, media),
        )
    return [
        (
            PromptRecord(
                id=row.key,
                prompt=prompt_of(row.text, row.messages),
                responses=list(by_prompt[row.id].values()),
                **_with_media(row.extra, row.media),
            ),
            list(by_prompt[row.id]),
        )
        for row in rows
    ]


def _with_media(extra: dict[str, Any] | None, media: str | None) -> dict[str, Any]:
    return (extra or {}) | {"media": media.split()} if media else extra or {}


JUDGEMENTS = sa.select(
    judgements.c.key,
    prompts.c.key.label("prompt_key"),
    labellers.c.name,
    labellers.c.state,
    *judgements.c["responses", "kind", "verdict", "sides_known", "criterion", "comment"],
    *judgements.c["rule", "seconds", "at", "replaced_revision", "extra"],
).select_from(
    judgements.join(prompts).outerjoin(labellers, labellers.c.id == judgements.c.labeller_id)
)


def judgement_records(connection: sa.Connection, rows: Sequence[Row]) -> list[JudgementRecord]:
    """For rows of the query JUDGEMENTS."""
    shown = [split_ids(row.responses) for row in rows]
    keys = response_keys(connection, {response for ids in shown for response in ids})
    records = []
    for row, ids in zip(rows, shown, strict=True):
        # Unpacking is several times as fast as reading a row's attributes.
        key, prompt, name, state, _, kind, verdict, sides_known, criterion, comment = row[:10]
        rule, seconds, at, replaced_revision, extra = row[10:15]
        records.append(
            JudgementRecord(
                prompt,
                tuple([keys[response] for response in ids]),
                load_verdict(kind, verdict),
                id=key,
                labeller=name,
                sides_known=sides_known,
                criterion=criterion,
                comment=comment,
                rule=rule,
                seconds=seconds,
                at=at,
                replaced=replaced_revision is not None,
                excluded=state in UNCOUNTED_STATES,
                extra=extra,
            )
        )
    return records


def response_keys(connection: sa.Connection, ids: Iterable[int]) -> dict[int, str]:
    query = sa.select(responses.c.id, responses.c.key).where(among(responses.c.id, ids))
    return dict(connection.execute(query).all())
