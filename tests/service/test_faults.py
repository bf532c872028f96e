"""Faults under load. No acknowledged answer is lost or doubled, and refits resume."""

import os
import signal
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
import sqlalchemy as sa

from prefloop.service.jobs.tables import jobs
from prefloop.service.ops.backup import backup, restore
from prefloop.service.store.bulk import insert_many
from prefloop.service.store.database import Database
from tests.support.corpus import prompts, vote
from tests.support.crowd import Crowd
from tests.support.postgres import Cluster
from tests.support.service import Service, eventually


@contextmanager
def under_load(service, size=200):
    project = service.project(prompts(size))
    with Crowd(service, project) as crowd:
        yield crowd
        crowd.answers(10)
    crowd.assert_nothing_is_lost_or_doubled()
    eventually(lambda: project.latest_fit().judgements == len(crowd.acknowledged), 60)


def test_kill_9_of_the_server(database_url, tmp_path):
    with Service(tmp_path / "home", database_url=database_url) as service, under_load(service):
        service.kill()
        service.start()


def test_kill_9_of_a_worker_in_mid_fit_hands_the_fit_to_another(database_url, tmp_path):
    with Service(tmp_path / "home", "--no-jobs", database_url=database_url) as service:
        doomed, database = service.spawn("worker"), service.database()

        def job_where(*which):
            with database.read() as connection:
                return connection.execute(sa.select(jobs).where(*which)).first()

        def caught_in_mid_fit():
            fitting = (jobs.c.kind == "fit", jobs.c.state == "running")
            if job_where(*fitting):
                os.killpg(doomed.pid, signal.SIGSTOP)
                return job_where(*fitting) or os.killpg(doomed.pid, signal.SIGCONT)
            return None

        with under_load(service, size=2000) as crowd:
            cut_off = eventually(caught_in_mid_fit)
            service.kill(doomed)
            service.spawn("worker")
            eventually(lambda: not job_where(jobs.c.id == cut_off.id, jobs.c.state != "done"), 60)
        assert 503 not in crowd.statuses


def test_a_crash_and_restart_of_postgresql(postgres, tmp_path):
    with (
        Cluster() as cluster,
        Service(tmp_path / "home", database_url=cluster.new_database()) as service,
        under_load(service) as crowd,
    ):
        cluster.stop()
        eventually(lambda: crowd.statuses[503] > 10)
        assert service.admin.get(f"{service.url}/readyz").status_code == 503
        assert service.admin.get(f"{service.url}/healthz").is_success
        cluster.start()


@pytest.fixture
def small_disk():
    # Outside pytest's folders, which PostgreSQL's user may not enter.
    with tempfile.TemporaryDirectory() as folder:
        if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=160m", "tmpfs", folder]).returncode:
            pytest.skip("mounting a small disk needs root")
        yield Path(folder)
        subprocess.run(["umount", "--lazy", folder], check=True)


@pytest.mark.parametrize("engine", ["sqlite", "postgresql"])
def test_a_full_disk(engine, small_disk, tmp_path, postgres):
    with ExitStack() as stack:
        url = f"sqlite:///{small_disk}/prefloop.sqlite"
        if engine == "postgresql":
            url = stack.enter_context(Cluster(parent=small_disk)).new_database()
            # Out of room for its log, PostgreSQL would stop, which is the restart's test.
            with psycopg.connect(url) as connection:
                connection.execute("SELECT pg_switch_wal()")
        service = stack.enter_context(Service(tmp_path / "home", database_url=url))
        crowd = stack.enter_context(under_load(service))
        # No plan can be stored on a full disk, and an idle crowd would be refused nothing.
        pairs = [["r0", "r1"], ["r2", "r3"]]
        crowd.project.request_tasks(
            [{"prompt_id": f"q{n}", "responses": pair} for n in range(200) for pair in pairs]
        )
        filler = small_disk / "filler"
        with filler.open("wb", buffering=0) as file:

            def refused():
                with suppress(OSError):
                    while file.write(bytes(2**20)):
                        pass
                return crowd.statuses[503] > 20

            eventually(refused, 60)
        filler.unlink()


def test_sigterm_drains_and_exits_cleanly(database_url, tmp_path):
    with Service(tmp_path / "home", database_url=database_url) as service:
        project = service.project(prompts())
        labeller = service.labeller(project)

        def slow_body():
            yield b'{"choice":'
            eventually(lambda: labeller.work())
            service.process.terminate()
            with pytest.raises(subprocess.TimeoutExpired):
                service.process.wait(1)
            yield b'"tie"}'

        path = f"/assignments/{labeller.task()['id']}/answer"
        headers = {"Content-Type": "application/json"}
        assert labeller.session.put(path, content=slow_body(), headers=headers).is_success
        assert service.process.wait(30) == 0
        with pytest.raises(ProcessLookupError):
            eventually(lambda: os.killpg(service.process.pid, 0), 10)


def test_processes_that_migrate_at_once_all_serve(database_url, tmp_path):
    with ExitStack() as stack:
        service = Service(tmp_path / "home", database_url=database_url)
        stack.push(service)
        others = [service.spawn("worker"), service.spawn("serve", "--port", "0", "--no-jobs")]
        service.start()
        eventually(lambda: len(service.admin.get("/status").json()["workers"]) == 2)
        assert service.project(prompts()).fit().responses == 12
        assert [process.poll() for process in others] == [None, None]
        assert '"level": "error"' not in service.log.read_text()


def test_a_lost_database_is_restored_under_a_running_service(postgres, tmp_path, monkeypatch):
    url = postgres.new_database()
    server, _, name = url.rpartition("/")
    with Service(tmp_path / "home", database_url=url) as service:
        project = service.project(prompts())
        backup(Database(url), tmp_path / "backup")
        with psycopg.connect(f"{server}/postgres", autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")
            connection.execute(f"CREATE DATABASE {name}")
        eventually(lambda: "waits for the database" in service.log.read_text())
        meanwhile = {service.admin.get("/projects").status_code for _ in range(3)}

        def ask_and_insert(*arguments):
            meanwhile.add(service.admin.get("/projects").status_code)
            insert_many(*arguments)

        monkeypatch.setattr("prefloop.service.ops.backup.insert_many", ask_and_insert)
        restore(Database(url), tmp_path / "backup")
        assert meanwhile == {503}
        assert project.add([vote()]).added == 1


def test_a_cancelled_download_lets_go_of_its_snapshot(postgresql_service):
    service, [line] = postgresql_service, prompts(1, 1)
    project = service.project([line | {"id": f"q{n}", "prompt": "x" * 50_000} for n in range(400)])
    with service.admin.stream("GET", f"{project.path}/export") as reply:
        next(reply.iter_raw())
    stuck = sa.text(
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()"
        " AND state = 'idle in transaction' AND query LIKE '%responses.text%'"
    )

    def is_free():
        with service.database().read() as connection:
            return not connection.scalar(stuck)

    eventually(is_free, 10, 0.2)
