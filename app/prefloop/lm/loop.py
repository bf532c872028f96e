"""Rounds of sampling, informative pairs, labels and training."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from prefloop.formats.bundles import Bundle
from prefloop.formats.records import PromptRecord
from prefloop.lm import trainers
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
from prefloop.lm.dpo import Dpo
from prefloop.lm.drift import check_drift
from prefloop.lm.examples import Encoded, digest, encode_pairs, judgements_of, pairs_in
from prefloop.lm.head import informative_pairs
from prefloop.lm.policy import load_policy, save_policy, seen_prompts
from prefloop.lm.ppo import Ppo
from prefloop.lm.processes import on_first, reseed
from prefloop.lm.reward import Pooled, accuracy
from prefloop.lm.reward_model import new_reward_model
from prefloop.lm.sampling import replies
from prefloop.lm.settings import DPO_BETA, TARGET_KL, LoopSettings, PpoSettings, Tuning
from prefloop.lm.source import Source, load_checkpoint, save_checkpoint
from prefloop.lm.tokens import Reply, Tokens
from prefloop.lm.verdict import BY_TRAINING, record_wins
from prefloop.schemas.common import so_many
from prefloop.schemas.runs import Chart
from prefloop.training.errors import TrainingError
from prefloop.training.runs import Run

LEAST_ROUND = 100
SAMPLES_PER_PAIR = 4
CHECK_SHARE = 0.2
"""Of each later round's pairs, these set the policy against the reference."""
EPISODES_PER_LABEL = 3
KL_SAMPLES = 100

KL = Chart(
    title="KL from the reference", x="labels trained on", note="Nats per response, estimated."
)
ACCURACY = Chart(
    title="Reward model's accuracy",
    x="labels trained on",
    note="On the next round's decided pairs, before it has seen them.",
)


@dataclass
class Place:
    """How far the loop has come. It is saved before a round's labels and after its training."""

    round: int = 1
    labels: int = 0
    trained: int = 0  # of those labels
    duels: list[PromptLine] = field(default_factory=list)
    checks: list[PromptLine] = field(default_factory=list)


def loop(
    source: Source, tuning: Tuning, settings: LoopSettings, oracle: Oracle | None, out: Path
) -> Run:
    """`source` has the project in which people label."""
    run = source.open_run(out, "loop", asdict(tuning) | asdict(settings), may_change=["labels"])
    if not run.was_done:
        with run:
            on_first(lambda: source.project and source.project.import_files(*source.files))
            _Loop(Panel(source.project, oracle), tuning, settings, out, run).go()
    return run


def round_size(labels: int, wanted: int) -> int:
    """Rounds double, so that training on all pairs after each costs a few passes in all."""
    size, left = max(LEAST_ROUND, labels), wanted - labels
    return left if left < 1.5 * size else size


