"""A simulated labeller, who takes the same assignments as people do."""

from collections.abc import Callable, Mapping
from typing import Any

from prefloop.client.client import Client
from prefloop.client.project import ProjectClient
from prefloop.schemas.labelling import Assignment

NAME = "simulated-oracle"
LINK_SECONDS = 30 * 86_400

Judge = Callable[[Assignment], Mapping[str, Any]]


class SimulatedLabeller:
    def __init__(self, project: ProjectClient, judge: Judge) -> None:
        invitation = project.invite(NAME, expires_in=LINK_SECONDS)
        self._client, self._slug = Client(project.url, invitation.token), project.slug
        self._judge = judge

    def answer(self, most: int) -> int:
        """Answer the tasks on offer, and return how many there were."""
        held = self._client.assignments(self._slug, hold=1).assignments if most else []
        done = 0
        while held and done < most:
            done += 1
            answer = self._judge(held[0])
            held = self._client.answer(held[0].id, hold=int(done < most), **answer).assignments
        return done


def choice(first: float, second: float) -> dict[str, str]:
    return {"choice": "a" if first > second else "b" if second > first else "tie"}
