"""Made-up projects of unlike shapes, with simulated votes. A scale of 10 has ten times the data."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from bench.workload import Line, made_up_prompts, prefers_first


@dataclass(frozen=True)
class Shape:
    prompts: list[Line]
    votes: int
    labellers: int = 20
    other_projects: int = 0

    def lines(self) -> list[Line]:
        return [*self.prompts, *map(self._vote, range(self.votes))]

    def _vote(self, number: int) -> Line:
        prompt = self.prompts[number % len(self.prompts)]
        a, b = random.sample(prompt["responses"], 2)
        return {
            "prompt_id": prompt["id"],
            "a": a["id"],
            "b": b["id"],
            "winner": "a" if prefers_first(a["text"], b["text"]) else "b",
            "labeller": f"simulated-{random.randrange(self.labellers)}",
        }


def _chats(count: int, turns: int = 41) -> list[Line]:
    chats = made_up_prompts(count, 2, words=400)
    for chat, spoken in zip(chats, made_up_prompts(count, turns, words=100), strict=True):
        chat["prompt"] = [
            {"role": ("user", "assistant")[at % 2], "content": turn["text"]}
            for at, turn in enumerate(spoken["responses"])
        ]
    return chats


SMALL = "small"
SHAPES: dict[str, Callable[[int], Shape]] = {
    SMALL: lambda scale: Shape(made_up_prompts(50 * scale), 300 * scale),
    "prompts": lambda scale: Shape(made_up_prompts(6000 * scale), 36_000 * scale),
    "responses": lambda scale: Shape(made_up_prompts(1, 2000 * scale), 10_000 * scale),
    "chats": lambda scale: Shape(_chats(200 * scale), 600 * scale),
    "labellers": lambda scale: Shape(made_up_prompts(500), 20_000 * scale, 1000 * scale),
    "projects": lambda scale: Shape(made_up_prompts(50), 300, other_projects=50 * scale),
}
