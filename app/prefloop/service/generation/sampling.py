"""Which responses a prompt lacks, and how to ask for them. Projects and files share this."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from prefloop.formats.records import PromptRecord, ResponseRecord, flatten
from prefloop.formats.turns import openai_turns
from prefloop.schemas.generation import Sampling
from prefloop.service.generation.asks import Ask, Completion, Model, NoReplyError

Store = Callable[[ResponseRecord], None]


@dataclass(frozen=True)
class Sampler:
    sources: dict[str, Model]
    sampling: Sampling

    @classmethod
    def of(cls, models: Sequence[Model], sampling: Sampling) -> "Sampler":
        """A source is the model's name, with its endpoint's where two of these share one."""
        distinct = {str(model): model for model in models}.values()
        uses = Counter(model.name for model in distinct)
        variant = f" ({sampling.variant})" if sampling.variant else ""
        return cls(
            {f"{one if uses[one.name] > 1 else one.name}{variant}": one for one in distinct},
            sampling,
        )

    def asks(self, record: PromptRecord, store: Store) -> Iterator[Ask | None]:
        """One request for each response, since not every server takes `n`."""
        if not flatten(record.prompt).strip():  # a prompt that is known only from votes
            return
        present = Counter(one.source for one in record.responses if one.text is not None)
        messages = self._messages(record)
        options = self.sampling.model_dump(
            include={"max_tokens", "temperature", "top_p"}, exclude_none=True
        )
        for number in range(self.sampling.n):
            for source, model in self.sources.items():
                if number < present[source]:
                    yield None
                else:
                    keep = partial(_keep, store, source)
                    yield Ask(model, f"prompt {record.id!r}", messages, keep, options)

    def _messages(self, record: PromptRecord) -> list[dict[str, Any]]:
        turns = openai_turns(record.prompt)
        if system := self.sampling.system.strip():
            # Many chat templates take only one system message.
            own = [turns.pop(0)["content"]] if turns[0]["role"] == "system" else []
            turns.insert(0, {"role": "system", "content": "\n\n".join([system, *own])})
        return turns


def _keep(store: Store, source: str, completion: Completion) -> None:
    if completion.cut_off and not completion.text.strip():
        raise NoReplyError("it was cut off before its first word, by max_tokens or a filter")
    store(
        ResponseRecord.model_validate(
            {
                # Random, so that responses made in different places can join one project.
                "id": f"{source[:200]}-{secrets.token_hex(4)}",
                "text": completion.text,
                "source": source,
                **({"cut_off": True} if completion.cut_off else {}),
            }
        )
    )
