"""Waiting for the answers that a trainer has asked for."""

import time

from prefloop.client.project import ProjectClient
from prefloop.training.runs import Run
from prefloop.training.simulated import SimulatedLabeller

POLL_SECONDS = 1


def wait_for_answers(
    project: ProjectClient, run: Run, simulated: SimulatedLabeller | None = None, queued: int = 0
) -> None:
    """Between two polls: the simulated labeller answers what is queued, or people get a moment."""
    if simulated and simulated.answer(queued):
        run.warn("obstacle", None)
    else:
        run.warn("obstacle", _obstacle(project))
        time.sleep(POLL_SECONDS)


def _obstacle(project: ProjectClient) -> str | None:
    """A researcher can lift either while the run waits."""
    settings = project.settings()
    if settings.archived:
        return f"{project.slug} is archived, so nobody gets its tasks. Reopen it."
    if settings.budget is not None and project.progress().answers >= settings.budget:
        return f"The budget of {project.slug} is spent, so nobody gets its tasks. Raise it."
    return None
