"""The fit and the selection against simulated labellers, whose truth is known.

python -m bench.crowd [--runs N] [--only coverage|careless|sorting|best]
"""

import argparse
from dataclasses import replace
from functools import cmp_to_key
from math import lgamma, log

import numpy as np

from bench.best_response import RULES, found
from bench.synthetic import made_up_corpus
from prefloop.learning.arrays import Floats
from prefloop.learning.features import Features, build_features
from prefloop.learning.fit import fit_rewards
from prefloop.learning.holdout import baselines
from prefloop.learning.replay import Recording, random_votes, replay
from prefloop.learning.shares import Z_90
from prefloop.learning.simulated_crowd import TRUTH_SD, SimulatedCrowd, draw_truth
from prefloop.learning.terms import joined

CAREFUL = 14  # labellers; 6 more are 30% of all
SHAPES = ((200, 2), (100, 4), (20, 10), (1, 50))  # prompts, and the responses of each
SORTED = 50


def project(
    prompts: int, size: int, sd: float, rng: np.random.Generator
) -> tuple[Features, Floats]:
    features = build_features(made_up_corpus([size] * prompts, rng, sources=min(size, 5)))
    return features, draw_truth(features.prompt, rng) * sd / TRUTH_SD


def coverage(runs: int) -> None:
    print("True rewards inside their 90% interval, at 1, 3 and 10 votes a response")
    for prompts, size in SHAPES:
        for sd in (1.0, 1.5):
            line = f"{prompts:4} prompts of {size:2}, true sd {sd}"
            for rule in ("random", "ranking"):
                covered = []
                for rng in np.random.default_rng(0).spawn(runs):
                    features, truth = project(prompts, size, sd, rng)
                    budgets = [len(truth) * votes for votes in (1, 3, 10)]
                    crowd = SimulatedCrowd(truth, rng, CAREFUL)
                    fits = [at.fit for at in replay(features, crowd, rule, budgets, rng)]
                    covered.append([np.mean(abs(f.reward - truth) <= Z_90 * f.sd) for f in fits])
                line += f"   {rule} " + " ".join(f"{one:.1%}" for one in np.mean(covered, axis=0))
            print(line, flush=True)


def careless(runs: int) -> None:
    print("Rise in error once random and always-left labellers give 30% of the votes")
    for prompts, size in SHAPES:
        line = f"{prompts:4} prompts of {size:2}"
        for votes in (3, 10):
            errors = []
            for rng in np.random.default_rng(1).spawn(runs):
                features, truth = project(prompts, size, TRUTH_SD, rng)
                count = votes * len(truth)
                good = random_votes(features, SimulatedCrowd(truth, rng, CAREFUL), count, rng)
                spoilers = SimulatedCrowd(truth, rng, careful=0, careless=3, one_sided=3)
                bad = random_votes(features, spoilers, round(count * 3 / 7), rng)
                mixed = joined([good, replace(bad, labeller=bad.labeller + CAREFUL)])
                rewards = [fit_rewards(features, {"": [one]}).reward for one in (good, mixed)]
                rewards += [baselines(features, one)["response"].reward for one in (good, mixed)]
                errors.append([np.mean((reward - truth) ** 2) for reward in rewards])
            clean, spoilt, plain_clean, plain_spoilt = np.sqrt(np.mean(errors, axis=0))
            line += f"   {votes:2} votes a response: {spoilt / clean - 1:+.1%}"
            line += f" (Bradley-Terry {plain_spoilt / plain_clean - 1:+.0%})"
        print(line, flush=True)


def best(runs: int) -> None:
    print("Prompts whose true best response is found, at 3 votes a response")
    for prompts, size in SHAPES[1:3]:
        line = f"{prompts:4} prompts of {size:2}"
        for rule in RULES:
            shares = []
            for rng in np.random.default_rng(3).spawn(runs):
                features, truth = project(prompts, size, TRUTH_SD, rng)
                crowd = SimulatedCrowd(truth, rng, CAREFUL)
                (last,) = replay(features, crowd, rule, [3 * len(truth)], rng)
                shares.append(found(last.fit.reward, truth, features.prompt))
            line += f"   {rule} {np.mean(shares):.1%}"
        print(line, flush=True)


def sorting(runs: int) -> None:
    least = lgamma(SORTED + 1) / log(2)
    print(
        f"Questions to order {SORTED} responses with no noise; no sort averages under {least:.0f}"
    )
    every_pair = np.column_stack(np.triu_indices(SORTED, 1))
    counts = []
    for rng in np.random.default_rng(2).spawn(runs):
        features, truth = project(1, SORTED, TRUTH_SD, rng)
        # A recording, because the service offers nobody a pair twice.
        oracle = Recording(SimulatedCrowd(truth, rng, careful=1, noise=0).ask(every_pair), rng)
        in_order = (
            at.labels
            for at in replay(features, oracle, "ranking", range(1, len(every_pair) + 1), rng)
            if (np.diff(at.fit.reward[np.argsort(truth)]) > 0).all()
        )
        counts.append((next(in_order, np.inf), comparisons_to_sort(truth)))
    ours, python = np.mean(counts, axis=0)
    quicksort = 2 * (SORTED + 1) * sum(1 / n for n in range(1, SORTED + 1)) - 4 * SORTED
    print(f"  ranking: {ours:.0f}   Python's sort: {python:.0f}   quicksort: {quicksort:.0f}")


def comparisons_to_sort(values: Floats) -> int:
    made = 0

    def compare(a: float, b: float) -> int:
        nonlocal made
        made += 1
        return int(np.sign(a - b))

    values.tolist().sort(key=cmp_to_key(compare))
    return made


if __name__ == "__main__":
    parts = {part.__name__: part for part in (coverage, careless, sorting, best)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=8)
    parser.add_argument("--only", choices=parts)
    arguments = parser.parse_args()
    for name in [arguments.only] if arguments.only else parts:
        parts[name](arguments.runs)
