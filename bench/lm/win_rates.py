"""`prefloop lm loop` on distilgpt2 with a simulated labeller, judged on unseen prompts.

python -m bench.lm.win_rates FOLDER dpo:cheerful dpo:together:random@200,400,600 [--seeds 0 1 2]

A run is METHOD:TASTE[:PAIRS][@LABELS]. With several LABELS, the one run goes on to each in turn.
"""

import argparse
import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import torch
import transformers

from bench.lm import judging, tastes
from bench.lm.openings import write_prompts


def measure(folder, named, seed):
    name, _, stages = named.partition("@")
    method, taste, pairs = [*name.split(":"), "chosen"][:3]
    out, seconds, busy = folder / f"{method}-{taste}-{pairs}-{seed}", 0.0, 0.0
    for labels in (stages or "600").split(","):
        command = f"""lm loop {write_prompts(folder / "prompts.jsonl")} --model {judging.START}
            --method {method} --oracle bench.lm.tastes:{taste} --labels {labels} --pairs {pairs}
            --max-new-tokens {judging.TOKENS} --seed {seed} --out {out}"""
        started, before = time.monotonic(), sum(os.times()[2:4])
        subprocess.run([sys.executable, "-m", "prefloop", *command.split()], check=True, stdout=2)
        seconds += time.monotonic() - started
        busy += sum(os.times()[2:4]) - before
        responses = judging.samples(out / "policy")
        wins, error = judging.win_rate(responses, getattr(tastes, taste))
        perplexity, fresh = judging.fluency(responses)
        print(
            f"| {method} | {taste} | {pairs} | {seed} | {labels} | {wins:.1%} ± {error:.1%} "
            f"| {perplexity:.0f} | {fresh:.1%} | {seconds / 60:.1f} | {busy / 60:.1f} |",
            flush=True,
        )
        print([own[0] for own in responses[:5]], file=sys.stderr)


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    print(f"Threads: {torch.get_num_threads()}")
    print("| Method | Taste | Pairs | Seed | Labels | Wins | Perplexity | New pairs | Min | CPU |")
    for seed, named in product(given.seeds, given.runs):
        measure(given.folder, named, seed)
    print(
        "| start | | | | | 50% | {:.0f} | {:.1%} | |".format(
            *judging.fluency(judging.starting_samples())
        )
    )
