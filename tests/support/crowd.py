"""Simulated labellers who keep answering through any fault, as the page does."""

import threading
import time
from collections import Counter

import httpx

from tests.support.corpus import rightly
from tests.support.service import eventually


class Crowd:
    def __init__(self, service, project, size=4):
        self.project = project
        self.acknowledged = {}
        self.statuses = Counter()
        self._stop = threading.Event()
        self._threads = [
            threading.Thread(target=self._label, args=[service.labeller(project)], daemon=True)
            for _ in range(size)
        ]

    def __enter__(self):
        for thread in self._threads:
            thread.start()
        self.answers(10)
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join(20)

    def answers(self, count):
        """Wait for this many more."""
        goal = len(self.acknowledged) + count
        eventually(lambda: len(self.acknowledged) >= goal, 60)

    def assert_nothing_is_lost_or_doubled(self):
        stored = self.project.judgements(history=True)
        assert sorted((one.id, one.winner) for one in stored) == sorted(self.acknowledged.items())
        assert self.statuses.keys() <= {200, 503}

    def _label(self, labeller):
        held, path = [], f"/projects/{labeller.slug}/assignments"
        while not self._stop.wait(0.1):
            if held:
                task, answer = held[0], rightly(held[0])
                held = self._insist(labeller, "PUT", f"/assignments/{task['id']}/answer", answer)
                self.acknowledged[task["id"]] = answer["choice"]
            else:
                held = self._insist(labeller, "POST", path, None)

    def _insist(self, labeller, method, path, body):
        for _ in range(1200):
            try:
                reply = labeller.session.request(method, path, json=body)
            except httpx.TransportError:
                pass
            else:
                self.statuses[reply.status_code] += 1
                if reply.is_success:
                    return reply.json()["assignments"]
            time.sleep(0.1)
        raise TimeoutError(path)
