"""What a project or files hold for training: prompts, pairs and texts to imitate."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from prefloop.formats.bundles import Bundle
from prefloop.formats.exports.evidence import counted
from prefloop.formats.exports.examples import Examples
from prefloop.formats.options import ExportOptions
from prefloop.formats.records import PromptRecord, ResponseRecord, flatten
from prefloop.formats.writing import in_split
from prefloop.lm.tokens import Codec, Reply, Tokens


@dataclass(frozen=True)
class Pair:
    prompt: PromptRecord
    chosen: ResponseRecord
    rejected: ResponseRecord
    tied: bool
    judgements: Sequence[str]


Encoded = tuple[Pair, Tokens, Tokens]


@dataclass(frozen=True)
class Target:
    prompt: PromptRecord
    response: ResponseRecord
    judgements: list[str]


def reply_of(response: ResponseRecord) -> Reply:
    return Reply(response.text or "", bool((response.model_extra or {}).get("cut_off")))


def digest(prompt: PromptRecord) -> str:
    return hashlib.sha256(flatten(prompt.prompt).strip().encode()).hexdigest()[:16]


def split(bundles: Iterable[Bundle], test_share: float) -> tuple[list[Bundle], list[Bundle]]:
    """To train on, and held out. It is the split that exports make."""
    test = ExportOptions(split="test", test_share=test_share)
    parts: tuple[list[Bundle], list[Bundle]] = ([], [])
    for bundle in bundles:
        parts[in_split(bundle.prompt, test)].append(bundle)
    return parts


def text_only(bundles: Iterable[Bundle]) -> list[Bundle]:
    """A language model would not see the media that people judged."""
    return [b for b in bundles if not any(one.media for one in b.prompt.parts)]


def only(bundles: Iterable[Bundle], judgements: Iterable[str]) -> list[Bundle]:
    wanted = set(judgements)
    return [
        replace(bundle, judgements=[one for one in bundle.judgements if one.id in wanted])
        for bundle in bundles
    ]


def pairs_in(bundles: Iterable[Bundle], criterion: str = "") -> Iterator[Pair]:
    for bundle in bundles:
        examples = Examples(bundle, ExportOptions(criterion=criterion))
        for vote in examples.votes():
            a, b = examples.responses[vote.a], examples.responses[vote.b]
            if a.text is not None and b.text is not None and a.text != b.text:
                ordered = (b, a) if vote.winner == "b" else (a, b)
                tied = vote.winner not in ("a", "b")
                behind = [vote.judgement, *filter(None, [vote.other_mark])]
                yield Pair(bundle.prompt, *ordered, tied, [one.id or "" for one in behind])


def targets_in(bundles: Iterable[Bundle], *, preferred: bool) -> Iterator[Target]:
    """What labellers wrote, less what they went on to correct or mark bad.

    `preferred` adds the other responses that were marked good, or else each prompt's best.
    """
    for bundle in bundles:
        judgements = counted(bundle.judgements, "")
        written = {one.responses[-1] for one in judgements if one.verdict.writes}
        wanted = set(Examples(bundle, ExportOptions()).targets())
        for response in bundle.prompt.responses:
            if response.text in wanted and (preferred or response.id in written):
                wanted.remove(response.text)
                ids = [one.id for one in judgements if one.id and response.id in one.responses]
                yield Target(bundle.prompt, response, ids)


def judgements_of(pairs: Iterable[Encoded]) -> list[str]:
    return [judgement for pair, _, _ in pairs for judgement in pair.judgements]


def encode_pairs(codec: Codec, pairs: Sequence[Pair]) -> list[Encoded]:
    """Without the pairs that differ only past the end of the context."""
    known: dict[tuple[str, str, str], list[Tokens]] = {}
    encoded = []
    for pair in pairs:
        key = (pair.prompt.id, pair.chosen.id, pair.rejected.id)
        if key not in known:
            replies = [reply_of(pair.chosen), reply_of(pair.rejected)]
            known[key] = codec.encode(pair.prompt.prompt, replies)
        chosen, rejected = known[key]
        if chosen != rejected:
            encoded.append((pair, chosen, rejected))
    return encoded
