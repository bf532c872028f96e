import sqlalchemy as sa

from prefloop.service.store.columns import (
    AnyText,
    Id,
    Json,
    Time,
    metadata,
    owner,
    partial_index,
    required,
)

QUEUED = "taken < wanted"
REQUESTED = "requested"
RULING = "ruling"
ACTIVE_SECONDS = 300

tasks = sa.Table(
    "tasks",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    owner("project_id", "projects"),
    required("kind", sa.Text),
    required("prompt_id", Id),
    required("responses", sa.Text),
    required("rule", sa.Text),  # the selection that chose it, requested or gold
    required("priority", sa.Integer, 0),
    # Answers plus open leases, and how many of those there should be.
    required("taken", sa.Integer, 0),
    required("wanted", sa.Integer, 0),
    required("withdrawn", sa.Boolean, False),
    # By criterion, a number for each of `responses`: for gold its merit in the right answer, and
    # otherwise the chance of winning that the fit gave it before anyone was asked.
    sa.Column("expected", Json),
    partial_index("ix_tasks_queued", "project_id", "kind", "priority", where=QUEUED),
    partial_index("ix_tasks_reserved", "project_id", where="rule = 'gold' OR withdrawn"),
)

RESERVED = sa.text("(rule = 'gold' OR withdrawn)")
"""The tasks that the planner leaves alone."""

OPEN = "state = 'open'"

assignments = sa.Table(
    "assignments",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # sorts by time
    required("project_id", Id),
    required("labeller_id", Id),
    required("task_key", sa.Text),
    required("kind", sa.Text),
    required("prompt_id", Id),
    required("shown", sa.Text),  # response ids, in the order shown
    required("question", sa.Text),  # as it was asked, whatever the settings become
    required("rule", sa.Text),
    sa.Column("expected", Json),  # the task's, in the order shown
    required("state", sa.Text),  # open, answered, skipped or expired
    required("expires_at", Time),
    sa.Column("answer", sa.Text),
    sa.Column("answered_at", Time),
    sa.Column("seconds", sa.Double),
    # For gold, 1 if it was right and else 0. Otherwise the winner's expected chance.
    sa.Column("score", sa.Double),
    sa.Column("skip_reason", AnyText),
    required("flagged", sa.Boolean, False),
    sa.UniqueConstraint("task_key", "labeller_id"),
    # No index but the partial ones starts with the project, or SQLite would prefer it to them.
    sa.Index(None, "labeller_id"),
    partial_index(
        "ix_assignments_answered", "project_id", "answered_at", where="answered_at IS NOT NULL"
    ),
    partial_index("ix_assignments_open", "project_id", "labeller_id", "id", where=OPEN),
    partial_index("ix_assignments_skipped", "project_id", "id", where="state = 'skipped'"),
)

# Where a labeller plays by keyboard: their latest moves, and the trainer's reply to those.
plays = sa.Table(
    "plays",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # the assignment's
    sa.Column("project_id", Id, nullable=False, index=True),
    required("prompt_id", Id),
    required("turn", sa.Integer),
    required("moves", sa.Text),
    required("moved_at", Time),
    sa.Column("scene", sa.Text),
)


def is_open(project_id: int | sa.BindParameter[int]) -> sa.ColumnElement[bool]:
    return (assignments.c.project_id == project_id) & (
        assignments.c.state == sa.literal_column("'open'")
    )


def was_seen(given: sa.FromClause = assignments) -> sa.ColumnElement[bool]:
    """A task whose lease ran out may go to the same labeller again."""
    return given.c.state != "expired"


def is_skipped(project_id: int) -> sa.ColumnElement[bool]:
    return (assignments.c.project_id == project_id) & (
        assignments.c.state == sa.literal_column("'skipped'")
    )


def is_queued(project_id: int | sa.BindParameter[int]) -> sa.ColumnElement[bool]:
    return (tasks.c.project_id == project_id) & (tasks.c.taken < tasks.c.wanted)
