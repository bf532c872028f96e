"""imitation's preference comparisons on Pendulum-v1, with the settings of its documentation's page
on that algorithm. Run by its own Python: imitation_run.py SEED. Prints the true return and seconds.
"""

import sys
import time

started = time.monotonic()


def main(seed):
    import numpy as np
    import torch
    from imitation.algorithms import preference_comparisons as comparing
    from imitation.policies.base import FeedForward32Policy, NormalizeFeaturesExtractor
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.networks import RunningNorm
    from imitation.util.util import make_vec_env
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy

    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    envs = make_vec_env("Pendulum-v1", rng=rng)
    reward = BasicRewardNet(
        envs.observation_space, envs.action_space, normalize_input_layer=RunningNorm
    )
    normalised = {
        "features_extractor_class": NormalizeFeaturesExtractor,
        "features_extractor_kwargs": {"normalize_class": RunningNorm},
    }
    tuned = {"clip_range": 0.1, "ent_coef": 0.01, "gamma": 0.97, "learning_rate": 2e-3}
    steps = 2048 // envs.num_envs
    agent = PPO(
        FeedForward32Policy, envs, n_steps=steps, policy_kwargs=normalised, seed=seed, **tuned
    )
    fitter = comparing.BasicRewardTrainer(
        comparing.PreferenceModel(reward), comparing.CrossEntropyRewardLoss(), rng, epochs=10
    )
    comparing.PreferenceComparisons(
        comparing.AgentTrainer(agent, reward, envs, rng, exploration_frac=0.05),
        reward,
        num_iterations=5,
        fragmenter=comparing.RandomFragmenter(rng, warning_threshold=0),
        preference_gatherer=comparing.SyntheticGatherer(rng=rng),
        reward_trainer=fitter,
        initial_epoch_multiplier=4,
        initial_comparison_frac=0.1,
        query_schedule="hyperbolic",
    ).train(total_timesteps=50_000, total_comparisons=200)
    seconds = time.monotonic() - started
    print(evaluate_policy(agent.policy, envs, 100)[0], seconds)


if __name__ == "__main__":
    main(int(sys.argv[1]))
