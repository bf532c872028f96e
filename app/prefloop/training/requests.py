"""What stands between a trainer and the answers that it waits for."""

from prefloop.client.project import ProjectClient
from prefloop.training.runs import Run


def warn_of_obstacles(project: ProjectClient, run: Run) -> None:
    """A researcher can lift either while the run waits."""
    settings, obstacle = project.settings(), None
    if settings.archived:
        obstacle = f"{project.slug} is archived, so nobody gets its tasks. Reopen it."
    elif settings.budget is not None and project.progress().answers >= settings.budget:
        obstacle = f"The budget of {project.slug} is spent, so nobody gets its tasks. Raise it."
    run.warn("obstacle", obstacle)
