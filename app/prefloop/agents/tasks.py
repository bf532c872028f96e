"""Which kind of task to set next, and on which clips."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from prefloop.agents.desk import Task
from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.queries import cut_clips, disputed_sets
from prefloop.agents.reward import Ensemble
from prefloop.agents.settings import Teaching
from prefloop.feedback.kind import Question

SPARE_CLIPS = 4
"""A task's clips are chosen from so many more."""


def next_kinds(questions: Sequence[Question], asked: Iterable[str], count: int) -> list[Question]:
    """By `after`, `until` and `share`, given the kinds of the tasks that have been set."""
    kinds, chosen = list(asked), []
    for number in range(len(kinds), len(kinds) + count):
        ahead = [one for one in questions if one.until is None or number < one.until]
        if not ahead:
            break
        stage = min(max(one.after, number) for one in ahead)
        in_force = [one for one in ahead if one.after <= stage]
        had = Counter(kinds[max(one.after for one in in_force) :])
        chosen.append(min(in_force, key=lambda one: (had[one.kind] + 0.5) / one.share))
        kinds.append(chosen[-1].kind)
    return chosen


@dataclass(frozen=True)
class Pool:
    """Episodes to cut clips from. Each group gives its share of them."""

    groups: Sequence[tuple[float, Sequence[Episode]]]
    rng: np.random.Generator

    def clips(self, length: int, count: int) -> list[Clip]:
        groups = [(share, episodes) for share, episodes in self.groups if episodes]
        each = count / sum(share for share, _ in groups)
        cut = [
            c
            for share, eps in groups
            for c in cut_clips(eps, round(share * each), length, self.rng)
        ]
        return [cut[at] for at in self.rng.permutation(len(cut))]

    def whole(self) -> list[Clip]:
        """Episodes that end sooner are made up to the longest, as clips are."""
        episodes = [episode for _, group in self.groups for episode in group]
        longest = max(map(len, episodes))
        shuffled = (episodes[at] for at in self.rng.permutation(len(episodes)))
        return [Clip(one, 0, longest if one.ended else len(one)) for one in shuffled]


def make_tasks(
    questions: Sequence[Question], pool: Pool, ensemble: Ensemble, settings: Teaching
) -> list[Task]:
    """One for each question, or fewer where there are too few different clips."""
    sets = {}
    for question, count in Counter(q.kind for q in questions).items():
        asked = next(one for one in questions if one.kind == question)
        sets[question] = iter(_clip_sets(asked, count, pool, ensemble, settings))
    chosen = [(one.kind, next(sets[one.kind], None)) for one in questions]
    return [Task(kind, clips) for kind, clips in chosen if clips is not None]


def _clip_sets(
    question: Question, count: int, pool: Pool, ensemble: Ensemble, settings: Teaching
) -> list[list[Clip]]:
    size, span = question.candidates, getattr(question, "span", "clip")
    if not size:
        return [[]] * count
    heap = size + (0 if settings.queries == "random" else SPARE_CLIPS)
    length = 1 if span == "step" else settings.clip_steps
    cut = pool.whole() if span == "episode" else pool.clips(length, 2 * count * heap + 10)
    clips = list({clip.name: clip for clip in cut}.values())[: count * heap]
    if settings.queries == "random" or len(clips) < 2 * count:
        return [clips[at : at + size] for at in range(0, len(clips) - size + 1, size)][:count]
    chosen = disputed_sets(ensemble.utilities(clips, settings.discount), count, size)
    return [[clips[at] for at in members] for members in chosen]
