import sqlalchemy as sa

from prefloop.service.accounts.tables import UNCOUNTED_STATES, labellers
from prefloop.service.store.columns import (
    AnyText,
    Broad,
    Id,
    Json,
    Time,
    numbered_table,
    owner,
    partial_index,
    required,
)

imports = numbered_table(
    "imports",
    owner("project_id", "projects"),
    # Null while its rows are being staged; nobody sees them until it is set.
    sa.Column("revision", Id),
    sa.Column("fingerprints", Json),
    sa.Index(None, "project_id"),
    partial_index("ix_imports_staged", "id", where="revision IS NULL"),
)

prompts = numbered_table(
    "prompts",
    owner("project_id", "projects"),
    sa.Column("import_id", Id),
    required("key", sa.Text),
    required("text", AnyText),  # of a chat, all turns joined: for search and features
    sa.Column("messages", Json),
    sa.Column("extra", Json),
    sa.Column("media", sa.Text),  # stored names, with spaces between
    sa.UniqueConstraint("project_id", "key"),
    sa.Index(None, "project_id", "id"),
)

responses = numbered_table(
    "responses",
    required("project_id", Id),
    sa.Column("import_id", Id),
    owner("prompt_id", "prompts"),
    required("key", sa.Text),
    sa.Column("source", sa.Text),
    sa.Column("reference", sa.Double),
    sa.Column("extra", Json),
    sa.Column("text", AnyText),
    sa.Column("media", sa.Text),
    sa.UniqueConstraint("prompt_id", "key"),
    sa.Index(None, "project_id", "id"),
)

# A response's scores are those of its newest row.
scores = numbered_table(
    "scores",
    required("project_id", Id),
    sa.Column("import_id", Id),
    owner("response_id", "responses"),
    required("named", Json),
    sa.Index(None, "project_id"),
    sa.Index(None, "response_id"),
)

judgements = numbered_table(
    "judgements",
    required("project_id", Id),
    sa.Column("import_id", Id),
    sa.Column("assignment_id", sa.Text),
    required("key", sa.Text),
    owner("prompt_id", "prompts"),
    sa.Column("labeller_id", Id),
    required("task_key", sa.Text),
    required("kind", sa.Text),
    required("criterion", sa.Text),
    required("responses", sa.Text),  # ids, in the order shown
    required("verdict", sa.Text),
    required("sides_known", sa.Boolean),
    sa.Column("rule", sa.Text),
    sa.Column("seconds", sa.Double),
    sa.Column("at", Time),
    # The project's revisions in which it was added (for an imported one, see its import) and
    # replaced. With them, what any fit saw can be listed exactly.
    sa.Column("revision", Id),
    sa.Column("replaced_revision", Id),
    sa.Column("comment", AnyText),
    sa.Column("extra", Json),
    sa.UniqueConstraint("project_id", "key"),
    sa.Index(None, "project_id", "id"),
    sa.Index(None, "prompt_id", "task_key", "labeller_id"),
)


def published(table: sa.Table) -> sa.ColumnElement[bool]:
    """All rows but those of an import that is still being staged."""
    staged = sa.select(imports.c.id).where(imports.c.revision.is_(None)).correlate(None)
    return sa.func.coalesce(table.c.import_id, 0).not_in(staged)


def of_project(table: sa.Table, project_id: int | sa.BindParameter[int]) -> sa.ColumnElement[bool]:
    return sa.and_(Broad(table.c.project_id == project_id), published(table))


def uncounted_labellers(project_id: int) -> sa.Select[int]:
    return (
        sa.select(labellers.c.id)
        .where(labellers.c.project_id == project_id, labellers.c.state.in_(UNCOUNTED_STATES))
        .correlate(None)
    )


def current(project_id: int) -> sa.ColumnElement[bool]:
    """Each labeller's present answers."""
    return of_project(judgements, project_id) & judgements.c.replaced_revision.is_(None)


def counted(project_id: int) -> sa.ColumnElement[bool]:
    """The judgements that a fit takes."""
    labeller = sa.func.coalesce(judgements.c.labeller_id, 0)
    return current(project_id) & labeller.not_in(uncounted_labellers(project_id))
