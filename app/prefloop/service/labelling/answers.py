"""Storing what a labeller says about an assignment."""

import hashlib
import json
from collections.abc import Sequence

import sqlalchemy as sa

from prefloop.feedback.answers import Answer, Finding, read_answer
from prefloop.feedback.observing import GOLD
from prefloop.feedback.registry import VERDICTS, load_question
from prefloop.formats.errors import explain
from prefloop.formats.records import REPLACES, WRITTEN
from prefloop.schemas.labelling import Skip
from prefloop.service.corpus.rows import verdict_row
from prefloop.service.corpus.tables import judgements, responses
from prefloop.service.errors import ConflictError, InvalidError, NotFoundError
from prefloop.service.labelling.queue import give_back_seats, take_seats
from prefloop.service.labelling.tables import REQUESTED, assignments, is_open, tasks
from prefloop.service.labelling.turn import Turn
from prefloop.service.store.columns import Row, split_ids
from prefloop.service.store.database import upsert

WRITING_KINDS = [kind for kind, verdict in VERDICTS.items() if verdict.writes]

LONGEST_ANSWER = 3600.0
"""Seconds. A task that was open for longer was left, not worked on."""

_THESE = sa.select(assignments).where(assignments.c.id.in_(sa.bindparam("ids", expanding=True)))
_UPDATE = assignments.update().where(assignments.c.id == sa.bindparam("assignment"))
_ADD_JUDGEMENT = judgements.insert().inline()


def own_assignments(connection: sa.Connection, claims: Sequence[tuple[int, str]]) -> list[Row]:
    """For each labeller's id and assignment's id, that assignment, which must be theirs."""
    rows = connection.execute(_THESE, {"ids": [claim[1] for claim in claims]}) if claims else ()
    found = {(row.labeller_id, row.id): row for row in rows}
    for claim in claims:
        if claim not in found:
            raise NotFoundError(f"you have no assignment {claim[1]!r}")
    return [found[claim] for claim in claims]


def store_answer(turn: Turn, assignment: Row, answer: Answer) -> None:
    """Store it, however late. The same answer again changes nothing; another replaces it."""
    said = json.dumps(answer.model_dump(exclude={"seconds"}, exclude_none=True), sort_keys=True)
    if assignment.answer == said:
        return
    shown = split_ids(assignment.shown)
    findings = _read(turn.connection, assignment, shown, answer)

    turn.round.revision += 1
    if assignment.state == "skipped":
        _require_room(turn, assignment)
    earlier = _retract(turn, assignment) if assignment.answered_at else []
    # Exports carry these ids, so no two answers may ever have the same one.
    key = f"{assignment.id}.{turn.round.revision}" if earlier else assignment.id
    if assignment.state != "answered":
        turn.answered += 1
        if assignment.state != "open":
            take_seats(turn.connection, [assignment.task_key])
            turn.round.handed += 1

    spent = turn.now - turn.labeller.seen_at if answer.seconds is None else answer.seconds
    seconds = round(min((assignment.seconds or 0) + max(spent, 0), LONGEST_ANSWER), 3)
    for position, finding in enumerate(findings):
        ids = [shown[at] for at in finding.positions]
        if finding.written is not None:
            ids.append(_store_written(turn, assignment, finding.written))
        turn.round.defer(
            _ADD_JUDGEMENT,
            {
                **verdict_row(finding.verdict, assignment.prompt_id, ids),
                "project_id": turn.project.id,
                "assignment_id": assignment.id,
                "key": f"{key}-{position}" if position else key,
                "labeller_id": turn.labeller.id,
                "criterion": finding.criterion,
                "sides_known": True,
                "rule": assignment.rule,
                "seconds": seconds / len(findings),
                "at": turn.now,
                "revision": turn.round.revision,
                "comment": None if position else answer.comment or None,
                "extra": {REPLACES: earlier} if earlier and not position else None,
            },
        )
    _update(
        turn,
        assignment,
        state="answered",
        answer=said,
        answered_at=turn.now,
        seconds=seconds,
        score=_score(assignment, findings),
    )


