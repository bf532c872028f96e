"""The rows that people analyse: native lines, battles, votes and rewards."""

from collections.abc import Callable
from typing import Any

from pydantic_core import to_json

from prefloop.feedback.comparison import Comparison
from prefloop.formats.chat import Chat
from prefloop.formats.exports.evidence import votes_in
from prefloop.formats.exports.examples import Examples
from prefloop.formats.exports.trainers import Rows, messages, reply
from prefloop.formats.native import write_line
from prefloop.formats.records import JudgementRecord

VOTE_COLUMNS = (
    *("prompt_id", "prompt", "kind", "id_a", "id_b", "source_a", "source_b"),
    *("response_a", "response_b", "winner", "strength", "value", "criterion", "labeller"),
    *("vote_id", "sides_known", "comment", "seconds", "at", "replaced", "excluded"),
)
REWARD_COLUMNS = ("prompt_id", "id", "source", "reward", "sd", "rlhf", "dpo", "prompt", "text")

_ARENA_WINNERS = {"a": "model_a", "b": "model_b", "tie": "tie", "both_bad": "tie (bothbad)"}


def native(examples: Examples) -> Rows:
    record, url = examples.bundle.prompt, examples.bundle.media_url
    line = write_line(record)
    if any(part.media for part in record.parts):
        # A line for each response, since all their media might not fit one.
        yield _with_media(line, url) | {"responses": []}
        bare = {"id": line["id"], "prompt": line["prompt"]}
        yield from (bare | {"responses": [_with_media(one, url)]} for one in line["responses"])
    else:
        yield line
    yield from map(write_line, _listed(examples))


def _with_media(line: dict[str, Any], url: Callable[[str], str]) -> dict[str, Any]:
    return line | {"media": list(map(url, line["media"]))} if "media" in line else line


def arena(examples: Examples) -> Rows:
    record = examples.bundle.prompt
    history = messages(record.prompt)
    turn = 1 + sum(said["role"] == "assistant" for said in history)
    by_fit = examples.options.pairs == "fit"
    for vote in examples.votes():
        a, b, judgement = examples.responses[vote.a], examples.responses[vote.b], vote.judgement
        shown_so = isinstance(judgement.verdict, Comparison) and judgement.sides_known
        # No null in a column: `datasets` takes its types from the first rows.
        row = {
            "question_id": record.id,
            "model_a": a.source or a.id,
            "model_b": b.source or b.id,
            "winner": _ARENA_WINNERS[vote.winner],
            "judge": "" if by_fit else judgement.labeller or "",
            "turn": turn,
            "sides_known": shown_so and not by_fit,
        }
        if a.text is not None and b.text is not None:
            row["conversation_a"] = history + reply(a.text)
            row["conversation_b"] = history + reply(b.text)
        yield row


def votes(examples: Examples) -> Rows:
    """A row for each judgement on one or two responses, and for each pair in a larger one."""
    record = examples.bundle.prompt
    prompt = _in_one_cell(record.prompt)

    def side(letter: str, id: str) -> dict[str, object]:
        response = examples.responses[id]
        own = {"id": id, "source": response.source, "response": response.text}
        return {f"{name}_{letter}": value for name, value in own.items()}

    for judgement in _listed(examples):
        line = write_line(judgement)
        kind, key = judgement.verdict.kind, judgement.id
        shared = {"prompt": prompt, "kind": kind, "vote_id": key}
        row = {name: line.get(name) for name in _FROM_THE_LINE} | shared
        if len(judgement.responses) == 1:
            value = line.get("name", line.get("value", line.get("good")))
            yield row | side("a", judgement.responses[0]) | {"value": value}
        for number, (a, b, winner, *_) in enumerate(votes_in(judgement), 1):
            yield (
                row
                | side("a", a)
                | side("b", b)
                | {
                    "winner": winner,
                    "sides_known": kind == Comparison.kind and judgement.sides_known,
                    "vote_id": f"{key}-{number}" if key and len(judgement.responses) > 2 else key,
                }
            )


_FROM_THE_LINE = (
    *("prompt_id", "strength", "criterion", "labeller", "comment"),
    *("seconds", "at", "replaced", "excluded"),
)


def rewards(examples: Examples) -> Rows:
    record = examples.bundle.prompt
    prompt = _in_one_cell(record.prompt)
    for id, result in examples.results.items():
        response = examples.responses[id]
        named = {"prompt_id": record.id, "id": id, "source": response.source}
        yield named | result._asdict() | {"prompt": prompt, "text": response.text}


def _listed(examples: Examples) -> list[JudgementRecord]:
    everything, history = examples.bundle.judgements, examples.options.history
    return [j for j in everything if history or not (j.replaced or j.excluded)]


def _in_one_cell(prompt: str | Chat) -> str:
    return prompt if isinstance(prompt, str) else to_json(messages(prompt)).decode()
