"""What an export is written from: one prompt with all that is known of it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from prefloop.formats.records import JudgementRecord, PromptRecord


class ResponseResult(NamedTuple):
    reward: float
    sd: float
    rlhf: float
    dpo: float


@dataclass(frozen=True, slots=True)
class Bundle:
    prompt: PromptRecord
    judgements: list[JudgementRecord]
    results: list[ResponseResult | None] | None = None
    """One per response; None for a response that is newer than the fit."""
    media_url: Callable[[str], str] = str
    """From media as the records name them to media as a file should hold them."""
