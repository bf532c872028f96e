"""`prefloop agent train` with its defaults and 200 simulated comparisons, judged by plain SB3.

python -m bench.agents.returns Pendulum-v1:ppo:5 CartPole-v1:dqn:5 Acrobot-v1:ppo:1:limit

A run is ENV:ALGORITHM:SEEDS. `limit` also trains on the true reward, with the same settings.
"""

import copy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecNormalize

from bench.markdown import begin_table, print_row
from prefloop.agents.learner import DQN_SETTINGS, ENVS, PPO_SETTINGS
from prefloop.agents.settings import STEPS

ALGORITHMS = {"ppo": PPO, "dqn": DQN}
EPISODES = 100


def true_return(model, env):
    return float(evaluate_policy(model, make_vec_env(env, 20, seed=10_000), EPISODES)[0])


def taught(env, algorithm, seed, *options):
    """The true return, and the seconds of the whole command."""
    with tempfile.TemporaryDirectory() as folder:
        command = f"agent train {env} --algorithm {algorithm} --oracle true-reward --seed {seed}"
        arguments = [*command.split(), "--out", folder, *map(str, options)]
        started = time.monotonic()
        subprocess.run([sys.executable, "-m", "prefloop", *arguments], check=True, stdout=2)
        seconds = time.monotonic() - started
        return true_return(ALGORITHMS[algorithm].load(Path(folder, "policy.zip")), env), seconds


def on_true_reward(env, algorithm, seed, steps):
    envs = make_vec_env(env, ENVS, seed=seed)
    settings = copy.deepcopy(PPO_SETTINGS if algorithm == "ppo" else DQN_SETTINGS)
    rate = settings.pop("learning_rate")
    model = ALGORITHMS[algorithm](
        "MlpPolicy",
        VecNormalize(envs, norm_obs=False) if algorithm == "ppo" else envs,
        lambda left: rate * min(1, 0.05 + 3 * max(left, 0)),
        seed=seed,
        **settings,
    )
    return model.learn(steps)


if __name__ == "__main__":
    torch.set_num_threads(1)
    begin_table("True return", "Task", "Algorithm", "By seed", "Seconds", "On the true reward")
    for named in sys.argv[1:]:
        env, algorithm, seeds, *limit = named.split(":")
        runs = [taught(env, algorithm, seed, "--labels", 200) for seed in range(int(seeds))]
        best = limit and true_return(on_true_reward(env, algorithm, 0, STEPS[algorithm]), env)
        returns = ", ".join(f"{value:.0f}" for value, _ in runs)
        seconds = max(seconds for _, seconds in runs)
        print_row(env, algorithm, returns, seconds, f"{best:.0f}" if limit else "")
