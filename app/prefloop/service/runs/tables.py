import sqlalchemy as sa

from prefloop.service.store.columns import Json, Time, numbered_table, owner, required

runs = numbered_table(
    "runs",
    owner("project_id", "projects"),
    required("key", sa.Text),
    required("created_at", Time),
    required("updated_at", Time),
    required("report", sa.Text),
    required("asks", sa.Boolean),
    required("judgements", sa.Integer, 0),
    sa.Column("judgement_keys", Json),
    sa.UniqueConstraint("project_id", "key"),
)