def store_skip(turn: Turn, assignment: Row, skip: Skip) -> None:
    """Give the task back for others. An answer that was given to it goes into the history."""
    if assignment.state == "answered":
        turn.round.revision += 1
        turn.answered -= 1
        _retract(turn, assignment)
    if assignment.state in ("open", "answered"):
        # A trainer waits for the task that it requested, and there may be nobody else to take it.
        if assignment.rule != REQUESTED:
            give_back_seats(turn.connection, [assignment.task_key])
        turn.round.handed -= 1
        turn.round.plan_wanted = True
    _update(
        turn,
        assignment,
        state="skipped",
        answer=None,
        score=None,
        answered_at=turn.now,
        skip_reason=skip.reason,
        flagged=skip.flag,
    )


def _update(turn: Turn, assignment: Row, **values: object) -> None:
    turn.round.defer(_UPDATE, {"assignment": assignment.id, **values})


def _read(
    connection: sa.Connection, assignment: Row, shown: list[int], answer: Answer
) -> list[Finding]:
    texts = dict.fromkeys(shown, "")
    if answer.edit or answer.text is not None:
        query = sa.select(*responses.c["id", "text"]).where(responses.c.id.in_(shown))
        texts.update(connection.execute(query).all())
    try:
        return read_answer(load_question(assignment.question), answer, list(texts.values()))
    except ValueError as error:
        raise InvalidError(explain(error)) from None


def _require_room(turn: Turn, assignment: Row) -> None:
    """A skipped task was given back, so taking it up again must keep to every count."""
    theirs = is_open(turn.project.id) & (assignments.c.labeller_id == turn.labeller.id)
    in_hand = turn.connection.execute(sa.select(sa.func.count()).where(theirs)).scalar_one()
    budget = turn.project.settings.budget
    if turn.quota is not None and turn.answered + in_hand >= turn.quota:
        raise ConflictError("you skipped this task, and others have filled your quota")
    full = sa.exists().where(tasks.c.key == assignment.task_key, tasks.c.taken >= tasks.c.wanted)
    if (budget is not None and turn.round.handed >= budget) or (
        assignment.rule == "all" and turn.connection.scalar(sa.select(full))
    ):
        raise ConflictError("you skipped this task, and its place has gone to someone else")


def _retract(turn: Turn, assignment: Row) -> list[str]:
    """Returns the ids of all judgements that the assignment has ever given."""
    if turn.project.row.archived:
        raise ConflictError("this project has closed, and keeps its answers as they are")
    since = sa.func.coalesce(judgements.c.replaced_revision, turn.round.revision)
    retracted = (
        judgements.update()
        .where(
            judgements.c.prompt_id == assignment.prompt_id,
            judgements.c.assignment_id == assignment.id,
        )
        .values(replaced_revision=since)
    )
    return sorted(turn.connection.scalars(retracted.returning(judgements.c.key)))


def _store_written(turn: Turn, assignment: Row, text: str) -> int:
    key = "written-" + hashlib.sha256(f"{assignment.id}{text}".encode()).hexdigest()[:10]
    turn.round.corpus_revision = turn.round.revision
    insert = upsert(turn.connection, responses).values(
        project_id=turn.project.id,
        prompt_id=assignment.prompt_id,
        key=key,
        text=text,
        source=WRITTEN,
    )
    again = insert.on_conflict_do_update(index_elements=["prompt_id", "key"], set_={"key": key})
    response_id: int = turn.connection.execute(again.returning(responses.c.id)).scalar_one()
    return response_id


def _score(assignment: Row, findings: list[Finding]) -> float | None:
    expected = assignment.expected or {}
    compared = [
        (merits, expected[finding.criterion])
        for finding in findings
        if finding.criterion in expected
        and (merits := finding.verdict.merits(len(finding.positions)))
    ]
    if not compared:
        return None
    if assignment.rule == GOLD:
        return float(all(given == right for given, right in compared))
    merits, chances = compared[0]
    return float(chances[merits.index(1)]) if any(merits) else None
