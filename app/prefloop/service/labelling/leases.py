"""Handing out tasks."""

import random
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from prefloop.feedback.kind import Question
from prefloop.feedback.observing import GOLD
from prefloop.schemas.labelling import Reason
from prefloop.service.corpus.tables import judgements
from prefloop.service.labelling.queue import end_leases
from prefloop.service.labelling.tables import (
    REQUESTED,
    RESERVED,
    assignments,
    is_open,
    is_queued,
    tasks,
    was_seen,
)
from prefloop.service.labelling.turn import Turn
from prefloop.service.runs.tables import runs
from prefloop.service.store.columns import Row, join_ids, split_ids
from prefloop.service.store.database import upsert

_PROJECT: sa.BindParameter[int] = sa.bindparam("project")
_LABELLER: sa.BindParameter[int] = sa.bindparam("labeller")
_ONE: sa.ColumnElement[int] = sa.literal_column("1")  # with a parameter, PostgreSQL plans each time
_IN_THEIR_HANDS = is_open(_PROJECT) & assignments.c.labeller_id.in_(
    sa.bindparam("labellers", expanding=True)
)


def _unseen(table: sa.FromClause, key: str) -> sa.ColumnElement[bool]:
    """A task that the labeller has not been given, or whose lease they let run out."""
    given = assignments.alias()
    return ~sa.exists().where(
        given.c.task_key == table.c[key],
        given.c.labeller_id == _LABELLER,
        was_seen(given),
    ) & ~sa.exists().where(
        judgements.c.prompt_id == table.c.prompt_id,
        judgements.c.task_key == table.c[key],
        judgements.c.labeller_id == _LABELLER,
    )


def _taking(first: sa.Select[str]) -> sa.Executable:
    """Takes a seat at that task, and returns the task."""
    return (
        tasks.update()
        .where(tasks.c.key == first.correlate(None).scalar_subquery())
        .values(taken=tasks.c.taken + 1)
        .returning(*tasks.c["key", "kind", "prompt_id", "responses", "rule", "expected"])
    )


_RENEW = (
    assignments.update()
    .where(_IN_THEIR_HANDS)
    .values(expires_at=sa.bindparam("until"))
    .returning(*assignments.c["labeller_id", "rule"])
)
_HELD = sa.select(
    *assignments.c["id", "labeller_id", "kind", "question", "prompt_id", "shown"]
).where(_IN_THEIR_HANDS)
_OFFER = sa.select(tasks.c.key).where(tasks.c.kind == sa.bindparam("asked"), _unseen(tasks, "key"))
_NEXT = _OFFER.where(is_queued(_PROJECT)).order_by(tasks.c.priority).limit(_ONE)
_TAKE_NEXT = _taking(_NEXT)
_TAKE_REQUESTED = _taking(
    sa.select(tasks.c.key)
    .where(is_queued(_PROJECT), tasks.c.kind.in_(sa.bindparam("kinds", expanding=True)))
    .where(_unseen(tasks, "key"))
    .order_by(tasks.c.priority)
    .limit(_ONE)
)
_TAKE_GOLD = _taking(
    _OFFER.where(tasks.c.project_id == _PROJECT, RESERVED, ~tasks.c.withdrawn)
    .order_by(sa.func.random())
    .limit(_ONE)
)
_ANY_IN_HAND = sa.select(sa.exists().where(is_open(_PROJECT)))
_MAY_COME_FREE = sa.select(sa.exists().where(is_open(_PROJECT), _unseen(assignments, "task_key")))
_RUNS_HAVE_ASKED_ALL = sa.select(
    sa.exists().where(runs.c.project_id == _PROJECT)
    & ~sa.exists().where(runs.c.project_id == _PROJECT, runs.c.asks)
)
_GOLD_SCORES = sa.select(sa.func.coalesce(assignments.c.score, 0)).where(
    assignments.c.project_id == _PROJECT,
    assignments.c.labeller_id == _LABELLER,
    assignments.c.rule == GOLD,
    assignments.c.state.in_(("answered", "skipped")),
)


