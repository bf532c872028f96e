"""Migrations, backups and databases of released formats."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import sqlalchemy as sa
from alembic import command

from prefloop.service.errors import ConflictError, InvalidError, UnavailableError
from prefloop.service.ops.backup import KEPT, backup, restore
from prefloop.service.ops.status import check_ready
from prefloop.service.store import migrate as migrations
from prefloop.service.store.columns import Id, among
from prefloop.service.store.database import Database
from prefloop.service.store.migrate import alembic_config, known_revisions, migrate
from tests.support.corpus import current_fit, prompts, rightly
from tests.support.crowd import Crowd
from tests.support.service import Service

RELEASED = Path(__file__).parent / "released"


def every_row(database):
    with database.snapshot() as connection:
        return {
            table.name: sorted(connection.execute(table.select()).all(), key=repr)
            for table in KEPT
            if table.name != "audit_log"
        }


def test_models_and_migrations_agree(database_url):
    database = Database(database_url)
    migrate(database)
    with database.write() as connection:
        command.check(alembic_config(connection))
    check_ready(database)


def test_sqlite_never_uses_an_id_twice(tmp_path):
    database = Database.in_file(tmp_path / "new.sqlite")
    migrate(database)
    with database.read() as connection:
        made = dict(connection.exec_driver_sql("SELECT name, sql FROM sqlite_master").all())
    numbered = [table for table in KEPT if table.dialect_options["sqlite"]["autoincrement"]]
    assert numbered
    assert all("AUTOINCREMENT" in made[table.name] for table in numbered)


def test_a_database_from_a_newer_version_is_refused_and_not_ready(database_url):
    database = Database(database_url)
    with pytest.raises(UnavailableError):
        check_ready(database)
    migrate(database)
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    with pytest.raises(ConflictError, match="newer Prefloop"):
        migrate(database)
    with pytest.raises(UnavailableError):
        check_ready(database)


def test_sqlite_is_copied_before_a_migration(tmp_path, monkeypatch):
    database = Database.in_file(tmp_path / "data.sqlite")
    migrate(database)
    present = known_revisions()[0]
    scripts = shutil.copytree(migrations._SCRIPTS, tmp_path / "migrations")
    (scripts / "versions" / "next.py").write_text(
        f"from alembic import op\nrevision, down_revision = 'next', {present!r}\n"
        "def upgrade(): op.drop_table('audit_log')"
    )
    monkeypatch.setattr(migrations, "_SCRIPTS", scripts)
    monkeypatch.setattr(migrations, "known_revisions", known_revisions.__wrapped__)
    migrate(database)
    assert not sa.inspect(database.engine).has_table("audit_log")
    with closing(sqlite3.connect(tmp_path / f"data.format-{present}.sqlite")) as copy:
        assert copy.execute("SELECT count(*) FROM audit_log").fetchone() == (0,)


def test_a_backup_taken_under_load_moves_to_the_other_database_whole(service, postgres, tmp_path):
    project, file = service.project(prompts(50)), tmp_path / "backup.sqlite"
    labeller = service.labeller(project)
    with Crowd(service, project) as crowd:
        before = set(crowd.acknowledged)
        assert service.run("backup", file).returncode == 0
    other = None if service.database_url else postgres.new_database()
    grown = Service(tmp_path / "home", database_url=other)
    assert grown.run("restore", file).returncode == 0
    assert every_row(grown.database()) == every_row(Database.in_file(file))
    with grown:
        moved = grown.client.project(project.slug)
        kept = {one.id for one in moved.judgements()}
        assert before <= kept
        assert moved.progress().answers == len(kept)
        labeller.session = grown.session(labeller.invitation.token)
        labeller.label(rightly, most=2)
        assert current_fit(moved).judgements == len(kept) + 2
        refusal = grown.run("restore", file)
        assert (refusal.returncode, "restore into a new one" in refusal.stderr) == (4, True)


@pytest.mark.parametrize("released", sorted(RELEASED.glob("*.sqlite.gz")), ids=lambda f: f.name)
def test_every_released_format_opens_whole(released, database_url, tmp_path):
    file = tmp_path / "released.sqlite"
    file.write_bytes(gzip.decompress(released.read_bytes()))
    database = Database(database_url)
    restore(database, file)
    backup(database, tmp_path / "again.sqlite")
    assert every_row(Database.in_file(tmp_path / "again.sqlite")) == every_row(database)
    with Service(tmp_path / "home", database_url=database_url) as service:
        project = service.client.project("kept")
        exported = b"".join(project.export_bytes(history=True)).decode()
        assert exported == released.with_suffix("").with_suffix(".jsonl").read_text()
        [pinned] = [fit.id for fit in project.fits() if fit.pinned]
        scores = {one.source: one.score for one in project.leaderboard(fit=pinned)}
        assert scores["model-3"] > scores["model-0"]
        assert len(project.rewards(fit=pinned)) == project.progress().responses
        assert service.labeller(project).settled()["state"] == "open"
        if (kept := released.with_suffix("").with_suffix(".json")).exists():
            scored = project.score("Question?", ["Reply, worth 3", "No"], fit=pinned)
            assert [one.reward for one in scored] == pytest.approx(json.loads(kept.read_text()))


def test_a_backup_never_overwrites_and_a_stray_file_is_no_backup(tmp_path):
    database, stray = Database.in_file(tmp_path / "data.sqlite"), tmp_path / "stray"
    migrate(database)
    stray.write_text("notes")
    with pytest.raises(ConflictError, match="exists"):
        backup(database, stray)
    with pytest.raises(InvalidError, match="not a Prefloop backup"):
        restore(database, stray)
    assert stray.read_text() == "notes"


@pytest.mark.parametrize("ids", [[], [2**40], range(2, 100_000)])
def test_any_number_of_ids_goes_into_one_query(service, ids):
    numbers = sa.union_all(*(sa.select(sa.literal(n, Id).label("n")) for n in (1, 2, 2**40)))
    column = numbers.subquery().c.n
    with service.database().read() as connection:
        found = connection.scalars(sa.select(column).where(among(column, ids))).all()
    assert found == [n for n in (1, 2, 2**40) if n in ids]
