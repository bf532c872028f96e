"""Prompts and responses as a model's tokens, cut to fit its context, and as padded batches."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
from torch import Tensor

from prefloop.formats.chat import Chat, write_transcript
from prefloop.formats.exports.trainers import messages, reply
from prefloop.schemas.common import so_many
from prefloop.training.errors import TrainingError

PromptText = str | Chat

NEXT_TURN = re.compile(r"\s*\n(?:Human|Assistant|System):")
"""In a transcript it ends a response, as an end token does."""
TURN_TOKENS = 16
"""A line break and a speaker's name take fewer than these, even as single bytes."""


class Reply(NamedTuple):
    text: str
    cut_off: bool = False
    """Whether it ended before its writer had finished. Then no end token follows it."""


class Tokens(NamedTuple):
    prompt: list[int]
    response: list[int]


class Codec:
    """Training, sampling and scoring all see text through this, so that they agree."""

    def __init__(self, tokenizer: Any, stops: Sequence[int], limit: int) -> None:
        self.tokenizer, self.limit = tokenizer, limit
        self.stops = [
            one for one in dict.fromkeys([tokenizer.eos_token_id, *stops]) if one is not None
        ]
        if not self.stops:
            raise TrainingError(f"{tokenizer.name_or_path} has no token that ends a response")
        self.end = self._end_of_turn() if tokenizer.chat_template else self.stops[0]
        self._cut_prompts, self._cut_responses = set[int](), set[int]()

    def opening(self, prompt: PromptText, new_tokens: int) -> list[int]:
        """A prompt to sample from, with room for the response."""
        if new_tokens >= self.limit:
            raise TrainingError(
                f"--max-new-tokens {new_tokens} leaves no room for a prompt in {self.limit} tokens"
            )
        return self._shortened(self._prompt(prompt), self.limit - new_tokens)

    def encode(self, prompt: PromptText, replies: Sequence[Reply]) -> list[Tokens]:
        """All get the same prompt. It gives way first, down to a quarter of the context."""
        asked = self._prompt(prompt)
        responses = [self._response(prompt, one) for one in replies]
        room = max(self.limit - max(map(len, responses), default=0), self.limit // 4)
        asked = self._shortened(asked, room)
        left = self.limit - len(asked)
        self._cut_responses |= {hash(tuple(one)) for one in responses if len(one) > left}
        return [Tokens(asked, response[:left]) for response in responses]

    def decode(self, prompt: PromptText, response: list[int]) -> Reply:
        asked, ended = self._prompt(prompt), response[-1] in self.stops
        text = self._text_after(asked, response[: len(response) - ended])
        if self.is_transcript(asked) and (turn := NEXT_TURN.search(text)):
            text, ended = text[: turn.start()], True
        return Reply(text.removeprefix(self._gap(prompt)), cut_off=not ended)

    def is_transcript(self, prompt: list[int]) -> bool:
        """A model without a chat template would write the next turns of one too."""
        if self.tokenizer.chat_template:
            return False
        return self._text(prompt[-TURN_TOKENS:]).endswith("\nAssistant:")

    def begins_turn(self, response: list[int]) -> bool:
        """Whether its last tokens name the next speaker."""
        return bool(NEXT_TURN.search(self._text(response[-TURN_TOKENS:])))

    def as_judged(self, sampled: Tokens) -> Tokens:
        """As labellers and the reward model know it: with an end token for the next speaker."""
        prompt, response = sampled
        if not (self.is_transcript(prompt) and self.begins_turn(response)):
            return sampled
        said = NEXT_TURN.split(self._text_after(prompt, response))[0]
        length = len(response) - 1
        while length and self._text_after(prompt, response[: length - 1]).startswith(said):
            length -= 1
        return Tokens(prompt, [*response[:length], self.end])

    def cuts(self) -> str | None:
        """What has been cut so far, in words."""
        if not (self._cut_prompts or self._cut_responses):
            return None
        return (
            f"To fit {self.limit:,} tokens, {so_many(len(self._cut_prompts), 'prompt')} lost "
            f"the middle and {so_many(len(self._cut_responses), 'response')} the end."
        )

    def _text(self, ids: list[int]) -> str:
        options = {"skip_special_tokens": True, "clean_up_tokenization_spaces": False}
        return str(self.tokenizer.decode(ids, **options))

    def _text_after(self, prompt: list[int], response: list[int]) -> str:
        """Alone, a first word would lose its space where a tokenizer puts one before every text."""
        return self._text(prompt[-4:] + response).removeprefix(self._text(prompt[-4:]))

    def _prompt(self, prompt: PromptText) -> list[int]:
        ids: list[int]
        if self.tokenizer.chat_template:
            ids = self._plain(self._chat(messages(prompt), add_generation_prompt=True))
        else:
            text = prompt if isinstance(prompt, str) else write_transcript(prompt)
            ids = self.tokenizer(text, split_special_tokens=True, verbose=False).input_ids
        return ids or [self.end]

    def _response(self, prompt: PromptText, given: Reply) -> list[int]:
        text = given.text.removesuffix(self.tokenizer.decode([self.end]))
        # After a line break, lest the tokenizer put a space in front.
        lead = self._plain("\n")
        ids = self._plain(f"\n{self._gap(prompt)}{text}", split_special_tokens=True)
        if ids[: len(lead)] == lead:
            ids = ids[len(lead) :]
        else:
            ids = self._plain(self._gap(prompt) + text, split_special_tokens=True)
        return ids if given.cut_off and ids else [*ids, self.end]

    def _gap(self, prompt: PromptText) -> str:
        return "" if self.tokenizer.chat_template or isinstance(prompt, str) else " "

    def _plain(self, text: str, **options: bool) -> list[int]:
        encoded = self.tokenizer(text, add_special_tokens=False, verbose=False, **options)
        return list(encoded.input_ids)

    def _chat(self, turns: list[dict[str, str]], **options: bool) -> str:
        try:
            return str(self.tokenizer.apply_chat_template(turns, tokenize=False, **options))
        except Exception as error:  # a template raises what it likes
            raise TrainingError(
                f"the model's chat template refuses the chat that ends "
                f"{turns[-1]['content'][-60:]!r}: {error}"
            ) from None

    def _end_of_turn(self) -> int:
        after = self._chat(messages("Hello") + reply("MARK")).rpartition("MARK")[2]
        return next((one for one in self._plain(after) if one in self.stops), self.stops[0])

    def _shortened(self, ids: list[int], room: int) -> list[int]:
        """The start holds any system prompt, and the end the question."""
        if len(ids) <= room:
            return ids
        self._cut_prompts.add(hash(tuple(ids)))
        return ids[: room // 4] + ids[room // 4 - room :]


@dataclass(frozen=True)
class Batch:
    """Prompts padded on the left and responses on the right, so that all meet at one column."""

    ids: Tensor  # [rows, columns]
    attended: Tensor  # [rows, columns]: 0 for padding
    width: int  # the last so many columns are responses

    @classmethod
    def of(cls, rows: Sequence[Tokens], device: torch.device) -> "Batch":
        left, width = (max(len(row[part]) for row in rows) for part in (0, 1))
        ids, attended = torch.zeros((2, len(rows), left + width), dtype=torch.long)
        for at, (prompt, response) in enumerate(rows):
            span = slice(left - len(prompt), left + len(response))
            ids[at, span], attended[at, span] = torch.tensor(prompt + response), 1
        return cls(ids.to(device), attended.to(device), width)

    @property
    def responding(self) -> Tensor:
        """[rows, width]: where a response has a token."""
        return self.attended[:, -self.width :].bool()


def model_inputs(ids: Tensor, attended: Tensor) -> dict[str, Any]:
    positions = (attended.cumsum(1) - 1).clamp(min=0)
    return {
        "input_ids": ids,
        "attention_mask": attended,
        "position_ids": positions,
        "use_cache": False,
    }


def by_length(rows: Sequence[Tokens], tokens: int, extra: int = 0) -> Iterator[list[int]]:
    """The rows' positions in batches of like length, each of about so many tokens at most."""
    chosen: list[int] = []
    left = width = 0
    for at in sorted(range(len(rows)), key=lambda at: tuple(map(len, rows[at]))):
        left, width = len(rows[at].prompt), max(width, len(rows[at].response))
        if chosen and (len(chosen) + 1) * (left + width + extra) > tokens:
            yield chosen
            chosen, width = [], len(rows[at].response)
        chosen.append(at)
    if chosen:
        yield chosen