@dataclass(frozen=True)
class Hand:
    held: list[Row] = field(default_factory=list)
    done: bool = False
    reason: Reason | None = None


def fill_hands(turns: Sequence[Turn], sizes: Sequence[int]) -> list[Hand]:
    """Renew the labellers' leases, and lease more until each holds their size."""
    first = turns[0]
    everyone = {"project": first.project.id, "labellers": [turn.labeller.id for turn in turns]}
    renewal = {**everyone, "until": first.now + first.project.settings.lease_seconds}
    first.round.flush()
    rules, held = defaultdict(list), defaultdict(list)
    for labeller_id, rule in first.connection.execute(_RENEW, renewal):
        rules[labeller_id].append(rule)
    if first.now >= first.round.next_expiry:
        _expire(first)
    empty = [
        _fill_hand(turn, rules[turn.labeller.id], size)
        for turn, size in zip(turns, sizes, strict=True)
    ]
    first.round.flush()
    for row in sorted(first.connection.execute(_HELD, everyone)):
        held[row.labeller_id].append(row)
    return [hand or Hand(held[turn.labeller.id]) for turn, hand in zip(turns, empty, strict=True)]


def _fill_hand(turn: Turn, held: list[str], size: int) -> Hand | None:
    """`held` has the rule of each task in hand. Only a hand that stays empty is returned."""
    if turn.project.row.archived or turn.state == "excluded":
        return Hand(done=True, reason="closed")
    if turn.state == "paused":
        return Hand(reason="paused")

    settings = turn.project.settings

    room = size - len(held)
    quota = turn.quota
    if quota is not None:
        room = min(room, quota - turn.answered - len(held))
    if settings.budget is not None:
        room = min(room, settings.budget - turn.round.handed)
    if _in_qualifying_round(turn, held, room) or turn.project.row.queue_frozen:
        room = 0
    if turn.state == "unqualified":
        return Hand(done=True, reason="unqualified")

    nothing_left = turn.project.mark(turn.round.corpus_revision) in (
        turn.project.row.complete_mark,
        turn.labeller.exhausted_mark,
    )
    for leased in range(room):
        if leased:
            turn.round.flush()  # or they could be given the same task again
        offer = _next_offer(turn)
        if offer is None:
            turn.round.plan_wanted |= not nothing_left and settings.selection != REQUESTED
            break
        held.append(_lease(turn, *offer))

    if held:
        return None
    turn.round.flush()
    if quota is not None and turn.answered >= quota:
        return Hand(done=True, reason="quota")
    if settings.budget is not None and turn.round.handed >= settings.budget:
        return _done_unless(turn, _ANY_IN_HAND, "budget")
    if nothing_left or _has_ended(turn):
        return _done_unless(turn, _MAY_COME_FREE, "finished")
    return Hand()


def _has_ended(turn: Turn) -> bool:
    if turn.project.settings.selection == REQUESTED:
        return bool(turn.connection.scalar(_RUNS_HAVE_ASKED_ALL, turn.ids))
    return not _questions_ahead(turn)


def _done_unless(turn: Turn, worth_waiting: sa.Executable, reason: Reason) -> Hand:
    """Others' leases may run out. But a study's participant is paid for their time, and goes."""
    waits = turn.labeller.study_session is None and turn.connection.scalar(worth_waiting, turn.ids)
    return Hand() if waits else Hand(done=True, reason=reason)


def _expire(turn: Turn) -> None:
    project_id = turn.project.id
    turn.round.handed -= end_leases(
        turn.connection, project_id, assignments.c.expires_at <= turn.now
    )
    soonest = sa.select(sa.func.min(assignments.c.expires_at)).where(is_open(project_id))
    latest = turn.now + turn.project.settings.lease_seconds
    turn.round.next_expiry = min(turn.connection.scalar(soonest) or latest, latest)


