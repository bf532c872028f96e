"""Blind pairs of a tuned model against its reference, on prompts that it has not seen."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from prefloop.formats.records import PromptRecord
from prefloop.formats.saving import save
from prefloop.lm.asking import (
    Oracle,
    Panel,
    PromptLine,
    differ,
    first_wins,
    response_line,
    votes_on,
    with_responses,
)
from prefloop.lm.drift import warn_of_repetition
from prefloop.lm.examples import digest
from prefloop.lm.policy import load_policy, log_probs, seen_prompts
from prefloop.lm.processes import on_first, reseed, spread
from prefloop.lm.responses import source_name
from prefloop.lm.reward_model import load_reward_model
from prefloop.lm.sampling import sample
from prefloop.lm.settings import Evaluation, Tuning
from prefloop.lm.source import Source
from prefloop.lm.tokens import Reply
from prefloop.lm.verdict import BY_ANSWERS, record_wins
from prefloop.training.errors import TrainingError
from prefloop.training.runs import Run

PAIRS = "pairs.json"
TALLY_SECONDS = 15


@dataclass(frozen=True)
class Match:
    """The samples, each list with an entry for each pair, and the tuned model's first."""

    duels: list[PromptLine]
    lengths: list[tuple[int, int]]
    log_ratios: list[float] | None  # None where the two models have other tokens
    reward_gaps: list[float] | None


def evaluate(
    source: Source, tuning: Tuning, settings: Evaluation, oracle: Oracle | None, out: Path
) -> Run:
    """The prompts are those of the source's files, or else of its project."""
    run = source.open_run(
        out, "evaluate", {"model": tuning.model, "seed": tuning.seed} | asdict(settings)
    )
    with run:
        file = out / PAIRS
        if not on_first(file.exists):
            run.advance(0, "Sampling.")
            made = _play(_unseen(source, tuning, settings), tuning, settings, run)
            on_first(lambda: save([json.dumps(asdict(made)).encode()], file))
        match = Match(**json.loads(on_first(file.read_bytes)))
        texts = ([duel["responses"][side]["text"] for duel in match.duels] for side in (0, 1))
        warn_of_repetition(run, *texts)
        panel, asked = Panel(source.project, oracle), list(filter(differ, match.duels))
        due = time.monotonic() + TALLY_SECONDS
        for answers in panel.ask(asked, run):
            run.report.progress = min(answers / max(len(asked), 1), 1)
            if on_first(lambda due=due: time.monotonic() > due):  # type: ignore[misc]
                _tally(match, panel, run)
                due = time.monotonic() + TALLY_SECONDS
        run.set_asking(False)
        _tally(match, panel, run)
    return run


def _unseen(source: Source, tuning: Tuning, settings: Evaluation) -> list[PromptRecord]:
    seen = seen_prompts(tuning.model) | seen_prompts(settings.reference)
    prompts = [bundle.prompt for bundle in source.bundles() if digest(bundle.prompt) not in seen]
    if not prompts:
        raise TrainingError(
            f"{tuning.model} has seen all of these prompts; give new ones in a file"
        )
    order = np.random.default_rng(tuning.seed).permutation(len(prompts))
    return [prompts[at] for at in np.resize(order, settings.pairs)]


def _play(prompts: Sequence[PromptRecord], tuning: Tuning, settings: Evaluation, run: Run) -> Match:
    """One model is in memory at a time."""
    sides: list[list[Reply]] = []
    samples, lengths, vocabularies, log_ratios = [], [], [], None
    for side, model in enumerate((tuning.model, settings.reference)):
        policy = load_policy(replace(tuning, model=model), adapted=None)
        codec, new_tokens = policy.codec, settings.max_new_tokens
        reseed(tuning.seed, side)
        openings = [codec.opening(prompt.prompt, new_tokens) for prompt in prompts]
        drawn = spread(openings, partial(sample, policy, new_tokens=new_tokens))
        written = zip(prompts, drawn, strict=True)
        sides.append([codec.decode(prompt.prompt, one.tokens.response) for prompt, one in written])
        samples.append(drawn)
        lengths.append([len(codec.as_judged(one.tokens).response) for one in drawn])
        vocabularies.append(codec.tokenizer.get_vocab())
        run.warn("cuts", codec.cuts())
        if side and vocabularies[0] == vocabularies[1]:
            before = log_probs(policy, [one.tokens for one in samples[0]])
            log_ratios = [sum(one.log_probs) - b for one, b in zip(samples[0], before, strict=True)]
        del policy

    gaps = None
    if settings.reward:
        scorer = load_reward_model(settings.reward, tuning)
        pairs = zip(prompts, *sides, strict=True)
        rows = [row for prompt, *two in pairs for row in scorer.codec.encode(prompt.prompt, two)]
        gaps = np.subtract(*np.reshape(scorer.rewards(rows), (-1, 2)).T).tolist()
    names = source_name(tuning.model), source_name(settings.reference)
    duels = [
        with_responses(prompt, *map(response_line, names, two))
        for prompt, *two in zip(prompts, *sides, strict=True)
    ]
    return Match(duels, list(zip(*lengths, strict=True)), log_ratios, gaps)


def _tally(match: Match, panel: Panel, run: Run) -> None:
    votes = votes_on(match.duels, panel.bundles())
    shares = first_wins(match.duels, votes)
    run.use(judgement for own in votes for pair in own for judgement in pair.judgements)
    judged = sum(share is not None for share in shares)
    prompts = [duel["id"] for duel in match.duels]
    people, model = record_wins(run, BY_ANSWERS, judged, prompts, shares, match.reward_gaps)
    kl = fmean(match.log_ratios) if match.log_ratios else None
    length, reference_length = np.mean(match.lengths, axis=0).tolist()
    gain = fmean(match.reward_gaps) if match.reward_gaps else None
    alike = sum(not differ(duel) for duel in match.duels)
    sentences = [
        f"The tuned model wins {people.value:.1%} of {people.count:,} pairs on "
        f"{len(set(prompts)):,} unseen prompts "
        f"(90% interval {people.low:.1%} to {people.high:.1%})."
        if people
        else "No pair has been judged.",
        f"The reward model gives it {model:.1%}, and {gain:+.2f} in reward."
        if model is not None
        else "",
        f"Its KL from the reference is about {max(kl, 0):.1f} nats." if kl is not None else "",
        f"{alike:,} pairs were alike, and tied unasked." if alike else "",
        f"It writes {length:.1f} tokens, and the reference {reference_length:.1f}.",
    ]
    run.conclude(
        " ".join(filter(None, sentences)),
        win_rate=people,
        reward_win_rate=model,
        reward_gain=gain,
        kl=kl,
        length=length,
        reference_length=reference_length,
    )
