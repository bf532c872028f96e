"""Weights on named features of an agent's state: a proxy reward that answers can overrule."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from prefloop.feedback.kind import Name, Question, Verdict

MOST_FEATURES = 64
LARGEST_WEIGHT = 3


class Weights(Verdict):
    kind = "weights"
    sizes = range(1, 2)

    weights: dict[Name, Annotated[float, Field(ge=-LARGEST_WEIGHT, le=LARGEST_WEIGHT)]] = Field(
        max_length=MOST_FEATURES
    )

    def __hash__(self) -> int:
        return hash(frozenset(self.weights.items()))

    def describe(self, responses: list[str]) -> str:
        told = [f"{name} {weight:+g}" for name, weight in self.weights.items() if weight]
        return f"what matters: {', '.join(told) or 'none of the features'}"


class WeightsQuestion(Question):
    answered_by = Weights

    kind: Literal["weights"] = "weights"
    features: tuple[Name, ...] = Field((), max_length=MOST_FEATURES)

    def verdict(self, given: Mapping[str, Any]) -> Weights:
        told = Weights.model_validate(given)
        if unknown := told.weights.keys() - self.features:
            raise ValueError(f"there is no feature {min(unknown)!r}")
        return told
