"""Cutting clips, and choosing those to ask about."""

from collections.abc import Sequence

import numpy as np

from prefloop.agents.episodes import Clip, Episode
from prefloop.learning.arrays import Floats
from prefloop.learning.likelihoods import sigmoid

RARE_ENDS = 0.25
"""Episodes that end are drawn as if they were at least this share of all."""


def cut_clips(
    episodes: Sequence[Episode], count: int, length: int, rng: np.random.Generator
) -> list[Clip]:
    """Different ones, all of one length, so that a clip's length says nothing of its episode.

    An episode's end is a moment, but decides much, so half of such an episode's clips show it.
    """
    usable = [one for one in episodes if one.ended or len(one) >= length]
    clips: dict[tuple[int, int], Clip] = {}
    ended = np.array([one.ended for one in usable])
    odds = np.where(ended, max(RARE_ENDS * len(usable) / max(ended.sum(), 1), 1), 1)
    for at in rng.choice(len(usable), count, p=odds / odds.sum()) if usable else ():
        episode = usable[at]
        last_whole = max(len(episode) - length, 0)
        shows_end = episode.ended and rng.random() < 0.5
        start = (
            rng.integers(last_whole, len(episode)) if shows_end else rng.integers(last_whole + 1)
        )
        clips[int(at), int(start)] = Clip(episode, int(start), length)
    return list(clips.values())


def disputed_sets(utilities: Floats, count: int, size: int) -> list[list[int]]:
    """Deals the clips into `count` heaps, and takes from each the set that is most disputed.

    `utilities` is [clips, members]. The most disputed sets of all would be one question many
    times over, and teach less than random ones.
    """
    heaps = min(count, len(utilities) // max(size, 2))
    dealt = np.array_split(np.arange(len(utilities)), heaps) if heaps else []
    return [heap[_most_disputed(utilities[heap], size)].tolist() for heap in dealt]


def _most_disputed(utilities: Floats, size: int) -> list[int]:
    """A pair's dispute is the variance of the members' chances that its first clip wins.

    A single member disputes the pairs that it finds closest.
    """
    chance = sigmoid(utilities[:, None] - utilities[None])
    dispute = chance.var(-1) if utilities.shape[1] > 1 else (chance * (1 - chance))[..., 0]
    np.fill_diagonal(dispute, -np.inf)
    chosen = [int(at) for at in np.unravel_index(dispute.argmax(), dispute.shape)][:size]
    while len(chosen) < size:
        chosen.append(int(dispute[chosen].sum(0).argmax()))
    return chosen
