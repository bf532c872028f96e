"""What cutting a large prompt into blocks costs, on real votes merged into one prompt.

python -m bench.one_large_prompt DATA --sets llmfao ukpconvarg1 --splits 2
"""

import time
from dataclasses import replace
from statistics import mean
from unittest.mock import patch

import numpy as np
from threadpoolctl import threadpool_limits

from bench.markdown import begin_table, print_row
from bench.public_sets import VoteSet, parser_for, vote_sets
from prefloop.feedback.kind import OVERALL
from prefloop.learning import blocks
from prefloop.learning.features import build_features
from prefloop.learning.fit import fit_rewards
from prefloop.learning.holdout import decisive, score_posterior, split
from prefloop.learning.terms import rows_of

VOTES = (200, 1000, 4000)


def measure(votes: VoteSet, count: int, largest_block: int) -> tuple[str, float]:
    """Agreement with the held-out half, and a fit's seconds."""
    corpus = votes.corpus
    merged = replace(corpus, prompt=corpus.prompt * 0, prompt_ids=["all"], prompt_texts=[""])
    scores, seconds = [], []
    with patch.object(blocks, "LARGEST_BLOCK", largest_block):
        features = build_features(merged)
        for rng in np.random.default_rng(votes.seed).spawn(votes.splits):
            askable, held_out = split(votes.votes, 0.5, rng)
            asked = rows_of(askable, rng.permutation(len(askable.a))[:count])
            started = time.process_time()
            fit = fit_rewards(features, {OVERALL: [asked]})
            seconds.append(time.process_time() - started)
            scores.append(score_posterior(decisive(held_out), features, fit.leading).accuracy)
    return f"{mean(scores):.3f}", mean(seconds)


if __name__ == "__main__":
    arguments = parser_for(__doc__).parse_args()
    begin_table("Agreement", "Set", "Responses", "Votes", "Whole", "Seconds", "Cut", "Seconds")
    with threadpool_limits(1):
        for votes in vote_sets(arguments):
            size = len(votes.corpus.prompt)
            for count in VOTES:
                whole, cut = (measure(votes, count, most) for most in (size, blocks.LARGEST_BLOCK))
                print_row(votes.name, size, count, *whole, *cut)
