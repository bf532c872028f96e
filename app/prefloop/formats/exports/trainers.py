"""The rows that TRL, OpenAI and LLaMA-Factory train on."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from prefloop.formats.chat import Chat, chat_of, write_transcript
from prefloop.formats.exports.examples import Examples
from prefloop.formats.turns import alternating_turns, openai_turns

Rows = Iterator[dict[str, Any]]

_SHAREGPT_ROLES = {"user": "human", "assistant": "gpt"}


def messages(prompt: str | Chat) -> list[dict[str, str]]:
    return [{"role": turn.role, "content": turn.content} for turn in chat_of(prompt)]


def reply(text: str) -> list[dict[str, str]]:
    return [{"role": "assistant", "content": text}]


@dataclass(frozen=True)
class Trl:
    conversational: bool

    def preference(self, examples: Examples) -> Rows:
        prompt = self._prompt(examples)
        for chosen, rejected, gap in examples.pairs():
            yield {
                "prompt": prompt,
                "chosen": self._completion(examples, chosen),
                "rejected": self._completion(examples, rejected),
                **(gap._asdict() if gap else {}),
            }

    def unpaired(self, examples: Examples) -> Rows:
        prompt = self._prompt(examples)
        for text, good in examples.labelled():
            yield {"prompt": prompt, "completion": self._completion(examples, text), "label": good}

    def supervised(self, examples: Examples) -> Rows:
        prompt = self._prompt(examples)
        for text in examples.targets():
            yield {"prompt": prompt, "completion": self._completion(examples, text)}

    def _prompt(self, examples: Examples) -> object:
        prompt = examples.bundle.prompt.prompt
        if self.conversational:
            return messages(prompt)
        return prompt if isinstance(prompt, str) else write_transcript(prompt)

    def _completion(self, examples: Examples, text: str) -> object:
        if self.conversational:
            return reply(text)
        return text if isinstance(examples.bundle.prompt.prompt, str) else f" {text}"


def openai_dpo(examples: Examples) -> Rows:
    asked = {"messages": openai_turns(examples.bundle.prompt.prompt)}
    for chosen, rejected, _ in examples.pairs():
        yield {
            "input": asked,
            "preferred_output": reply(chosen),
            "non_preferred_output": reply(rejected),
        }


def llamafactory_dpo(examples: Examples) -> Rows:
    conversations = [
        {"from": _SHAREGPT_ROLES.get(turn["role"], turn["role"]), "value": turn["content"]}
        for turn in alternating_turns(examples.bundle.prompt.prompt)
    ]
    for chosen, rejected, gap in examples.pairs():
        yield {
            "conversations": conversations,
            "chosen": {"from": "gpt", "value": chosen},
            "rejected": {"from": "gpt", "value": rejected},
            **(gap._asdict() if gap else {}),
        }


def llamafactory_kto(examples: Examples) -> Rows:
    history = alternating_turns(examples.bundle.prompt.prompt)
    for text, good in examples.labelled():
        yield {"messages": history + reply(text), "label": good}
