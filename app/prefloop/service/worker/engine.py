"""Hands unfinished jobs to DBOS, and a dead worker's jobs to the living."""

import logging
import secrets
import socket
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer, SetEnqueueOptions, SetWorkflowID

from prefloop.service.jobs.running import run_job
from prefloop.service.jobs.tables import DEAD_SECONDS, workers
from prefloop.service.store.database import UNAVAILABLE, Database, is_missing_table, upsert
from prefloop.service.worker.kinds import KINDS, QUEUES
from prefloop.service.worker.schedule import tidy, unfinished_jobs

log = logging.getLogger(__name__)

BRISK_SECONDS, IDLE_SECONDS = 0.05, 0.25
"""Between two looks for jobs."""
IDLE_AFTER = 5
POLL_SECONDS = 5
"""DBOS's own look, which is only a safety net, since a queue with a waiting job is woken."""
_ENDED = ["SUCCESS", "ERROR", "CANCELLED", "MAX_RECOVERY_ATTEMPTS_EXCEEDED"]


class Worker:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.id = f"{socket.gethostname()}-{secrets.token_hex(4)}"
        self.started_at = time.time()
        self.enqueued: set[str] = set()
        self.unfinished: set[str] = set()
        self.changed_at = time.monotonic()

        @DBOS.workflow(name="job")
        def job(key: str) -> None:
            run_job(database, KINDS, key)

        self.workflow = job

    def run(self, stop: threading.Event) -> None:
        """Work until `stop` is set. The caller then ends the process, jobs and all."""
        self._beat()
        self._launch()
        chores = (
            (self._dispatch, self._dispatch_pause),
            (self._beat, lambda: 2),
            (self._recover, lambda: 2),
            (self._tidy, lambda: 30),
        )
        threads = [threading.Thread(target=_repeat, args=(*chore, stop)) for chore in chores]
        for thread in threads:
            thread.start()
        log.info("Worker %s is running", self.id)
        for thread in threads:
            thread.join()
        DBOS.destroy(workflow_completion_timeout_sec=2)
        with suppress(*UNAVAILABLE), self.database.write() as connection:
            connection.execute(workers.update().where(workers.c.id == self.id).values(beat_at=0))

    def _launch(self) -> None:
        file, url = self.database.file, self.database.url
        if file:
            # Its own file, so that its polling never holds the lock that answers wait for.
            url = url.set(database=str(file.with_suffix(".jobs.sqlite")))
        DBOS(
            config={
                "name": "prefloop",
                "system_database_url": url.render_as_string(hide_password=False),
                "sys_db_pool_size": 4,
                # A workflow holds only a job's key, so any version can run any other's.
                "application_version": "1",
                "executor_id": self.id,
                "serializer": DBOSPortableJSONSerializer(),
                "use_listen_notify": False,
                "enable_otlp": False,
                "log_level": "WARNING",
            }
        )
        # DBOS takes its own lock to migrate PostgreSQL, where it would wait for any transaction.
        with self.database.alone() if file else nullcontext():
            DBOS.launch()
            for queue, at_once in QUEUES.items():
                DBOS.register_queue(
                    queue,
                    worker_concurrency=at_once,
                    partition_concurrency=1,
                    polling_interval_sec=POLL_SECONDS,
                )

    def _dispatch(self) -> None:
        jobs = unfinished_jobs(self.database)
        if (keys := {job.key for job in jobs}) != self.unfinished:
            self.unfinished, self.changed_at = keys, time.monotonic()
        quiet, waking = time.monotonic() - self.changed_at, set[str]()
        for job in jobs:
            queue, is_new = KINDS[job.kind].queue, job.key not in self.enqueued
            if is_new:
                # The job's key as the workflow's id makes enqueueing it twice harmless.
                with (
                    SetWorkflowID(job.key),
                    SetEnqueueOptions(queue_partition_key=str(job.project_id)),
                ):
                    DBOS.enqueue_workflow(queue, self.workflow, job.key)
                self.enqueued.add(job.key)
            # The workflow of the job before it ends a little after that job does.
            if is_new or (job.state == "queued" and quiet < 0.5):
                waking.add(queue)
        for queue in waking:
            DBOS.wake_queue(queue)

    def _dispatch_pause(self) -> float:
        return BRISK_SECONDS if time.monotonic() - self.changed_at < IDLE_AFTER else IDLE_SECONDS

    def _beat(self) -> None:
        with self.database.write() as connection:
            beat = {"beat_at": time.time()}
            insert = upsert(connection, workers).values(
                id=self.id, started_at=self.started_at, **beat
            )
            connection.execute(insert.on_conflict_do_update(index_elements=["id"], set_=beat))

    def _recover(self) -> None:
        """Take over the dead's workflows. Forget ended ones, so an unfinished job gets another."""
        running = DBOS.list_workflows(status="PENDING", load_input=False, load_output=False)
        alive = sa.select(workers.c.id).where(workers.c.beat_at > time.time() - DEAD_SECONDS)
        with self.database.read() as connection:
            living = {self.id, *connection.scalars(alive)}
        if dead := {flow.executor_id for flow in running if flow.executor_id} - living:
            log.warning("Taking over the jobs of %s", ", ".join(dead))
            DBOS.recover_workflows(list(dead))
        if ended := DBOS.list_workflows(status=_ENDED, load_input=False, load_output=False):
            DBOS.delete_workflows([flow.workflow_id for flow in ended])
        self.enqueued.clear()

    def _tidy(self) -> None:
        self.database.delete_in_batches(workers, workers.c.beat_at < time.time() - DEAD_SECONDS)
        tidy(self.database)


def _repeat(chore: Callable[[], None], pause: Callable[[], float], stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            chore()
        except Exception as error:
            cause = getattr(error, "orig", None)
            if is_missing_table(cause):  # DBOS makes its own only when it is launched
                log.error("The database has been replaced, so this worker starts again")
                stop.set()
            elif isinstance(error, sa.exc.OperationalError):
                log.error("The database is unavailable: %s", cause)
            else:
                log.exception("A worker's chore failed")
            stop.wait(1)
        stop.wait(pause())
