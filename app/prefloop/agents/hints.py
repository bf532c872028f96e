"""Feedback that counts only as far as people's own answers bear it out.

That is weights on features, readings of a face, and what a model reads in comments.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from prefloop.agents.episodes import Clip
from prefloop.agents.evidence import Between, Observed, Order, Reader, Sum, level, minus, moment
from prefloop.agents.features import Features
from prefloop.feedback.critique import Critique
from prefloop.feedback.signal import Signal
from prefloop.feedback.weights import Weights
from prefloop.formats.records import JudgementRecord
from prefloop.learning.arrays import Floats
from prefloop.learning.likelihoods import FAR

PROXY_PAIRS, PROXY_ANSWERS = 100, 30
"""A proxy that is fully trusted orders so many pairs, which weigh as much as so many answers."""
SIGNIFICANT = 3.0
"""Standard errors by which a channel must follow the answers. Chance does so once in 370."""
SIGNAL_WEIGHT = 0.5


@dataclass(frozen=True)
class Hints:
    observed: list[Observed]
    trust: dict[str, float]
    """In words that the run's page shows."""


def read_hints(
    judgements: Sequence[JudgementRecord],
    explicit: Sequence[Observed],
    reader: Reader,
    features: Features,
    pool: Sequence[Clip],
) -> Hints:
    """`pool` holds clips of the kind that the agent now plays, for a proxy to order."""
    leanings, hints = list(_leanings(explicit)), Hints([], {})

    def of_kind(kind: type) -> list[JudgementRecord]:
        return [one for one in judgements if isinstance(one.verdict, kind)]

    if told := [one.verdict for one in judgements if isinstance(one.verdict, Weights)]:
        _add_proxy(hints, features.proxy(told), leanings, reader, pool)
    if critiques := of_kind(Critique):
        _add_critiques(hints, critiques, leanings, reader)
    if signals := of_kind(Signal):
        _add_signals(hints, signals, leanings, reader)
    return hints


def _leanings(explicit: Sequence[Observed]) -> Iterator[Sum]:
    """Sums that people's answers put above 0."""
    for one in explicit:
        if isinstance(one, Order):
            if one.places[0] != one.places[-1]:
                yield minus(one.totals[0], one.totals[-1])
        elif one.low >= 0:
            yield one.total
        elif one.high <= 0 or one.low == -FAR:
            yield minus((), one.total)


def _along(total: Sum, per_step: Callable[[Clip], Floats]) -> Floats:
    return np.asarray(sum(weights @ per_step(clip) for clip, weights in total))


def _trust(agreements: Floats) -> float:
    """From 1 for always right to 0 for no better than chance. It starts at 1/2."""
    right, tried = np.sum(agreements > 0), np.sum(agreements != 0)
    return float(max(2 * (right + 3) / (tried + 4) - 1, 0))


def _add_proxy(
    hints: Hints,
    proxy: Callable[[Clip], Floats],
    leanings: Sequence[Sum],
    reader: Reader,
    pool: Sequence[Clip],
) -> None:
    trust = hints.trust["weights on features"] = _trust(
        np.array([_along(t, proxy) for t in leanings])
    )
    pairs = list(zip(pool[::2], pool[1::2], strict=False))[:PROXY_PAIRS]
    for pair in pairs if trust else ():
        total = minus(*map(reader.utility, pair))
        if gap := _along(total, proxy):
            ordered = total if gap > 0 else minus((), total)
            hints.observed.append(Between(ordered, weight=trust * PROXY_ANSWERS / len(pairs)))


def _add_critiques(
    hints: Hints, critiques: Sequence[JudgementRecord], leanings: Sequence[Sum], reader: Reader
) -> None:
    stance = defaultdict[Clip, float](float)
    for one in critiques:
        assert isinstance(one.verdict, Critique)
        stance[reader.clips[one.responses[0]]] += 1 if one.verdict.good else -1
    agreements = [_along(t, lambda clip: np.full(clip.length, stance[clip])) for t in leanings]
    trust = hints.trust["model-read comments"] = _trust(np.array(agreements))
    if trust:
        hints.observed.extend(
            replace(o, weight=trust) for one in critiques for o in reader.read(one)
        )


def _add_signals(
    hints: Hints, signals: Sequence[JudgementRecord], leanings: Sequence[Sum], reader: Reader
) -> None:
    """Each channel gets the sign and weight by which it follows the answers on the same clips."""
    readings = _standard_readings(signals, reader)
    channels = next(iter(readings.values())).shape[1]

    def read_of(clip: Clip) -> Floats:
        return readings.get(clip, np.zeros((clip.length, channels)))

    along = np.array([_along(total, read_of) for total in leanings]).reshape(-1, channels)
    errors = along.sum(0) / np.maximum(np.sqrt(np.square(along).sum(0)), 1e-9)
    meaning = np.where(np.abs(errors) > SIGNIFICANT, errors, 0)
    trust = hints.trust["signals"] = _trust(along @ meaning) if meaning.any() else 0.0
    if not trust:
        return
    parts = [
        (float(scores[start : start + part.length].mean()), part)
        for clip, scores in ((clip, read @ meaning) for clip, read in readings.items())
        for part in (moment(clip, share) for share in (0.2, 0.4, 0.6, 0.8, 1))
        for start in [part.start - clip.start]
    ]
    ranked = [part for _, part in sorted(parts, key=lambda one: one[0])]
    # Each moment against the one that lies half the ranking above it.
    for worse, better in zip(ranked, ranked[len(ranked) // 2 :], strict=False):
        total = minus(level(better), level(worse))
        hints.observed.append(Between(total, weight=trust * SIGNAL_WEIGHT))


def _standard_readings(signals: Sequence[JudgementRecord], reader: Reader) -> dict[Clip, Floats]:
    """[steps, channels] for each clip, in standard deviations from each person's own mean."""
    series: dict[tuple[str, str | None], list[tuple[Clip, float, float]]] = defaultdict(list)
    for one in signals:
        assert isinstance(one.verdict, Signal)
        clip, share = reader.clips[one.responses[0]], one.verdict.moment
        series[one.verdict.name, one.labeller].append((clip, share or 0, one.verdict.signed))
    names = sorted({name for name, _ in series})
    readings: dict[Clip, Floats] = {}
    for (name, _), points in series.items():
        values = np.array([value for _, _, value in points])
        standard = (values - values.mean()) / values.std() if values.std() else np.sign(values)
        by_clip = defaultdict(list)
        for (clip, share, _), value in zip(points, standard, strict=True):
            by_clip[clip].append((share, value))
        for clip, own in by_clip.items():
            read = readings.setdefault(clip, np.zeros((clip.length, len(names))))
            shares = (np.arange(clip.length) + 0.5) / clip.length
            read[:, names.index(name)] += np.interp(shares, *zip(*sorted(own), strict=True))
    return readings
