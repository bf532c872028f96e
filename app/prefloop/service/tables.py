"""Every table, for migrations, backups and the deletion of a project."""

from prefloop.service.accounts import tables as accounts
from prefloop.service.corpus import tables as corpus
from prefloop.service.fits import tables as fits
from prefloop.service.generation import tables as generation
from prefloop.service.jobs import tables as jobs
from prefloop.service.labelling import tables as labelling
from prefloop.service.media import tables as media
from prefloop.service.ops import tables as ops
from prefloop.service.projects import tables as projects
from prefloop.service.runs import tables as runs
from prefloop.service.store import blobs
from prefloop.service.store.columns import metadata

__all__ = [
    "accounts",
    "blobs",
    "corpus",
    "fits",
    "generation",
    "jobs",
    "labelling",
    "media",
    "metadata",
    "ops",
    "projects",
    "runs",
]
