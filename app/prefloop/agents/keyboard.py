"""Keys for an action space."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from prefloop.schemas.live import Control
from prefloop.training.errors import TrainingError

_AXES = (("ArrowLeft", "ArrowRight"), ("ArrowDown", "ArrowUp"), ("KeyA", "KeyD"), ("KeyS", "KeyW"))
_DIGITS = tuple(f"Digit{digit}" for digit in "1234567890")


@dataclass(frozen=True)
class Keyboard:
    """A move has a bit for each of `controls` that is held."""

    controls: list[Control]
    effects: list[NDArray[Any]]  # the action of each control alone
    rest: NDArray[Any] | None  # with no key held; None repeats the last action

    @classmethod
    def of(cls, space: spaces.Space[Any]) -> "Keyboard":
        if isinstance(space, spaces.Discrete) and 2 <= space.n <= len(_DIGITS):
            actions = [np.array(space.start + at) for at in range(space.n)]
            keys = {2: _AXES[0], 3: ("ArrowLeft", "ArrowDown", "ArrowRight")}.get(len(actions))
            named = zip(keys or _DIGITS, actions, strict=False)
            controls = [Control(key=key, label=f"Action {action}") for key, action in named]
            return cls(controls, actions, {2: None, 3: actions[1]}.get(len(actions), actions[0]))
        if isinstance(space, spaces.Box) and space.is_bounded() and space.low.size <= len(_AXES):
            rest, controls, effects = (space.low + space.high) / 2, [], []
            for axis, keys in enumerate(_AXES[: rest.size]):
                for key, bound in zip(keys, (space.low, space.high), strict=True):
                    effects.append(rest.copy())
                    effects[-1].flat[axis] = bound.flat[axis]
                    name = f"Action {axis}:" if rest.size > 1 else "Action"
                    controls.append(Control(key=key, label=f"{name} {bound.flat[axis]:+g}"))
            return cls([*controls, Control(key="KeyH", label="Hold still")], [*effects, rest], rest)
        raise TrainingError(f"there are no keys for the actions {space}, so nobody can play it")

    def action(self, move: int, last: NDArray[Any] | None) -> NDArray[Any]:
        held = [effect for at, effect in enumerate(self.effects) if move >> at & 1]
        if not held:
            return next(one for one in (self.rest, last, self.effects[0]) if one is not None)
        if self.rest is None or not self.rest.ndim:
            return held[-1]
        return np.asarray(self.rest + sum(effect - self.rest for effect in held))

    def nearest(self, action: NDArray[Any]) -> int:
        """The move, of one key or more, that comes closest to this action."""
        moves = (
            range(1, 2 ** len(self.effects))
            if np.ndim(action)
            else (1 << at for at in range(len(self.effects)))
        )
        return min(moves, key=lambda move: float(np.abs(self.action(move, None) - action).sum()))
