import sqlalchemy as sa

from prefloop.service.store.columns import Id, numbered_table, owner, required

MEDIA = "media"

media = numbered_table(
    "media",
    owner("project_id", "projects"),
    required("import_id", Id),
    required("name", sa.Text),
    required("size", Id),
    required("blob", sa.Text),
    sa.UniqueConstraint("project_id", "name"),
)