class _Loop:
    def __init__(
        self, panel: Panel, tuning: Tuning, settings: LoopSettings, out: Path, run: Run
    ) -> None:
        self.panel, self.settings, self.out, self.run = panel, settings, out, run
        self.policy = load_policy(tuning)
        self.pooled = Pooled(new_reward_model(tuning))
        self.target_kl = settings.target_kl or TARGET_KL[settings.method]
        self._untuned = {name: p.detach().clone() for name, p in self.policy.trainable().items()}
        self.trainer = self._new_trainer()
        saved = load_checkpoint(out, self.policy)
        self.place = Place(**saved.get("place", {}))
        if saved:
            self.trainer.load_state_dict(saved["trainer"])

    def _new_trainer(self) -> Dpo | Ppo:
        settings = self.settings
        if settings.method == "dpo":
            return Dpo(self.policy, settings.beta or DPO_BETA)
        return Ppo(self.policy, PpoSettings(settings.max_new_tokens, settings.beta, self.target_kl))

    def go(self) -> None:
        place, run, bundles = self.place, self.run, self.panel.bundles()
        prompts = [bundle.prompt for bundle in bundles]
        if not prompts:
            raise TrainingError("there are no prompts")
        pairs = self._fit(bundles)
        while place.labels < self.settings.labels:
            if not place.duels + place.checks:
                trainers.forget_checkpoints(self.out)
                self._propose(prompts, pairs)
                self._save()
            asked = place.duels + list(filter(differ, place.checks))
            *_, answers = self.panel.ask(asked, run)
            labels = place.labels + answers
            left = self.settings.labels - labels
            run.set_asking(left > 0)
            bundles = self.panel.bundles()
            self._review(bundles)
            pairs = self._fit(bundles)
            # A few that are missing, as after a skip, are asked for before training, not after.
            if not 0 < left < (labels - place.trained) / 4:
                self._train(prompts, pairs, labels)
                place.trained = labels
            place.round, place.labels = place.round + 1, labels
            place.duels, place.checks = [], []
            self._save()
        trainers.forget_checkpoints(self.out)
        kl = check_drift(self.policy, prompts, self.settings.max_new_tokens, run)
        seen = seen_prompts(self.policy.tuning.model).union(map(digest, prompts))
        self.pooled.model.save(self.out / "reward", seen)
        save_policy(self.policy, self.out / "policy", seen)
        earlier = len(set(judgements_of(pairs))) - place.labels
        others = (
            f", and {so_many(earlier, 'other judgement')} in the project" if earlier > 0 else ""
        )
        rounds = so_many(place.round - 1, "round")
        summary = f"Tuned on {place.labels:,} labels in {rounds}{others}."
        run.conclude(summary, labels=place.labels, kl=kl)

    def _propose(self, prompts: Sequence[PromptRecord], pairs: Sequence[Encoded]) -> None:
        place, settings, policy = self.place, self.settings, self.policy
        size = round_size(place.labels, settings.labels)
        self._advance(size, 0, "Sampling.")
        rng = reseed(policy.tuning.seed, place.round, 0)
        checks = round(CHECK_SHARE * size) if place.round > 1 else 0
        turns = [prompts[at] for at in np.resize(rng.permutation(len(prompts)), size).tolist()]
        write = partial(replies, policy, new_tokens=settings.max_new_tokens)
        source = f"{self.run.record.id} round {place.round}"

        with policy.model.disable_adapter():
            references = write(turns[:checks])
        place.checks = [
            with_responses(prompt, response_line(source, new), response_line("reference", old))
            for prompt, new, old in zip(turns, write(turns[:checks]), references, strict=False)
        ]

        each = SAMPLES_PER_PAIR if settings.pairs == "chosen" else 2
        asked = [prompt for prompt in turns[checks:] for _ in range(each)]
        candidates = {
            (prompt.id, reply.text.strip()): (prompt, reply)
            for prompt, reply in zip(asked, write(asked), strict=True)
        }
        place.duels = self._choose(list(candidates.values()), pairs, size - checks, source)
        if not place.duels and not any(map(differ, place.checks)):
            raise TrainingError("the model's samples are all alike, so there is nothing to compare")

    def _choose(
        self,
        candidates: Sequence[tuple[PromptRecord, Reply]],
        pairs: Sequence[Encoded],
        count: int,
        source: str,
    ) -> list[PromptLine]:
        groups: dict[str, list[int]] = {}
        for at, (prompt, _) in enumerate(candidates):
            groups.setdefault(prompt.id, []).append(at)
        if self.settings.pairs == "chosen":
            rows = [self._tokens(prompt, reply) for prompt, reply in candidates]
            head = self.pooled.fit(pairs, others=rows)
            picks = informative_pairs(
                head,
                self.pooled.of(rows),
                list(groups.values()),
                count,
                contrast=self.settings.method == "dpo",
            )
        else:
            picks = [pick for g in groups.values() for pick in zip(g[::2], g[1::2], strict=False)]
        lines = [response_line(source, reply) for _, reply in candidates]
        return [with_responses(candidates[a][0], lines[a], lines[b]) for a, b in picks]

    def _review(self, bundles: Sequence[Bundle]) -> None:
        """Set the round's answers against what the reward model expected."""
        place = self.place
        if not place.labels or place.trained < place.labels:
            return
        records = {bundle.prompt.id: bundle.prompt for bundle in bundles}
        duels = place.checks + place.duels
        rows = [
            self._tokens(records[duel["id"]], Reply(line["text"], "cut_off" in line))
            for duel in duels
            for line in duel["responses"]
        ]
        rewards = self.pooled.model.head_on(self.pooled.of(rows)).view(-1, 2)
        gaps, shares = (
            (rewards[:, 0] - rewards[:, 1]).tolist(),
            first_wins(duels, votes_on(duels, bundles)),
        )
        decided = [g * (s - 0.5) for g, s in zip(gaps, shares, strict=True) if s not in (None, 0.5)]
        if right := accuracy(np.array(decided)):
            self.run.log(ACCURACY, place.labels, {"right": right})
        checked = [duel["id"] for duel in place.checks]
        record_wins(self.run, BY_TRAINING, place.labels, checked, shares[: len(checked)], gaps)

    def _fit(self, bundles: Sequence[Bundle]) -> list[Encoded]:
        pairs = encode_pairs(self.policy.codec, list(pairs_in(bundles)))
        if pairs:
            self.pooled.fit(pairs)
        return pairs

    def _train(self, prompts: Sequence[PromptRecord], pairs: list[Encoded], labels: int) -> None:
        if not set(judgements_of(pairs)).issuperset(self.run.record.judgements):
            self.run.say("Some judgements no longer count, so the policy starts afresh.")
            self.policy.model.load_state_dict(self._untuned, strict=False)
            self.trainer, self.place.trained = self._new_trainer(), 0
            trainers.forget_checkpoints(self.out)
            self.run.use([])
            self._save()
        run, trainer, codec = self.run, self.trainer, self.policy.codec
        answers = labels - self.place.trained
        decided = [one for one in pairs if not one[0].tied]
        run.warn("ties", None if decided else "No pair has a winner yet, so nothing is learned.")
        if not (decided and answers):
            return

        def advance(done: float, message: str) -> None:
            self._advance(labels - self.place.labels, 0.2 + 0.8 * done, message)

        settings = self.settings
        openings = [codec.opening(one.prompt, settings.max_new_tokens) for one in prompts]
        if isinstance(trainer, Dpo):
            run.use(judgements_of(decided))
            trainer.train([(a, b) for _, a, b in decided], 1, self.out, run, advance)
            if settings.beta is None:
                drawn = reseed(self.policy.tuning.seed, self.place.round, 1).permutation(
                    len(prompts)
                )
                some = [openings[at] for at in np.resize(drawn, KL_SAMPLES)]
                kl = trainer.steer(some, settings.max_new_tokens, self.target_kl)
                run.log(KL, labels, {"policy": kl})
        else:
            run.use(judgements_of(pairs))
            span = range(trainer.episodes, trainer.episodes + EPISODES_PER_LABEL * answers)
            trainer.beta = settings.beta  # an adaptive one starts from the new reward's scale
            trainer.train(openings, self.pooled.model.token_rewards, span, run, advance)
        run.warn("cuts", codec.cuts())

    def _tokens(self, prompt: PromptRecord, reply: Reply) -> Tokens:
        return self.policy.codec.encode(prompt.prompt, [reply])[0]

    def _advance(self, size: int, done: float, message: str) -> None:
        progress = (self.place.labels + size * done) / self.settings.labels
        self.run.advance(progress, f"Round {self.place.round}. {message}")

    def _save(self) -> None:
        state = self.trainer.state_dict()
        save_checkpoint(self.out, self.policy, place=asdict(self.place), trainer=state)
