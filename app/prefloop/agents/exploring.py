"""Random play, which gives the first clips."""

from collections import deque

import numpy as np
from gymnasium import spaces

from prefloop.agents.environments import Env, Recorder
from prefloop.agents.episodes import Episode

LONGEST_HOLDS = (1, 4, 16, 64)
"""An action is held for up to one of these many steps. Mere jitter gets nowhere in most worlds."""


def explore(env: Env, steps: int, rng: np.random.Generator) -> list[Episode]:
    episodes, space = deque[Episode](), env.action_space
    recorder = Recorder(env, lambda: int(rng.integers(2**31)), episodes)
    space.seed(int(rng.integers(2**31)))
    while steps > 0 or len(episodes) < 2 * len(LONGEST_HOLDS):
        recorder.reset()
        longest, over = LONGEST_HOLDS[len(episodes) % len(LONGEST_HOLDS)], False
        while not over:
            action = space.sample()
            if isinstance(space, spaces.Box) and space.is_bounded() and rng.random() < 0.5:
                action = np.where(action - space.low > space.high - action, space.high, space.low)
            for _ in range(rng.integers(longest) + 1):
                if over := any(recorder.step(action)[2:4]):
                    break
        steps -= len(episodes[-1])
    return list(episodes)
