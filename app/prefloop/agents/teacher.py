"""Keeps the learned reward in step with the project's judgements."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from prefloop.agents.desk import Desk
from prefloop.agents.episodes import Episode
from prefloop.agents.evidence import Order, Reader
from prefloop.agents.features import Features
from prefloop.agents.fitting import Fitter
from prefloop.agents.hints import PROXY_PAIRS, read_hints
from prefloop.agents.inputs import Inputs
from prefloop.agents.reward import Ensemble
from prefloop.agents.settings import Teaching
from prefloop.agents.tasks import Pool
from prefloop.client.transport import PrefloopError
from prefloop.feedback.critique import READ_BY, Critique
from prefloop.formats.records import JudgementRecord
from prefloop.training.runs import Run

LEAST_UPDATES, FIRST_UPDATES, MOST_UPDATES = 30, 100, 1500
UPDATES_EACH, MOST_EACH = 4, 3
"""For each new observation, of which so many count for one judgement."""


@dataclass(frozen=True)
class Lesson:
    shown: Sequence[Episode] = ()
    """What people have played since the last lesson."""
    demonstrated: Sequence[Episode] = ()
    """All demonstrations, if one of them is new."""


class Teacher:
    def __init__(
        self,
        desk: Desk,
        settings: Teaching,
        inputs: Inputs,
        random_play: Sequence[Episode],
        features: Features,
        comment_reader: str | None,
    ) -> None:
        torch.manual_seed(settings.seed)
        self.desk, self.ensemble = desk, Ensemble(inputs, settings.ensemble)
        self.has_learned, self.trust = False, dict[str, float]()
        self._settings, self._features, self._comment_reader = settings, features, comment_reader
        self._untaught = {name: p.clone() for name, p in self.ensemble.state_dict().items()}
        self._fitter = Fitter(self.ensemble, settings.seed)
        self._reader = Reader(
            desk.clips, desk.rivals, random_play, settings.clip_steps, settings.discount
        )
        self._fitted: set[str] = set()

    def learn(self, pool: Pool, rng: np.random.Generator, run: Run) -> Lesson:
        """Refit if the judgements have changed.

        Where some no longer count, or a hint has lost its trust, the networks start afresh: more
        training would not make them forget.
        """
        judgements = self._judgements(run)
        ids = {one.id or "" for one in judgements}
        if ids == self._fitted:
            return Lesson()
        new = [one for one in judgements if one.id not in self._fitted]

        answers = [one for one in judgements if not isinstance(one.verdict, Critique)]
        observed = [found for one in answers for found in self._reader.read(one)]
        proxies = any(one.verdict.kind == "weights" for one in judgements)
        clips = pool.clips(self._settings.clip_steps, 2 * PROXY_PAIRS) if proxies else []
        hints = read_hints(judgements, observed, self._reader, self._features, clips)
        fallen = any(hints.trust.get(name, 0) < was / 2 for name, was in self.trust.items())
        if fallen or self._fitted - ids:
            self.ensemble.load_state_dict(self._untaught)
            self._fitter, self.has_learned = Fitter(self.ensemble, self._settings.seed), False
        observed, self.trust = observed + hints.observed, hints.trust
        if observed:
            least = LEAST_UPDATES if self.has_learned else FIRST_UPDATES
            share = len(new) / len(judgements) if self.has_learned else 1
            updates = round(UPDATES_EACH * min(len(observed), MOST_EACH * len(judgements)) * share)
            self._fitter.fit(observed, min(max(updates, least), MOST_UPDATES), rng)
        self.has_learned = any(isinstance(one, Order) or one.low != -one.high for one in observed)
        self._fitted = ids
        run.use(one.id or "" for one in judgements)

        def played(among: Sequence[JudgementRecord], kind: str | None = None) -> list[Episode]:
            written = (j for j in among if j.verdict.writes and kind in (None, j.verdict.kind))
            return [self.desk.clips[one.responses[-1]].episode for one in written]

        return Lesson(
            played(new), played(new, "demonstration") and played(judgements, "demonstration")
        )

    def _judgements(self, run: Run) -> list[JudgementRecord]:
        judgements = self.desk.judgements()
        unread = any(one.comment and READ_BY not in (one.extra or {}) for one in judgements)
        warning = None
        if unread and not self._comment_reader:
            warning = "Comments are kept, and teach nothing until a model reads them: see --reader."
        elif self._comment_reader and any(
            j.comment and j.id not in self._fitted for j in judgements
        ):
            try:
                self.desk.project.read_comments(self._comment_reader)
            except PrefloopError as error:
                warning = f"Comments could not be read: {error}"
            judgements = self.desk.judgements()
        run.warn("comments", warning)
        if self.desk.unreadable:
            run.warn(
                "unreadable",
                f"{len(self.desk.unreadable)} responses are no episodes of it, and are left out.",
            )
        return judgements

    def state_dict(self) -> dict[str, Any]:
        return {
            "ensemble": self.ensemble.state_dict(),
            "optimiser": self._fitter.optimiser.state_dict(),
            "fitted": sorted(self._fitted),
            "has_learned": self.has_learned,
            "trust": self.trust,
        }

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        self.ensemble.load_state_dict(saved["ensemble"])
        self._fitter.optimiser.load_state_dict(saved["optimiser"])
        self._fitted, self.has_learned = set(saved["fitted"]), saved["has_learned"]
        self.trust = saved["trust"]
