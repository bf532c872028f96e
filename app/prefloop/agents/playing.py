"""A person's try at the controls: a demonstration, a clip done again, or taking over."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from prefloop.agents.environments import Act, Env, Recorder, clip_from
from prefloop.agents.episodes import Clip
from prefloop.agents.keyboard import Keyboard
from prefloop.schemas.live import MOST_MOVES

MOST_TAKEOVERS = 20


@dataclass(frozen=True)
class Part:
    """What a person is asked to play."""

    env: str
    seed: int
    original: Clip | None = None  # to do again
    agent: Act | None = None  # which acts while no key is held
    horizon: int = 1  # steps over which a takeover is judged


class Try:
    def __init__(self, env: Env, part: Part, moment: float = 0) -> None:
        self.part, self.moment, self.moves = part, moment, list[int]()
        self.keyboard, self._env = Keyboard.of(env.action_space), env
        self._start, self._stop = 0, MOST_MOVES
        lead: Any = ()
        if clip := part.original:
            self._start = min(clip.start + int(moment * clip.length), clip.stop - 1)
            self._stop, lead = clip.start + clip.length, clip.episode.actions[: self._start]
        self._recorder, self.observation, self._last = self._at(lead)

    @property
    def over(self) -> bool:
        return bool(self._recorder.finished) or self._start + len(self.moves) >= self._stop

    def move(self, move: int) -> None:
        if self.part.agent and not move:
            self._last = self.part.agent(self.observation[None])[0]
        else:
            self._last = self.keyboard.action(move, self._last)
        self.observation = np.asarray(self._recorder.step(self._last)[0])
        self.moves.append(move)

    def text(self) -> str:
        """The answer. It takes the environment elsewhere, so the try cannot go on."""
        episode = self._recorder.finished[0] if self._recorder.finished else self._recorder.so_far()
        absorbed = self.part.original and episode.ended
        played = Clip(
            episode, self._start, self._stop - self._start if absorbed else len(self.moves)
        )
        takeovers = [
            at for at, move in enumerate(self.moves) if move and not (at and self.moves[at - 1])
        ]
        rivals = [self._instead(played, at) for at in takeovers[:MOST_TAKEOVERS] if self.part.agent]
        return json.dumps(played.recipe(self.part.env) | {"instead": rivals}, separators=(",", ":"))

    def _instead(self, played: Clip, start: int) -> dict[str, Any]:
        """What the agent does from this step, left alone."""
        assert self.part.agent
        episode, horizon = played.episode, self.part.horizon
        length = horizon if episode.ended else min(horizon, len(episode) - start)
        recorder, observation, _ = self._at(episode.actions[:start])
        actions: list[Any] = []
        while len(actions) < length and not recorder.finished:
            actions.append(self.part.agent(observation[None])[0].tolist())
            observation = np.asarray(recorder.step(actions[-1])[0])
        is_whole = len(actions) == length or recorder.finished[0].ended
        return {"start": start, "length": length if is_whole else len(actions), "actions": actions}

    def _at(self, actions: Any) -> tuple[Recorder, Any, Any]:
        recorder, action = Recorder(self._env, lambda: self.part.seed), None
        observation = recorder.reset()[0]
        for action in actions:
            observation = recorder.step(action)[0]
        return recorder, np.asarray(observation), action


def read_played(env: Env, name: str, text: str) -> tuple[Clip, list[Clip]]:
    """A try's clip, and the agent's in its place. Raises ValueError for any other text."""
    try:
        recipe = json.loads(text)
        if recipe["env"] != name:
            raise ValueError("it is of another environment")
        played = clip_from(env, recipe)
        rivals = [
            clip_from(
                env, recipe | one | {"actions": recipe["actions"][: one["start"]] + one["actions"]}
            )
            for one in recipe["instead"][:MOST_TAKEOVERS]
        ]
    except (TypeError, LookupError, RecursionError) as error:
        raise ValueError(f"it is no episode: {error}") from None
    for rival in rivals:
        replace(rival, episode=played.episode).check()
    return played, rivals
