import sqlalchemy as sa

from prefloop.service.store.columns import Id, Time, metadata, numbered_table, owner, required

users = numbered_table(
    "users",
    sa.Column("name", sa.Text, nullable=False, unique=True),
    required("role", sa.Text),
    # The issuer and subject of the OpenID Connect account that first signed in as this user.
    sa.Column("account", sa.Text),
)

memberships = sa.Table(
    "memberships",
    metadata,
    owner("user_id", "users"),
    owner("project_id", "projects"),
    sa.PrimaryKeyConstraint("user_id", "project_id"),
)

labellers = numbered_table(
    "labellers",
    owner("project_id", "projects"),
    required("name", sa.Text),
    required("state", sa.Text, "active"),
    sa.Column("quota", sa.Integer),
    required("answered", sa.Integer, 0),
    required("qualified", sa.Boolean, False),
    required("seen_at", Time, 0),
    # When they were first told that their work was complete, which is when they get their code.
    sa.Column("finished_at", Time),
    # The project's mark when the planner found nothing more for this labeller.
    required("exhausted_mark", Id, 0),
    # For those who came by a study's link: a digest of their session id, or "" if they had none.
    sa.Column("study_session", sa.Text),
    sa.UniqueConstraint("project_id", "name"),
)

UNCOUNTED_STATES = ("excluded", "unqualified")

studies = sa.Table(
    "studies",
    metadata,
    owner("project_id", "projects"),
    sa.Column("link", sa.Text, nullable=False, unique=True),
    required("places", sa.Integer),
    required("open", sa.Boolean),
    sa.PrimaryKeyConstraint("project_id"),
)

tokens = numbered_table(
    "tokens",
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("user_id", Id, sa.ForeignKey("users.id", ondelete="CASCADE"), index=True),
    sa.Column("labeller_id", Id, sa.ForeignKey("labellers.id", ondelete="CASCADE"), index=True),
    # A session opened through OpenID Connect rests on a token from an admin, and goes with it.
    sa.Column("parent_id", Id, sa.ForeignKey("tokens.id", ondelete="CASCADE"), index=True),
    required("created_at", Time),
    sa.Column("expires_at", Time),
)

audit_log = numbered_table(
    "audit_log",
    required("at", Time),
    required("who", sa.Text),
    required("action", sa.Text),
    sa.Column("project", sa.Text),
    required("detail", sa.Text),
)
