"""Checks files against each other and against what is known, and passes on only what is new."""

import hashlib
import secrets
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from pydantic_core import to_json

from prefloop.feedback.registry import dump_verdict
from prefloop.formats.chat import wording
from prefloop.formats.errors import FileError
from prefloop.formats.limits import MOST_JUDGEMENTS, MOST_RESPONSES
from prefloop.formats.records import (
    REPLACES,
    JudgementRecord,
    PromptRecord,
    Record,
    ResponseRecord,
)

Fingerprint = tuple[int, str]
"""How many of a file's judgements have no id, and a digest of those in their order."""


@dataclass(slots=True)
class KnownResponse:
    number: int
    text: int | None  # a hash, so that a large corpus need not stay in memory
    source: str | None
    reference: float | None
    scores: dict[str, float] | None
    media: int | None


@dataclass(slots=True)
class KnownPrompt:
    number: int
    content: int
    media: int | None
    responses: dict[str, KnownResponse]


@dataclass(slots=True)
class NewPrompt:
    record: PromptRecord


@dataclass(slots=True)
class NewResponse:
    prompt: int
    record: ResponseRecord


@dataclass(slots=True)
class NewScores:
    """All the scores of a known response, some of them new."""

    response: int
    scores: dict[str, float]


@dataclass(slots=True)
class NewJudgement:
    prompt: int
    responses: list[int]
    record: JudgementRecord


Addition = NewPrompt | NewResponse | NewScores


def _hashed(media: list[str] | None) -> int | None:
    return hash(tuple(media)) if media else None


def replaced_by(extra: dict[str, Any] | None) -> list[str]:
    listed = extra.get(REPLACES) if extra else None
    return [one for one in listed if isinstance(one, str)] if isinstance(listed, list) else []


@dataclass
class Ledger:
    """Numbers prompts and responses in the order in which it first sees them."""

    judgement_ids: set[str] = field(default_factory=set)
    fingerprints: set[Fingerprint] = field(default_factory=set)
    prompts: dict[str, KnownPrompt] = field(default_factory=dict)
    replaced_ids: set[str] = field(default_factory=set)
    """Of judgements that some line says have been replaced."""
    response_count: int = 0
    known_judgements: int = 0
    stable_ids: bool = False
    """Derive missing ids from their file's judgements, so that converting twice gives the same."""
    _waiting: list[tuple[str, list[tuple[int, JudgementRecord]]]] = field(default_factory=list)

    def read(self, file: str, records: Iterable[tuple[int, Record]]) -> Iterator[Addition]:
        """Yield a file's additions to the corpus. Its judgements wait for `judgements`."""
        judgements = []
        for line, record in records:
            if isinstance(record, JudgementRecord):
                judgements.append((line, record))
                if len(judgements) > MOST_JUDGEMENTS:
                    raise FileError(file, line, f"more than {MOST_JUDGEMENTS:,} judgements")
                continue
            try:
                additions = self.add_prompt(record)
            except ValueError as error:
                raise FileError(file, line, str(error)) from None
            # Generated and written responses may have taken a stored prompt past the limit.
            grew = any(isinstance(one, NewResponse) for one in additions)
            if grew and len(self.prompts[record.id].responses) > MOST_RESPONSES:
                cause = f"prompt {record.id!r} has more than {MOST_RESPONSES:,} responses"
                raise FileError(file, line, cause)
            yield from additions
        self._waiting.append((file, judgements))

    def add_prompt(self, record: PromptRecord) -> list[Addition]:
        additions: list[Addition] = []
        content = hash(to_json(wording(record.prompt)))
        prompt = self.prompts.get(record.id)
        if prompt is None:
            prompt = self.prompts[record.id] = KnownPrompt(
                len(self.prompts), content, _hashed(record.media), {}
            )
            additions.append(NewPrompt(record))
        elif prompt.content != content:
            raise ValueError(f"prompt {record.id!r} is already known with another text")
        elif record.media and prompt.media != _hashed(record.media):
            raise ValueError(f"prompt {record.id!r} is already known with other media")
        for response in record.responses:
            text = None if response.text is None else hash(response.text)
            known = prompt.responses.get(response.id)
            if known is None:
                prompt.responses[response.id] = KnownResponse(
                    self.response_count,
                    text,
                    response.source,
                    response.reference,
                    response.scores,
                    _hashed(response.media),
                )
                self.response_count += 1
                additions.append(NewResponse(prompt.number, response))
                continue
            for name, old, new in (
                ("text", known.text, text),
                ("list of media", known.media, _hashed(response.media)),
                ("source", known.source, response.source),
                ("reference", known.reference, response.reference),
            ):
                if new is not None and new != old:
                    raise ValueError(
                        f"response {response.id!r} of prompt {record.id!r} is already known "
                        f"with another {name}; give the new one its own id"
                    )
            scores = (known.scores or {}) | (response.scores or {})
            if scores != (known.scores or {}):
                known.scores = scores
                additions.append(NewScores(known.number, scores))
        if prompt.responses and all(known.reference == 0 for known in prompt.responses.values()):
            raise ValueError(f"every response of prompt {record.id!r} has a reference of 0")
        return additions

    def judgements(self) -> list[NewJudgement]:
        """The new judgements of all files read, each with an id."""
        new = []
        # Shortest first, so that a file is seen to extend another whatever their order.
        for file, lines in sorted(self._waiting, key=lambda waiting: len(waiting[1])):
            repeated, digest = self._fingerprint([r for _, r in lines if r.id is None])
            batch = digest[:12] if self.stable_ids else secrets.token_hex(6)
            for position, (line, record) in enumerate(lines):
                try:
                    judgement = self._resolve(record)
                except ValueError as error:
                    raise FileError(file, line, str(error)) from None
                self.replaced_ids.update(replaced_by(record.extra))
                if record.replaced and record.id:
                    self.replaced_ids.add(record.id)
                if record.id is None and repeated:
                    repeated -= 1
                    self.known_judgements += 1
                elif record.id in self.judgement_ids:
                    self.known_judgements += 1
                else:
                    record.id = record.id or f"{batch}-{position}"
                    self.judgement_ids.add(record.id)
                    new.append(judgement)
        self._waiting.clear()
        for judgement in new if self.replaced_ids else ():
            judgement.record.replaced |= judgement.record.id in self.replaced_ids
        return new

    def _fingerprint(self, records: list[JudgementRecord]) -> tuple[int, str]:
        """The length of the longest earlier file that these repeat or extend, and a digest."""
        lengths = {length for length, _ in self.fingerprints}
        digest = hashlib.sha256()
        repeated = 0
        for length, record in enumerate(records, 1):
            verdict = record.verdict
            identity = (record.prompt_id, record.responses, record.labeller, record.criterion)
            digest.update(to_json((*identity, record.at, verdict.kind, dump_verdict(verdict))))
            if length in lengths and (length, digest.hexdigest()) in self.fingerprints:
                repeated = length
        if records:
            self.fingerprints.add((len(records), digest.hexdigest()))
        return repeated, digest.hexdigest()

    def _resolve(self, record: JudgementRecord) -> NewJudgement:
        prompt = self.prompts.get(record.prompt_id)
        if prompt is None:
            raise ValueError(f"there is no prompt {record.prompt_id!r}; add the file that holds it")
        try:
            responses = [prompt.responses[response].number for response in record.responses]
        except KeyError as missing:
            raise ValueError(f"prompt {record.prompt_id!r} has no response {missing}") from None
        if len(set(responses)) < len(responses):
            raise ValueError("a response is judged against itself")
        return NewJudgement(prompt.number, responses, record)
