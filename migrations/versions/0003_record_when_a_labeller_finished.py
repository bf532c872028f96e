"""Record when a labeller finished."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    with op.batch_alter_table("labellers", schema=None) as batch_op:
        batch_op.add_column(sa.Column("finished_at", sa.Double(), nullable=True))
