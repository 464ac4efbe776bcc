"""The category game in plain Python, with lists: the tests' oracle, and the benchmark's baseline.

`uniform` is any function that gives numbers from 0 to 1. The draws come in lexcore's order, so with
lexcore's generator the two play the very same games.
"""

from bisect import bisect_right
from itertools import count, groupby


class Agent:
    def __init__(self):
        self.cuts = []
        self.words = [[]]  # For each category. The first is preferred.

    def discriminate(self, topic, other, new_words):
        """The words of the topic's category and of the other's, after any cut between them."""
        at = bisect_right(self.cuts, topic)
        other_at = bisect_right(self.cuts, other)
        if at != other_at:
            return self.words[at], self.words[other_at]
        self.cuts.insert(at, (topic + other) / 2)
        low, high = ([next(new_words), *self.words[at]] for _ in range(2))
        self.words[at : at + 1] = low, high
        return (low, high) if topic < other else (high, low)


def play(agents, resolution, games, uniform):
    """The agents at the end, and the measures. Success is that of the last tenth."""
    population, new_words = [Agent() for _ in range(agents)], count(1)
    tail_start, successes = games * 9 // 10, 0
    for game in range(games):
        speaker, hearer = int(uniform() * agents), int(uniform() * (agents - 1))
        if hearer >= speaker:
            hearer += 1
        topic, other = uniform(), uniform()
        while abs(topic - other) < resolution:
            topic, other = uniform(), uniform()
        named, _ = population[speaker].discriminate(topic, other, new_words)
        meant, rival = population[hearer].discriminate(topic, other, new_words)
        word = named[0]
        if word not in meant:
            meant.append(word)
        elif word not in rival or uniform() >= 0.5:
            named[:] = meant[:] = [word]
            if game >= tail_start:
                successes += 1
    runs = [len(list(groupby(words[:1] for words in agent.words))) for agent in population]
    return population, {
        "communicative_success": successes / (games - tail_start),
        "linguistic_categories": sum(runs) / agents,
        "perceptual_categories": sum(len(agent.words) for agent in population) / agents,
    }