def _in_qualifying_round(turn: Turn, held: list[str], room: int) -> bool:
    """Lease the round's gold tasks, or judge the labeller when they have done them."""
    settings = turn.project.settings
    if turn.qualified or not settings.qualifying_tasks or turn.state != "active":
        return False
    scores = turn.connection.scalars(_GOLD_SCORES, turn.ids).all()
    left = settings.qualifying_tasks - len(scores) - held.count(GOLD)
    for _ in range(min(left, room)):
        if offer := _first_offer(turn, _TAKE_GOLD, list(settings.questions)):
            held.append(_lease(turn, *offer))
            turn.round.flush()
    if GOLD in held or (left > 0 and room <= 0):
        return True
    if scores:
        turn.qualified = sum(scores) / len(scores) >= settings.qualifying_accuracy
        if not turn.qualified:
            turn.state = "unqualified"
            turn.round.revision += 1
    return False


def _questions_ahead(turn: Turn) -> list[Question]:
    """Where a trainer requests the tasks, it keeps to `after`, `until` and `share` itself."""
    settings, handed = turn.project.settings, turn.round.handed
    return [
        question
        for question in settings.questions
        if question.until is None or handed < question.until or settings.selection == REQUESTED
    ]


def _next_offer(turn: Turn) -> tuple[Question, Row] | None:
    """The best task of a question drawn by share. A later stage's serves when those run out."""
    settings = turn.project.settings
    questions: list[Question] = sorted(
        _questions_ahead(turn),
        key=lambda question: (
            max(question.after, turn.round.handed),
            random.expovariate(question.share),
        ),
    )
    # Gold only stands in for an ordinary task, so that nobody's last tasks are all gold.
    ordinary = random.random() < settings.gold_share and _first_offer(turn, _NEXT, questions)
    gold = ordinary and _first_offer(turn, _TAKE_GOLD, [ordinary[0]])
    if gold or settings.selection != REQUESTED:
        return gold or _first_offer(turn, _TAKE_NEXT, questions)
    kinds = {question.kind: question for question in questions}
    task = turn.connection.execute(_TAKE_REQUESTED, {**turn.ids, "kinds": list(kinds)}).first()
    return task and (kinds[task.kind], task)


def _first_offer(
    turn: Turn, query: sa.Executable, questions: list[Question]
) -> tuple[Question, Row] | None:
    for question in questions:
        if task := turn.connection.execute(query, {**turn.ids, "asked": question.kind}).first():
            return question, task
    return None


def _lease(turn: Turn, question: Question, task: Row) -> str:
    """Returns the task's rule."""
    ids = split_ids(task.responses)
    order = random.sample(range(len(ids)), len(ids))
    expected = task.expected and {
        criterion: [numbers[at] for at in order] for criterion, numbers in task.expected.items()
    }
    turn.round.handed += 1
    turn.round.defer(
        _lease_statement(turn.connection),
        {
            "id": f"{time.time_ns():016x}{random.getrandbits(48):012x}",
            "project_id": turn.project.id,
            "labeller_id": turn.labeller.id,
            "task_key": task.key,
            "kind": task.kind,
            "prompt_id": task.prompt_id,
            "shown": join_ids(ids[at] for at in order),
            "question": question.model_dump_json(exclude={"share", "after", "until"}),
            "rule": task.rule,
            "expected": expected,
            "state": "open",
            "expires_at": turn.now + turn.project.settings.lease_seconds,
        },
    )
    return str(task.rule)


_lease_statements: dict[str, sa.Executable] = {}


def _lease_statement(connection: sa.Connection) -> sa.Executable:
    """A lease that ran out is taken up again as it was, since its page may still be open."""
    if connection.dialect.name not in _lease_statements:
        insert = upsert(connection, assignments)
        _lease_statements[connection.dialect.name] = insert.on_conflict_do_update(
            index_elements=["task_key", "labeller_id"],
            set_={"state": insert.excluded.state, "expires_at": insert.excluded.expires_at},
        )
    return _lease_statements[connection.dialect.name]
