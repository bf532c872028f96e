"""The steps that train on a project or on files: each reads, trains, and writes a model."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from prefloop.formats.bundles import Bundle
from prefloop.learning.arrays import Floats
from prefloop.lm import trainers
from prefloop.lm.dpo import Dpo
from prefloop.lm.drift import check_drift, some_of
from prefloop.lm.examples import (
    Encoded,
    digest,
    encode_pairs,
    judgements_of,
    only,
    pairs_in,
    reply_of,
    split,
    targets_in,
)
from prefloop.lm.policy import Policy, load_policy, save_policy, seen_prompts
from prefloop.lm.ppo import Ppo
from prefloop.lm.processes import on_first
from prefloop.lm.reward import Pooled, accuracy, reward_gaps, tune_body
from prefloop.lm.reward_model import RewardModel, load_reward_model, new_reward_model
from prefloop.lm.settings import DPO_BETA, DpoSettings, Epochs, PpoSettings, Tuning
from prefloop.lm.sft import train_sft
from prefloop.lm.source import CHECKPOINT, Source, load_checkpoint, save_checkpoint
from prefloop.schemas.common import Interval, so_many
from prefloop.schemas.runs import Chart
from prefloop.training.errors import TrainingError
from prefloop.training.runs import Run, judgements_behind

HELD_OUT = Chart(title="Accuracy on held-out prompts", x="epochs of tuning the body")
VALIDATION_SHARE = 0.1


def sft(source: Source, tuning: Tuning, plan: Epochs, out: Path, *, preferred: bool) -> Run:
    def work(run: Run) -> None:
        bundles, held_out = _data(source, run, plan.test_share, out)
        targets = list(targets_in(bundles, preferred=preferred))
        hint = "" if preferred else " --preferred imitates the best-liked responses instead."
        _require(targets, f"There is no demonstration or correction to train on.{hint}", plan)
        run.use(judgement for target in targets for judgement in target.judgements)
        policy = load_policy(tuning, "all")
        rows = [policy.codec.encode(t.prompt.prompt, [reply_of(t.response)])[0] for t in targets]
        run.warn("cuts", policy.codec.cuts())
        train_sft(policy, rows, plan.epochs, out, run)
        _finish(policy, out, (digest(target.prompt) for target in targets))
        left_out = len(list(targets_in(held_out, preferred=preferred)))
        others = f"; {left_out:,} more are on held-out prompts (--test-share)" if left_out else ""
        run.conclude(f"Tuned on {so_many(len(rows), 'response')}{others}.", responses=len(rows))

    return _step(source, out, "sft", work, **asdict(tuning), **asdict(plan), preferred=preferred)


def dpo(
    source: Source, tuning: Tuning, plan: Epochs, out: Path, settings: DpoSettings, criterion: str
) -> Run:
    def work(run: Run) -> None:
        bundles, held_out = _data(source, run, plan.test_share, out)
        decided = [pair for pair in pairs_in(bundles, criterion) if not pair.tied]
        _require(decided, "There is no pair with a winner to train on.", plan)
        policy = load_policy(tuning)
        pairs = encode_pairs(policy.codec, decided)
        run.warn("cuts", policy.codec.cuts())
        _require(pairs, "The pairs differ only past --max-length.", plan)
        run.use(judgements_of(pairs))
        trainer = Dpo(policy, settings.beta or DPO_BETA)
        trainer.train([(a, b) for _, a, b in pairs], plan.epochs, out, run, run.advance)

        run.say("Sampling, to measure the KL.")
        new_tokens = min(settings.max_new_tokens, policy.codec.limit * 3 // 4)
        prompts = [bundle.prompt for bundle in bundles]
        if settings.beta is None:
            asked = some_of(prompts, tuning.seed)
            openings = [policy.codec.opening(one.prompt, new_tokens) for one in asked]
            trainer.steer(openings, new_tokens, settings.target_kl)
        kl = check_drift(policy, [one.prompt for one in held_out] or prompts, new_tokens, run)
        tests = encode_pairs(policy.codec, [p for p in pairs_in(held_out, criterion) if not p.tied])
        right = accuracy(trainer.reward_gaps([(a, b) for _, a, b in tests]))
        _finish(policy, out, (digest(pair.prompt) for pair in decided))
        summary = (
            f"Tuned on {so_many(len(pairs), 'decided pair')}.{_tested(right, run)} Its KL from the "
            f"reference is about {kl:.1f} nats, in responses of up to {new_tokens:,} tokens."
        )
        run.conclude(summary, pairs=len(pairs), accuracy=right, kl=kl, beta=trainer.beta)

    given = asdict(tuning) | asdict(plan) | asdict(settings)
    return _step(source, out, "dpo", work, **given, criterion=criterion)


def reward(source: Source, tuning: Tuning, plan: Epochs, out: Path, criterion: str) -> Run:
    def work(run: Run) -> None:
        bundles, held_out = _data(source, run, plan.test_share, out)
        votes = list(pairs_in(bundles, criterion))
        _require(
            [v for v in votes if not v.tied], "There is no pair with a winner to train on.", plan
        )
        model = new_reward_model(tuning)
        pairs = encode_pairs(model.codec, votes)
        tests = encode_pairs(model.codec, list(pairs_in(held_out, criterion)))
        run.warn("cuts", model.codec.cuts())
        _require(pairs, "The pairs differ only past --max-length.", plan)
        run.use(judgements_of(pairs))
        run.advance(0, f"Fitting the head to {len(pairs):,} pairs.")
        tuned = _fit_reward(model, pairs, plan.epochs, out, run)
        model.save(out / "reward", seen_prompts(tuning.model) | {digest(v.prompt) for v in votes})
        trainers.forget_checkpoints(out)
        right = accuracy(reward_gaps(model, tests))
        summary = (
            f"Fitted the head {'and the body' if tuned else 'alone'}, given {len(pairs):,} pairs."
        )
        if right:
            run.log(HELD_OUT, plan.epochs if tuned else 0, {"right": right})
        summary += _tested(right, run)
        run.conclude(summary, pairs=len(pairs), body_tuned=tuned, accuracy=right)

    return _step(source, out, "reward", work, **asdict(tuning), **asdict(plan), criterion=criterion)


def ppo(
    source: Source,
    tuning: Tuning,
    settings: PpoSettings,
    out: Path,
    reward_folder: Path,
    episodes: int,
    test_share: float,
) -> Run:
    def work(run: Run) -> None:
        prompts = [bundle.prompt for bundle in split(source.bundles(), test_share)[0]]
        _require(prompts, "There is no prompt to train on.", Epochs(test_share=test_share))
        policy, scorer = load_policy(tuning), load_reward_model(reward_folder, tuning)
        if policy.codec.tokenizer.get_vocab() != scorer.codec.tokenizer.get_vocab():
            raise TrainingError(f"{reward_folder} has other tokens than {tuning.model}")
        run.use(on_first(lambda: judgements_behind(reward_folder)))
        openings = [policy.codec.opening(one.prompt, settings.max_new_tokens) for one in prompts]
        run.warn("cuts", policy.codec.cuts())
        trainer, saved_at = Ppo(policy, settings), time.monotonic()
        if saved := load_checkpoint(out, policy):
            trainer.load_state_dict(saved["trainer"])

        def advance(done: float, message: str) -> None:
            nonlocal saved_at
            if on_first(lambda: time.monotonic() - saved_at > trainers.CHECKPOINT_SECONDS):
                save_checkpoint(out, policy, trainer=trainer.state_dict())
                saved_at = time.monotonic()
            run.advance(done, message)

        trainer.train(openings, scorer.token_rewards, range(episodes), run, advance)
        kl = check_drift(policy, prompts, settings.max_new_tokens, run)
        _finish(policy, out, seen_prompts(str(reward_folder)).union(map(digest, prompts)))
        run.conclude(f"Tuned for {trainer.episodes:,} episodes.", episodes=trainer.episodes, kl=kl)

    given = asdict(tuning) | asdict(settings) | {"reward": str(reward_folder)}
    return _step(source, out, "ppo", work, **given, episodes=episodes, test_share=test_share)


def _step(
    source: Source, out: Path, kind: str, work: Callable[[Run], None], **given: object
) -> Run:
    run = source.open_run(out, kind, given)
    if not run.was_done:
        with run:
            work(run)
    return run


def _data(
    source: Source, run: Run, test_share: float, out: Path
) -> tuple[list[Bundle], list[Bundle]]:
    """A resumed run goes on with the judgements that it began with, if they all still count."""
    bundles, held_out = split(source.bundles(), test_share)
    counting = [one.id or "" for bundle in bundles for one in bundle.judgements if not one.excluded]
    resumes = on_first((out / trainers.CHECKPOINTS).exists)
    if resumes and set(counting).issuperset(run.record.basis):
        return only(bundles, run.record.basis), held_out
    if resumes:
        run.say("Some of this run's judgements no longer count, so it starts afresh.")
        trainers.forget_checkpoints(out)
    run.record.basis = counting
    return bundles, held_out


def _tested(right: Interval | None, run: Run) -> str:
    run.warn("untested", None if right else "No held-out prompt has a pair with a winner.")
    if not right:
        return ""
    return (
        f" It orders {right.value:.1%} of {right.count:,} pairs on held-out prompts as"
        f" the labellers did (90% interval {right.low:.1%} to {right.high:.1%})."
    )


def _require(found: Sequence[object], lack: str, plan: Epochs) -> None:
    if not found:
        held_out = f" --test-share holds out {plan.test_share:.0%} of the prompts."
        raise TrainingError(lack + (held_out if plan.test_share else ""))


def _fit_reward(
    model: RewardModel, pairs: Sequence[Encoded], epochs: float, out: Path, run: Run
) -> bool:
    """Whether the tuned body is kept. Some of the training prompts decide, never held-out ones."""
    parts: tuple[list[Encoded], list[Encoded]] = ([], [])
    for one in pairs:
        parts[int(digest(one[0].prompt)[-4:], 16) < VALIDATION_SHARE * 2**16].append(one)
    pooled, (fitted, validating) = Pooled(model), parts
    if epochs and all(any(not pair.tied for pair, _, _ in part) for part in parts):
        pooled.fit(fitted)
        before = _loss(reward_gaps(model, validating))
        tune_body(model, fitted, epochs, out, run)
        if _loss(reward_gaps(model, validating)) < before:
            model.body = model.body.float().merge_and_unload()
            return True
        model.body = model.body.unload()
    pooled.fit(pairs)
    return False


def _loss(gaps: Floats) -> float:
    return float(np.logaddexp(0, -gaps).mean())


def _finish(policy: Policy, out: Path, seen: Iterable[str]) -> None:
    save_policy(policy, out / "policy", set(seen))
    trainers.forget_checkpoints(out)
    on_first(lambda: (out / CHECKPOINT).unlink(missing_ok=True))
