"""A simulated labeller, who answers every kind of task from a reward that the agent never sees."""

import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from prefloop.agents.desk import Desk
from prefloop.agents.environments import Act, make_env
from prefloop.agents.episodes import Clip, Episode
from prefloop.agents.evidence import moment
from prefloop.agents.features import Features
from prefloop.agents.playing import Part, Try
from prefloop.agents.settings import Temperament
from prefloop.agents.truth import Truth
from prefloop.feedback.weights import LARGEST_WEIGHT
from prefloop.learning.arrays import Floats
from prefloop.schemas.labelling import Assignment
from prefloop.training.errors import TrainingError
from prefloop.training.simulated import NAME, choice

SKETCH_PARTS, FACE_MOMENTS, FACE_CHANNELS = 25, 5, 4
SLIPS = 0.1
"""The share of steps at which a simulated player holds the last key instead of the right one."""
PATIENCE, TAKEOVER_STEPS = 5, 20
PRAISE, BLAME = "That went well.", "That went badly."


class Oracle:
    def __init__(
        self,
        desk: Desk,
        truth: Truth,
        temperament: Temperament,
        random_play: Sequence[Episode],
        features: Features,
        expert: Act | None,
    ) -> None:
        self.desk, self.truth, self.temperament = desk, truth, temperament
        self._random_play, self._features, self._expert = random_play, features, expert
        self.agent: Part | None = None
        """What an intervention is played against."""
        self.watched: list[Clip] = []
        self._played = 0

    def answer(self, task: Assignment) -> dict[str, Any]:
        clips = [self.desk.clips[one.text.removeprefix("Clip ")] for one in task.candidates]
        self.watched += clips
        fields = self._fields(task, clips)
        if criteria := task.question.get("criteria"):
            fields = {"criteria": dict.fromkeys(criteria, fields)}
        return fields

    def reactions(self) -> list[dict[str, Any]]:
        """Native lines of a face's readings, over the clips watched since the last call.

        One channel follows the reward, by the correlation `face`. The others are noise.
        """
        watched, self.watched, face = self.watched, [], self.temperament.face
        prompts = {clip.name: key for key, task in self.desk.tasks.items() for clip in task.clips}
        lines = []
        for clip in sorted(watched, key=lambda clip: clip.name) if face is not None else ():
            shares = (np.arange(FACE_MOMENTS) + 0.5) / FACE_MOMENTS
            felt = np.array([self._standing(moment(clip, share)) for share in shares])
            readings = _rng("face", clip).normal(size=(FACE_CHANNELS, FACE_MOMENTS))
            readings[0] = face * (felt - 0.5) * 12**0.5 + (1 - face**2) ** 0.5 * readings[0]  # type: ignore[operator]
            about = {"prompt_id": prompts[clip.name], "responses": [clip.name], "labeller": NAME}
            lines += [
                about | {"kind": "signal", "name": f"channel {at}", "moment": share, "value": value}
                for at, channel in enumerate(readings.round(2).tolist())
                for share, value in zip(shares.tolist(), channel, strict=True)
            ]
        return lines

    def _fields(self, task: Assignment, clips: Sequence[Clip]) -> dict[str, Any]:
        worth = np.array([self._worth(clip) for clip in clips])
        match task.kind:
            case "comparison":
                return choice(*(-place for place in self._places(worth)))
            case "ranking":
                return {"ranks": self._places(worth)}
            case "best":
                return {"best": max(range(len(clips)), key=lambda at: (worth[at], clips[at].name))}
            case "good_bad":
                return {"good": self._standing(clips[0]) > 0.5}
            case "rating":
                return _rating(self._standing(clips[0]), task.question)
            case "sketch":
                return {"curve": self._curve(clips[0])}
            case "marks":
                return {"marks": self._marks(clips[0])}
            case "remark":
                mark = self._marks(clips[0], least=0)[0]
                return {"moment": mark["moment"], "comment": PRAISE if mark["progress"] else BLAME}
            case "weights":
                return {"weights": self._weights()}
        return {"text": self._play(task.kind, clips)}

    def _worth(self, clip: Clip) -> float:
        """Gumbel noise on each clip makes the noise on a gap logistic."""
        weights = self.temperament.discount ** np.arange(clip.length)
        noise = self.temperament.noise * _rng("worth", clip).gumbel()
        return float(self.truth.of_clip(clip) @ weights + noise)

    def _places(self, worth: Floats) -> list[int]:
        ahead = worth[None] - worth[:, None] > self.temperament.indifference + 1e-9
        return list(map(int, ahead.sum(1)))

    def _standing(self, clip: Clip) -> float:
        """Its mean reward, from 0 for the worst step seen to 1 for the best."""
        low, high = self._range
        weight = (self.temperament.discount ** np.arange(clip.length)).sum()
        return float(np.clip((self._worth(clip) / weight - low) / max(high - low, 1e-9), 0, 1))

    @cached_property
    def _range(self) -> tuple[float, float]:
        rewards = np.concatenate([self.truth.of_episode(one) for one in self._random_play])
        ends = [0.0] * any(one.ended for one in self._random_play)
        bounds = [*np.quantile(rewards, [0.05, 1]), *ends]
        return min(bounds), max(bounds)

    def _curve(self, clip: Clip) -> list[float]:
        """A shaky hand, which uses the strip's whole height."""
        parts = np.array_split(self.truth.of_clip(clip), min(SKETCH_PARTS, max(clip.length, 2)))
        heights = np.array([part.mean() if len(part) else 0 for part in parts])
        spread = max(np.ptp(heights), 0.1 * np.ptp(self._range), 1e-9)
        heights = (heights - heights.min()) / spread + _rng("curve", clip).normal(
            0, 0.03, len(parts)
        )
        return list(np.clip(heights, 0, 1).round(2).tolist())

    def _marks(self, clip: Clip, least: float = 0.2) -> list[dict[str, Any]]:
        """The moments that are clearly good or clearly bad, the clearest first."""
        leans = {s: self._standing(moment(clip, s)) - 0.55 for s in (0.2, 0.4, 0.6, 0.8, 1.0)}
        clear = sorted(leans.items(), key=lambda one: -abs(one[1]))
        return [{"moment": s, "progress": lean > 0} for s, lean in clear if abs(lean) >= least]

    def _weights(self) -> dict[str, float]:
        """Least squares against the reward, as coarse as the sliders are."""
        clips = [Clip(one, 0, len(one) + one.ended) for one in self._random_play]
        features = np.concatenate([self._features.of(clip) for clip in clips])
        rewards = np.concatenate([self.truth.of_clip(clip) for clip in clips])
        fitted = np.linalg.lstsq(np.column_stack([features, np.ones(len(features))]), rewards)[0][
            :-1
        ]
        coarse = np.round(2 * LARGEST_WEIGHT * fitted / max(np.abs(fitted).max(), 1e-9)) / 2
        return dict(zip(self._features.names, coarse.tolist(), strict=True))

    def _play(self, kind: str, clips: Sequence[Clip]) -> str:
        """With the keys that a person has. To intervene, it waits until the agent has erred."""
        if not (self._expert and self.agent):
            raise TrainingError(f"to simulate a {kind}, name a policy that plays well: --expert")
        self._played += 1
        rng = (
            _rng(kind, *clips) if clips else np.random.default_rng([self.agent.seed, self._played])
        )
        part = Part(self.desk.env, int(rng.integers(2**31)), None, None, self.agent.horizon)
        if clips:
            part = Part(self.desk.env, clips[0].episode.seed, clips[0])
        elif kind == "intervention":
            part = Part(part.env, part.seed, None, self.agent.agent, part.horizon)
        attempt = Try(make_env(self.desk.env), part, rng.uniform(0, 0.3))
        move, erred, left = 0, 0, 0
        while not attempt.over:
            wanted = attempt.keyboard.nearest(self._expert(attempt.observation[None])[0])
            move = move if move and rng.random() < SLIPS else wanted
            if part.agent and not left:
                own = attempt.keyboard.nearest(part.agent(attempt.observation[None])[0])
                erred = erred + 1 if own != wanted else 0
                left = TAKEOVER_STEPS * (erred >= PATIENCE)
            attempt.move(move if left or not part.agent else 0)
            left, erred = max(left - 1, 0), erred * (not left)
        return attempt.text()


def _rating(standing: float, question: Mapping[str, Any]) -> dict[str, Any]:
    labels = sorted(question["labels"] or (), key=lambda label: question["labels"][label])
    points = len(labels) or question["points"]
    point = min(int(standing * points), points - 1)
    return {"label": labels[point]} if labels else {"value": point + 1}


def _rng(purpose: str, *clips: Clip) -> np.random.Generator:
    """The same clips get the same answer, in whatever order tasks come."""
    return np.random.default_rng([zlib.crc32(purpose.encode()), *(int(c.name, 16) for c in clips)])
