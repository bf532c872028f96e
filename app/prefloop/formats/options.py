"""How files are read and written. The REST API takes these fields as parameters."""

import io
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

ExportFormat = Literal[
    "native",
    "trl-preference",
    "trl-preference-conversational",
    "trl-unpaired",
    "trl-unpaired-conversational",
    "trl-sft",
    "trl-sft-conversational",
    "openai-dpo",
    "llamafactory-dpo",
    "llamafactory-kto",
    "arena",
    "votes-csv",
    "rewards",
    "rewards-csv",
]
Pairs = Literal["votes", "fit"]
Split = Literal["all", "train", "test"]

SIDES = "abcdefgh"
ROLES = (
    *("prompt", "prompt_id", "system", "input"),
    *(*SIDES, "source_a", "source_b", "id_a", "id_b", "winner", "strength", "sides_known"),
    *("chosen", "rejected", "media", "media_a", "media_b"),
    *("response", "responses", "models", "source", "good", "rating", "score"),
    *("labeller", "id", "criterion", "comment", "seconds", "at"),
)


class ReadOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format: str | None = Field(None, description="The layout, if not recognised by content.")
    encoding: str = Field("utf-8", description="The text's encoding, such as cp1252 or utf-16.")
    columns: dict[str, str] = Field(
        {}, description="The table's column for each role, such as prompt, a, b and winner."
    )

    @field_validator("encoding")
    @classmethod
    def _is_a_text_encoding(cls, encoding: str) -> str:
        try:
            io.TextIOWrapper(io.BytesIO(), encoding)
        except LookupError:
            raise ValueError(f"there is no text encoding {encoding!r}") from None
        return encoding

    @field_validator("columns")
    @classmethod
    def _roles_are_known(cls, columns: dict[str, str]) -> dict[str, str]:
        for role in columns:
            if role not in ROLES:
                raise ValueError(f"there is no role {role!r}; there are {', '.join(ROLES)}")
        if "models" in columns and not 2 <= len(columns["models"].split(",")) <= len(SIDES):
            raise ValueError(f"models takes 2 to {len(SIDES)} columns, separated by commas")
        return columns

    @property
    def roles(self) -> tuple[tuple[str, str], ...]:
        """`columns`, with each of the `models` as a side and as that side's source."""
        roles = dict(self.columns)
        models = roles.pop("models").split(",") if "models" in roles else []
        for side, name in zip(SIDES, models, strict=False):
            roles[side] = roles[f"source_{side}"] = name.strip()
        return tuple(roles.items())


AS_RECOGNISED = ReadOptions()


class ExportOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: ExportFormat = Field("native", description="The layout to write.")
    history: bool = Field(False, description="Add replaced and excluded judgements, marked.")
    pairs: Pairs = Field(
        "votes", description="A pair for each vote, or each compared pair once as the fit sees it."
    )
    min_confidence: float = Field(
        0, ge=0, le=1, description="Keep pairs whose order the fit gives at least this probability."
    )
    split: Split = Field("all", description="Which prompts to write.")
    test_share: float = Field(0.1, ge=0, le=1, description="The test split's share of prompts.")
    beta: float | None = Field(None, gt=0, description="The KL penalty in tables of rewards.")
    criterion: str = Field("", description="The criterion that training data follows, if any.")
    media: bool = Field(True, description="Write media in full, and not only their stored names.")

    @property
    def only_rewards(self) -> bool:
        return self.format.startswith("rewards")

    @property
    def needs_fit(self) -> bool:
        return self.only_rewards or self.pairs == "fit" or self.min_confidence > 0
