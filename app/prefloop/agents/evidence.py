"""Judgements on clips as observations of weighted sums of their steps' rewards."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.reward import step_weights
from prefloop.feedback.best import Best
from prefloop.feedback.comparison import Comparison
from prefloop.feedback.correction import Correction
from prefloop.feedback.critique import Critique
from prefloop.feedback.demonstration import Demonstration
from prefloop.feedback.good_bad import GoodBad
from prefloop.feedback.intervention import Intervention
from prefloop.feedback.moments import Marks, Sketch
from prefloop.feedback.ranking import Ranking
from prefloop.feedback.rating import Rating
from prefloop.formats.records import JudgementRecord
from prefloop.learning.arrays import Floats
from prefloop.learning.likelihoods import FAR

Sum = tuple[tuple[Clip, Floats], ...]
"""Clips, each with a weight for each of its steps."""

TIE_WIDTH = 0.1
LEVEL_LOGITS = 4
"""What a mean reward of 1 is worth, where one stretch is judged by itself."""
SCALE_LOGITS = 8
"""From the bottom of a rating's scale to its top."""
MOMENT_SHARE = 0.15
"""A moment is this much of its clip, up to the instant named: people react after the fact."""
SKETCH_PAIRS, SKETCH_GAP, SKETCH_WEIGHT = 12, 0.1, 0.5
RIVALS, DEMONSTRATION_WEIGHT = 3, 0.3


@dataclass(frozen=True)
class Between:
    """The sum, plus logistic noise, lay between two bounds."""

    total: Sum
    low: float = TIE_WIDTH
    high: float = FAR
    weight: float = 1
    scale: str | None = None
    """Names a labeller's scale. The sum then counts from the usual reward, plus their offset."""


@dataclass(frozen=True)
class Order:
    """Plackett-Luce. Place 0 is best."""

    totals: tuple[Sum, ...]
    places: tuple[int, ...]
    weight: float = 1


Observed = Between | Order


def minus(better: Sum, worse: Sum) -> Sum:
    return (*better, *((clip, -weights) for clip, weights in worse))


def level(clip: Clip) -> Sum:
    return ((clip, np.full(clip.length, LEVEL_LOGITS / clip.length)),)


def moment(clip: Clip, share: float | None) -> Clip:
    if share is None:
        return clip
    length = max(round(MOMENT_SHARE * clip.length), 1)
    return clip.part(
        min(max(round(share * clip.length) - length + 1, 0), clip.length - length), length
    )


@dataclass(frozen=True)
class Reader:
    """`rivals` has, for a clip that a person played, what the agent would have done instead."""

    clips: Mapping[str, Clip]
    rivals: Mapping[str, Sequence[Clip]]
    random_play: Sequence[Episode]
    clip_steps: int
    discount: float

    def read(self, judgement: JudgementRecord) -> Iterator[Observed]:
        verdict, shown = judgement.verdict, [self.clips[name] for name in judgement.responses]
        clip, who = shown[0], judgement.labeller
        match verdict:
            case Comparison() | Ranking() | Best():
                yield self._order(shown, verdict.merits(len(shown)))
            case Rating():
                yield _mark(clip, verdict.scale.index(verdict.value), len(verdict.scale), who)
            case GoodBad():
                yield _mark(clip, verdict.good, 2, who)
            case Critique():
                yield _mark(moment(clip, verdict.moment), verdict.good, 2, verdict.read_by)
            case Marks():
                for mark in verdict.marks:
                    yield _mark(moment(clip, mark.moment), mark.progress, 2, f"marks of {who}")
            case Sketch():
                yield from _sketched(clip, verdict.curve)
            case Correction():
                redone = shown[1]
                yield self._outplays(redone, clip.episode)
            case Intervention():
                for rival in self.rivals[judgement.responses[0]]:
                    yield self._outplays(replace(rival, episode=clip.episode), rival.episode)
            case Demonstration():
                yield from self._demonstrated(clip.episode)

    def utility(self, clip: Clip) -> Sum:
        return ((clip, step_weights(clip.length, self.discount)),)

    def _beats(self, better: Clip, worse: Clip, weight: float = 1) -> Between:
        return Between(minus(self.utility(better), self.utility(worse)), weight=weight)

    def _outplays(self, played: Clip, rival: Episode, weight: float = 1) -> Between:
        """A person's actions beat a rival's over the same steps, by the states that they led to.

        The rival is given the person's actions. Keys are all or nothing, so the reward would
        otherwise learn only that full force is good.
        """
        actions, shared = rival.actions.copy(), min(len(rival), len(played.episode))
        actions[:shared] = played.episode.actions[:shared]
        return self._beats(played, replace(played, episode=replace(rival, actions=actions)), weight)

    def _order(self, shown: Sequence[Clip], merits: Sequence[float]) -> Observed:
        """The order shown is drawn by the service, and must not change what a seed gives."""
        judged = sorted(zip(shown, merits, strict=True), key=lambda one: (-one[1], one[0].name))
        if len(judged) > 2:
            tiers = sorted(set(merits), reverse=True)
            places = tuple(tiers.index(merit) for _, merit in judged)
            return Order(tuple(self.utility(clip) for clip, _ in judged), places)
        won = self._beats(judged[0][0], judged[1][0])
        return won if len(set(merits)) == 2 else replace(won, low=-TIE_WIDTH, high=TIE_WIDTH)

    def _demonstrated(self, episode: Episode) -> Iterator[Between]:
        """At each time, the person does better than random play does at that time."""
        rng = np.random.default_rng(episode.seed)
        for start in range(0, len(episode), self.clip_steps):
            length = (
                self.clip_steps if episode.ended else min(self.clip_steps, len(episode) - start)
            )
            others = [one for one in self.random_play if one.ended or len(one) >= start + length]
            for at in rng.permutation(len(others))[:RIVALS]:
                yield self._outplays(Clip(episode, start, length), others[at], DEMONSTRATION_WEIGHT)


def _mark(clip: Clip, point: int, points: int, who: str | None) -> Between:
    """Ordinal regression, with evenly spaced cut points."""
    cuts = [-FAR, *(SCALE_LOGITS * (np.arange(1, points) / points - 0.5)), FAR]
    return Between(level(clip), cuts[point], cuts[point + 1], scale=f"{points} points of {who}")


def _sketched(clip: Clip, curve: Sequence[float | None]) -> Iterator[Between]:
    """Only the order of the heights counts, and only within the clip."""
    edges = np.linspace(0, clip.length, len(curve) + 1).astype(int)
    drawn = [
        (height, clip.part(int(start), max(int(stop - start), 1)))
        for height, start, stop in zip(curve, edges, edges[1:], strict=False)
        if height is not None
    ]
    rng = np.random.default_rng(int(clip.name, 16))
    some = sorted((drawn[at] for at in rng.permutation(len(drawn))[:30]), key=lambda one: one[0])
    apart = [(high, low) for (a, low), (b, high) in combinations(some, 2) if b - a >= SKETCH_GAP]
    for at in rng.permutation(len(apart))[:SKETCH_PAIRS]:
        yield Between(minus(*map(level, apart[at])), weight=SKETCH_WEIGHT)
