"""Learn to fly in airswarm.env by the cross-entropy method, then meet the random planner on seeds not trained on."""

import sys

import numpy as np

import airswarm

SCENARIO = "examples/learn_to_fly.yaml"
COMPASS = np.array([[np.sin(angle), np.cos(angle)] for angle in np.arange(8) * np.pi / 4])


def act(weights, seen):
    """A pull east and north and a height, each a weighted sum of what the drone sees."""
    unread, layers = seen[9:17], seen[25:28]
    pull = weights[0] * unread @ COMPASS + weights[1] * COMPASS[unread.argmax()] + weights[2] * seen[:2]
    pull += weights[3] * seen[[1, 0]] * [1, -1]
    height = weights[4] * (layers[2] - layers[0]) * 5 + weights[5] * seen[2] + weights[6]
    return np.clip([*pull, height], -1, 1)


def episode(env, weights, seed):
    observations, _ = env.reset(seed=seed)
    while env.agents:
        observations, *_ = env.step({name: act(weights, observations[name]) for name in env.agents})
    return env.simulation.coverage().volume  # what the rewards add up to


def main(generations=8, population=16, tests=20):
    env, rng = airswarm.env(SCENARIO), np.random.default_rng(0)
    mean, spread = np.zeros(7), np.ones(7)
    for generation in range(generations):
        tried = rng.normal(mean, spread, (population, 7))
        scores = np.array([episode(env, weights, seed=generation) for weights in tried])
        best = tried[np.argsort(-scores)[: population // 4]]
        mean, spread = best.mean(axis=0), best.std(axis=0) + 0.1
        print(f"generation {generation}: mean coverage {scores.mean():.0%}")
    pairs = []
    for seed in range(1000, 1000 + tests):
        random = airswarm.start(SCENARIO, {"uavs.planner": "random"}, seed=seed)
        random.play()
        pairs.append((episode(env, mean, seed), random.coverage().volume))
    learnt, random = np.transpose(pairs)
    print(f"learnt {learnt.mean():.0%}, random {random.mean():.0%}; better on {sum(learnt > random)} of {tests} seeds")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
