"""Prefloop beside imitation on Pendulum-v1: python -m bench.agents.beside_imitation PEERS_FOLDER

Both get imitation's simulated labeller: clips of 100 steps, and logistic noise of scale 1.
"""

import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import torch

from bench.agents.returns import on_true_reward, taught, true_return
from bench.markdown import begin_table, print_row
from bench.peers.process import install

ENV, SEEDS, STEPS = "Pendulum-v1", 3, 50_000
ALIKE = ("--clip-steps", 100, "--oracle-noise", 1, "--steps", STEPS)
PEER = Path(__file__).parents[1] / "peers" / "imitation_run.py"


def imitation(python, seed):
    done = subprocess.run(
        [python, "-P", PEER, str(seed)], capture_output=True, text=True, check=True
    )
    return tuple(map(float, done.stdout.splitlines()[-1].split()))


def limit(seed):
    started = time.monotonic()
    model = on_true_reward(ENV, "ppo", seed, STEPS)
    seconds = time.monotonic() - started
    return true_return(model, ENV), seconds


if __name__ == "__main__":
    torch.set_num_threads(1)
    python = install(Path(sys.argv[1], "imitation"), "imitation==1.0.1", "numpy<2") / "python"
    ways = {
        ("imitation 1.0.1", 200): lambda seed: imitation(python, seed),
        ("Prefloop", 100): lambda seed: taught(ENV, "ppo", seed, *ALIKE, "--labels", 100),
        ("Prefloop, random queries", 100): lambda seed: taught(
            ENV, "ppo", seed, *ALIKE, "--labels", 100, "--queries", "random"
        ),
        ("the true reward", 0): limit,
    }
    results = {name: [] for name in ways}
    for seed in range(SEEDS):
        for name, way in ways.items():
            results[name].append(way(seed))
    begin_table(f"{STEPS:,} steps of PPO", "Taught by", "Labels", "True return, by seed", "Seconds")
    for name, runs in results.items():
        returns = ", ".join(f"{value:.0f}" for value, _ in runs)
        print_row(*name, returns, median(seconds for _, seconds in runs))
