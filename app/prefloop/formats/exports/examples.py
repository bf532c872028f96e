"""One prompt's training examples, from its raw votes or as the fit sees it."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from prefloop.formats.bundles import Bundle, ResponseResult
from prefloop.formats.exports.evidence import Vote, counted, labels_in, votes
from prefloop.formats.options import ExportOptions
from prefloop.formats.records import JudgementRecord, ResponseRecord


class Gap(NamedTuple):
    margin: float
    confidence: float  # that the margin is above 0


class Pair(NamedTuple):
    chosen: str
    rejected: str
    gap: Gap | None  # where the fit orders the pair


@dataclass(frozen=True)
class Examples:
    bundle: Bundle
    options: ExportOptions

    @cached_property
    def responses(self) -> dict[str, ResponseRecord]:
        return {response.id: response for response in self.bundle.prompt.responses}

    @cached_property
    def results(self) -> dict[str, ResponseResult]:
        found = zip(self.responses, self.bundle.results or (), strict=False)
        return {id: result for id, result in found if result}

    @cached_property
    def _texts(self) -> dict[str, str]:
        """A response with media is more than its text, which therefore teaches nothing."""
        return {
            id: r.text for id, r in self.responses.items() if r.text is not None and not r.media
        }

    @cached_property
    def _judgements(self) -> list[JudgementRecord]:
        return counted(self.bundle.judgements, self.options.criterion)

    def votes(self) -> Iterator[Vote]:
        """Ties included. The fit gives each compared pair once, in the order first shown."""
        seen = set()
        for vote in votes(self._judgements):
            if self.options.pairs == "fit":
                pair, gap = frozenset(vote[:2]), self._gap(vote.a, vote.b)
                if pair in seen or gap is None or not gap.margin:
                    continue
                seen.add(pair)
                vote = vote._replace(winner="a" if gap.margin > 0 else "b")
            if not self.options.min_confidence or self._is_sure(self._winning_gap(vote)):
                yield vote

    def pairs(self) -> Iterator[Pair]:
        """Votes with a winner, between two different texts."""
        for vote in self.votes():
            if vote.winner not in ("a", "b"):
                continue
            a, b = self._texts.get(vote.a), self._texts.get(vote.b)
            if a is not None and b is not None and a != b:
                gap = self._winning_gap(vote) if self.options.pairs == "fit" else None
                yield Pair(a, b, gap) if vote.winner == "a" else Pair(b, a, gap)

    def labelled(self) -> Iterator[tuple[str, bool]]:
        """Texts, each good or bad. To the fit, good is above the prompt's average."""
        # A lone response is its prompt's average, so there the fit has nothing to say.
        comparable = len(self.responses) > 1
        labels = [label for judgement in self._judgements for label in labels_in(judgement)]
        if self.options.pairs == "fit" and comparable:
            labels = [(id, reward > 0) for id, reward in self._judged_rewards().items() if reward]
        for id, good in labels:
            if id in self._texts and (not comparable or self._is_sure(self._lead(id, good))):
                yield self._texts[id], good

    def targets(self) -> Iterator[str]:
        """What to imitate: all that labellers wrote or marked good, or else the best response."""
        marked, won, judged = Counter[str](), Counter[str](), Counter[str]()
        for judgement in self._judgements:
            absolute = judgement.verdict.writes or len(judgement.responses) == 1
            for id, good in labels_in(judgement):
                marked[id] += absolute * (1 if good else -1)
                won[id] += good
                judged[id] += 1
        chosen = [id for id, net in marked.items() if net > 0]
        if not chosen:
            standing = (
                self._judged_rewards()
                if self.options.pairs == "fit"
                # Two more votes, one won and one lost, keep a single lucky win from leading.
                else {id: (won[id] + 1) / (count + 2) - 0.5 for id, count in judged.items()}
            )
            ahead = [id for id, lead in standing.items() if lead > 0 and marked[id] == 0]
            best = sorted(ahead, key=standing.__getitem__, reverse=True)[:1]
            chosen = [id for id in best if self._is_sure(self._lead(id, True))]
        texts = (self._texts.get(id, "") for id in chosen)
        return iter(dict.fromkeys(text for text in texts if text.strip()))

    def _judged_rewards(self) -> dict[str, float]:
        judged = (id for judgement in self._judgements for id in judgement.responses)
        return {id: self.results[id].reward for id in judged if id in self.results}

    def _is_sure(self, gap: Gap | None) -> bool:
        return (gap.confidence if gap else 0) >= self.options.min_confidence

    def _winning_gap(self, vote: Vote) -> Gap | None:
        if vote.winner not in ("a", "b"):
            return None
        return self._gap(vote.a, vote.b) if vote.winner == "a" else self._gap(vote.b, vote.a)

    def _gap(self, better: str, worse: str) -> Gap | None:
        """Centring n rewards correlates them, so the gap's variance is (sd² + sd²) n / (n - 1).

        That is exact for two responses, and for independent rewards of equal variance.
        """
        one, other = self.results.get(better), self.results.get(worse)
        if one is None or other is None:
            return None
        count = len(self.results)
        sd = math.hypot(one.sd, other.sd) * math.sqrt(count / (count - 1))
        return _with_confidence(one.reward - other.reward, sd)

    def _lead(self, id: str, good: bool) -> Gap | None:
        result = self.results.get(id)
        if result is None:
            return None
        return _with_confidence(result.reward if good else -result.reward, result.sd)


def _with_confidence(margin: float, sd: float) -> Gap:
    return Gap(margin, math.erfc(-margin / max(sd, 1e-12) / math.sqrt(2)) / 2)
